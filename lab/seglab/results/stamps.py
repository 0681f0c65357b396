"""Reads the switch's verdicts out of the stamps on delivered packets."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from seglab.limits import LAST_POSITION
from seglab.replay.recording import LATE, Recording
from seglab.wire.native import compiled

DECIDERS = ("segment", "backup", "policy")
NONE = -1

# The source MAC address, as p4/service.p4 writes it: flags, class, policy, service, and the slot's count.
_STAMPED, _BY_SEGMENT, _BY_POLICY, _PINNED = (flag << 40 for flag in (0x02, 0x04, 0x10, 0x20))
_CLASS, _POLICY, _SERVICE, _POSITION = 32, 24, 16, 11

STAMP = np.dtype(
    [
        ("predicted", "i2"),  # an index into Model.classes
        ("policy", "i2"),  # an index into SERVICES
        ("service", "i2"),
        ("decided_by", "i1"),  # an index into DECIDERS
        ("position", "i1"),  # the packets that the slot has counted, up to 31; 0 where it is not the flow's
        ("pinned", "?"),
    ]
)
VERDICT = np.dtype(
    [
        ("predicted", "i2"),
        ("policy", "i2"),
        ("service", "i2"),
        ("decided_by", "i1"),
        ("decided_at", "i1"),
        ("collided", "?"),
        ("reordered", "?"),  # a switch saw its packets in another order than the recorded one
    ]
)


def read_stamps(stamps: NDArray[np.int64]) -> NDArray[Any]:
    """A STAMP for each packet. One that has not arrived with a stamp has NONE for its class and services."""
    fields = np.zeros(len(stamps), STAMP)
    _read_all(stamps, fields)
    return fields


def flow_verdicts(recording: Recording) -> NDArray[Any]:
    """A VERDICT for each scored flow, from those of its packets that have arrived."""
    plan = recording.plan
    verdicts = np.zeros(plan.scored, VERDICT)
    _judge(plan.flows, plan.lengths, recording.stamps, recording.causal, verdicts, np.zeros(1, STAMP)[0])
    return verdicts


@compiled
def _read(stamp: int, into: Any) -> bool:
    if not stamp & _STAMPED:
        into.predicted = into.policy = into.service = into.decided_by = NONE
        return False
    into.predicted = (stamp >> _CLASS & 0xFF) - 1
    into.policy, into.service = stamp >> _POLICY & 0xFF, stamp >> _SERVICE & 0xFF
    into.decided_by = 2 if stamp & _BY_POLICY else 0 if stamp & _BY_SEGMENT else 1
    into.position, into.pinned = stamp >> _POSITION & 0x1F, stamp & _PINNED != 0
    return True


@compiled
def _read_all(stamps: Any, fields: Any) -> None:
    for at in range(len(stamps)):
        _read(stamps[at], fields[at])


@compiled
def _judge(flows: Any, lengths: Any, stamps: Any, causal: bool, verdicts: Any, packet: Any) -> None:
    for number in range(len(verdicts)):
        flow, verdict = flows[number], verdicts[number]
        verdict.predicted = verdict.policy = verdict.service = verdict.decided_by = NONE
        whole = True  # every packet so far came, and in time
        last_outward = last_inward = 0
        for index in range(flow.count):
            stamp = stamps[flow.first + index]
            if not _read(stamp, packet):
                whole = False
                continue
            whole = whole and not stamp & LATE
            if verdict.policy == NONE:
                verdict.policy = packet.policy
            if packet.predicted != verdict.predicted or not verdict.decided_at:
                verdict.decided_at = index + 1
            verdict.predicted, verdict.service, verdict.decided_by = packet.predicted, packet.service, packet.decided_by
            if packet.position == 0:
                verdict.collided |= not packet.pinned
                continue
            # A count that is off shows that the slot was lost during a pause, and won back as new.
            if whole and packet.position != min(index + 1, LAST_POSITION + 1):
                verdict.collided |= causal
                verdict.reordered |= not causal
            outward = lengths[flow.first + index] > 0
            earlier = last_outward if outward else last_inward
            verdict.collided |= causal and not stamp & LATE and packet.position < earlier
            last_outward, last_inward = (packet.position, last_inward) if outward else (last_outward, packet.position)
