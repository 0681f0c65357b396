// Registers, counters, digests, time, random numbers, meters, priorities and assertions.
#include <v1model.p4>

header order_t { bit<8> index; bit<8> value; bit<8> priority; }
header report_t { bit<12> total; bit<4> colour; bit<72> previous; bit<48> time; bit<8> dice; }
struct headers_t { order_t order; report_t report; }
struct meta_t {}
struct seen_t { bit<9> port; bit<72> previous; bit<8> value; }

parser Parse(packet_in packet, out headers_t hdr, inout meta_t meta, inout standard_metadata_t standard) {
    state start { packet.extract(hdr.order); packet.extract(hdr.report); transition accept; }
}

control In(inout headers_t hdr, inout meta_t meta, inout standard_metadata_t standard) {
    register<bit<12>>(4) totals;
    register<bit<72>>(4) history;
    counter(4, CounterType.packets_and_bytes) seen;
    meter(4, MeterType.packets) rates;

    apply {
        bit<32> index = (bit<32>) hdr.order.index;
        assert(index != 255);
        standard.egress_spec = 1;
        standard.priority = (bit<3>) hdr.order.priority;
        totals.read(hdr.report.total, index);
        totals.write(index, hdr.report.total + (bit<12>) hdr.order.value);
        history.read(hdr.report.previous, index);
        history.write(index, hdr.report.previous[63:0] ++ hdr.order.value);
        seen.count(index);
        rates.execute_meter(index, hdr.report.colour);
        hdr.report.time = standard.ingress_global_timestamp;
        random(hdr.report.dice, 1, 6);
        if (hdr.order.value == 9) { digest<seen_t>(1, { standard.ingress_port, hdr.report.previous, hdr.order.value }); }
    }
}

#include "frame.p4"
