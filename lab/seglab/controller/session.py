"""A P4Runtime session with one switch."""

import asyncio
import zlib
from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from typing import Any

from finsy import P4Client, P4ClientError
from finsy.proto import p4r

from seglab.entries.entry import Entry
from seglab.entries.p4runtime import DELETE, INSERT, MODIFY, Codec
from seglab.errors import Failure

BATCH = 4_000  # updates a request, well under gRPC's limit on a message
_Set, _Get = p4r.SetForwardingPipelineConfigRequest, p4r.GetForwardingPipelineConfigRequest


class Session:
    """`insert` gives the message that inserts an entry. Switches share it, since most of their entries are alike."""

    def __init__(self, name: str, device_id: int, address: str, codec: Codec, insert: Callable[[Entry], Any]) -> None:
        self.name = name
        self._device_id = device_id
        self._client = P4Client(address)
        self._codec = codec
        self._insert = insert
        self._election_id = p4r.Uint128()
        self._sending = asyncio.Lock()
        self._installed: dict[str, set[Entry]] = {}

    async def open(self, election_id: int, program: bytes, afresh: bool) -> bool:
        """Become the switch's controller. Returns whether it already ran `program`, whose state is then kept."""
        self._election_id = p4r.Uint128(low=election_id)
        await self._client.open()
        await self.send(
            arbitration=p4r.MasterArbitrationUpdate(device_id=self._device_id, election_id=self._election_id)
        )
        if (await self._client.receive()).arbitration.status.code:
            raise Failure(f"switch {self.name} has another controller")
        cookie = zlib.crc32(program) + 1
        try:
            running = await self._client.request(_Get(device_id=self._device_id, response_type=_Get.COOKIE_ONLY))
            if running.config.cookie.cookie == cookie and not afresh:
                return True
        except P4ClientError as error:
            if not error.is_pipeline_missing:
                raise
        config = p4r.ForwardingPipelineConfig(p4info=self._codec.p4info, p4_device_config=program)
        config.cookie.cookie = cookie
        await self._request(_Set(action=_Set.VERIFY_AND_COMMIT, config=config))
        return False

    async def close(self) -> None:
        await self._client.close()

    async def send(self, **message: Any) -> None:
        async with self._sending:  # a gRPC stream takes one writer at a time
            await self._client.send(p4r.StreamMessageRequest(**message))

    async def receive(self) -> Any:
        return await self._client.receive()

    async def write(self, updates: Sequence[Any]) -> None:
        for start in range(0, len(updates), BATCH):
            await self._request(p4r.WriteRequest(updates=updates[start : start + BATCH]))

    async def read(self, entities: Iterable[Any]) -> AsyncIterator[Any]:
        async for reply in self._client.request_iter(p4r.ReadRequest(device_id=self._device_id, entities=entities)):
            for entity in reply.entities:
                yield entity

    async def entries(self, table: str) -> list[Entry]:
        wanted = p4r.Entity(table_entry=p4r.TableEntry(table_id=self._codec.tables[table].preamble.id))
        return [self._codec.decode(entity.table_entry) async for entity in self.read([wanted])]

    def assume(self, group: str, entries: Iterable[Entry]) -> None:
        self._installed[group] = set(entries)

    async def install(self, group: str, entries: Sequence[Entry]) -> None:
        """Make `entries` replace what was last installed as `group`. Where there is room, the old ones go last."""
        old, new = self._installed.get(group, set()), set(entries)
        gone = {_key(entry): entry for entry in old - new if entry.match is not None}
        writes = [
            self._codec.update(MODIFY, entry)
            if gone and gone.pop(_key(entry), None) is not None
            else self._insert(entry)
            for entry in entries
            if entry not in old
        ]
        deletes = [self._codec.update(DELETE, entry) for entry in gone.values()]
        peak = Counter(entry.table for entry in (*entries, *gone.values())) if gone else {}
        has_room = all(count <= self._codec.tables[table].size for table, count in peak.items())
        for updates in (writes, deletes) if has_room else (deletes, writes):
            await self.write(updates)
        self._installed[group] = new

    async def _request(self, request: Any) -> None:
        request.device_id = self._device_id
        request.election_id.CopyFrom(self._election_id)
        try:
            await self._client.request(request)
        except P4ClientError as error:
            for index, detail in error.details.items():
                update = request.updates[index]
                if update.type == INSERT and update.entity.HasField("table_entry"):
                    entry = self._codec.decode(update.entity.table_entry)
                    raise Failure(f"switch {self.name} refuses {entry}: {detail.message}") from error
                raise Failure(f"switch {self.name} refuses a write: {detail.message}") from error
            raise Failure(f"switch {self.name}: {error.message}") from error


def _key(entry: Entry) -> tuple[Any, ...]:
    return entry.table, entry.match, entry.rank
