"""An STF file: entries to add, packets to send, and the packets expected on each port."""

import functools
import json
import re
from collections import defaultdict
from collections.abc import Iterable

from seglab.errors import BadInput
from seglab.switches.pipeline import Entry, Unsupported
from seglab.switches.pipeline.layout import KeyField, Layout, TableLayout
from seglab.switches.stf.targets import Frame, Target

DIGIT_BITS = {"0x": 4, "0o": 3, "0b": 1}
TOP_PRIORITY = 10_000  # in STF the highest wins
CALL = re.compile(r"(?P<head>.*)\s(?P<action>\S+?)\s*\((?P<params>.*)\)")
PAIR = re.compile(r"([^\s,]+?)\s*:\s*([^\s,:]+)(?![^\s,])")


def play(text: str, bmv2_json: bytes, target: Target) -> str:
    """Run the script. Returns the first difference from what it expects, or "" if there is none."""
    player = _Player(bmv2_json, target)
    for number, line in enumerate(text.splitlines(), 1):
        if words := line.partition("#")[0].split():
            try:
                player.obey(words[0].lower(), words[1:])
            except (ValueError, LookupError) as error:
                raise BadInput(f"line {number} of the STF file is not understood: {error}") from error
    return player.difference()


class _Player:
    def __init__(self, bmv2_json: bytes, target: Target) -> None:
        self.bmv2_json, self.target = bmv2_json, target
        self.unsent: list[Frame] = []
        self.received: dict[int, list[str]] = defaultdict(list)
        self.expected: dict[int, list[str]] = defaultdict(list)
        self.nodes: list[list[tuple[int, int]]] = []
        self.new_groups: dict[int, list[tuple[int, int]]] = {}

    @functools.cached_property
    def tables(self) -> dict[str, TableLayout]:
        return Layout(json.loads(self.bmv2_json)).tables

    def obey(self, command: str, words: list[str]) -> None:
        if command == "packet":
            self.unsent.append((int(words[0]), bytes.fromhex("".join(words[1:]))))
            return
        if command == "expect":
            self.expected[int(words[0])].append("".join(words[1:]).lower())
            return
        self._send()
        if command in ("add", "setdefault"):
            self._write(command, " ".join(words))
        elif command == "mirroring_add":
            self.target.add_clone_session(int(words[0], 0), int(words[1], 0))
        elif command == "mc_mgrp_create":
            self.new_groups[int(words[0], 0)] = []
        elif command == "mc_node_create":
            self.nodes.append([(port, int(words[0], 0)) for port in sorted(int(word, 0) for word in words[1:])])
        elif command == "mc_node_associate":
            self.new_groups[int(words[0], 0)] += self.nodes[int(words[1], 0)]
        elif command != "wait":
            raise Unsupported(f"the STF command {command}")

    def difference(self) -> str:
        self._send()
        for port in sorted({*self.expected, *self.received}):
            patterns, frames = self.expected[port], self.received[port]
            if "" in patterns:  # a bare `expect PORT` allows anything
                continue
            if len(patterns) != len(frames):
                return f"port {port}: expected {len(patterns)} packets, got {len(frames)}"
            for pattern, frame in zip(patterns, frames, strict=True):
                if not _matches(pattern, frame):
                    return f"port {port}: expected {pattern}, got {frame}"
        return ""

    def _send(self) -> None:
        if not self.unsent:
            return
        while self.new_groups:
            self.target.add_multicast_group(*self.new_groups.popitem())
        for port, frame in self.target.exchange(self.unsent):
            self.received[port].append(frame.hex())
        self.unsent = []

    def _write(self, command: str, text: str) -> None:
        call = CALL.fullmatch(text)
        if call is None:
            raise ValueError("an action is missing")
        name, _, rest = call["head"].partition(" ")
        table = self.tables[_resolve(name, self.tables)]
        actions = {action.name: action for action in table.actions}
        action = actions[_resolve(call["action"], actions)]
        values = dict(PAIR.findall(call["params"]))
        params = tuple(_number(values[param.name], param.bits) for param in action.params)
        if command == "setdefault":
            self.target.set_default(table, action.name, params)
            return
        names = [field.name for field in table.key]
        given = {_resolve(re.sub(r"\$(\d+)", r"[\1]", name), names): value for name, value in PAIR.findall(rest)}
        key = tuple(_match(field, given.get(field.name)) for field in table.key)
        priority = TOP_PRIORITY - int(rest.split()[0]) if table.prioritised else 0
        self.target.insert(table, Entry(key, action.name, params, priority))


def _matches(pattern: str, frame: str) -> bool:
    """`*` is any digit. The frame may be longer, unless the pattern ends in `$`."""
    digits = pattern.removesuffix("$")
    fits = len(frame) == len(digits) if pattern.endswith("$") else len(frame) >= len(digits)
    return fits and all(wanted in ("*", got) for wanted, got in zip(digits, frame, strict=False))


def _resolve(name: str, known: Iterable[str]) -> str:
    """STF may leave out the first parts of a name."""
    found = [one for one in known if one == name] or [one for one in known if one.endswith(f".{name}")]
    if len(found) != 1:
        raise ValueError(f"{name} names {'several things' if found else 'nothing'} in the program")
    return found[0]


def _number(text: str, bits: int) -> int:
    if int(text, 0) >> bits:
        raise ValueError(f"{text} does not fit {bits} bits")
    return int(text, 0)


def _match(field: KeyField, text: str | None) -> int | tuple[int, int]:
    if field.kind == "exact":
        return _number(text or "0", field.bits)
    if text is None:
        return 0, (1 << field.bits) - 1 if field.kind == "range" else 0
    if field.kind == "range":
        low, _, high = text.partition("->")
        return _number(low, field.bits), _number(high or low, field.bits)
    text, _, length = text.partition("/")
    value, bits = _number(text.replace("*", "0"), field.bits), DIGIT_BITS.get(text[:2])
    mask = (1 << field.bits) - 1
    if bits:
        mask &= int("".join(("0" if digit == "*" else "1") * bits for digit in text[2:]), 2)
    return value, int(length or mask.bit_count()) if field.kind == "lpm" else mask
