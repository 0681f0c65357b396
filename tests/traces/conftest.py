import pytest

from seglab.traces.read import read_flows
from seglab.traces.reading import Reading
from seglab.traces.summary import Summary


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def summary():
    return Summary()


@pytest.fixture
def read(summary):
    """The flows at a path, as a list of dicts, or of one column's values."""

    def read(path, column=None, **keys):
        summary.__init__()
        columns = read_flows(path, Reading(**keys), summary).columns
        return (columns[column] if column else columns).to_pylist()

    return read
