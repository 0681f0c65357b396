"""Which of a switch's controllers is the primary."""

import asyncio
from dataclasses import dataclass, field

from finsy.proto import p4r, rpc_code

from seglab.switches.runtime.status import invalid

_BACKLOG = 4_096


@dataclass(eq=False)
class Client:
    """One controller's stream."""

    election_id: int | None = None
    outbox: asyncio.Queue[p4r.StreamMessageResponse] = field(default_factory=asyncio.Queue)

    def offer(self, message: p4r.StreamMessageResponse) -> bool:
        """Best effort: a controller that does not keep up misses messages."""
        if self.outbox.qsize() >= _BACKLOG:
            return False
        self.outbox.put_nowait(message)
        return True


class Election:
    """The controllers of one role on one device."""

    def __init__(self, device_id: int, role: str) -> None:
        self._device_id, self.role = device_id, role
        self._clients: list[Client] = []
        self._highest: int | None = None
        self.primary: Client | None = None

    def bid(self, client: Client, update: p4r.MasterArbitrationUpdate) -> None:
        if update.role.HasField("config"):
            raise invalid("the built-in switch knows no role configuration: every role has full access")
        bid = election_number(update.election_id) if update.HasField("election_id") else None
        if bid is not None and any(other.election_id == bid for other in self._clients if other is not client):
            raise invalid(f"election id {bid} is already used")
        if client not in self._clients:
            self._clients.append(client)
        client.election_id = bid
        if bid is not None and bid >= (self._highest or 0):
            self._highest = bid
            self._appoint(client)
        elif client is self.primary:
            self._appoint(None)
        else:
            self._notify(client)

    def leave(self, client: Client) -> None:
        if client in self._clients:
            self._clients.remove(client)
        if client is self.primary:
            self._appoint(None)

    def _appoint(self, primary: Client | None) -> None:
        self.primary = primary
        for client in self._clients:
            self._notify(client)

    def _notify(self, client: Client) -> None:
        update = p4r.MasterArbitrationUpdate(device_id=self._device_id)
        if self.role:
            update.role.name = self.role
        if self._highest is not None:
            update.election_id.high, update.election_id.low = divmod(self._highest, 1 << 64)
        if client is self.primary:
            update.status.code, update.status.message = rpc_code.OK, "you are the primary"
        elif self.primary is not None:
            update.status.code, update.status.message = rpc_code.ALREADY_EXISTS, "another controller is the primary"
        else:
            update.status.code, update.status.message = rpc_code.NOT_FOUND, "there is no primary"
        client.outbox.put_nowait(p4r.StreamMessageResponse(arbitration=update))


def election_number(election_id: p4r.Uint128) -> int:
    return election_id.high << 64 | election_id.low
