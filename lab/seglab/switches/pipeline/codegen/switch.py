"""`forward`: the path of a packet through simple_switch, in the order of its ingress and egress threads."""

from enum import IntEnum

from llvmlite import ir

from seglab.switches.pipeline.abi import ARRIVAL, DEPARTURE
from seglab.switches.pipeline.codegen.code import Code, Int, Variable
from seglab.switches.pipeline.codegen.control import Control
from seglab.switches.pipeline.codegen.deparser import deparse
from seglab.switches.pipeline.codegen.jobs import Jobs
from seglab.switches.pipeline.codegen.packet import DROP_PORT, Packet, clear
from seglab.switches.pipeline.codegen.parser import parse
from seglab.switches.pipeline.codegen.runtime import define_gather, define_patch, locked, member
from seglab.switches.pipeline.layout import CLONE_SESSIONS, DIGEST_QUEUE, MULTICAST_GROUPS, WORD, Layout


class Instance(IntEnum):
    """The values of `standard_metadata.instance_type`."""

    NORMAL = 0
    INGRESS_CLONE = 1
    EGRESS_CLONE = 2
    RECIRCULATED = 4
    REPLICATED = 5
    RESUBMITTED = 6


def translate(layout: Layout, *, tracing: bool) -> str:
    module = ir.Module()
    Switch(Code(module, "forward", 7), layout, tracing).define()
    define_patch(module, layout)
    define_gather(module)
    return str(module)


class Switch:
    def __init__(self, code: Code, layout: Layout, tracing: bool) -> None:
        self.code, self.layout, self.tracing = code, layout, tracing
        self.packet = Packet(code, layout)
        self.state, self.arrivals, self.count, self.departures, self.capacity, scratch, scratch_size = code.arguments
        self.scratch, self.scratch_end = code.variable(scratch), scratch + scratch_size
        self.departed = code.variable(0)
        self.parser, self.egress = code.block(), code.block()

        # What a job adds to a packet: why it waits, the field list that it keeps, and where it goes.
        self.instance, self.kept, self.replicas, self.port = (Variable(code, 64) for _ in range(4))
        self.jobs = Jobs(self.packet, [self.instance, self.kept, self.replicas, self.port])

        primitives = [primitive for action in layout.source["actions"] for primitive in action["primitives"]]
        used = {primitive["op"] for primitive in primitives}
        self.clones = bool(used & {"clone_ingress_pkt_to_egress", "clone_egress_pkt_to_egress"})
        self.resubmits, self.recirculates = "resubmit" in used, "recirculate" in used
        self.multicasts = "mcast_grp" in str([primitives, layout.source["parsers"]])

    def define(self) -> None:
        code, packet = self.code, self.packet
        with locked(code, self.layout), code.count(self.count) as source:
            self._arrive(self.arrivals + source * ARRIVAL.itemsize)
            code.enter(self.parser)
            parse(packet)
            if self.clones:
                self._finish_ingress_clone()
            Control(packet, "ingress", self.tracing).run()
            self._after_ingress()
            code.enter(self.egress)
            self._before_egress()
            Control(packet, "egress", self.tracing).run()
            self._after_egress(source)
            code.enter(packet.finished)
            if self.clones or self.resubmits or self.recirculates or self.multicasts:
                with code.when(self.jobs.waiting()):
                    self._resume()
        code.give(self.departed.get())

    def _standard(self, name: str) -> Variable:
        return self.packet.intrinsic(f"standard_metadata.{name}")

    def _arrive(self, arrival: Int) -> None:
        packet = self.packet
        clear([*self.jobs.variables, self.jobs.head, self.jobs.tail, packet.steps])
        address, stored, length, port, time = (self.code.load(member(arrival, ARRIVAL, n)) for n in ARRIVAL.names or ())
        packet.address.set(address)
        packet.stored.set(stored.at_most(length))
        for variable in (packet.length, packet.egress_length, self._standard("packet_length")):
            variable.set(length)
        for variable in (packet.ingress_port, self._standard("ingress_port")):
            variable.set(port)
        for variable in (packet.now, packet.intrinsic("intrinsic_metadata.ingress_global_timestamp")):
            variable.set(time)

    def _after_ingress(self) -> None:
        code, packet = self.code, self.packet
        self._clone(Instance.INGRESS_CLONE)
        self._send_digest()
        if self.resubmits:
            with code.when(packet.resubmit.get().differs(0)):
                self.jobs.push({self.instance: Instance.RESUBMITTED, self.kept: packet.resubmit.get()})
                code.goto(packet.finished)
        if self.multicasts:
            group = packet.intrinsic("intrinsic_metadata.mcast_grp").get().to(64)
            with code.when(group.differs(0)):
                replicas = code.load(self.state + self.layout.multicast_groups + group % MULTICAST_GROUPS * WORD)
                code.goto_if(replicas.equals(0), packet.drop("ingress"))
                self._standard("instance_type").set(Instance.REPLICATED)
                clear(packet.requests)
                self.jobs.push({self.instance: Instance.REPLICATED, self.replicas: replicas})
                code.goto(packet.finished)
        self.port.set(self._standard("egress_spec").get())
        code.goto_if(self.port.get().equals(DROP_PORT), packet.drop("ingress"))
        self._standard("instance_type").set(Instance.NORMAL)
        if self.clones:
            with code.when(self.jobs.waiting()):  # its clones leave first
                self.jobs.push({self.instance: Instance.NORMAL})
                code.goto(packet.finished)

    def _before_egress(self) -> None:
        code, packet = self.code, self.packet
        priority = packet.intrinsic("intrinsic_metadata.priority").get().to(64)
        code.goto_if(~(priority < code.load(self.state + self.layout.queues)), packet.drop("priority"), rare=True)
        # Nothing ever waits in a queue here.
        for name, value in {
            "queueing_metadata.enq_timestamp": packet.now.get(),
            "queueing_metadata.enq_qdepth": code.const(0),
            "queueing_metadata.deq_timedelta": code.const(0),
            "queueing_metadata.deq_qdepth": code.const(0),
            "queueing_metadata.qid": priority,
            "intrinsic_metadata.egress_global_timestamp": packet.now.get(),
            "standard_metadata.egress_port": self.port.get(),
            "standard_metadata.egress_spec": code.const(DROP_PORT + 1),
            "standard_metadata.packet_length": packet.egress_length.get(),
        }.items():
            packet.intrinsic(name).set(value)

    def _after_egress(self, source: Int) -> None:
        code, packet = self.code, self.packet
        self._clone(Instance.EGRESS_CLONE)
        code.goto_if(self._standard("egress_spec").get().equals(DROP_PORT), packet.drop("egress"))
        deparse(packet, self.jobs.waiting(), self.scratch, self.scratch_end)
        if self.recirculates:
            with code.when(packet.recirculate.get().differs(0)):
                self.jobs.push({self.instance: Instance.RECIRCULATED, self.kept: packet.recirculate.get()})
                code.goto(packet.finished)

        code.goto_if(~(self.departed.get() < self.capacity), packet.drop("overflow"), rare=True)
        departure, limit = self.departures + self.departed.get() * DEPARTURE.itemsize, ~packet.truncation.get()
        for name, value in {
            "address": packet.address.get(),
            "stored": packet.stored.get().at_most(limit),
            "length": packet.length.get().at_most(limit),
            "port": self.port.get(),
            "source": source,
        }.items():
            code.store(member(departure, DEPARTURE, name), value)
        self.departed.add(1)

    def _send_digest(self) -> None:
        """As in BMv2, a digest holds its fields' values at the end of ingress. A full queue loses it."""
        code, layout, packet = self.code, self.layout, self.packet
        for number, digest in layout.digests.items():
            with code.when(packet.digest.get().equals(number), rare=True):
                written = code.load(self.state + layout.digests_written)
                with code.when(written - code.load(self.state + layout.digests_read) < DIGEST_QUEUE):
                    parts = [*(packet.fixed(field).value.get() for field in digest.fields[::-1]), code.const(number)]
                    record = self.state + layout.digest_queue + written % DIGEST_QUEUE * layout.digest_size
                    code.store(record, code.concatenate(parts).to(8 * layout.digest_size))
                    code.builder.fence("release")
                    code.store(self.state + layout.digests_written, written + 1)

    def _clone(self, instance: Instance) -> None:
        code, packet = self.code, self.packet
        if not self.clones:
            return
        with code.when(packet.clone_session.get().differs(0)):
            session = packet.clone_session.get().to(64) % CLONE_SESSIONS
            packet.clone_session.set(0)
            replicas = code.load(self.state + self.layout.clone_sessions + session * WORD)
            with code.when(replicas.differs(0)):
                self.jobs.push({self.instance: instance, self.kept: packet.clone_fields.get(), self.replicas: replicas})

    def _resume(self) -> None:
        """Take up the first job."""
        code, packet, jobs = self.code, self.packet, self.jobs
        jobs.restore(jobs.variables)
        instance, replicate = self.instance.get(), code.block()
        with code.when(instance.equals(Instance.NORMAL)):
            jobs.head.add(1)
            code.goto(self.egress)

        clear(packet.requests)
        with code.when(instance.equals(Instance.EGRESS_CLONE)):
            self._keep_only_listed()
            code.goto(replicate)
        code.goto_if(instance.equals(Instance.REPLICATED), replicate)

        clear(packet.parse_results)
        packet.egress_length.set(packet.length.get())
        with code.when(instance.equals(Instance.INGRESS_CLONE)):
            clear(packet.metadata)
            self._standard("ingress_port").set(packet.ingress_port.get())
            jobs.head.add(1)
            code.goto(self.parser)
        self._keep_only_listed()
        self._standard("packet_length").set(packet.length.get())
        jobs.head.add(1)
        code.goto(self.parser)

        code.at(replicate)
        replica = self.replicas.get()
        self.port.set(code.load(replica))
        packet.intrinsic("intrinsic_metadata.egress_rid").set(code.load(replica + WORD))
        jobs.update_first(self.replicas, replica + 2 * WORD)
        jobs.head.add(code.load(replica + 2 * WORD).equals(-1).to(64))
        code.goto(self.egress)

    def _finish_ingress_clone(self) -> None:
        """An ingress clone is parsed afresh, and then waits for egress as a multicast packet does."""
        with self.code.when(self.instance.get().equals(Instance.INGRESS_CLONE)):
            self.jobs.head.add(-1)  # it left the queue meanwhile, in case the parser dropped it
            self._keep_only_listed()
            self.jobs.replace_first({self.instance: Instance.REPLICATED})
            self.code.goto(self.packet.finished)

    def _keep_only_listed(self) -> None:
        """Reset the metadata, but for what the first job's field list preserves."""
        packet = self.packet
        clear(packet.metadata)
        for fields in self.layout.source.get("field_lists", ()):
            with self.code.when(self.kept.get().equals(fields["id"])):
                listed = [packet.field(item["value"]) for item in fields["elements"] if item["type"] == "field"]
                self.jobs.restore([variable for field in listed for variable in field.variables])
        self._standard("instance_type").set(self.instance.get())
