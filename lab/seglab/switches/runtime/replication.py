"""Multicast groups and clone sessions."""

from collections.abc import Iterator, Sequence

from finsy.proto import p4r

from seglab.switches.pipeline.instance import Pipeline
from seglab.switches.runtime.schema import DELETE, INSERT
from seglab.switches.runtime.status import already_exists, invalid, not_found, unimplemented
from seglab.switches.runtime.values import to_number

_PORT_BITS, _INSTANCE_BITS = 9, 16
_ID_LIMITS = {"multicast group": 1 << 16, "clone session": 1 << 15}  # v1model's field, and BMv2's own limit


class Replication:
    def __init__(self, pipeline: Pipeline) -> None:
        self._setters = {"multicast group": pipeline.set_multicast_group, "clone session": pipeline.set_clone_session}
        self._entries: dict[tuple[str, int], bytes] = {}

    def write(self, kind: int, message: p4r.PacketReplicationEngineEntry) -> None:
        what, number, replicas = _parts(message)
        if not 0 < number < _ID_LIMITS[what]:
            raise invalid(f"a {what}'s id must be from 1 to {_ID_LIMITS[what] - 1}")
        if kind == INSERT and (what, number) in self._entries:
            raise already_exists(f"{what} {number} already exists")
        if kind != INSERT and (what, number) not in self._entries:
            raise not_found(f"{what} {number} does not exist")
        if kind == DELETE:
            self._setters[what](number, None)
            del self._entries[what, number]
            return
        if message.clone_session_entry.class_of_service or message.clone_session_entry.packet_length_bytes:
            raise unimplemented("a clone session's class of service or truncation")
        pairs = [_pair(replica) for replica in replicas]
        if len(set(pairs)) < len(pairs):
            raise invalid("two replicas have the same port and instance")
        self._setters[what](number, pairs)
        self._entries[what, number] = message.SerializeToString()

    def read(self, query: p4r.PacketReplicationEngineEntry) -> Iterator[p4r.Entity]:
        what, number, _ = _parts(query)
        if number and (what, number) not in self._entries:
            raise not_found(f"{what} {number} does not exist")
        for (own_kind, own_number), stored in self._entries.items():
            if own_kind == what and number in (0, own_number):
                yield p4r.Entity(packet_replication_engine_entry=p4r.PacketReplicationEngineEntry.FromString(stored))


def _parts(message: p4r.PacketReplicationEngineEntry) -> tuple[str, int, Sequence[p4r.Replica]]:
    if message.HasField("multicast_group_entry"):
        group = message.multicast_group_entry
        return "multicast group", group.multicast_group_id, group.replicas
    if message.HasField("clone_session_entry"):
        return "clone session", message.clone_session_entry.session_id, message.clone_session_entry.replicas
    raise invalid("the entry is neither a multicast group nor a clone session")


def _pair(replica: p4r.Replica) -> tuple[int, int]:
    port = to_number(replica.port, _PORT_BITS, "a replica's port") if replica.HasField("port") else replica.egress_port
    if port >> _PORT_BITS or replica.instance >> _INSTANCE_BITS:
        raise invalid(f"a replica has a port of {_PORT_BITS} bits and an instance of {_INSTANCE_BITS}")
    return port, replica.instance
