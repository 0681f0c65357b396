// Stacks, unions, varbit, parser errors and checksums. The first byte says what to do; `report` says what happened.
#include <v1model.p4>

error { Forbidden }

header order_t { bit<4> action_; bit<2> index; bit<2> first; }
header report_t { bit<7> parser_error; bit<1> checksum_error; bit<8> egress_length; }
header tag_t { bit<1> more; bit<7> value; }
header short_t { bit<8> value; }
header long_t { bit<12> value; bit<12> rest; }
header_union choice_t { short_t short_; long_t long_; }
header options_t { bit<8> size; bit<16> checksum; varbit<64> data; }
struct headers_t { order_t order; report_t report; tag_t[3] tags; choice_t choice; options_t options; short_t last; }
struct meta_t {}

parser Parse(packet_in packet, out headers_t hdr, inout meta_t meta, inout standard_metadata_t standard) {
    state start {
        packet.extract(hdr.order);
        transition select(hdr.order.first) { 0: tag; 1: choice; 2: options; 3: skip; }
    }
    state tag {
        packet.extract(hdr.tags.next);
        verify(hdr.tags.last.value != 0x7f, error.Forbidden);
        transition select(hdr.tags.last.more) { 1: tag; 0: choice; }
    }
    state choice {
        transition select(packet.lookahead<bit<4>>()) { 0 &&& 8: short_; 8 .. 13: long_; }
    }
    state short_ { packet.extract(hdr.choice.short_); transition options; }
    state long_ { packet.extract(hdr.choice.long_); transition accept; }
    state options {
        packet.extract(hdr.options, (bit<32>) (packet.lookahead<bit<8>>() & 0x7c));
        packet.extract(hdr.last);
        transition accept;
    }
    state skip { packet.advance(16); transition accept; }
}

#define COVERED { hdr.order.index, hdr.choice.short_.value, hdr.options.size, hdr.options.data }
#define OWN_CHECKSUMS
control Verify(inout headers_t hdr, inout meta_t meta) {
    apply { verify_checksum(hdr.options.isValid(), COVERED, hdr.options.checksum, HashAlgorithm.csum16); }
}
control Update(inout headers_t hdr, inout meta_t meta) {
    apply {
        update_checksum(hdr.order.action_ < 12, COVERED, hdr.options.checksum, HashAlgorithm.csum16);
        update_checksum_with_payload(hdr.order.action_ >= 12, COVERED, hdr.options.checksum, HashAlgorithm.crc16);
    }
}

control In(inout headers_t hdr, inout meta_t meta, inout standard_metadata_t standard) {
    apply {
        standard.egress_spec = 1;
        if (!hdr.order.isValid()) { exit; }
        hdr.report = { 0, standard.checksum_error, 0 };
        if (standard.parser_error == error.PacketTooShort) { hdr.report.parser_error = 1; }
        if (standard.parser_error == error.StackOutOfBounds) { hdr.report.parser_error = 3; }
        if (standard.parser_error == error.HeaderTooShort) { hdr.report.parser_error = 4; }
        if (standard.parser_error == error.ParserInvalidArgument) { hdr.report.parser_error = 5; }
        if (standard.parser_error == error.Forbidden) { hdr.report.parser_error = 6; }
        switch (hdr.order.action_) {
            1: { hdr.tags.push_front(1); hdr.tags[0] = { 1, 0x2a }; }
            2: { hdr.tags.pop_front(2); }
            3: { if (hdr.order.index < 3) { hdr.tags[hdr.order.index].value = 0x11; } }
            4: { hdr.choice.long_ = { 0xabc, 0xdef }; }
            5: { hdr.options.setInvalid(); hdr.report.setInvalid(); }
            6: { hdr.tags[2] = hdr.tags[0]; }
            7: { if (hdr.tags[0] == hdr.tags[1]) { mark_to_drop(standard); } }
            8:
            12: { truncate(6); }
            9: { hdr.report.setInvalid(); }
        }
    }
}

#define OWN_EGRESS
control Out(inout headers_t hdr, inout meta_t meta, inout standard_metadata_t standard) {
    apply { hdr.report.egress_length = (bit<8>) standard.packet_length; }
}

#include "frame.p4"
