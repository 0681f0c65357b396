import numpy as np

from seglab.learn.segments.backup import backup_tree
from seglab.learn.segments.matcher import match
from seglab.model.tcam import entry_rows

LENGTHS = np.random.default_rng(0).integers(40, 1500, (600, 6)).astype(np.int16)


def test_the_tree_decides_at_packet_four():
    labels = np.where(LENGTHS[:, 0] < 700, 2, np.where(LENGTHS[:, 3] < 300, 5, 7)).astype(np.int32)
    history = match(LENGTHS, backup_tree(LENGTHS, labels, entries=16, rows=64))
    assert history.verdicts.tolist() == labels.tolist()
    assert (history.decided_at == 4).all()
    assert not history.by_segment.any()


def test_a_tree_on_noise_keeps_to_the_budget_and_covers_every_flow():
    labels = np.random.default_rng(1).integers(9, size=len(LENGTHS), dtype=np.int32)
    tree = backup_tree(LENGTHS, labels, entries=64, rows=100)
    assert 50 < entry_rows(tree.low, tree.high).sum() <= 100
    assert (match(-LENGTHS, tree).verdicts >= 0).all()


def test_flows_under_four_packets_give_no_tree():
    assert len(backup_tree(LENGTHS[:, :3], np.zeros(len(LENGTHS), np.int32), entries=16, rows=64).label) == 0
