import pytest

from seglab.errors import BadInput
from seglab.switches import launch


def test_bmv2_key_takes_a_prefix_a_folder_or_the_program(tmp_path):
    program = tmp_path / "bin" / "simple_switch_grpc"
    program.parent.mkdir()
    program.touch(0o755)
    assert [launch.find_bmv2(place) for place in (tmp_path, program.parent, program)] == [program] * 3
    assert [launch.choose(word, tmp_path) for word in ("auto", "bmv2", "builtin")] == ["bmv2", "bmv2", "builtin"]


@pytest.mark.parametrize("word", ["auto", "bmv2"])
def test_folder_without_bmv2_is_refused(word, tmp_path):
    with pytest.raises(BadInput, match="simple_switch_grpc is not in"):
        launch.choose(word, tmp_path)


def test_without_bmv2_auto_is_builtin(monkeypatch):
    monkeypatch.setattr(launch.tools, "find", lambda name, folder: None)
    assert launch.choose("auto") == "builtin"
    with pytest.raises(BadInput, match="is not installed"):
        launch.choose("bmv2")
