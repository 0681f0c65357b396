import pytest

from seglab.config import read_config
from seglab.errors import BadInput


@pytest.fixture
def config(tmp_path):
    def config(content):
        (tmp_path / "lab.yaml").write_bytes(content.encode() if isinstance(content, str) else content)
        return read_config(tmp_path / "lab.yaml")

    return config


def test_values_keep_their_spelling_and_maps_become_dotted_keys(config):
    content = "topo: fattree\ntopo.k: 4\nlink: {delay: 1:30}\nseed: 010\nopen: no\nmodel:\nmethods: [vote, paper]\n"
    expected = {"topo": "fattree", "topo.k": "4", "link.delay": "1:30", "seed": "010", "open": "no"}
    assert config(content) == expected | {"methods": "vote,paper"}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_as_windows_saves_it(encoding, config):
    assert config("# My lab\r\n---\r\n\r\nOut: résultats\r\n".encode(encoding)) == {"out": "résultats"}


def test_merges(config):
    assert config("a: &a {x: 1, y: 2}\nb: {<<: *a, y: 3}\n") == {"a.x": "1", "a.y": "2", "b.x": "1", "b.y": "3"}


ENDLESS = "a0: &a0 {x: 1, y: 1}\n" + "".join(f"a{n + 1}: &a{n + 1} {{x: *a{n}, y: *a{n}}}\n" for n in range(60))
BAD = {
    "is empty": "# nothing\n",
    "one set of `key: value` lines": "topo=single\n",
    "line 2: mapping values": "My lab\ntopo: single\n",
    "line 2: found character": "topo:\n\tleaves: 4\n",
    "line 2: seed is given twice": "seed: 1\nseed: 2\n",
    "topo.k is given twice": "topo.k: 1\nTopo: {k: 2}\n",
    "not UTF-8": "out: é".encode("cp1252"),
    "could not determine a constructor": "a: !!python/name:os.getcwd\n",
    "recursive": "a: &a {b: *a}\n",
    "nested too deeply": "a: " + "[" * 1_000,
    "more than 1,000 keys": ENDLESS,
    "larger than 256 KiB": "#" * 300_000,
}


@pytest.mark.parametrize("problem", BAD)
def test_a_bad_file_is_named_with_the_cause(problem, config):
    with pytest.raises(BadInput, match=rf"lab\.yaml.*{problem}"):
        config(BAD[problem])
