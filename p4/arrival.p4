// What can be known of a packet before any flow state is touched.

control Arrival(inout headers_t hdr, inout metadata_t meta, TARGET_PARAMETERS) {
    // `timer` is in ticks of the clock. `bank` selects one of two policies, so one write changes the whole policy.
    @name(".configure") action configure(bit<16> timer, bit<1> pause_is_final, bit<1> bank) {
        meta.timer = timer;
        meta.pause_is_final = pause_is_final;
        meta.bank = bank;
    }

    @name(".settings") table settings {
        actions = { configure; }
        default_action = configure(16, 0, 0);
        size = 1;
    }

    @name(".from_host") action from_host() { meta.origin = Origin.HOST; }
    @name(".from_switch") action from_switch() { meta.origin = Origin.SWITCH; }
    @name(".from_controller") action from_controller() { meta.origin = Origin.CONTROLLER; }

    // Who is behind each port. An unknown port is a host's, whose marks are not trusted.
    @name(".ports") table ports {
        key = { INGRESS_PORT: exact @name("port"); }
        actions = { from_host; from_switch; from_controller; }
        const default_action = from_host();
        size = PORTS;
    }

    @name(".toward") action toward(bit<16> destination, bit<1> is_local) {
        meta.destination = destination;
        meta.is_local = is_local;
    }

    // An address belongs to a host on this switch, or to another edge switch. Destination 0 has no route.
    @name(".destinations") table destinations {
        key = { meta.dst_address: ternary @name("address"); }
        actions = { toward; }
        const default_action = toward(0, 0);
        size = DESTINATIONS;
    }

    @name(".admit") action admit() {}
    @name(".refuse") action refuse() { meta.kind = Kind.REFUSED; }

    // IPv4 packets that must not reach a flow's state.
    @name(".screen") table screen {
        key = {
            meta.bad_checksum: ternary @name("bad_checksum");
            hdr.ipv4.version_ihl: ternary @name("version_ihl");
            hdr.ipv4.ttl: ternary @name("ttl");
            hdr.tcp.isValid(): ternary @name("is_tcp");
            hdr.udp.isValid(): ternary @name("is_udp");
            hdr.ipv4.total_length: range @name("length");
        }
        actions = { admit; refuse; }
        const entries = {
            (_, _, 0 &&& 0xfe, _, _, _): refuse();
            (_, _, _, true, _, 0..39): refuse();
            (_, _, _, _, true, 0..27): refuse();
            (_, _, _, _, _, 0..19): refuse();
            (0, 0x45, _, _, _, _): admit();  // version 4, and no options
        }
        const default_action = refuse();
    }

    action measure() {
        meta.now = CLOCK;
        meta.length = MINIMUM(hdr.ipv4.total_length, (bit<16>) MAX_LENGTH);
    }

    apply {
        settings.apply();
        ports.apply();
        destinations.apply();
        if (hdr.ipv4.isValid()) {
            screen.apply();
            measure();
        }
        meta.oldest = meta.now - meta.timer;
        meta.outward = CELL_ZERO + meta.length;
        meta.inward = CELL_ZERO - meta.length;
    }
}
