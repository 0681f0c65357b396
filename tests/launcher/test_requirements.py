import re
import sys

import pytest

from seglab import extras, paths
from seglab.errors import Failure
from seglab.launcher import environment


def package(requirement):
    return re.split("[<>=;]", requirement)[0]


@pytest.fixture
def project():
    tomllib = pytest.importorskip("tomllib", reason="Python 3.10 has no TOML reader to compare with")
    return tomllib.loads((paths.ROOT / "pyproject.toml").read_text())["project"]


def test_the_launcher_reads_what_a_toml_reader_does(project):
    groups = {"dependencies": project["dependencies"]} | project["optional-dependencies"]
    assert {group: environment.requirements(group) for group in groups} == groups


def test_every_extra_is_known_by_its_package(project):
    declared = {name: list(map(package, items)) for name, items in project["optional-dependencies"].items()}
    del declared["test"], declared["lint"]
    assert {name: [extra.package] for name, extra in extras.EXTRAS.items()} == declared


def test_outside_the_launcher_a_missing_extra_gives_the_command(monkeypatch, tmp_path):
    monkeypatch.setenv(environment.MAY_INSTALL, str(tmp_path))  # inherited from some other environment
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(Failure, match=r"install it with: \S+ -m pip install 'dask\[distributed\]'$"):
        extras.require("cluster")
    assert not any(tmp_path.iterdir())
