// The parts that a test program leaves empty, and the package that joins them to its Parse and In.

#ifndef OWN_CHECKSUMS
control Verify(inout headers_t hdr, inout meta_t meta) { apply {} }
control Update(inout headers_t hdr, inout meta_t meta) { apply {} }
#endif
#ifndef OWN_EGRESS
control Out(inout headers_t hdr, inout meta_t meta, inout standard_metadata_t standard) { apply {} }
#endif
control Emit(packet_out packet, in headers_t hdr) { apply { packet.emit(hdr); } }

V1Switch(Parse(), Verify(), In(), Out(), Update(), Emit()) main;
