"""Flow tables as Parquet and CSV."""

import csv
import gzip
import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from seglab import paths
from seglab.errors import BadInput
from seglab.traces import tables
from seglab.traces.normalise import normalise
from seglab.traces.read import read_flows
from shared_data import DATA, needs_data

CLEAN = "label,lengths,src_port,protocol\nvidéo,60 -48,443,6\nchat,70,,17\n"
SAVED_AS = {
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "title and empty rows": "My flows, May\n\n" + CLEAN.replace("\n", "\n,,,\n\n"),
    "separator hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "other case": CLEAN.replace("label,lengths,src_port", " Label , LENGTHS,Src Port"),
    "pandas": ',label,lengths,src_port,protocol\n0,vidéo,"[60, -48]",443.0,TCP\n1,chat,[70],NaN,udp\n',
    "joined with cat": CLEAN.replace("chat", "label,lengths,src_port,protocol\nchat"),
    "gzip": gzip.compress(CLEAN.encode()),
}
HOSTILE = ["=1+1", "+x", "-x", "@x", "'=x", "<b>&amp;</b>", 'a "quoted", cell', "two\nlines", "#hash", "None"]


@pytest.fixture
def parquet(tmp_path):
    def parquet(**columns):
        pq.write_table(pa.table(columns), tmp_path / "flows.parquet")
        return tmp_path / "flows.parquet"

    return parquet


def test_a_row_that_starts_negative_is_flipped(parquet, read):
    (flow,) = read(parquet(lengths=[[-60, 48]], src_ip=["10.0.0.1"], dst_ip=["FE80:0::1"], src_port=[1], dst_port=[2]))
    assert (flow["lengths"], flow["src_port"], flow["dst_port"]) == ([60, -48], 2, 1)
    assert (flow["src_ip"], flow["dst_ip"]) == ("fe80::1", "10.0.0.1")


def test_times_start_at_zero_and_never_fall(parquet, read):
    path = parquet(lengths=[[1] * 6, [1], [1, 1]], times_us=[[5, 50, 7, 9, 3, 60], None, [9, 2]])
    assert read(path, "times_us") == [[0, 45, 45, 45, 45, 55], None, [0, 0]]


def test_long_rows_keep_their_first_packets(parquet, read):
    long, short = read(parquet(lengths=[[50] * 70, [60]], times_us=[list(range(70)), [0]]))
    assert (long["lengths"], long["times_us"], long["packets"]) == ([50] * 64, list(range(64)), 70)
    assert short["lengths"] == [60]


def test_other_column_types(parquet, read):
    path = parquet(
        Lengths=pa.array([[60.0, -48.0]], pa.large_list(pa.float32())),
        device=[7],
        split=pa.array(["Val"]).dictionary_encode(),
        src_port=[float("nan")],
        start_us=pa.array([5_000], pa.timestamp("ns")),
    )
    (flow,) = read(path, label_column="device")
    expected = {"label": "7", "split": "validation", "lengths": [60, -48], "start_us": 5}
    assert {name: value for name, value in flow.items() if value is not None} == expected


@pytest.mark.parametrize(
    ("columns", "problem"),
    [
        ({"lengths": [[1], []]}, "flow 1: lengths is"),
        ({"lengths": [[1], None]}, "flow 1: lengths is empty"),
        ({"lengths": [[1, 2], [3, 0]]}, "flow 1: lengths holds a 0"),
        ({"lengths": [[1, None], [3]]}, "flow 0: lengths has an empty item"),
        ({"lengths": [[1.0], [2.5]]}, "flow 1: an item of lengths is 2.5"),
        ({"times_us": [[0], [0, 1]]}, "flow 1: times_us .* as many times as"),
        ({"src_ip": ["10.0.0.1", "10.0.0.256"]}, "flow 1: src_ip is '10.0.0.256'"),
        ({"dst_port": [1, 65_536]}, "flow 1: dst_port is 65536"),
        ({"split": ["train", "holdout"]}, "flow 1: split is 'holdout'"),
        ({"start_us": [0, 1_700_000_000 * 10**9]}, "flow 1: start_us"),
        ({"LENGTHS": [[1], [2]]}, "two columns named lengths"),
        ({"label": [["a"], ["b"]]}, "label"),
    ],
)
def test_a_bad_cell_is_named(columns, problem, parquet, read):
    with pytest.raises(BadInput, match=rf"flows\.parquet: .*{problem}"):
        read(parquet(**{"lengths": [[1], [2]]} | columns))


def test_wrong_parquet_files(parquet, read, write):
    with pytest.raises(BadInput, match="no lengths column, only sizes"):
        read(parquet(sizes=[[1]]))
    with pytest.raises(BadInput, match="it has no flows"):
        read(parquet(lengths=pa.array([], pa.list_(pa.int32()))))
    with pytest.raises(BadInput, match=r"cut\.parquet: cannot be read"):
        read(write("cut.parquet", parquet(lengths=[[1]]).read_bytes()[:-9]))


def test_no_damaged_byte_of_a_parquet_footer_aborts_the_process(parquet, write):
    whole = parquet(lengths=[[60, -48]]).read_bytes()
    problems = []
    for at in range(whole.index(b"schema"), whole.index(b"ARROW:schema")):
        for bit in (0x01, 0x10):
            try:
                read_flows(write("damaged.parquet", whole[:at] + bytes([whole[at] ^ bit]) + whole[at + 1 :]))
            except BadInput as error:
                problems.append(str(error))
    assert any("damaged.parquet: cannot be read" in problem for problem in problems)


def test_sizes_past_the_limits_are_refused_before_any_row_is_kept(parquet, read, monkeypatch):
    monkeypatch.setattr(tables, "normalise", None)
    monkeypatch.setattr(tables, "MAX_FLOWS", 2)
    monkeypatch.setattr(tables, "SPARE_ITEMS", 0)
    with pytest.raises(BadInput, match="3 flows, and the limit is 2"):
        read(parquet(lengths=[[1]] * 3))
    with pytest.raises(BadInput, match="more than 1,024 items"):
        read(parquet(lengths=[[1] * 1_025]))


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_csv_as_people_save_it(form, write, read):
    flows = read(write("flows.csv", SAVED_AS[form]))
    found = [(flow["label"], flow["lengths"], flow["src_port"], flow["protocol"]) for flow in flows]
    assert found == [("vidéo", [60, -48], 443, 6), ("chat", [70], None, 17)]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_has_to_be_named(encoding, write, read):
    path = write("flows.csv", CLEAN.encode(encoding))
    with pytest.raises(BadInput, match="csv_encoding="):
        read(path)
    assert read(path, "label", csv_encoding=encoding) == ["vidéo", "chat"]


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        ("title\n\nlengths,src_port\n60,1\n\n70,1.000\n", "line 6: src_port is '1.000'"),
        ("lengths\n60,-48\n", "line 2: it has 2 cells, not 1"),
        ('lengths,label\n60,"open\n70,b\n', "line 3: unexpected end of data"),
        ("label,sizes\na,60\n", "no header row with a lengths column.* has label, sizes"),
        ("lengths\n", "it has no flows"),
    ],
)
def test_a_bad_csv_is_named_with_its_line(content, problem, write, read):
    with pytest.raises(BadInput, match=rf"flows\.csv: .*{problem}"):
        read(write("flows.csv", content))


def test_labels_that_only_look_different(write, read, summary):
    assert read(write("flows.csv", "lengths,label\n1,a\xa0b \n1,a b\n1,A B\n"), "label") == ["a b", "a b", "A B"]
    assert summary.notes == ["These differ only in letter case, and are separate classes: a b, A B."]


def test_labels_stay_text_in_a_csv_and_come_back_unchanged(tmp_path, read):
    tables.write_flows(
        [normalise(pa.table({"label": HOSTILE, "lengths": [[60, -48]] * len(HOSTILE)}))], tmp_path / "a.csv"
    )
    with (tmp_path / "a.csv").open(newline="") as file:
        written = [row["label"] for row in csv.DictReader(file)]
    assert written == ["'=1+1", "'+x", "'-x", "'@x", "''=x", *HOSTILE[5:]]
    assert read(tmp_path / "a.csv", "label") == HOSTILE


@needs_data
@pytest.mark.parametrize("name", ["iot_sentinel", "doh_websites"])
@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
def test_published_tables_survive_writing(name, suffix, tmp_path):
    columns = read_flows(DATA / "flows" / f"{name}.parquet").columns
    tables.write_flows([columns[:100], columns[100:]], tmp_path / f"copy{suffix}")
    assert read_flows(tmp_path / f"copy{suffix}").columns.equals(columns)


def test_reading_parquet_imports_nothing_heavy(parquet):
    script = (
        "import sys, pathlib; from seglab.traces import read, split;"
        "flows = read.read_flows(pathlib.Path(sys.argv[1]));"
        "flows.labels, flows.headers, flows.first_lengths(), split.split_rows(flows);"
        "print(*{'numba', 'pandas', 'joblib'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", script, parquet(lengths=[[60]], label=["a"])]
    assert subprocess.check_output(command, text=True, cwd=paths.PACKAGE.parent).split() == []
