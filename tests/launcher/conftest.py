import json
import os
import shutil
import subprocess
import sys
import zipfile

import pytest

from seglab import paths

# Stands in for a command, and reports what it was started with.
PROBE = '''"""A probe."""
import json, os, sys, time
from dataclasses import dataclass

from seglab import extras, paths
from seglab.keys import key

@dataclass(frozen=True, kw_only=True)
class Options:
    extra: str = key("", "an extra to require")
    status: int = key(0, "the exit status")
    wait: int = key(0, "seconds to sleep")

def main(options):
    import first
    if options.extra:
        extras.require(options.extra)
    (paths.cache("probe") / "made").touch()
    seen = {"first": first.VERSION, "prefix": sys.prefix, "pid": os.getpid(), "started": os.environ["SEGLAB_STARTED"]}
    print(json.dumps(seen), flush=True)
    time.sleep(options.wait)
    return options.status
'''


class Checkout:
    """The real launcher and the real pip, with a few tiny wheels in place of the libraries and no network."""

    def __init__(self, folder):
        self.root, self.cache, self.wheels = folder / "clone", folder / "home" / "cache", folder / "wheels"
        shutil.copytree(paths.ROOT / "lab", self.root / "lab", ignore=shutil.ignore_patterns("__pycache__"))
        (self.root / "lab/seglab/commands/flows.py").write_text(PROBE)
        self.wheels.mkdir()
        for name, version in (("first", "1"), ("first", "2"), ("xgboost", "1")):
            self._wheel(name, version)
        self.depend_on("first==1")
        kept = {name: value for name, value in os.environ.items() if not name.startswith(("SUDO_", "PYTHON", "PIP_"))}
        self.variables = kept | {
            "SEGLAB_CACHE": str(self.cache),
            "PIP_CONFIG_FILE": os.devnull,
            "PIP_NO_INDEX": "1",
            "PIP_FIND_LINKS": str(self.wheels),
        }

    def depend_on(self, requirement):
        (self.root / "pyproject.toml").write_text(
            f'dependencies = [\n    "{requirement}", # "not" this\n]\nxgboost = ["xgboost"]\ndpi = ["absent"]\n'
        )

    def start(self, *words, **variables):
        command = [sys.executable, self.root / "lab/run.py", *words]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen(command, env=self.variables | variables, cwd=self.root, **pipes)

    def run(self, *words, **variables):
        launcher = self.start(*words, **variables)
        output = launcher.communicate()
        return subprocess.CompletedProcess(words, launcher.returncode, *output)

    def probe(self, *words, **variables):
        ran = self.run("flows", *words, **variables)
        assert ran.returncode == 0, ran.stderr
        return json.loads(ran.stdout), ran.stderr

    def _wheel(self, name, version):
        info = f"{name}-{version}.dist-info"
        with zipfile.ZipFile(self.wheels / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
            wheel.writestr(f"{name}.py", f"VERSION = {version}")
            wheel.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")
            wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
            wheel.writestr(f"{info}/RECORD", "")


@pytest.fixture
def fresh(tmp_path):
    return Checkout(tmp_path)


@pytest.fixture(scope="module")
def _installed_once(tmp_path_factory):
    return Checkout(tmp_path_factory.mktemp("installed"))


@pytest.fixture
def installed(_installed_once):
    _installed_once.depend_on("first==1")
    _installed_once.probe()
    return _installed_once
