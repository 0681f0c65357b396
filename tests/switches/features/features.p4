// One of everything that P4Runtime reaches. After a change, in this folder:
//     p4c-bm2-ss features.p4 -o features.json --p4runtime-files features.p4info.txtpb
#include <core.p4>
#include <v1model.p4>

const bit<9> CPU_PORT = 510;

@controller_header("packet_out") header packet_out_t { bit<9> port; bit<7> padding; }
@controller_header("packet_in") header packet_in_t { bit<9> port; bit<7> padding; }
header ethernet_t { bit<48> dst; bit<48> src; bit<16> kind; }
struct headers_t { packet_out_t packet_out; packet_in_t packet_in; ethernet_t ethernet; }
struct metadata_t {}
struct station_t { bit<48> address; bit<9> port; }

parser Parse(packet_in packet, out headers_t hdr, inout metadata_t meta, inout standard_metadata_t standard) {
    state start { transition select(standard.ingress_port) { CPU_PORT: from_controller; default: ethernet; } }
    state from_controller { packet.extract(hdr.packet_out); transition ethernet; }
    state ethernet { packet.extract(hdr.ethernet); transition accept; }
}

control Inbound(inout headers_t hdr, inout metadata_t meta, inout standard_metadata_t standard) {
    @name(".arrivals") counter(8, CounterType.packets_and_bytes) arrivals;
    @name(".hits") direct_counter(CounterType.packets_and_bytes) hits;
    @name(".sources") register<bit<48>>(8) sources;
    @name(".wide") register<bit<100>>(2) wide;
    @name(".signed") register<int<12>>(2) offsets;

    @name(".send") action send(bit<9> port) { standard.egress_spec = port; }
    @name(".discard") action discard() { mark_to_drop(standard); }
    @name(".flood") action flood(bit<16> group) { standard.mcast_grp = group; }
    @name(".mirror") action mirror(bit<32> session) { clone(CloneType.I2E, session); }
    @name(".learn") action learn() { digest<station_t>(1, {hdr.ethernet.src, standard.ingress_port}); }
    @name(".recall") action recall() { sources.read(hdr.ethernet.src, 0); }
    @name(".stamp") action stamp() {
        hdr.ethernet.src = standard.ingress_global_timestamp;
        hdr.ethernet.kind = (bit<16>) standard.packet_length;
    }

    @name(".stations") table stations {
        key = { hdr.ethernet.dst: exact @name("dst"); }
        actions = { send; @tableonly flood; @defaultonly discard; }
        default_action = discard();
        counters = hits;
        support_timeout = true;
        size = 4;
    }
    @name(".prefixes") table prefixes {
        key = { hdr.ethernet.dst: lpm @name("dst"); }
        actions = { send; NoAction; }
        const default_action = NoAction();
    }
    @name(".rules") table rules {
        key = {
            hdr.ethernet.kind: ternary @name("kind");
            standard.ingress_port: range @name("port");
            hdr.ethernet.src: optional @name("src");
        }
        actions = { send; mirror; learn; recall; stamp; NoAction; }
    }
    @name(".fixed") table fixed {
        key = { hdr.ethernet.kind: exact @name("kind"); }
        actions = { discard; NoAction; }
        const entries = { 0xdead: discard(); }
    }

    apply {
        if (hdr.packet_out.isValid()) {
            send(hdr.packet_out.port);
            hdr.packet_out.setInvalid();
        } else {
            arrivals.count((bit<32>) standard.ingress_port);
            sources.write((bit<32>) standard.ingress_port, hdr.ethernet.src);
            wide.write(0, (bit<100>) hdr.ethernet.src << 40);
            offsets.write(0, -2);
            stations.apply();
            prefixes.apply();
            rules.apply();
            fixed.apply();
        }
    }
}

control Outbound(inout headers_t hdr, inout metadata_t meta, inout standard_metadata_t standard) {
    apply {
        if (standard.egress_port == CPU_PORT) {
            hdr.packet_in = {standard.ingress_port, 0};
        }
    }
}

control Checksums(inout headers_t hdr, inout metadata_t meta) { apply {} }
control Deparse(packet_out packet, in headers_t hdr) { apply { packet.emit(hdr); } }

V1Switch(Parse(), Checksums(), Inbound(), Outbound(), Checksums(), Deparse()) main;
