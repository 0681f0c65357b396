// Sorts frames into kinds. A frame that ends early, or that no state accepts, stays REFUSED.

parser Headers(packet_in packet, out headers_t hdr, inout metadata_t meta) {
    DECLARE_CHECKSUM

    state start {
        packet.extract(hdr.ethernet);
        transition select(hdr.ethernet.ether_type) {
            ETHERTYPE_IPV4: ipv4;
            ETHERTYPE_ARP: arp;
            ETHERTYPE_PROBE: probe;
            default: accept;
        }
    }

    state probe {
        packet.extract(hdr.probe);
        meta.kind = Kind.PROBE;
        transition accept;
    }

    state arp {
        packet.extract(hdr.arp);
        meta.dst_address = hdr.arp.target_ip;
        meta.kind = Kind.ARP;
        transition accept;
    }

    state ipv4 {
        packet.extract(hdr.ipv4);
        VERIFY_CHECKSUM(hdr.ipv4, meta.bad_checksum)
        meta.dst_address = hdr.ipv4.dst;
        // Fragments are routed but never classified: only the first has ports.
        transition select(hdr.ipv4.fragment, hdr.ipv4.protocol) {
            (0, PROTOCOL_TCP): tcp;
            (0, PROTOCOL_UDP): udp;
            default: other_ip;
        }
    }

    state other_ip {
        meta.kind = Kind.OTHER_IP;
        transition accept;
    }

    state tcp {
        packet.extract(hdr.ports);
        meta.src_port = hdr.ports.src;
        meta.dst_port = hdr.ports.dst;
        packet.extract(hdr.tcp);
        transition select(hdr.tcp.flags) {
            0x02 &&& 0x12: syn_without_ack;
            default: flow;
        }
    }

    state syn_without_ack {
        meta.opens = 1;
        transition flow;
    }

    state udp {
        packet.extract(hdr.ports);
        meta.src_port = hdr.ports.src;
        meta.dst_port = hdr.ports.dst;
        packet.extract(hdr.udp);
        transition flow;
    }

    state flow {
        meta.kind = Kind.FLOW;
        transition accept;
    }
}
