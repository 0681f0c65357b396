"""The lab's controller. It runs in a thread of its own, and each method returns when the switches have the change."""

import asyncio
import threading
import time
from collections.abc import Awaitable, Callable, Coroutine, Mapping
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any, NamedTuple, TypeVar

from finsy import P4ClientError
from finsy.proto import p4r

from seglab import keys
from seglab.controller.desired import Desired
from seglab.controller.pinning import REPORT_SECONDS, Pinning
from seglab.controller.probes import Probes
from seglab.controller.session import Session
from seglab.entries import classifier
from seglab.entries.entry import Entry
from seglab.entries.forwarding import traffic_cell
from seglab.entries.p4runtime import INSERT, MODIFY, Codec
from seglab.errors import Failure
from seglab.limits import PIN_IDLE_SECONDS, SERVICES
from seglab.model.parts import Model, Policy
from seglab.program.bmv2 import Compiled

T = TypeVar("T")
SHARED_INSERTS = 1 << 16


class LinkChange(NamedTuple):
    time: float  # when the new routes were in place
    link: str
    up: bool


class Controller:
    """`addresses` has each switch's gRPC address. A switch that already runs the program keeps its state,
    unless the controller starts `afresh`.
    """

    def __init__(
        self,
        desired: Desired,
        program: Compiled,
        addresses: Mapping[str, str],
        *,
        pins: bool = True,
        probes: bool = False,
        afresh: bool = False,
        pin_idle_seconds: float = PIN_IDLE_SECONDS,
    ) -> None:
        self.desired = desired
        self.codec = Codec(program.p4info)
        self.link_changes: list[LinkChange] = []
        self._probes = Probes(desired.topology, desired.failed) if probes else None
        insert = lru_cache(SHARED_INSERTS)(partial(self.codec.update, INSERT))
        self._sessions = {
            switch: Session(switch, device_id, addresses[switch], self.codec, insert)
            for device_id, switch in enumerate(desired.topology.switches, 1)
        }
        self._pinning = {
            edge: Pinning(self._sessions[edge], self.codec, pin_idle_seconds) for edge in desired.topology.edges if pins
        }
        self.pins = {edge: pinning.pins for edge, pinning in self._pinning.items()}
        self._tasks: list[asyncio.Task[None]] = []
        self._changing = asyncio.Lock()
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        try:
            self._call(self._start(program.json, afresh))
        except BaseException:
            self.close()
            raise

    def set_routing(self, by_class: bool) -> None:
        if by_class != self.desired.by_class:
            self._call(self._reroute(by_class=by_class))

    def set_policy(self, policy: Policy) -> None:
        self.set_model(replace(self.desired.model, policy=policy))

    def set_model(self, model: Model) -> None:
        """Fill the idle bank, then change each switch over with one write. Segments are replaced in place."""
        self._call(self._change_model(model))

    def entries(self, switch: str, table: str) -> list[Entry]:
        """What the switch itself says that a table holds."""
        if table not in self.codec.tables:
            raise keys.unknown("table", table, self.codec.tables)
        return self._call(self._session(switch).entries(table))

    def traffic(self) -> dict[tuple[str, str], list[tuple[int, int]]]:
        """The packets and bytes that each switch has sent to each peer, for each class of service."""
        return {pair: counts for part in self._call(self._each(self._traffic)) for pair, counts in part.items()}

    def catch_up(self, kind: str) -> None:
        """Return when the verdicts that are final by now are pinned. `kind` is that of the switches."""
        self._call(self._catch_up(REPORT_SECONDS[kind]))

    def check(self) -> None:
        """Raise what has stopped the controller's own work, if anything has."""
        for task in self._tasks:
            if task.done() and (error := task.exception()):
                raise Failure(f"the controller stopped: {error}") from error

    def close(self) -> None:
        """The switches go on forwarding."""
        if not self._thread.is_alive():
            return
        self._call(self._stop())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()

    def _call(self, work: Coroutine[Any, Any, T]) -> T:
        if not self._thread.is_alive():
            work.close()
            raise Failure("the controller is not running")
        try:
            return asyncio.run_coroutine_threadsafe(work, self._loop).result()
        except P4ClientError as error:
            raise Failure(f"a switch does not answer: {error.message}") from error

    def _session(self, switch: str) -> Session:
        if switch not in self._sessions:
            raise keys.unknown("switch", switch, self._sessions)
        return self._sessions[switch]

    async def _each(self, work: Callable[[Session], Awaitable[T]]) -> list[T]:
        return await asyncio.gather(*map(work, self._sessions.values()))

    async def _start(self, program: bytes, afresh: bool) -> None:
        election_id = time.time_ns()  # a later controller outbids an earlier one
        if afresh:
            await asyncio.sleep(REPORT_SECONDS["bmv2"])  # or BMv2 would hand over reports on flows that are gone

        async def start(session: Session) -> None:
            kept_state = await session.open(election_id, program, afresh)
            await (self._take_over(session) if kept_state else self._program(session))
            self._tasks.append(asyncio.create_task(self._listen(session)))

        await self._each(start)
        self._tasks += [asyncio.create_task(pinning.age()) for pinning in self._pinning.values()]
        if self._probes and self.desired.topology.trunks:
            self._tasks.append(asyncio.create_task(self._probe(self._probes)))

    async def _stop(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        self._tasks.clear()
        await self._each(Session.close)

    async def _program(self, session: Session) -> None:
        for group, entries in self.desired.groups(session.name).items():
            await session.install(group, entries)
        if pinning := self._pinning.get(session.name):
            await pinning.enable()

    async def _take_over(self, session: Session) -> None:
        """Change only what differs from the desired state, so that traffic does not notice."""
        groups = self.desired.groups(session.name)
        # A switch spells an entry back in its plainest form.
        ours = {
            self.codec.decode(self.codec.update(INSERT, entry).entity.table_entry): (group, entry)
            for group, entries in groups.items()
            for entry in entries
        }
        tables = [name for name, table in self.codec.tables.items() if not table.is_const_table and name != "pins"]
        found = [ours.get(entry, ("", entry)) for table in tables for entry in await session.entries(table)]
        for group, entries in [("", []), *groups.items()]:  # first, what is in no group goes
            session.assume(group, [entry for own, entry in found if own == group])
            await session.install(group, entries)
        if pinning := self._pinning.get(session.name):
            await pinning.take_over()

    async def _catch_up(self, report_seconds: float) -> None:
        await asyncio.gather(*(pinning.catch_up(report_seconds) for pinning in self._pinning.values()))

    async def _reroute(self, **changes: Any) -> None:
        async with self._changing:
            old, self.desired = self.desired, replace(self.desired, **changes)
            for wave in self.desired.waves(old.failed):
                await asyncio.gather(
                    *(self._sessions[name].install("paths", self.desired.paths(name)) for name in wave)
                )

    async def _change_model(self, model: Model) -> None:
        async with self._changing:
            old = self.desired
            self.desired = new = replace(old, model=model, bank=1 - old.bank)
            settings = classifier.settings_entry(model, new.bank)
            # The old bank stays until the next change, for the packets that are half way through the pipeline.
            retiring = list(classifier.policy_entries(old.model.policy, old.plan, old.bank))

            async def change(session: Session) -> None:
                if entries := new.classifier(session.name):
                    await session.install("classifier", [entry for entry in entries if entry != settings] + retiring)
                    await session.write([self.codec.update(MODIFY, settings)])

            await self._each(change)

    async def _listen(self, session: Session) -> None:
        pinning = self._pinning.get(session.name)
        while True:
            message = await session.receive()
            kind = message.WhichOneof("update")
            if kind == "packet" and self._probes:
                self._probes.receive(message.packet.payload)
            elif kind == "digest" and pinning:
                await pinning.on_digest(message.digest)

    async def _probe(self, probes: Probes) -> None:
        while True:
            next_round = self._loop.time() + probes.interval
            for switch, frame in probes.next_round():
                await self._sessions[switch].send(packet=p4r.PacketOut(payload=frame))
            await asyncio.sleep(next_round - self._loop.time())
            before, failed = self.desired.failed, probes.failed()
            if failed != before:
                await self._reroute(failed=failed)
                self.link_changes += [
                    LinkChange(time.time(), self.desired.topology.trunk("-".join(link)).name, link in before)
                    for link in before ^ failed
                ]

    async def _traffic(self, session: Session) -> dict[tuple[str, str], list[tuple[int, int]]]:
        counter_id = next(one.preamble.id for one in self.codec.p4info.counters if one.preamble.name == "traffic")
        links = self.desired.topology.ports[session.name].values()
        cells = {link.peer: [traffic_cell(link.port, service) for service in range(len(SERVICES))] for link in links}
        wanted = [
            p4r.Entity(counter_entry=p4r.CounterEntry(counter_id=counter_id, index=p4r.Index(index=cell)))
            for own in cells.values()
            for cell in own
        ]
        data = {one.counter_entry.index.index: one.counter_entry.data async for one in session.read(wanted)}
        return {
            (session.name, peer): [(data[cell].packet_count, data[cell].byte_count) for cell in own]
            for peer, own in cells.items()
        }
