import numpy as np
import pytest

from seglab.errors import BadInput
from seglab.switches.stf.targets import Builtin

DROP, MULTICAST, CLONE_EARLY, CLONE_LATE, RESUBMIT, RECIRCULATE, ENDLESS, DROP_LATE = (1 << bit for bit in range(8))


def frame(order, argument=7):
    return bytes([order, argument]) + bytes(6) + b"payload"


def configured(switch):
    switch.add_multicast_group(7, [(2, 20), (3, 30)])
    switch.add_clone_session(5, 8)
    switch.add_clone_session(6, 9)
    return switch


# Port, then the report: instance type, kept and lost metadata, replica, ingress port, passes through ingress.
@pytest.mark.parametrize(
    ("order", "expected"),
    [
        (0, [(1, 0, 1, 1, 0, 4, 1)]),
        (DROP, []),
        (MULTICAST, [(2, 5, 1, 1, 20, 4, 1), (3, 5, 1, 1, 30, 4, 1)]),
        (CLONE_EARLY, [(1, 0, 1, 1, 0, 4, 1), (8, 1, 1, 0, 0, 0, 0)]),
        (CLONE_LATE | DROP_LATE, [(9, 2, 1, 0, 0, 0, 1)]),
        (RESUBMIT, [(1, 0, 3, 1, 0, 0, 1)]),
        (RECIRCULATE, [(1, 0, 2, 1, 0, 0, 2)]),
    ],
)
def test_each_path_keeps_the_metadata_that_it_should(start, order, expected):
    outputs = configured(start("paths")).exchange([(4, frame(order))])
    assert sorted((port, *output[2:8]) for port, output in outputs) == expected
    assert all(output[8:] == b"payload" for _, output in outputs)


def test_every_combination_of_paths_is_as_in_bmv2(load, start_bmv2):
    frames = [(4, frame(order, group)) for order in range(256) if not order & ENDLESS for group in (0, 7, 8)]
    outputs = configured(Builtin(load("paths"))).exchange(frames)
    assert len(outputs) > len(frames)
    assert sorted(outputs) == sorted(configured(start_bmv2("paths")).exchange(frames))


@pytest.mark.parametrize(
    ("order", "cause"),
    [
        (DROP, "ingress"),
        (MULTICAST, "ingress"),
        (DROP_LATE, "egress"),
        (RESUBMIT | ENDLESS, "loop"),
        (RECIRCULATE | ENDLESS, "loop"),
    ],
)
def test_drops_are_counted_by_cause(load, order, cause):
    pipeline = load("paths")
    assert pipeline.send(frame(order), 0) == []
    assert {name: count for name, count in pipeline.drops().items() if count} == {cause: 1}


def test_groups_can_be_replaced_and_deleted(load):
    pipeline = load("paths")
    for replicas in ([(2, 0)], [(5, 0), (4, 0)], [], None):
        pipeline.set_multicast_group(7, replicas)
        assert [port for port, _ in pipeline.send(frame(MULTICAST), 0)] == [port for port, _ in replicas or []]
    with pytest.raises(BadInput, match="multicast group 65536"):
        pipeline.set_multicast_group(65536, [(1, 0)])
    with pytest.raises(BadInput, match="clone session -1"):
        pipeline.set_clone_session(-1, [(1, 0)])


def test_arrays_give_what_single_frames_give(load):
    pipeline = configured(Builtin(load("paths"))).pipeline
    rng = np.random.default_rng(3)
    frames = rng.integers(0, 256, (1500, 12), np.uint8)
    frames[:, 0] &= 255 - ENDLESS
    frames[:, 1] = 7
    lengths, ports = rng.integers(8, 30, 1500), rng.integers(0, 9, 1500)
    before = frames.copy()

    out = pipeline.process(frames, lengths, ports, np.zeros(1500, np.int64))

    expected = [
        (row, port, len(output), output[:12].ljust(12, b"\0"))
        for row in range(1500)
        for port, output in pipeline.send(bytes(frames[row]).ljust(30, b"\0")[: lengths[row]], ports[row])
    ]
    assert len(expected) > 1500
    assert list(zip(out.sources, out.ports, out.lengths, map(bytes, out.data), strict=True)) == expected
    assert (frames == before).all()


def test_a_frame_cut_inside_its_headers_is_dropped_not_misread(load):
    pipeline = load("paths")
    out = pipeline.process(np.zeros((2, 5), np.uint8), np.array([60, 5]), np.zeros(2, int), np.zeros(2, int))
    assert out.sources.tolist() == [1]  # the second is really that short, which the parser reports as usual
    assert pipeline.drops()["cut"] == 1
