"""The lab's addresses: 10/8, then the original address's rank, then copy bits, then the host's number.

Every replayed packet is so addressed to a host of the lab, whatever the trace held. The rank keeps the order that the
header tree's thresholds see, and the copy bits give each flow a five-tuple of its own.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from dataclasses import dataclass

from seglab.entries.entry import Ternary
from seglab.model.parts import Policy

BASE = 10 << 24
FREE_BITS = 24


@dataclass(frozen=True)
class AddressPlan:
    landmarks: list[int]  # ascending; an address's rank is how many of them are at or below it
    host_bits: int

    @staticmethod
    def of(policy: Policy, hosts: int, landmarks: Iterable[int] = ()) -> "AddressPlan":
        """More `landmarks` let a later policy cut between addresses that this one treats alike."""
        return AddressPlan(sorted({*policy.cuts[0], *policy.cuts[1], *landmarks}), hosts.bit_length())

    @property
    def rank_shift(self) -> int:
        return FREE_BITS - len(self.landmarks).bit_length()

    @property
    def copy_bits(self) -> int:
        return self.rank_shift - self.host_bits

    def rank(self, original: int) -> int:
        return bisect_right(self.landmarks, original)

    def cut(self, original: int) -> int:
        """The first lab address that stands for an address at or above a threshold."""
        return BASE + (bisect_left(self.landmarks, original) + 1 << self.rank_shift)

    def of_host(self, number: int) -> Ternary:
        """All the addresses of a host, its own among them. Hosts count from 1."""
        return Ternary(BASE | number, 0xFF << FREE_BITS | (1 << self.host_bits) - 1)
