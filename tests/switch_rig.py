"""For tests of the switches: a program with every feature, its entries, and a plain P4Runtime client."""

import itertools
import queue
import threading
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from socket import AF_PACKET, SOCK_RAW, socket

import grpc
import pytest
from finsy.proto import p4i, p4r, p4r_grpc, rpc_code, rpc_status
from google.protobuf import text_format

from namespaces import add_links
from seglab.switches.base import SwitchSpec
from seglab.switches.launch import find_bmv2, launch
from seglab.switches.runtime.values import to_bytes

needs_bmv2 = pytest.mark.skipif(find_bmv2() is None, reason="simple_switch_grpc is not installed")
KINDS = ["builtin", pytest.param("bmv2", marks=needs_bmv2)]
INSERT, MODIFY, DELETE = p4r.Update.INSERT, p4r.Update.MODIFY, p4r.Update.DELETE
Config = p4r.SetForwardingPipelineConfigRequest
PATIENCE = 60

FOLDER = Path(__file__).parent / "switches" / "features"
JSON = (FOLDER / "features.json").read_bytes()
P4INFO = text_format.Parse((FOLDER / "features.p4info.txtpb").read_text(), p4i.P4Info())
ID = {
    one.preamble.name: one.preamble.id
    for kind in (P4INFO.tables, P4INFO.actions, P4INFO.counters, P4INFO.registers, P4INFO.digests)
    for one in kind
}
_link_numbers = itertools.count()


def match(field_id, kind, **values):
    values = {name: value if name == "prefix_len" else to_bytes(value) for name, value in values.items()}
    return p4r.FieldMatch(field_id=field_id, **{kind: values})


def entry(table, matches=(), action=None, *params, **fields):
    if action:
        values = [{"param_id": number, "value": to_bytes(value)} for number, value in enumerate(params, 1)]
        fields["action"] = {"action": {"action_id": ID[action], "params": values}}
    return p4r.Entity(table_entry={"table_id": ID[table], "match": matches, **fields})


def station(address, *action, **fields):
    return entry("stations", [match(1, "exact", value=address)], *action, **fields)


def rule(kind, *action, priority=1):
    return entry("rules", [match(1, "ternary", value=kind, mask=0xFFFF)], *action, priority=priority)


def replication(kind, number, *ports):
    key = "multicast_group_id" if kind == "multicast_group_entry" else "session_id"
    replicas = [{"egress_port": port, "instance": 1} for port in ports]
    return p4r.Entity(packet_replication_engine_entry={kind: {key: number, "replicas": replicas}})


def inserts(*entities):
    return [p4r.Update(type=INSERT, entity=entity) for entity in entities]


def frame(dst, src=0x020000000001, kind=0x88B5, size=60):
    return (dst.to_bytes(6, "big") + src.to_bytes(6, "big") + kind.to_bytes(2, "big") + bytes(range(256)) * 6)[:size]


def codes(error):
    """The names of a failed call's status codes: one for each item of a batch, or else the call's own."""
    details = dict(error.trailing_metadata() or ()).get("grpc-status-details-bin", b"")
    items = [p4r.Error.FromString(packed.value) for packed in rpc_status.Status.FromString(details).details]
    assert not items or error.code() == grpc.StatusCode.UNKNOWN
    return [rpc_code.Code.Name(item.canonical_code) for item in items] or error.code().name


class Controller:
    def __init__(self, address, election_id, device_id=1):
        self.address, self.device_id = address, device_id
        self._channel = grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)])
        self.stub = p4r_grpc.P4RuntimeStub(self._channel)
        self._requests, self.heard = queue.SimpleQueue(), queue.SimpleQueue()
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()
        self.standing = self.bid(election_id)

    def bid(self, election_id):
        self.identity = {"device_id": self.device_id, "election_id": {"low": election_id}}
        self.say(arbitration=self.identity)
        return self.hear_standing()

    def hear_standing(self):
        update = self.hear("arbitration")
        return update if isinstance(update, str) else (rpc_code.Code.Name(update.status.code), update.election_id.low)

    def say(self, **update):
        self._requests.put(p4r.StreamMessageRequest(**update))

    def hear(self, kind):
        """The next message, which must be of this kind, or the code that ended the stream."""
        message = self.heard.get(timeout=PATIENCE)
        if isinstance(message, str):
            return message
        assert message.WhichOneof("update") == kind, message
        return getattr(message, kind)

    def call(self, method, request):
        try:
            getattr(self.stub, method)(request, timeout=PATIENCE)
        except grpc.RpcError as error:
            return codes(error)
        return "OK"

    def configure(self, action=Config.VERIFY_AND_COMMIT, **changes):
        config = {"p4info": P4INFO, "p4_device_config": JSON, **changes} if action != Config.COMMIT else None
        return self.call("SetForwardingPipelineConfig", Config(action=action, config=config, **self.identity))

    def write(self, kind, *entities, **options):
        updates = [p4r.Update(type=kind, entity=entity) for entity in entities]
        return self.call("Write", p4r.WriteRequest(updates=updates, **self.identity, **options))

    def insert(self, *entities):
        assert self.write(INSERT, *entities) == "OK"

    def read(self, *queries):
        try:
            responses = self.stub.Read(p4r.ReadRequest(device_id=self.device_id, entities=queries), timeout=PATIENCE)
            return [entity for response in responses for entity in response.entities]
        except grpc.RpcError as error:
            return codes(error)

    def close(self):
        self._requests.put(None)
        self._listener.join()
        self._channel.close()

    def _listen(self):
        try:
            for message in self.stub.StreamChannel(iter(self._requests.get, None)):
                self.heard.put(message)
        except grpc.RpcError as error:
            self.heard.put(error.code().name)


class Host:
    """The far end of a port."""

    def __init__(self, interface):
        self._socket = socket(AF_PACKET, SOCK_RAW, 0)
        self._socket.bind((interface, 3))
        self._socket.settimeout(PATIENCE)
        self.send, self.close = self._socket.send, self._socket.close

    def receive(self):
        return self._socket.recv(2_048)

    def waiting(self):
        self._socket.setblocking(False)
        frames = []
        with suppress(BlockingIOError):
            while True:
                frames.append(self.receive())
        self._socket.settimeout(PATIENCE)
        return frames


def new_links(count):
    pairs = [(f"near{number}", f"far{number}") for number in itertools.islice(_link_numbers, count)]
    add_links(pairs)
    return pairs


@contextmanager
def running(kind, logs, count=1):
    """Switches s1, s2 and so on, with ids from 1, and for each a host behind ports 1 to 3."""
    with ExitStack() as stack:
        switches = launch(kind, logs)
        stack.callback(switches.stop)
        specs, hosts = [], []
        for number in range(1, count + 1):
            links = dict(enumerate(new_links(3), 1))
            specs.append(SwitchSpec(name=f"s{number}", device_id=number, ports={p: links[p][0] for p in links}))
            hosts.append({port: stack.enter_context(closing(Host(far))) for port, (_, far) in links.items()})
        switches.start(specs)
        yield switches, hosts
