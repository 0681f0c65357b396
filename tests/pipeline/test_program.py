import json
import re
from pathlib import Path

import pytest

from seglab.errors import BadInput
from seglab.switches.pipeline import Pipeline, Program, Unsupported


@pytest.fixture
def source(programs):
    return json.loads((programs / "state.json").read_text())


def test_machine_code_is_cached_and_a_damaged_file_is_made_again(programs, tmp_path, monkeypatch):
    monkeypatch.setenv("SEGLAB_CACHE", str(tmp_path))
    text = (programs / "state.json").read_bytes()
    expected = Pipeline(Program(text)).send(bytes(21), 0)
    (cached,) = (tmp_path / "pipelines").iterdir()
    content, inode = cached.read_bytes(), cached.stat().st_ino

    assert Pipeline(Program(text)).send(bytes(21), 0) == expected
    assert cached.stat().st_ino == inode

    cached.write_bytes(content[:500])
    assert Pipeline(Program(text)).send(bytes(21), 0) == expected
    assert cached.read_bytes() == content


@pytest.mark.parametrize("text", [b"", b"\xff\xfe", b"[]", b"{}", b'{"header_types": 1}', b"[" * 100_000])
def test_what_is_not_a_program_is_bad_input(text):
    with pytest.raises(BadInput, match="not p4c's BMv2 JSON"):
        Program(text)


@pytest.mark.parametrize(
    ("change", "feature"),
    [
        (lambda s: s["pipelines"][0]["tables"][0].update(type="indirect_ws"), "action profiles and selectors"),
        (lambda s: s["actions"][0]["primitives"].append({"op": "warp", "parameters": []}), "the primitive warp"),
        (lambda s: s.update(extern_instances=[{"type": "Bloom"}]), "the extern Bloom"),
        (lambda s: s["parsers"].append(s["parsers"][0]), "architectures other than v1model"),
        (lambda s: s["register_arrays"][0].update(size=2**32), "over 4 GiB of tables and registers"),
    ],
)
def test_a_missing_feature_is_named(source, change, feature):
    change(source)
    with pytest.raises(Unsupported, match=f"does not support {feature}; use switch=bmv2"):
        Program(json.dumps(source).encode())


def test_a_parser_that_never_ends_drops_the_packet(source):
    (state,) = source["parsers"][0]["parse_states"]
    state["parser_ops"] = []
    state["transitions"][0]["next_state"] = state["name"]
    pipeline = Pipeline(Program(json.dumps(source).encode()))
    assert (pipeline.send(bytes(21), 0), pipeline.drops()["loop"]) == ([], 1)


def test_the_example_in_the_docs_runs(programs, monkeypatch):
    monkeypatch.chdir(programs.parents[2])
    (example,) = re.findall(r"```python\n(.*?)```", Path("docs/builtin-switch.md").read_text(), re.DOTALL)
    names = {}
    exec(example, names)
    assert names["lookup"].entry.params == (42,)
