import numpy as np
import pytest

from made_up_flows import rows_of, table
from seglab import keys
from seglab.errors import BadInput
from seglab.learn.paper import templates
from seglab.learn.paper.tables import exact_entries
from seglab.learn.scores import macro_f1
from seglab.learn.segments.matcher import match
from seglab.learn.settings import Paper, Settings
from seglab.learn.statistics import lengths_before_pause
from seglab.learn.train import opinions, train
from seglab.limits import CELL_ZERO
from seglab.model import store
from seglab.model.parts import Segments
from seglab.traces.normalise import normalise
from seglab.traces.read import read_flows
from seglab.traces.split import TEST, split_rows
from seglab.traces.table import FlowTable
from shared_data import DATA, needs_data


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


def small(table="tcam", **paper):
    return Settings(method="paper", table=table, paper=Paper(embedding=16, channels=16, epochs=3, **paper))


def boxes(*segments):
    """Each segment is a list of (least, most) lengths."""
    low, high = np.zeros((len(segments), 5), np.int32), np.tile(np.int32([4095] * 4 + [31]), (len(segments), 1))
    for row, ranges in enumerate(segments):
        low[row, 4 - len(ranges) : 4], high[row, 4 - len(ranges) : 4] = np.array(ranges).T + CELL_ZERO
    return low, high


def test_candidates_follow_the_papers_length_rules():
    lengths = np.arange(101, 121, dtype=np.int16)[None]
    importance = np.float32([[9, 0, 9, 9, 0, 0, 8, 9, 9, 9, 10, 8, 0, 0, 0, 0, 0, 0, 0, 0]])
    windows, flow = templates.candidates(lengths, importance, Paper())
    assert (windows.tolist(), flow.tolist()) == ([[0, 0, 103, 104], [108, 109, 110, 111]], [0, 0])


def test_clusters_become_ranges_within_a_class_and_a_size():
    windows = np.int16([[0, 0, 100, -200], [0, 0, 104, -200], [0, 40, 100, -200], [0, 0, 900, 90], [0, 0, 102, -200]])
    clusters = templates.cluster(windows, np.int32([0, 0, 0, 0, 1]), eps=50, min_samples=2)
    assert clusters.label.tolist() == [0]
    assert np.array_equal(clusters.boxes(0), boxes([(100, 104), (-200, -200)]))
    assert np.array_equal(clusters.boxes(1), boxes([(98, 106), (-200, -200)]))


def test_the_score_counts_flows_and_takes_the_worst_other_class():
    hit, miss = [100, -200, 100, -200], [100, 200, 0, 0]
    lengths, truth = np.int16([hit, hit, hit, miss, hit, miss, hit, miss, miss]), np.int32([0] * 4 + [1] * 2 + [2] * 3)
    found = templates.score(*boxes([(90, 110), (-200, -200)]), np.int32([0]), lengths, truth, 3)
    assert found == pytest.approx([0.75 / (0.5 + templates.EPSILON)])


def test_exact_entries_decide_as_the_ranges_do():
    random = np.random.default_rng(0)
    starts = [random.integers(100, 106, random.integers(2, 5)) for _ in range(40)]
    low, high = boxes(*([(start, start + random.integers(2)) for start in run] for run in starts))
    segments = Segments(low, high, np.arange(40, dtype=np.int32), np.ones(40, np.int32))
    nothing = Segments(*(part[:0] for part in vars(segments).values()))
    lengths = random.integers(100, 108, (2000, 6), dtype=np.int16)
    by_range = match(lengths, segments, method="paper").label
    assert np.array_equal(match(lengths, nothing, exact_entries(segments), "paper").label, by_range)
    assert len(np.unique(by_range)) > 15


def test_only_a_pause_after_packet_4_ends_the_search():
    flows = table([{"lengths": [60] * 7, "times_us": [0, 10**6, 10**6, 2 * 10**6, 2_256_000, 2_600_000, 2_600_001]}])
    assert np.count_nonzero(lengths_before_pause(flows, 256)) == 5


@pytest.mark.parametrize("kind", ["tcam", "sram"])
def test_planted_segments_are_found(torch, kind, tmp_path):
    flows, fresh = table(rows_of(300, headers=False)), table(rows_of(90, seed=1, headers=False))
    model = store.load(store.save(train(flows, small(kind, pkt_max=12, time_max=99)), tmp_path))
    assert (model.method, model.table, model.last_position, model.timer_ms) == ("paper", kind, 12, 99)
    assert (np.array(model.classes)[opinions(model, fresh).verdict] == fresh.labels).mean() > 0.9
    assert store.dumps(train(flows, small(kind, pkt_max=12, time_max=99))) == store.dumps(model)


def test_ranges_that_do_not_fit_sram_are_refused(torch):
    sizes = np.random.default_rng(0).integers(100, 700, (200, 8))
    rows = [{"label": str(index % 2), "lengths": row + 700 * (index % 2)} for index, row in enumerate(sizes)]
    with pytest.raises(BadInput, match=r"does not fit table=sram.*holds 8,192"):
        train(table(rows), small("sram", eps=200, score=2))


@pytest.mark.parametrize("kind", ["tcam", "sram"])
@pytest.mark.parametrize("lengths", [[[60]], [[60], [900]] * 10, [[60, -70, 80, 90, 100]] * 20])
def test_odd_data_gives_a_model(torch, kind, lengths, tmp_path):
    flows = table([{"label": str(row[0]), "lengths": row} for row in lengths])
    model = store.load(store.save(train(flows, small(kind, kernel=4, l_max=3)), tmp_path))
    assert model.classes == sorted(set(flows.labels))


def test_table_1_gives_the_defaults_and_each_is_a_key():
    paper = keys.parse(Settings, {"paper.t": "1.5"}).paper
    table_1 = (paper.l_min, paper.l_max, paper.embedding, paper.kernel, paper.channels, paper.pkt_max, paper.time_max)
    assert (table_1, paper.t, Paper().t) == ((2, 4, 128, 3, 128, 30, 256), 1.5, 0.5)
    with pytest.raises(BadInput, match=r"more than paper\.l_max"):
        keys.parse(Settings, {"paper.l_min": "3", "paper.l_max": "2"})


@needs_data
def test_the_mean_on_public_data(torch):
    found = []
    for name in ("ucdavis_quic", "iscx_vpn", "iot_sentinel", "doh_websites"):
        rows = read_flows(DATA / "flows" / f"{name}.parquet").columns.select(["label", "split", "lengths"])
        flows = FlowTable(normalise(rows))
        model, test = train(flows, Settings(method="paper")), flows.take(np.flatnonzero(split_rows(flows) == TEST))
        predicted = opinions(model, test).final(model.policy, model.services)[0]
        found.append(macro_f1(np.searchsorted(model.classes, test.labels), predicted))
    assert np.mean(found) >= 0.64
