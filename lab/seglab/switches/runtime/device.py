"""One switch as its controllers see it: its program, who may write, and what it tells them."""

import time
from collections.abc import Callable
from itertools import islice
from typing import NamedTuple

from finsy.proto import p4r

from seglab.errors import Failure
from seglab.switches.runtime.arbitration import Client, Election, election_number
from seglab.switches.runtime.schema import load_schema
from seglab.switches.runtime.state import ForwardingState
from seglab.switches.runtime.status import denied, invalid, not_found, premature, unimplemented

_Request = p4r.SetForwardingPipelineConfigRequest
_IDLE_ENTRIES_A_MESSAGE = 1_024


class DataPlane(NamedTuple):
    """What a device needs from whatever moves its packets."""

    now_us: Callable[[], int]
    install: Callable[[ForwardingState], None]
    inject: Callable[[bytes], None]  # a frame that arrives on the CPU port


class Device:
    def __init__(self, device_id: int, plane: DataPlane) -> None:
        self.id, self.plane = device_id, plane
        self.config: p4r.ForwardingPipelineConfig | None = None
        self.running: ForwardingState | None = None
        self._saved: ForwardingState | None = None  # reads and writes go here until it is committed
        self._elections = {"": Election(device_id, "")}

    @property
    def state(self) -> ForwardingState:
        state = self._saved or self.running
        if state is None:
            raise premature("no forwarding pipeline config has been set")
        return state

    def election(self, role: str) -> Election:
        return self._elections.setdefault(role, Election(self.id, role))

    def greet_primary(self) -> None:
        """A new primary has not heard what the last one was told."""
        if self.running is not None:
            self.running.digests.clear()
            for table in self.running.tables.values():
                table.reported_idle.clear()

    def authorise(self, request: p4r.WriteRequest | _Request) -> None:
        if request.role not in self._elections:
            raise not_found(f"device {self.id} has no role {request.role!r}")
        primary = self._elections[request.role].primary
        claimed = election_number(request.election_id) if request.HasField("election_id") else None
        if primary is None or primary.election_id != claimed:
            raise denied("only the primary controller may write")

    def configure(self, request: _Request) -> None:
        if request.action == _Request.RECONCILE_AND_COMMIT:
            raise unimplemented("RECONCILE_AND_COMMIT")
        if request.action not in (
            _Request.VERIFY,
            _Request.VERIFY_AND_SAVE,
            _Request.VERIFY_AND_COMMIT,
            _Request.COMMIT,
        ):
            raise invalid("the action is missing")
        if request.HasField("config") == (request.action == _Request.COMMIT):
            raise invalid("every action but COMMIT needs a config, and COMMIT takes none")
        if request.action != _Request.COMMIT:
            try:
                schema = load_schema(request.config.p4_device_config, request.config.p4info.SerializeToString())
            except Failure as failure:
                raise invalid(str(failure)) from failure
            if request.action == _Request.VERIFY:
                return
            self._saved, self.config = ForwardingState(schema), request.config
        if request.action != _Request.VERIFY_AND_SAVE:
            if self._saved is None:
                raise not_found("no config has been saved")
            self.plane.install(self._saved)
            self.running, self._saved = self._saved, None

    def packet_out(self, packet: p4r.PacketOut) -> None:
        if self.running is None:
            raise premature("no forwarding pipeline config has been committed")
        self.plane.inject(self.running.schema.packet_out.frame(packet))

    def packet_in(self, frame: bytes) -> bool:
        """Whether a controller took it."""
        assert self.running is not None
        return self._tell(p4r.StreamMessageResponse(packet=self.running.schema.packet_in.packet_in(frame)))

    def send_digests(self) -> float | None:
        """Returns the seconds until a list that is not yet full is due, if there is one."""
        if self.running is None:
            return None
        new, now_ns = self.running.pipeline.take_digests(), time.monotonic_ns()
        if not self._primaries():
            return None
        for digests in self.running.digests.lists(new, now_ns):
            self._tell(p4r.StreamMessageResponse(digest=digests))
        due_ns = self.running.digests.next_due_ns()
        return None if due_ns is None else (due_ns - now_ns) / 1e9

    def send_idle_entries(self) -> None:
        if self.running is None or not self._primaries():
            return
        now = self.plane.now_us()
        tables = [table for table in self.running.tables.values() if table.schema.has_timeouts]
        idle = (entry for table in tables for entry in table.newly_idle(now))
        while entries := list(islice(idle, _IDLE_ENTRIES_A_MESSAGE)):
            notification = p4r.IdleTimeoutNotification(table_entry=entries, timestamp=time.time_ns())
            self._tell(p4r.StreamMessageResponse(idle_timeout_notification=notification))

    def _primaries(self) -> list[Client]:
        return [election.primary for election in self._elections.values() if election.primary is not None]

    def _tell(self, message: p4r.StreamMessageResponse) -> bool:
        return sum(client.offer(message) for client in self._primaries()) > 0
