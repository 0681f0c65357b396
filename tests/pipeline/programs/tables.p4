// Every kind of table. The frame's first byte picks one, and the action's number is written into the frame.
#include <v1model.p4>

header probe_t {
    bit<8> which;
    bit<4> a;
    bit<12> b;
    bit<16> c;
    bit<32> d;
    bit<64> e;
    bit<128> f;
    bit<8> hit;
    bit<72> result;
}
header extra_t { bit<8> value; }
struct headers_t { probe_t p; extra_t extra; }
struct meta_t {}

parser Parse(packet_in packet, out headers_t hdr, inout meta_t meta, inout standard_metadata_t standard) {
    state start { packet.extract(hdr.p); transition more; }
    state more { packet.extract(hdr.extra); transition accept; }
}

#define TABLE(title, entries, fields, ...) \
    table title { key = { fields } actions = { give; other; } default_action = give(0); size = entries; __VA_ARGS__ }
#define TRY(number, title) if (hdr.p.which == number) { if (title.apply().hit) { hdr.p.hit = 1; } }

control In(inout headers_t hdr, inout meta_t meta, inout standard_metadata_t standard) {
    action give(bit<72> number) { hdr.p.result = number; }
    action other(bit<3> low, bit<17> high) { hdr.p.result = (bit<72>) (high ++ low); }
    direct_counter(CounterType.packets_and_bytes) hits;

    TABLE(narrow_exact, 300, hdr.p.a: exact; hdr.p.b: exact;)
    TABLE(wide_exact, 300, hdr.p.d: exact; hdr.p.f: exact;, support_timeout = true; counters = hits;)
    TABLE(prefixes, 700, hdr.p.a: exact; hdr.p.d: lpm;)
    TABLE(long_prefixes, 63, hdr.p.f: lpm;)
    TABLE(small_mix, 40, hdr.p.a: optional; hdr.p.b: range; hdr.p.c: ternary;)
    TABLE(large_mix, 2048, hdr.p.a: exact; hdr.p.b: range; hdr.p.c: range; hdr.p.d: lpm; hdr.p.f: ternary;)
    TABLE(wide_ranges, 600, hdr.p.d: range; hdr.p.e: range;)
    TABLE(huge, 20000, hdr.p.c: range; hdr.p.d: ternary;)
    TABLE(fixed, 8, hdr.extra.isValid(): exact; hdr.extra.value & 0x3c: ternary @name("masked");,
          const entries = { (true, 0x04): give(1); (true, 0x04 &&& 0x04): other(2, 1); (false, 0): give(3); })
    table keyless { actions = { give; } default_action = give(7); }

    apply {
        standard.egress_spec = 1;
        hdr.p.hit = 0;
        TRY(0, narrow_exact)
        TRY(1, wide_exact)
        TRY(2, prefixes)
        TRY(3, long_prefixes)
        TRY(4, small_mix)
        TRY(5, large_mix)
        TRY(6, wide_ranges)
        TRY(7, huge)
        TRY(8, fixed)
        if (hdr.p.which == 9) { keyless.apply(); }
    }
}

#include "frame.p4"
