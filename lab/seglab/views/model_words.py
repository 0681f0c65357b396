"""A model's segments and header-tree leaves, as people read them."""

from ipaddress import IPv6Address
from typing import Any

import numpy as np

from seglab.limits import CELL_ZERO, EMPTY_CELL, LAST_POSITION, MAX_LENGTH, WINDOW
from seglab.model.parts import Model, Policy

ANY, NO_PACKET = "any", "no packet"
MINUS = "\N{MINUS SIGN}"


def segment_data(model: Model, entry: int) -> dict[str, Any]:
    """`entry` is an index into the segments followed by the runs."""
    boxes, runs = model.segments, model.runs
    if runs is None or entry < len(boxes.label):
        low, high = boxes.low[entry].tolist(), boxes.high[entry].tolist()
        cells = list(zip(low[:WINDOW], high[:WINDOW], strict=True))
        first, last, label, weight = low[WINDOW], high[WINDOW], boxes.label[entry], boxes.weight[entry]
    else:
        run = entry - len(boxes.label)
        skipped = WINDOW - int(runs.size[run])
        cells = [(EMPTY_CELL, CELL_ZERO + MAX_LENGTH)] * skipped + [(cell, cell) for cell in runs.cells[run, skipped:]]
        positions = np.flatnonzero(runs.phases == runs.phase[run])
        first, last, label, weight = positions[0], positions[-1], runs.label[run], runs.weight[run]
    first, last = max(int(first), 1), min(int(last), LAST_POSITION)
    return {
        "cells": [_cell_words(int(low), int(high)) for low, high in cells],
        "at": ANY if (first, last) == (1, LAST_POSITION) else str(first) if first == last else f"{first} to {last}",
        "label": int(label),
        "weight": int(weight),
    }


def _cell_words(low: int, high: int) -> str:
    least, most = max(low - CELL_ZERO, -MAX_LENGTH), min(high - CELL_ZERO, MAX_LENGTH)
    if least > most:
        return NO_PACKET
    least, most = least or 1, most or -1  # no packet has a length of 0
    if (least, most) == (-MAX_LENGTH, MAX_LENGTH):
        return ANY
    return _signed(least) if least == most else f"{_signed(least)} to {_signed(most)}"


def _signed(length: int) -> str:
    return f"{length:+}".replace("-", MINUS)


def leaf_words(policy: Policy, leaf: int, source_is_lower: bool) -> list[str]:
    """The conditions that lead a flow to its leaf. The tree itself knows only the lower endpoint and the higher."""
    ends = ("source", "destination") if source_is_lower else ("destination", "source")
    fields = [f"the {end} {part}" for part in ("address", "port") for end in ends]
    low, high = policy.low[leaf].tolist(), policy.high[leaf].tolist()
    conditions = [f"the protocol is {('TCP', 'UDP')[low[-1]]}"] if low[-1] >= min(high[-1], 1) else []
    for field, (name, cuts) in enumerate(zip(fields, policy.cuts, strict=True)):
        least = cuts[low[field] - 1] if low[field] else None
        most = cuts[high[field]] - 1 if high[field] < len(cuts) else None
        spell = address_words if name.endswith("address") else str
        if least is not None and most is not None:
            conditions.append(f"{name} is {spell(least)}" + (f" to {spell(most)}" if most > least else ""))
        elif least is not None:
            conditions.append(f"{name} is at least {spell(least)}")
        elif most is not None:
            conditions.append(f"{name} is at most {spell(most)}")
    return conditions


def address_words(number: int) -> str:
    address = IPv6Address(number)
    return str(address.ipv4_mapped or address)
