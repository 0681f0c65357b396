import json
from functools import cache

import pytest

from commands import seglab
from made_up_flows import rows_of, table
from seglab import tools
from seglab.learn.settings import Settings
from seglab.learn.train import train
from seglab.model import store


@pytest.fixture(scope="session")
def model_file(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")

    @cache
    def of(variant):
        flows = table(rows_of(600, silent=0.3, shared=0.3))
        return store.save(train(flows, Settings(table=variant)), folder / f"{variant}.json")

    return of


@pytest.fixture(scope="session")
def built(tmp_path_factory, model_file):
    """The compiler's folder and its resources.json."""
    if not tools.find(tools.TOFINO_COMPILER):
        pytest.skip("no Tofino compiler is installed")

    @cache
    def of(chip, variant):
        folder = tmp_path_factory.mktemp(f"{chip}-{variant}")
        seglab("build", f"target={chip}", f"model={model_file(variant)}", f"out={folder}")
        return folder, json.loads((folder / "resources.json").read_text())

    return of
