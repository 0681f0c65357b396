// Every way through the switch. The first byte asks for them; egress writes down how the packet came.
#include <v1model.p4>

header order_t {
    bit<1> drop_late; bit<1> endless; bit<1> recirculate; bit<1> resubmit;
    bit<1> clone_late; bit<1> clone_early; bit<1> multicast; bit<1> drop;
    bit<8> argument;
}
header report_t { bit<8> instance; bit<8> kept; bit<8> lost; bit<8> replica; bit<8> ingress_port; bit<8> passes; }
struct headers_t { order_t order; report_t report; }
struct meta_t { @field_list(1) bit<8> kept; bit<8> lost; }

parser Parse(packet_in packet, out headers_t hdr, inout meta_t meta, inout standard_metadata_t standard) {
    state start { packet.extract(hdr.order); packet.extract(hdr.report); transition accept; }
}

control In(inout headers_t hdr, inout meta_t meta, inout standard_metadata_t standard) {
    apply {
        standard.egress_spec = 1;
        meta.kept = meta.kept + 1;
        meta.lost = meta.lost + 1;
        hdr.report.passes = hdr.report.passes + 1;
        if (hdr.order.drop == 1) { mark_to_drop(standard); }
        if (hdr.order.multicast == 1) { standard.mcast_grp = (bit<16>) hdr.order.argument; }
        if (hdr.order.clone_early == 1) { clone_preserving_field_list(CloneType.I2E, 5, 1); }
        if (hdr.order.resubmit == 1 && (meta.kept < 3 || hdr.order.endless == 1)) { resubmit_preserving_field_list(1); }
    }
}

#define OWN_EGRESS
control Out(inout headers_t hdr, inout meta_t meta, inout standard_metadata_t standard) {
    apply {
        hdr.report.instance = (bit<8>) standard.instance_type;
        hdr.report.kept = meta.kept;
        hdr.report.lost = meta.lost;
        hdr.report.replica = (bit<8>) standard.egress_rid;
        hdr.report.ingress_port = (bit<8>) standard.ingress_port;
        if (hdr.order.clone_late == 1 && standard.instance_type != 2) {
            clone_preserving_field_list(CloneType.E2E, 6, 1);
        }
        if (hdr.order.recirculate == 1) {
            hdr.order.recirculate = hdr.order.endless;
            recirculate_preserving_field_list(1);
        }
        if (hdr.order.drop_late == 1 && standard.instance_type != 2) { mark_to_drop(standard); }
    }
}

#include "frame.p4"
