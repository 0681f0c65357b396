"""A model's entries: the segments, the packet policy, and the hand-over between the two."""

from collections.abc import Iterator, Mapping

from seglab.entries.addresses import AddressPlan
from seglab.entries.entry import Entry, Match, Range, Ternary, entry
from seglab.limits import LAST_POSITION, TICK_US, WINDOW
from seglab.model.parts import ANY_LABEL, BACKUP_WEIGHT, Model, Policy
from seglab.model.policy import address_prefixes
from seglab.traces.table import IPV4_MAPPED, TCP, UDP

BY_SEGMENT, FROZEN = 0x400, 0x800  # a verdict's flags
CELLS = tuple(f"cell{number + 1}" for number in range(WINDOW))
FIELDS = ("low_address", "high_address", "low_port", "high_port")
MAX_PORT = 0xFFFF


def classifier_entries(model: Model, plan: AddressPlan | None, bank: int = 0) -> list[Entry]:
    """With no `plan`, the policy's entries are for the original addresses."""
    return [*segment_entries(model), *policy_entries(model.policy, plan, bank), settings_entry(model, bank)]


def settings_entry(model: Model, bank: int) -> Entry:
    ticks = max(1, round(model.timer_ms * 1_000 / TICK_US))
    return entry("settings", None, "configure", timer=ticks, pause_is_final=int(model.method == "paper"), bank=bank)


def segment_entries(model: Model) -> Iterator[Entry]:
    segments = model.segments
    boxes = zip(segments.low.tolist(), segments.high.tolist(), segments.label, segments.weight, strict=True)
    for rank, (low, high, label, weight) in enumerate(boxes):
        high[-1] = min(high[-1], model.last_position)
        if low[-1] <= high[-1]:
            match = dict(zip((*CELLS, "position"), map(Range, low, high), strict=True))
            yield _segment(model, "segments", match, int(label), int(weight), rank)
    if runs := model.runs:
        for position in range(1, model.last_position + 1):
            yield entry("phases", {"position": position}, "set_phase", id=int(runs.phases[position]))
        columns = (runs.cells, runs.size, runs.phase, runs.label, runs.weight)
        for cells, size, phase, label, weight in zip(*(column.tolist() for column in columns), strict=True):
            run = dict(zip(CELLS[-size:], cells[-size:], strict=True), phase=phase)
            yield _segment(model, f"runs{size}", run, label, weight, 0)
    for label, service in enumerate(model.services.tolist()):
        yield entry("hand_over", {"class_id": label + 1}, "follow_segments", rank=2, service=service)


def policy_entries(policy: Policy, plan: AddressPlan | None, bank: int) -> Iterator[Entry]:
    for field, cuts in zip(FIELDS, policy.cuts, strict=True):
        for value, code in _address_codes(cuts, plan) if field.endswith("address") else _port_codes(cuts):
            if code:  # 0 is the table's default
                yield entry(f"{field}_codes", {"bank": bank, "value": value}, f"set_{field}_code", code=code)
    for leaf, (low, high) in enumerate(zip(policy.low.tolist(), policy.high.tolist(), strict=True)):
        match: dict[str, Match] = {"bank": bank}
        for field, cuts, first, last in zip(FIELDS, policy.cuts, low, high, strict=False):
            if first > 0 or last < len(cuts):
                # No code lies past the last cut, and a range that runs to the end takes fewer TCAM rows.
                match[field] = Range(first, last if last < len(cuts) else 0xFF)
        if low[-1] > 0 or high[-1] < 1:
            match["protocol"] = UDP if low[-1] else TCP
        class_id, service = int(policy.label[leaf]) + 1, int(policy.service[leaf])
        yield entry("leaves", match, "reach_leaf", leaf=leaf, class_id=class_id, service=service)
    for leaf, label, position in policy.holds.tolist():
        match = {"bank": bank, "leaf": leaf}
        if label != ANY_LABEL:
            match["class_id"] = label + 1
        if position < LAST_POSITION:
            match["position"] = Range(0, position)
        yield entry("hand_over", match, "follow_policy", rank=int(label == ANY_LABEL))


def _segment(model: Model, table: str, match: Mapping[str, Match], label: int, weight: int, rank: int) -> Entry:
    if weight == BACKUP_WEIGHT:
        return entry(table, match, "first_match", rank, verdict=label + 1)
    if model.method == "paper":
        return entry(table, match, "first_match", rank, verdict=BY_SEGMENT | label + 1)
    return entry(table, match, "vote", rank, verdict=BY_SEGMENT | label + 1, weight=weight)


def _address_codes(cuts: list[int], plan: AddressPlan | None) -> Iterator[tuple[Match, int]]:
    for prefix, code in address_prefixes([IPV4_MAPPED | plan.cut(cut) for cut in cuts] if plan else cuts):
        yield Ternary(int(prefix.network_address), int(prefix.netmask)), code


def _port_codes(cuts: list[int]) -> Iterator[tuple[Match, int]]:
    for code, (start, stop) in enumerate(zip([0, *cuts], [*cuts, MAX_PORT + 1], strict=True)):
        if start < stop:
            yield Range(start, stop - 1), code
