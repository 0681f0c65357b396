"""The account of what was read, and of what was left out."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from seglab.traces.arrays import to_numpy

NAMED_CLASSES = 8


@dataclass
class Frames:
    ipv4: int = 0
    ipv6: int = 0
    skipped: Counter[str] = field(default_factory=Counter)

    @property
    def used(self) -> int:
        return self.ipv4 + self.ipv6

    @property
    def total(self) -> int:
        return self.used + self.skipped.total()

    def add(self, other: "Frames") -> None:
        self.ipv4 += other.ipv4
        self.ipv6 += other.ipv6
        self.skipped.update(other.skipped)

    def __str__(self) -> str:
        reasons = "; ".join(f"{reason}: {count:,}" for reason, count in self.skipped.most_common())
        skipped = f"{self.skipped.total():,} skipped ({reasons})" if reasons else "none skipped"
        return f"{counted(self.total, 'frame')}: {self.used:,} used, {skipped}"


@dataclass
class Summary:
    captures: int = 0
    frames: Frames = field(default_factory=Frames)
    flows: int = 0
    ipv6_flows: int = 0
    short_flows: int = 0  # left out for min_packets
    kept: list[NDArray[np.bool_]] = field(default_factory=list)  # whether each row was long enough, batch by batch
    classes: Counter[str] = field(default_factory=Counter)
    label_source: str = ""
    notes: list[str] = field(default_factory=list)

    def count(self, rows: pa.Table) -> None:
        self.flows += len(rows)
        self.ipv6_flows += int(to_numpy(pc.match_substring(rows["src_ip"], ":")).sum())
        self.classes.update(
            {one["values"]: one["counts"] for one in rows["label"].drop_null().value_counts().to_pylist()}
        )

    def note_twins(self) -> None:
        spellings = Counter(map(str.casefold, self.classes))
        if twins := [name for name in self.classes if spellings[name.casefold()] > 1][:NAMED_CLASSES]:
            self.notes.append(f"These differ only in letter case, and are separate classes: {', '.join(twins)}.")

    def lines(self) -> list[str]:
        lines = [f"{counted(self.captures, 'capture')}, {self.frames}."] if self.captures else []
        short = f", and {self.short_flows:,} shorter than min_packets left out" if self.short_flows else ""
        packets = f" and {self.frames.ipv6 / self.frames.used:.1%} of the packets" if self.frames.used else ""
        share = self.ipv6_flows / max(1, self.flows)
        lines.append(
            f"{counted(self.flows, 'flow')}{short}. IPv6 is {share:.1%} of them{packets}, and is replayed as IPv4."
        )
        return [*lines, self._labels(), *self.notes]

    def _labels(self) -> str:
        if not self.classes:
            return "No flow has a label."
        named = [f"{name} {count:,}" for name, count in self.classes.most_common(NAMED_CLASSES)]
        more = f" and {len(self.classes) - len(named):,} more" if len(self.classes) > len(named) else ""
        unlabelled = self.flows - self.classes.total()
        rest = f" No label: {counted(unlabelled, 'flow')}." if unlabelled else ""
        return f"{counted(len(self.classes), 'class', 'es')} from {self.label_source}: {', '.join(named)}{more}.{rest}"


def counted(count: int, noun: str, plural: str = "s") -> str:
    return f"{count:,} {noun}{'' if count == 1 else plural}"
