"""Both switches, live, against the P4Runtime specification."""

import itertools
from contextlib import closing

import pytest
from finsy.proto import p4i, p4r

from seglab.switches.base import CPU_PORT
from switch_rig import (
    DELETE,
    ID,
    INSERT,
    JSON,
    KINDS,
    MODIFY,
    P4INFO,
    Config,
    Controller,
    entry,
    frame,
    match,
    replication,
    rule,
    running,
    station,
)

SEALED = True
election_ids = itertools.count(100, 100)


@pytest.fixture(scope="module", params=KINDS)
def kind(request):
    return request.param


@pytest.fixture(scope="module")
def lab(kind, tmp_path_factory):
    with running(kind, tmp_path_factory.mktemp("logs")) as lab:
        yield lab


@pytest.fixture
def controller(lab):
    # Until it is replaced, the last test's program sends its digests and idle entries to whoever is primary.
    with closing(Controller(lab[0].address("s1"), next(election_ids))) as resetter:
        assert resetter.configure() == "OK"
    with closing(Controller(resetter.address, next(election_ids))) as controller:
        yield controller
    lab[0].check()


@pytest.fixture
def hosts(lab):
    yield lab[1][0]
    assert [host.waiting() for host in lab[1][0].values()] == [[], [], []]


@pytest.fixture
def beyond_bmv2(kind):
    if kind == "bmv2":
        pytest.skip("BMv2 lacks this, or departs from the specification")


def passes(hosts, data, source, target):
    hosts[source].send(data)
    return hosts[target].receive() == data


def test_capabilities(controller):
    assert controller.stub.Capabilities(p4r.CapabilitiesRequest()).p4runtime_api_version.startswith("1.")


def test_config_reads_back(controller):
    assert controller.configure(cookie={"cookie": 7}) == "OK"
    get = p4r.GetForwardingPipelineConfigRequest

    def read(part):
        config = controller.stub.GetForwardingPipelineConfig(get(device_id=1, response_type=part)).config
        return config.p4info == P4INFO, config.p4_device_config == JSON, config.cookie.cookie

    assert read(get.ALL) == (True, True, 7)
    assert read(get.COOKIE_ONLY) == (False, False, 7)
    assert read(get.P4INFO_AND_COOKIE) == (True, False, 7)
    assert read(get.DEVICE_CONFIG_AND_COOKIE) == (False, True, 7)


def test_verify_keeps_the_state_and_commit_clears_it(controller):
    controller.insert(station(2, "send", 2))
    assert controller.configure(Config.VERIFY) == "OK"
    assert len(controller.read(entry("stations"))) == 1
    assert controller.configure() == "OK"
    assert controller.read(entry("stations")) == []


def test_saved_config_forwards_only_once_committed(beyond_bmv2, controller, hosts):
    assert controller.configure(Config.COMMIT) == "NOT_FOUND"
    controller.insert(station(2, "send", 2))
    assert controller.configure(Config.VERIFY_AND_SAVE) == "OK"
    controller.insert(station(2, "send", 3))
    assert passes(hosts, frame(2), 1, 2)
    assert controller.configure(Config.COMMIT) == "OK"
    assert passes(hosts, frame(2), 1, 3)


def test_bad_config_is_refused_and_changes_nothing(beyond_bmv2, controller, hosts):
    controller.insert(station(2, "send", 2))
    wider, longer = p4i.P4Info(), p4i.P4Info()
    wider.CopyFrom(P4INFO)
    wider.tables[0].match_fields[0].bitwidth += 1
    longer.CopyFrom(P4INFO)
    longer.registers[0].size += 1
    for change in {"p4_device_config": b"{"}, {"p4_device_config": b""}, {"p4info": wider}, {"p4info": longer}:
        assert controller.configure(**change) == "INVALID_ARGUMENT"
    assert controller.configure(Config.RECONCILE_AND_COMMIT) == "UNIMPLEMENTED"
    assert passes(hosts, frame(2), 1, 2)


def test_entries_forward_and_read_back_as_written(controller, hosts):
    matches = [match(1, "ternary", value=0x1200, mask=0xFF00), match(2, "range", low=2, high=3)]
    written = [
        station(2, "send", 2, idle_timeout_ns=3_600_000_000_001, metadata=b"mine"),
        entry("prefixes", [match(1, "lpm", value=0xAA << 40, prefix_len=8)], "send", 2),
        entry("prefixes", [match(1, "lpm", value=0xAABB << 32, prefix_len=16)], "send", 3),
        entry("rules", matches, "send", 1, priority=5),
        entry("rules", [*matches, match(3, "optional", value=9)], "send", 2, priority=6),
    ]
    controller.insert(*written)
    assert controller.read(entry("stations"), entry("prefixes"), entry("rules")) == written
    assert controller.read(entry("prefixes", written[2].table_entry.match)) == [written[2]]
    assert passes(hosts, frame(2, size=1_514), 1, 2)
    assert passes(hosts, frame(0xAABC << 32), 1, 2)
    assert passes(hosts, frame(0xAABB << 32), 1, 3)
    assert passes(hosts, frame(7, kind=0x1234), 3, 1)
    assert passes(hosts, frame(7, src=9, kind=0x1234), 3, 2)


def test_modify_delete_and_default(controller, hosts):
    controller.insert(station(2, "send", 2))
    assert controller.write(MODIFY, station(2, "send", 3)) == "OK"
    assert passes(hosts, frame(2), 1, 3)
    default = entry("stations", [], "send", 1, is_default_action=True)
    assert controller.write(DELETE, station(2)) == controller.write(MODIFY, default) == "OK"
    assert passes(hosts, frame(2), 2, 1)
    query = entry("stations", is_default_action=True)
    assert controller.read(query) == [default]
    assert controller.write(MODIFY, query) == "OK"
    assert controller.read(query) == [entry("stations", [], "discard", is_default_action=True)]


def test_reads_filter(beyond_bmv2, controller):
    written = [rule(1, "send", 1, priority=1), rule(2, "learn", priority=2), rule(3, "send", 3, priority=2)]
    controller.insert(*written)
    assert controller.read(entry("rules", priority=2)) == written[1:]
    assert controller.read(entry("rules", [], "send")) == written[::2]
    constant = entry("fixed", [match(1, "exact", value=0xDEAD)], "discard", is_const=True)
    assert controller.read(p4r.Entity(table_entry={})) == [*written, constant]
    assert controller.read(entry("rules"), p4r.Entity(), p4r.Entity(table_entry={"table_id": 5})) == [
        "OK",
        "INVALID_ARGUMENT",
        "NOT_FOUND",
    ]


def counter(index, **data):
    return p4r.Entity(counter_entry={"counter_id": ID["arrivals"], "index": {"index": index}, "data": data or None})


def register(name, index, value=None):
    data = None if value is None else {"bitstring": value}
    return p4r.Entity(register_entry={"register_id": ID[name], "index": {"index": index}, "data": data})


def digests(**config):
    return p4r.Entity(digest_entry={"digest_id": ID["station_t"], "config": config})


def ternary(value, mask):
    return entry("rules", [match(1, "ternary", value=value, mask=mask)], "learn", priority=1)


def prefix(value, length):
    return entry("prefixes", [match(1, "lpm", value=value, prefix_len=length)], "send", 1)


def span(low, high):
    return entry("rules", [match(2, "range", low=low, high=high)], "learn", priority=1)


EXACT = match(1, "exact", value=5)
GROUP, SESSION = "multicast_group_entry", "clone_session_entry"
INVALID = "INVALID_ARGUMENT"
BAD_WRITES = {
    "duplicate": (INSERT, station(1, "send", 1), "ALREADY_EXISTS"),
    "modify missing": (MODIFY, station(5, "send", 1), "NOT_FOUND"),
    "delete missing": (DELETE, station(5), "NOT_FOUND"),
    "no type": (0, station(5, "send", 1), INVALID),
    "no entity": (INSERT, p4r.Entity(), INVALID),
    "no table": (INSERT, p4r.Entity(table_entry={}), INVALID),
    "unknown table": (INSERT, p4r.Entity(table_entry={"table_id": 0x02000001}), "NOT_FOUND"),
    "key too wide": (INSERT, station(1 << 48, "send", 1), INVALID),
    "empty key": (INSERT, entry("stations", [{"field_id": 1, "exact": {}}], "send", 1), INVALID),
    "key left out": (INSERT, entry("stations", [], "send", 1), INVALID),
    "key twice": (INSERT, entry("stations", [EXACT, EXACT], "send", 1), INVALID),
    "unknown field": (INSERT, entry("stations", [match(2, "exact", value=5)], "send", 1), INVALID),
    "wrong match kind": (INSERT, entry("prefixes", [EXACT], "send", 1), INVALID),
    "needless priority": (INSERT, station(5, "send", 1, priority=1), INVALID),
    "no priority": (INSERT, rule(1, "learn", priority=0), INVALID),
    "negative priority": (INSERT, rule(1, "learn", priority=-1), INVALID),
    "empty mask": (INSERT, ternary(0, 0), INVALID),
    "bits outside the mask": (INSERT, ternary(3, 1), INVALID),
    "empty prefix": (INSERT, prefix(0, 0), INVALID),
    "long prefix": (INSERT, prefix(0, 49), INVALID),
    "bits after the prefix": (INSERT, prefix(1, 47), INVALID),
    "whole range": (INSERT, span(0, 511), INVALID),
    "backward range": (INSERT, span(2, 1), INVALID),
    "no action": (INSERT, station(5), INVALID),
    "another table's action": (INSERT, station(5, "learn"), INVALID),
    "too few parameters": (INSERT, station(5, "send"), INVALID),
    "too many parameters": (INSERT, station(5, "send", 1, 1), INVALID),
    "parameter too wide": (INSERT, station(5, "send", 512), INVALID),
    "default-only action": (INSERT, station(5, "discard"), "PERMISSION_DENIED"),
    "table-only action": (MODIFY, entry("stations", [], "flood", 1, is_default_action=True), "PERMISSION_DENIED"),
    "insert default": (INSERT, entry("stations", [], "send", 1, is_default_action=True), INVALID),
    "delete default": (DELETE, entry("stations", is_default_action=True), INVALID),
    "default with a key": (MODIFY, station(5, "send", 1, is_default_action=True), INVALID),
    "constant default": (MODIFY, entry("prefixes", [], "send", 1, is_default_action=True), "PERMISSION_DENIED"),
    "constant table": (INSERT, entry("fixed", [EXACT], "discard"), "PERMISSION_DENIED"),
    "is_const": (INSERT, station(5, "send", 1, is_const=True), INVALID),
    "timeout not supported": (INSERT, entry("rules", [], "learn", priority=1, idle_timeout_ns=1), INVALID),
    "negative timeout": (INSERT, station(5, "send", 1, idle_timeout_ns=-1), INVALID),
    "no direct counter": (INSERT, entry("rules", [], "learn", priority=1, counter_data={}), INVALID),
    "insert counter": (INSERT, counter(0), INVALID),
    "negative index": (MODIFY, counter(-1), INVALID),
    "index past the end": (MODIFY, counter(8, packet_count=1), "OUT_OF_RANGE"),
    "register too wide": (MODIFY, register("sources", 0, b"\1" * 7), INVALID),
    "group 0": (INSERT, replication(GROUP, 0, 1), INVALID),
    "replica twice": (INSERT, replication(GROUP, 1, 2, 2), INVALID),
    "missing group": (MODIFY, replication(GROUP, 1, 2), "NOT_FOUND"),
    "missing session": (DELETE, replication(SESSION, 1), "NOT_FOUND"),
    "digest not enabled": (MODIFY, digests(), "NOT_FOUND"),
    "meter": (MODIFY, p4r.Entity(meter_entry={"meter_id": 1}), "UNIMPLEMENTED"),
}
BMV2_DIFFERS = {
    "no entity",
    "unknown table",
    "empty key",
    "negative priority",
    "whole range",
    "constant table",
    "is_const",
    "index past the end",
    "register too wide",
    "meter",
}


@pytest.mark.parametrize("case", BAD_WRITES)
def test_bad_write_gets_its_code(case, kind, request):
    if kind == "bmv2" and case in BMV2_DIFFERS:
        pytest.skip("BMv2 lacks this, or departs from the specification")
    controller = request.getfixturevalue("controller")
    controller.insert(station(1, "send", 1))
    update, entity, code = BAD_WRITES[case]
    assert controller.write(update, entity) == [code]
    assert controller.read(entry("stations"), entry("prefixes"), entry("rules")) == [station(1, "send", 1)]


def test_batch_goes_on_after_a_refusal(controller):
    stations = [station(address, "send", 1) for address in (1, 1, 2)]
    assert controller.write(INSERT, *stations) == ["OK", "ALREADY_EXISTS", "OK"]
    assert controller.read(entry("stations")) == stations[1:]
    assert controller.write(DELETE, *stations, atomicity=p4r.WriteRequest.DATAPLANE_ATOMIC) == "UNIMPLEMENTED"


def test_full_table(beyond_bmv2, controller):
    stations = [station(address, "send", 1) for address in range(5)]
    assert controller.write(INSERT, *stations) == ["OK"] * 4 + ["RESOURCE_EXHAUSTED"]


def test_counters(controller, hosts):
    controller.insert(station(2, "send", 2, counter_data={"packet_count": 10, "byte_count": 100}))
    assert controller.write(MODIFY, counter(1, packet_count=5, byte_count=50)) == "OK"
    assert passes(hosts, frame(2, size=70), 1, 2)
    assert controller.read(counter(1)) == [counter(1, packet_count=6, byte_count=120)]
    every = controller.read(p4r.Entity(counter_entry={"counter_id": ID["arrivals"]}))
    assert [one.counter_entry.data.packet_count for one in every] == [0, 6, 0, 0, 0, 0, 0, 0]
    direct = p4r.Entity(direct_counter_entry={"table_entry": station(2).table_entry})
    assert controller.read(direct)[0].direct_counter_entry.data == p4r.CounterData(packet_count=11, byte_count=170)
    direct.direct_counter_entry.data.packet_count = 3
    assert controller.write(MODIFY, direct) == "OK"
    assert controller.read(station(2, counter_data={}))[0].table_entry.counter_data == p4r.CounterData(packet_count=3)


def test_registers(beyond_bmv2, controller, hosts):
    controller.insert(station(2, "send", 2), rule(0x1234, "recall"))
    written = [
        register("sources", 0, b"\7"),
        register("wide", 1, b"\x0f" + bytes(range(12))),
        register("signed", 1, b"\xf8\0"),
    ]
    assert controller.write(MODIFY, *written) == "OK"
    hosts[1].send(frame(2, src=0xAB0000000001, kind=0x1234))
    assert hosts[2].receive() == frame(2, src=7, kind=0x1234)
    address = bytes.fromhex("ab0000000001")
    stored = [register("sources", 1, address), register("wide", 0, address + bytes(5)), register("signed", 0, b"\xfe")]
    assert controller.read(*written, *stored) == written + stored


def test_multicast_and_clone(controller, hosts):
    group, session = replication(GROUP, 7, 2, 3), replication(SESSION, 9, 3)
    controller.insert(group, session, station(1, "flood", 7), station(2, "send", 2), rule(0x1234, "mirror", 9))
    assert controller.write(INSERT, group, session) == ["ALREADY_EXISTS"] * 2
    assert controller.read(replication(GROUP, 0), replication(SESSION, 9)) == [group, session]
    for data in frame(1), frame(2, kind=0x1234):
        hosts[1].send(data)
        assert hosts[2].receive() == hosts[3].receive() == data
    assert controller.write(MODIFY, replication(GROUP, 7, 1)) == controller.write(DELETE, session) == "OK"
    assert passes(hosts, frame(1), 2, 1)
    assert passes(hosts, frame(2, kind=0x1234), 1, 2)
    assert controller.write(DELETE, group) == "OK"  # in BMv2 it would outlive the program
    assert controller.read(replication(GROUP, 0)) == []


def packet(data, port):
    return {"payload": data, "metadata": [{"metadata_id": 1, "value": port}, {"metadata_id": 2, "value": b"\0"}]}


def test_packet_in_and_out(controller, hosts):
    controller.insert(station(2, "send", CPU_PORT))
    hosts[3].send(frame(2, size=1_514))
    assert controller.hear("packet") == p4r.PacketIn(**packet(frame(2, size=1_514), b"\3"))
    controller.say(packet=packet(frame(5), b"\2"))
    assert hosts[2].receive() == frame(5)
    controller.say(packet=packet(frame(6), b"\x01\xfe"))
    assert controller.hear("packet") == p4r.PacketIn(**packet(frame(6), b"\x01\xfe"))


def test_bad_packet_out_is_answered(beyond_bmv2, controller, hosts):
    for bad in packet(frame(5), b"\2\0"), {"payload": frame(5)}:
        controller.say(packet=bad)
        error = controller.hear("error")
        assert (error.canonical_code, error.packet_out.packet_out) == (3, p4r.PacketOut(**bad))


def learned(message):
    return [[int.from_bytes(one.bitstring, "big") for one in data.struct.members] for data in message.data]


def test_digests_are_batched_and_not_repeated_until_acknowledged(controller, hosts):
    hour = 3_600 * 10**9
    config = digests(max_timeout_ns=hour, max_list_size=2, ack_timeout_ns=hour)
    controller.insert(config, station(2, "send", 2), rule(0x88B5, "learn"))
    assert controller.read(digests()) == [config]

    def learn(*sources):
        assert all(passes(hosts, frame(2, src=source), 1, 2) for source in sources)
        return controller.hear("digest")

    first = learn(11, 11, 12)
    assert learned(first) == [[11, 1], [12, 1]]
    assert learned(learn(11, 13, 12, 14)) == [[13, 1], [14, 1]]
    controller.say(digest_ack={"digest_id": first.digest_id, "list_id": first.list_id})
    for source in itertools.islice(itertools.cycle([13, 11, 12]), 30_000):  # until the acknowledgement has arrived
        if not controller.heard.empty():
            break
        assert passes(hosts, frame(2, src=source), 1, 2)
    assert sorted(learned(controller.hear("digest"))) == [[11, 1], [12, 1]]


def test_short_digest_list_leaves_on_its_timeout(controller, hosts):
    controller.insert(
        digests(max_timeout_ns=30_000_000, max_list_size=100), station(2, "send", 2), rule(0x88B5, "learn")
    )
    assert passes(hosts, frame(2, src=11), 3, 2)
    assert learned(controller.hear("digest")) == [[11, 3]]


def test_idle_entry_is_reported(controller):
    controller.insert(station(1, "send", 1), station(2, "send", 2, idle_timeout_ns=200_000_000))
    (idle,) = controller.hear("idle_timeout_notification").table_entry
    assert (idle.table_id, idle.match) == (ID["stations"], station(2).table_entry.match)
    (read,) = controller.read(station(2, time_since_last_hit={}))
    assert read.table_entry.time_since_last_hit.elapsed_ns >= 200_000_000


def test_only_the_highest_bidder_writes(controller):
    own = controller.standing[1]
    with closing(Controller(controller.address, own - 1)) as other:
        assert other.standing == ("ALREADY_EXISTS", own)
        assert other.write(INSERT, station(1, "send", 1)) == other.configure() == "PERMISSION_DENIED"
        assert other.read(entry("stations")) == []
        assert other.bid(own + 1) == ("OK", own + 1)
        assert controller.hear_standing() == ("ALREADY_EXISTS", own + 1)
        assert controller.write(INSERT, station(1, "send", 1)) == "PERMISSION_DENIED"
        other.insert(station(1, "send", 1))
        with closing(Controller(controller.address, own + 1)) as third:
            assert third.standing == "INVALID_ARGUMENT"


def test_no_backup_is_promoted_unasked(beyond_bmv2, controller):
    own = controller.standing[1]
    with closing(Controller(controller.address, own + 1)):
        controller.hear_standing()
    assert controller.hear_standing() == ("NOT_FOUND", own + 1)
    assert controller.write(INSERT, station(1, "send", 1)) == "PERMISSION_DENIED"
    assert controller.bid(own + 1) == ("OK", own + 1)
    controller.device_id = 2
    assert controller.bid(own + 1) == "FAILED_PRECONDITION"


def test_unknown_device(beyond_bmv2, controller):
    with closing(Controller(controller.address, 1, device_id=9)) as lost:
        assert lost.standing == lost.write(INSERT) == lost.read(entry("rules")) == lost.configure() == "NOT_FOUND"


def test_forwarding_outlives_its_controller(controller, hosts):
    controller.insert(station(2, "send", 2))
    controller.close()
    assert passes(hosts, frame(2), 1, 2)
    with closing(Controller(controller.address, next(election_ids))) as successor:
        assert successor.read(entry("stations")) == [station(2, "send", 2)]
        assert successor.write(MODIFY, station(2, "send", 3)) == "OK"
    assert passes(hosts, frame(2), 1, 3)
