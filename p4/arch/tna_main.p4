// Puts the shared parser and control into Tofino's ingress pipeline. Packets bypass the egress pipeline.

// Metadata starts at zero, as it does on BMv2.
@pa_auto_init_metadata
parser LabParser(packet_in packet, out headers_t hdr, out metadata_t meta, out ingress_intrinsic_metadata_t ingress) {
    state start {
        packet.extract(ingress);
        packet.advance(PORT_METADATA_SIZE);
        Headers.apply(packet, hdr, meta);
        transition accept;
    }
}

control LabIngress(inout headers_t hdr, inout metadata_t meta,
                   in ingress_intrinsic_metadata_t ingress,
                   in ingress_intrinsic_metadata_from_parser_t from_parser,
                   inout ingress_intrinsic_metadata_for_deparser_t to_deparser,
                   inout ingress_intrinsic_metadata_for_tm_t to_queues) {
    apply {
        to_queues.bypass_egress = 1;
        Lab.apply(hdr, meta, TARGET);
    }
}

control LabDeparser(packet_out packet, inout headers_t hdr, in metadata_t meta,
                    in ingress_intrinsic_metadata_for_deparser_t to_deparser) {
    @name(".report_t") Digest<report_t>() reports;
    Checksum() ipv4_checksum;

    apply {
        if (to_deparser.digest_type == 1) {
            reports.pack(REPORT_FIELDS);
        }
        hdr.ipv4.checksum = ipv4_checksum.update(IPV4_CHECKSUM_FIELDS(hdr.ipv4));
        packet.emit(hdr);
    }
}

struct nothing_t {}

parser NoEgressParser(packet_in packet, out nothing_t hdr, out nothing_t meta, out egress_intrinsic_metadata_t egress) {
    state start {
        packet.extract(egress);
        transition accept;
    }
}

control NoEgress(inout nothing_t hdr, inout nothing_t meta, in egress_intrinsic_metadata_t egress,
                 in egress_intrinsic_metadata_from_parser_t from_parser,
                 inout egress_intrinsic_metadata_for_deparser_t to_deparser,
                 inout egress_intrinsic_metadata_for_output_port_t to_port) {
    apply {}
}

control NoEgressDeparser(packet_out packet, inout nothing_t hdr, in nothing_t meta,
                         in egress_intrinsic_metadata_for_deparser_t to_deparser) {
    apply {}
}

Pipeline(LabParser(), LabIngress(), LabDeparser(), NoEgressParser(), NoEgress(), NoEgressDeparser()) pipe;
Switch(pipe) main;
