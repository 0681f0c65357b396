// Headers, and what the steps tell one another.

#define STRING(text) #text

const bit<16> ETHERTYPE_IPV4 = 0x0800;
const bit<16> ETHERTYPE_ARP = 0x0806;
const bit<16> ETHERTYPE_PROBE = 0x88b5;
const bit<8> PROTOCOL_TCP = 6;
const bit<8> PROTOCOL_UDP = 17;

enum bit<8> Kind { REFUSED = 0, PROBE = 1, ARP = 2, OTHER_IP = 3, FLOW = 4 }
enum bit<8> Origin { HOST = 0, SWITCH = 1, CONTROLLER = 2 }

// Classes are numbered from 1. Services are sensitive 0, moderate 1 and tolerant 2.
typedef bit<8> service_t;
const service_t MODERATE = 1;

// A verdict is a class in the low byte, with flags. With none, it is the backup tree's, and provisional.
typedef bit<16> verdict_t;
const verdict_t BY_SEGMENT = 0x0400;
const verdict_t FROZEN = 0x0800;
// These are added for the stamp, where a verdict is the first two bytes of a MAC address.
const verdict_t LOCAL_ADDRESS = 0x0200;
const verdict_t BY_POLICY = 0x1000;
const verdict_t PINNED = 0x2000;

// A slot's count has the packet's position in its top five bits, where it saturates at 31,
// and the direction of the flow's first packet in its lowest.
const bit<16> NOT_OWNER = 0;
const bit<16> ONE_PACKET = 0x0800;
#define POSITION(count) count[15:11]

// The source address is split into the fields that the entry switch stamps on a flow's packets.
header ethernet_t {
    bit<48> dst;
    verdict_t stamp_verdict;
    service_t stamp_policy;
    service_t stamp_service;
    bit<16> stamp_count;
    bit<16> ether_type;
}

header probe_t {
    bit<16> port;
}

header arp_t {
    bit<64> format;
    bit<48> sender_mac;
    bit<32> sender_ip;
    bit<48> target_mac;
    bit<32> target_ip;
}

header ipv4_t {
    bit<8> version_ihl;
    bit<6> dscp;
    bit<2> ecn;
    bit<16> total_length;
    bit<16> id;
    bit<2> flags;
    bit<14> fragment;  // "more fragments" and the offset
    bit<8> ttl;
    bit<8> protocol;
    bit<16> checksum;
    bit<32> src;
    bit<32> dst;
}

#define IPV4_CHECKSUM_FIELDS(ip) \
    { ip.version_ihl, ip.dscp, ip.ecn, ip.total_length, ip.id, ip.flags, ip.fragment, ip.ttl, ip.protocol, \
      ip.src, ip.dst }

header ports_t {
    bit<16> src;
    bit<16> dst;
}

header tcp_t {
    bit<64> sequence_numbers;
    bit<8> offset;
    bit<8> flags;
    bit<48> rest;
}

header udp_t {
    bit<32> length_and_checksum;
}

struct headers_t {
    ethernet_t ethernet;
    probe_t probe;
    arp_t arp;
    ipv4_t ipv4;
    ports_t ports;
    tcp_t tcp;
    udp_t udp;
}

struct metadata_t {
    // Parser and Arrival
    Kind kind;
    Origin origin;
    bit<1> bad_checksum;
    bit<1> opens;  // the first packet of a TCP connection
    bit<32> dst_address;
    bit<16> src_port;
    bit<16> dst_port;
    bit<16> destination;
    bit<1> is_local;  // the destination is a host on this switch
    bit<1> bank;
    bit<1> pause_is_final;
    bit<16> now;
    bit<16> timer;
    bit<16> oldest;  // a slot last used before this is silent
    bit<16> length;
    bit<16> outward;  // this packet as a cell of the window, for either direction
    bit<16> inward;

    // Endpoints
    bit<32> low_address;
    bit<32> high_address;
    bit<16> low_port;
    bit<16> high_port;
    bit<1> reversed;
    bit<16> slot;
    bit<16> tag;
    bit<16> first_count;

    // Policy
    bit<8> leaf;
    verdict_t policy_class;
    service_t policy_service;

    // Slot and Window
    verdict_t pinned;  // PINNED or 0
    bit<16> silent;
    bit<16> count;
    bit<16> cell1;  // the oldest
    bit<16> cell2;
    bit<16> cell3;
    bit<16> cell4;  // this packet's

    // Segments and Vote
    verdict_t candidate;
    bit<16> weight;
    bit<1> first_stays;
    verdict_t verdict;

    // Service and Routing
    verdict_t decision;
    service_t service;
    bit<8> spread;
}

struct pair_t {
    bit<16> low;
    bit<16> high;
}

// Asks the controller to pin a verdict or, where `opens` is set, to remove the flow's pin.
struct report_t {
    bit<32> low_address;
    bit<32> high_address;
    bit<16> low_port;
    bit<16> high_port;
    bit<8> protocol;
    verdict_t verdict;
    bit<1> opens;
}

#define REPORT_FIELDS \
    { meta.low_address, meta.high_address, meta.low_port, meta.high_port, hdr.ipv4.protocol, meta.verdict, meta.opens }
