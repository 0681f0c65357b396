"""The pytest plugin: a `seglab` fixture, which is a running `Lab` on each kind of switch."""

import os
import re
from collections.abc import Generator, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import pytest

from seglab.api.lab import Lab
from seglab.api.records import Journey
from seglab.api.words import as_words
from seglab.errors import Failure

SWITCHES = ("builtin", "bmv2")
OUTLINED, EXPLAINED = 40, 3  # packets in a failure's report
_IN_USE = pytest.StashKey[Lab]()


def pytest_addoption(parser: pytest.Parser) -> None:
    text = "a key of `seglab run` for every lab; switch=builtin or switch=bmv2 runs the tests on that switch alone"
    parser.getgroup("seglab").addoption("--seglab", action="append", default=[], metavar="KEY=VALUE", help=text)
    parser.addini("seglab", text, type="args", default=[])


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "seglab(*words, **keys): keys of `seglab run` for this test's lab")


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if "seglab_switch" in metafunc.fixturenames:
        named = _value(_marked_words(metafunc.definition), "switch")
        chosen = _value(_common_words(metafunc.config), "switch")
        # A test that is marked for one switch is skipped, and not moved, when the run is for the other.
        skip = pytest.mark.skip(reason=f"it is for switch={named}")
        marks = [skip] if named and chosen and named != chosen else []
        kinds = [kind] if (kind := named or chosen) else SWITCHES
        metafunc.parametrize("seglab_switch", [pytest.param(kind, marks=marks) for kind in kinds])


@pytest.fixture(scope="session")
def _seglab_labs() -> Iterator[dict[str, tuple[object, Lab]]]:
    """The last lab of each kind of switch, with what it was made from."""
    labs: dict[str, tuple[object, Lab]] = {}
    yield labs
    for _, lab in labs.values():
        lab.close()


@pytest.fixture
def seglab_keys() -> dict[str, object]:
    """Override this fixture to give the lab keys that come from other fixtures, such as a model's path."""
    return {}


@pytest.fixture
def seglab(
    request: pytest.FixtureRequest,
    seglab_switch: str,
    seglab_keys: dict[str, str],
    _seglab_labs: dict[str, tuple[object, Lab]],
) -> Lab:
    """A running lab that holds nothing from any earlier test."""
    words = [*as_words(_common_words(request.config), seglab_keys), *_marked_words(request.node)]
    words.append(f"switch={seglab_switch}")
    # Someone who asks for BMv2 by name wants to hear that it is missing.
    if seglab_switch == "bmv2" and not _value(_common_words(request.config), "switch") and not _value(words, "bmv2"):
        _skip_without_bmv2()
    recipe = words, [_last_change(word.partition("=")[2]) for word in words]
    kept_recipe, lab = _seglab_labs.pop(seglab_switch, (None, None))
    if lab and kept_recipe == recipe:
        try:
            lab.reset()
        except Failure:  # the last test broke it
            lab.close()
            lab.reset()
    else:
        if lab:
            lab.close()
        lab = Lab(*words)
    _seglab_labs[seglab_switch] = recipe, lab
    request.node.stash[_IN_USE] = lab
    return lab


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item: pytest.Item, call: "pytest.CallInfo[None]") -> Generator[None, Any, None]:
    outcome = yield
    report, lab = outcome.get_result(), item.stash.get(_IN_USE, None)
    if report.failed and call.excinfo and lab and lab.journeys:
        journeys = list(lab.journeys)
        explained = _blamed(call.excinfo)[-EXPLAINED:] or journeys[-1:]
        outlines = ["\n".join(one.outline() for one in journeys[-OUTLINED:])] if len(journeys) > len(explained) else []
        report.sections.append(("seglab packet trace", "\n\n".join([*outlines, *map(Journey.explain, explained)])))


def _blamed(failure: "pytest.ExceptionInfo[BaseException]") -> list[Journey]:
    """The packets that the failing statement names, as `reply` or `journeys[3]`."""
    for entry in reversed(failure.traceback):
        blamed = {}
        with suppress(OSError, TypeError):  # it has no source
            for name, index in re.findall(r"(?<![\w.])(\w+)(?:\[(-?\w+)\])?", str(entry.statement)):
                value = entry.locals.get(name)
                with suppress(LookupError, TypeError, ValueError):
                    value = value[int(entry.locals.get(index, index))] if index and isinstance(value, list) else value
                if isinstance(value, Journey):
                    blamed[value.number] = value
        if blamed:
            return list(blamed.values())
    return []


def _last_change(value: str) -> int | None:
    """A test may write another model to a path that an earlier one used."""
    return Path(value).stat().st_mtime_ns if os.path.isfile(value) else None  # noqa: PTH113 - Path's may raise


def _skip_without_bmv2() -> None:
    from seglab import tools

    if not tools.find("simple_switch_grpc"):
        pytest.skip(f"BMv2 is not installed; {tools.advice('simple_switch_grpc')}")


def _common_words(config: pytest.Config) -> list[str]:
    return [*config.getini("seglab"), *config.getoption("seglab")]


def _marked_words(node: pytest.Item) -> list[str]:
    """The nearest marker's come last, and so win."""
    return [word for mark in reversed(list(node.iter_markers("seglab"))) for word in as_words(mark.args, mark.kwargs)]


def _value(words: Sequence[str], key: str) -> str | None:
    return next((word.partition("=")[2].lower() for word in reversed(words) if word.startswith(f"{key}=")), None)
