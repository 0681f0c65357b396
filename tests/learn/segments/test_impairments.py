import numpy as np
import pytest

from seglab.learn.segments.impairments import impair

FLOWS = np.tile(np.array([*range(101, 121), *[0] * 20], np.int16), (2000, 1))


def impaired(lengths=FLOWS, **chances):
    return impair(lengths, np.random.default_rng(0), **chances)


def test_a_clean_network_changes_nothing():
    assert np.array_equal(impaired(), FLOWS)


def test_loss_removes_its_share_and_closes_the_gaps():
    arrived = impaired(loss=0.1)
    assert np.count_nonzero(arrived) / np.count_nonzero(FLOWS) == pytest.approx(0.9, abs=0.01)
    assert ((np.diff(arrived) > 0) & (arrived[:, :-1] > 0) | (arrived[:, 1:] == 0)).all()


def test_duplicates_follow_their_originals():
    arrived = impaired(duplication=0.1)
    repeats = (np.diff(arrived) == 0) & (arrived[:, 1:] != 0)
    assert repeats.sum() == np.count_nonzero(arrived) - np.count_nonzero(FLOWS)
    assert repeats.sum() / np.count_nonzero(FLOWS) == pytest.approx(0.1, abs=0.01)


def test_reordering_swaps_neighbours_and_keeps_every_packet():
    arrived = impaired(reordering=0.05)
    assert np.array_equal(np.sort(arrived), np.sort(FLOWS))
    assert np.abs(arrived - FLOWS).max() == 1
    assert (arrived > FLOWS).sum() / (19 * len(FLOWS)) == pytest.approx(0.05, abs=0.006)


def test_the_first_packet_to_arrive_sets_the_direction():
    assert impaired(np.array([[60, -70, 80, 0]], np.int16), reordering=1).tolist() == [[70, -60, -80, 0]]


def test_a_flow_can_vanish():
    assert not impaired(loss=1).any()
