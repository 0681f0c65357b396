import numba
import numpy as np

from seglab.switches.pipeline import ARRIVAL, DEPARTURE
from seglab.switches.pipeline.layout import DIGEST_QUEUE
from seglab.switches.pipeline.numba_call import forward


def frame(index=0, value=0, priority=0):
    return bytes([index, value, priority]) + b"\xff" * 18


def test_registers_wrap_at_their_width_and_ignore_a_bad_index(start):
    outputs = start("state").exchange([(0, frame(1, 250))] * 18 + [(0, frame(4, 1))])
    assert [int.from_bytes(output[3:5], "big") for _, output in outputs] == [
        *(250 * step % 4096 << 4 for step in range(18)),
        0xFFFF,
    ]
    assert outputs[8][1][5:14] == b"\0" + b"\xfa" * 8
    assert outputs[17][1][5:14] == b"\xfa" * 9


def test_switches_share_a_program_but_no_state(load):
    one, other = load("state"), load("state")
    one.registers["In.totals"][2] = 100
    for value in range(1, 10):
        one.send(frame(2, value), 0)
    assert one.program is other.program
    assert one.registers["In.totals"].tolist() == [0, 0, 145, 0]
    assert one.registers["In.history"][2].tolist() == [0x0203040506070809, 1]
    assert one.counters["In.seen"].tolist() == [[0, 0], [0, 0], [9, 9 * 21], [0, 0]]
    assert not other.registers["In.totals"].any()


def test_time_is_the_callers_and_random_numbers_cover_their_range(load):
    pipeline = load("state")
    outputs = [pipeline.send(frame(), 0, now_us=2**40 + step)[0][1] for step in range(100)]
    assert [int.from_bytes(output[14:20], "big") for output in outputs] == [2**40 + step for step in range(100)]
    assert {output[20] for output in outputs} == {1, 2, 3, 4, 5, 6}


def test_digests_arrive_in_order_and_a_full_queue_loses_the_newest(load):
    pipeline = load("state")
    for value in (8, 9, 9):
        pipeline.send(frame(0, value), 300)
    assert pipeline.take_digests() == [("seen_t", (300, 0x08, 9)), ("seen_t", (300, 0x0809, 9))]
    assert pipeline.take_digests() == []

    count = DIGEST_QUEUE + 10
    frames = np.tile(np.frombuffer(frame(0, 9), np.uint8), (count, 1))
    out = pipeline.process(frames, np.full(count, 21), np.arange(count) % 500, np.zeros(count, int))
    assert len(out.data) == count
    assert [values[0] for _, values in pipeline.take_digests()] == [row % 500 for row in range(DIGEST_QUEUE)]


def test_a_missing_queue_or_a_failed_assertion_drops_the_packet(load):
    pipeline = load("state", queues=2)
    assert [len(pipeline.send(one, 0)) for one in (frame(priority=1), frame(priority=2), frame(255))] == [1, 0, 0]
    assert {cause: count for cause, count in pipeline.drops().items() if count} == {"priority": 1, "assertion": 1}


def test_a_numba_loop_forwards_in_place_and_never_past_its_room(load):
    @numba.njit(nogil=True)
    def run(entry, state, arrivals, departures):
        return forward(entry, state, arrivals.ctypes.data, len(arrivals), departures.ctypes.data, 2, 0, 0)

    pipeline = load("state")
    frames = np.tile(np.frombuffer(frame(0, 16), np.uint8), (3, 1))
    arrivals = np.array([(row.ctypes.data, 21, 21, 0, 0) for row in frames], ARRIVAL)
    departures = np.zeros(3, DEPARTURE)
    assert run(pipeline.program.entry, pipeline.state, arrivals, departures) == 2
    assert departures.tolist() == [
        (frames[0].ctypes.data, 21, 21, 1, 0),
        (frames[1].ctypes.data, 21, 21, 1, 1),
        (0,) * 5,
    ]
    assert frames[:2, 3].tolist() == [0, 1]
    assert pipeline.drops()["overflow"] == 1
