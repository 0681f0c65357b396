// Orders a flow's two endpoints by port, then by address, and hashes them to a slot and an owner tag.

control Endpoints(in headers_t hdr, inout metadata_t meta) {
    HASH(forward_hash)
    HASH(backward_hash)

    // Tofino compares two fields only by subtracting them. Both orders are hashed meanwhile, which saves a stage.
    bit<16> src_port_above;
    bit<16> dst_port_above;
    bit<32> src_address_above;
    bit<32> forward;
    bit<32> backward;

    action compare() {
        src_port_above = meta.src_port |-| meta.dst_port;
        dst_port_above = meta.dst_port |-| meta.src_port;
        src_address_above = hdr.ipv4.src |-| hdr.ipv4.dst;
    }

    action hash_forward() {
        CRC32(forward_hash, forward, { hdr.ipv4.src, hdr.ipv4.dst, meta.src_port, meta.dst_port, hdr.ipv4.protocol });
    }

    action hash_backward() {
        CRC32(backward_hash, backward, { hdr.ipv4.dst, hdr.ipv4.src, meta.dst_port, meta.src_port, hdr.ipv4.protocol });
    }

    action order(in bit<32> low_address, in bit<32> high_address, in bit<16> low_port, in bit<16> high_port,
                 in bit<32> flow_hash) {
        meta.low_address = low_address;
        meta.high_address = high_address;
        meta.low_port = low_port;
        meta.high_port = high_port;
        meta.slot = flow_hash[15:0] & (bit<16>) (FLOW_SLOTS - 1);
        meta.tag = flow_hash[31:16];
    }

    @name(".source_is_low") action source_is_low() {
        order(hdr.ipv4.src, hdr.ipv4.dst, meta.src_port, meta.dst_port, forward);
        meta.reversed = 0;
        meta.first_count = ONE_PACKET;
    }

    @name(".source_is_high") action source_is_high() {
        order(hdr.ipv4.dst, hdr.ipv4.src, meta.dst_port, meta.src_port, backward);
        meta.reversed = 1;
        meta.first_count = ONE_PACKET | 1;
    }

    @name(".endpoints") table endpoints {
        key = {
            src_port_above: ternary @name("src_port_above");
            dst_port_above: ternary @name("dst_port_above");
            src_address_above: ternary @name("src_address_above");
        }
        actions = { source_is_low; source_is_high; }
        const entries = {
            (0, 0, 0): source_is_low();
            (0, 0, _): source_is_high();
            (0, _, _): source_is_low();
        }
        const default_action = source_is_high();
    }

    apply {
        if (hdr.ipv4.isValid()) {
            compare();
            hash_forward();
            hash_backward();
            endpoints.apply();
        }
    }
}
