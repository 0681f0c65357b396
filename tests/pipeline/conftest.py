import functools
from contextlib import ExitStack
from pathlib import Path

import pytest

from seglab import tools
from seglab.switches.pipeline import Pipeline, Program
from seglab.switches.stf import targets

PROGRAMS = Path(__file__).parent / "programs"


@functools.cache
def _program(name):
    return Program((PROGRAMS / f"{name}.json").read_bytes())


@pytest.fixture
def programs():
    return PROGRAMS


@pytest.fixture
def load():
    return lambda name, **options: Pipeline(_program(name), **options)


@pytest.fixture
def start_bmv2():
    if not (tools.find("simple_switch") and tools.find("simple_switch_CLI")):
        pytest.skip("BMv2 is not installed")
    with ExitStack() as stack:
        yield lambda name: stack.enter_context(targets.bmv2(PROGRAMS / f"{name}.json"))


@pytest.fixture(params=["builtin", "bmv2"])
def start(request, load):
    """Starts a program on each switch in turn, so that BMv2 vouches for what a test expects."""
    if request.param == "bmv2":
        return request.getfixturevalue("start_bmv2")
    return lambda name: targets.Builtin(load(name))
