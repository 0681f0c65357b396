"""One switch's pins over P4Runtime: digests add them, and silence removes them."""

import asyncio
import time
from typing import Any

from finsy.proto import p4r

from seglab.controller.ageing import Ageing
from seglab.controller.pins import Change, Flow, Pins, Report, flow_of
from seglab.controller.session import Session
from seglab.entries.p4runtime import DELETE, INSERT, MODIFY, Codec, number

DIGEST_BATCH, DIGEST_WAIT_NS, DIGEST_ACK_NS = 512, 50_000_000, 1_000_000_000
# How long a report may take to come. BMv2 holds one for DIGEST_WAIT_NS, and then for two sweeps of 100 ms.
REPORT_SECONDS = {"builtin": 0.06, "bmv2": 0.3}
AGEING_SECONDS, AGEING_BATCH = 0.25, 256  # a small batch leaves the probes their turn
QUIET_SECONDS, MOST_QUIET_CHECKS = 0.01, 500
_KINDS = {"insert": INSERT, "modify": MODIFY, "delete": DELETE}


class Pinning:
    def __init__(self, session: Session, codec: Codec, idle_seconds: float) -> None:
        self.pins = Pins(codec.tables["pins"].size)
        self._session, self._codec = session, codec
        self._ageing = Ageing(idle_seconds)
        self._changing = asyncio.Lock()
        self._digests = 0

    async def enable(self) -> None:
        entity = self._digest_settings()
        config = entity.digest_entry.config
        config.max_list_size, config.max_timeout_ns, config.ack_timeout_ns = DIGEST_BATCH, DIGEST_WAIT_NS, DIGEST_ACK_NS
        await self._session.write([p4r.Update(type=INSERT, entity=entity)])

    async def take_over(self) -> None:
        self.pins.adopt(await self._session.entries("pins"))
        for flow in self.pins.verdicts:
            self._ageing.watch(flow, time.monotonic())

    async def on_digest(self, digest: Any) -> None:
        async with self._changing:
            await self._write(self.pins.on_reports(map(_report, digest.data)))
            await self._session.send(digest_ack=p4r.DigestListAck(digest_id=digest.digest_id, list_id=digest.list_id))
            self._digests += 1

    async def age(self) -> None:
        while True:
            async with self._changing:
                if due := self._ageing.due(time.monotonic(), AGEING_BATCH):
                    idle = self._ageing.idle(await self._packets(due), time.monotonic())
                    await self._write(self.pins.on_idle(idle))
            await asyncio.sleep(0 if len(due) == AGEING_BATCH else AGEING_SECONDS)

    async def catch_up(self, report_seconds: float) -> None:
        """Wait for the reports on the packets so far. The two questions see to it that a stalled switch has run."""
        await self._ask()
        await asyncio.sleep(report_seconds)
        await self._ask()
        for _ in range(MOST_QUIET_CHECKS):
            digests = self._digests
            await asyncio.sleep(QUIET_SECONDS)
            async with self._changing:
                if digests == self._digests:
                    return

    async def _ask(self) -> None:
        async for _ in self._session.read([self._digest_settings()]):
            pass

    def _digest_settings(self) -> Any:
        return p4r.Entity(digest_entry=p4r.DigestEntry(digest_id=self._codec.p4info.digests[0].preamble.id))

    async def _packets(self, flows: list[Flow]) -> dict[Flow, int]:
        keys = (self._codec.update(DELETE, self.pins.entry(flow)).entity.table_entry for flow in flows)
        wanted = [p4r.Entity(direct_counter_entry=p4r.DirectCounterEntry(table_entry=key)) for key in keys]
        counters = [entity.direct_counter_entry async for entity in self._session.read(wanted)]
        return {_flow(counter.table_entry): counter.data.packet_count for counter in counters}

    async def _write(self, changes: list[Change]) -> None:
        for kind, pin in changes:
            if kind == "delete":
                self._ageing.forget(flow_of(pin))
            else:
                self._ageing.watch(flow_of(pin), time.monotonic())
        await self._session.write([self._codec.update(_KINDS[kind], pin) for kind, pin in changes])


def _report(data: Any) -> Report:
    *flow, verdict, opens = (number(member.bitstring) for member in data.struct.members)
    return Report(tuple(flow), verdict, bool(opens))


def _flow(entry: Any) -> Flow:
    return tuple(number(match.exact.value) for match in sorted(entry.match, key=lambda match: match.field_id))
