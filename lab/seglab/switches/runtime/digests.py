"""Digests: batched into lists, and not repeated until their list is acknowledged."""

import itertools
import time
from collections.abc import Iterable, Iterator

from finsy.proto import p4d, p4i, p4r

from seglab.switches.runtime.schema import DELETE, INSERT
from seglab.switches.runtime.status import already_exists, invalid, not_found
from seglab.switches.runtime.values import fill_data, find, select

Values = tuple[int, ...]
_LONGEST_LIST = 1_024
_MOST_UNACKNOWLEDGED = 65_536  # past this the oldest are forgotten early, so a silent controller costs no memory


class _Channel:
    def __init__(self, digest: p4i.Digest) -> None:
        self.digest = digest
        self.config: p4r.DigestEntry.Config | None = None
        self.waiting: list[Values] = []
        self.due_ns = 0
        self.known: set[Values] = set()  # waiting, or sent and not acknowledged
        self.sent: dict[int, tuple[int, list[Values]]] = {}  # by list id: when it expires, and its contents

    def forget(self, list_id: int) -> None:
        self.known.difference_update(self.sent.pop(list_id, (0, []))[1])

    def clear(self) -> None:
        self.waiting, self.known, self.sent = [], set(), {}


class Digests:
    def __init__(self, p4info: p4i.P4Info) -> None:
        self._types = p4info.type_info
        self._channels = {digest.preamble.id: _Channel(digest) for digest in p4info.digests}
        self._by_name = {channel.digest.preamble.name: channel for channel in self._channels.values()}
        self._list_id = 0

    def write(self, kind: int, message: p4r.DigestEntry) -> None:
        channel = find(self._channels, message.digest_id, "digest")
        if kind == INSERT and channel.config is not None:
            raise already_exists(f"{channel.digest.preamble.name} is already enabled")
        if kind != INSERT and channel.config is None:
            raise not_found(f"{channel.digest.preamble.name} is not enabled")
        if kind == DELETE:
            channel.config = None
            channel.clear()
            return
        config = message.config
        if min(config.max_timeout_ns, config.max_list_size, config.ack_timeout_ns) < 0:
            raise invalid("a digest's settings cannot be negative")
        fill_data(p4d.P4Data(), channel.digest.type_spec, self._types, itertools.repeat(0))  # refuses other types
        channel.config = p4r.DigestEntry.Config.FromString(config.SerializeToString())

    def read(self, query: p4r.DigestEntry) -> Iterator[p4r.Entity]:
        for channel in select(self._channels, query.digest_id, "digest"):
            if channel.config is not None:
                entry = p4r.DigestEntry(digest_id=channel.digest.preamble.id, config=channel.config)
                yield p4r.Entity(digest_entry=entry)
            elif query.digest_id:
                raise not_found(f"{channel.digest.preamble.name} is not enabled")

    def lists(self, digests: Iterable[tuple[str, Values]], now_ns: int) -> Iterator[p4r.DigestList]:
        """Take new digests, and give the lists that are full or due."""
        for channel in self._channels.values():
            while channel.sent:
                oldest, (expiry, _) = next(iter(channel.sent.items()))
                if expiry > now_ns and len(channel.known) < _MOST_UNACKNOWLEDGED:
                    break
                channel.forget(oldest)
        for name, values in digests:
            if name not in self._by_name:
                continue
            channel = self._by_name[name]
            config = channel.config
            if config is None or values in channel.known:
                continue
            if not channel.waiting:
                channel.due_ns = now_ns + config.max_timeout_ns
            channel.waiting.append(values)
            channel.known.add(values)
            longest = min(config.max_list_size or _LONGEST_LIST, _LONGEST_LIST) if config.max_timeout_ns else 1
            if len(channel.waiting) >= longest:
                yield self._close_list(channel, now_ns)
        for channel in self._channels.values():
            if channel.waiting and channel.due_ns <= now_ns:
                yield self._close_list(channel, now_ns)

    def next_due_ns(self) -> int | None:
        return min((channel.due_ns for channel in self._channels.values() if channel.waiting), default=None)

    def acknowledge(self, ack: p4r.DigestListAck) -> None:
        find(self._channels, ack.digest_id, "digest").forget(ack.list_id)

    def clear(self) -> None:
        for channel in self._channels.values():
            channel.clear()

    def _close_list(self, channel: _Channel, now_ns: int) -> p4r.DigestList:
        assert channel.config is not None
        self._list_id += 1
        message = p4r.DigestList(digest_id=channel.digest.preamble.id, list_id=self._list_id, timestamp=time.time_ns())
        for values in channel.waiting:
            fill_data(message.data.add(), channel.digest.type_spec, self._types, iter(values))
        channel.sent[self._list_id] = now_ns + channel.config.ack_timeout_ns, channel.waiting
        channel.waiting = []
        if not channel.config.ack_timeout_ns:
            channel.forget(self._list_id)
        return message
