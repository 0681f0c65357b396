"""One switch's match-action tables, in BMv2's terms."""

from typing import NamedTuple

from seglab.errors import Failure

# One item a key field, in the JSON's order, wildcards included.
# exact: value; lpm: (value, prefix length); ternary and optional: (value, mask); range: (low, high).
Key = tuple[int | tuple[int, int], ...]


class Entry(NamedTuple):
    key: Key
    action: str
    params: tuple[int, ...] = ()
    priority: int = 0  # the lowest wins, then the oldest; 0 in exact and lpm tables
    timeout_us: int = 0  # 0: never idle


class DuplicateEntry(Failure):
    """The table already has that key and priority."""


class NoSuchEntry(Failure):
    """The table has no such key and priority."""


class TableFull(Failure):
    """The table holds as many entries as the program declares."""


class Table:
    """Changes show here at once, and reach packets at `Pipeline.commit`. The caller checks values against widths."""

    entries: dict[tuple[Key, int], Entry]  # by key and priority, the program's own included; read only
    default: tuple[str, tuple[int, ...]] | None

    def insert(self, entry: Entry) -> None:
        raise NotImplementedError

    def modify(self, entry: Entry) -> None:
        raise NotImplementedError

    def delete(self, key: Key, priority: int = 0) -> None:
        raise NotImplementedError

    def set_default(self, action: str | None, params: tuple[int, ...] = ()) -> None:
        """None restores the program's own."""
        raise NotImplementedError

    def last_hit(self, key: Key, priority: int = 0) -> int:
        """The time of the entry's last packet, or else of the commit that added it."""
        raise NotImplementedError

    def idle(self, now_us: int) -> list[Entry]:
        """The entries whose timeout has run out."""
        raise NotImplementedError

    def counter(self, key: Key, priority: int = 0) -> "np.ndarray":  # noqa: F821
        """A live, writable view of the entry's direct counter: packets, bytes."""
        raise NotImplementedError
