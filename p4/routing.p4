// Marks, queues and forwards a packet by its class of service.

control Routing(inout headers_t hdr, inout metadata_t meta, TARGET_PARAMETERS) {
    // Packets and bytes sent. The controller gives each port and service a cell.
    COUNTER(traffic, TRAFFIC_CELLS)

    @name(".forward") action forward(port_t port, bit<16> cell) {
        SEND_TO(port);
        COUNT(traffic, cell);
    }

    @name(".discard") action discard() { DROP(); }

    // A path group is the entries of one destination and service. They share out the flows by a byte of the hash.
    @name(".paths") table paths {
        key = {
            meta.destination[9:0]: exact @name("destination");
            meta.service[1:0]: exact @name("service");
            meta.spread: range @name("spread");
        }
        actions = { forward; discard; }
        const default_action = discard();
        size = ROUTES;
    }

    @name(".treat") action treat(bit<6> dscp, @noWarn("unused") queue_t queue) {
        hdr.ipv4.dscp = dscp;
        hdr.ipv4.ttl = hdr.ipv4.ttl - 1;
        SET_QUEUE(queue);
    }

    @name(".treatments") table treatments {
        key = { meta.service: exact @name("service"); }
        actions = { treat; }
        const default_action = treat(0, 0);
        size = 8;
    }

    @name(".launch_probe") action launch_probe(@noWarn("unused") queue_t queue) {
        SEND_TO(hdr.probe.port[8:0]);
        SET_QUEUE(queue);
    }

    @name(".return_probe") action return_probe(port_t port) { SEND_TO(port); }

    // The controller's probe leaves by the port that it names, and the neighbour hands it back.
    @name(".probes") table probes {
        key = { meta.origin: exact @name("origin"); }
        actions = { launch_probe; return_probe; discard; }
        const default_action = discard();
        size = 4;
    }

    apply {
        // The first hop and the later ones use different bits, or the second choice would only repeat the first.
        if (meta.origin == Origin.HOST) {
            meta.spread = meta.tag[7:0];
        } else {
            meta.spread = meta.tag[15:8];
        }

        if (meta.kind == Kind.REFUSED) {
            discard();
        } else if (meta.kind == Kind.PROBE) {
            probes.apply();
        } else {
            paths.apply();
            if (hdr.ipv4.isValid()) {
                treatments.apply();
            }
        }
    }
}
