// Each operator at several widths, and each hash. The results follow the operands in the frame.
#include <v1model.p4>

#define RESULTS(title, n)                                                                       \
    header title {                                                                              \
        bit<n> sum; bit<n> difference; bit<n> product; bit<n> logic; bit<n> left; bit<n> right; \
        bit<n> sum_saturated; bit<n> difference_saturated; int<n> signed_saturated;             \
        int<n> signed_right; int<n> signed_product; int<n> signed_left;                         \
        bit<n> smaller; int<n> signed_smaller; bit<n> negated; bit<n> widened;                  \
    }
RESULTS(results7_t, 7)
RESULTS(results32_t, 32)
RESULTS(results64_t, 64)
RESULTS(results100_t, 100)
header operands_t { bit<128> x; bit<128> y; bit<8> by; }
header hashes_t { bit<32> crc32; bit<32> crc16; bit<32> csum16; bit<32> xor16; bit<32> identity; bit<32> ranged; }
struct headers_t { operands_t in_; results7_t r7; results32_t r32; results64_t r64; results100_t r100; hashes_t h; }
struct meta_t {}

parser Parse(packet_in packet, out headers_t hdr, inout meta_t meta, inout standard_metadata_t standard) {
    state start { packet.extract(hdr.in_); transition accept; }
}

#define COMPUTE(r, n) {                                                                            \
        bit<n> x = (bit<n>) hdr.in_.x; bit<n> y = (bit<n>) hdr.in_.y;                              \
        int<n> i = (int<n>) x; int<n> j = (int<n>) y;                                              \
        r = { x + y, x - y, x * y, (x & ~y) ^ (y | 5), x << hdr.in_.by, x >> hdr.in_.by,           \
              x |+| y, x |-| y, i |+| j, i >> hdr.in_.by, i * j, i << hdr.in_.by,                  \
              x < y ? x : y, i < j ? i : j, -x, (bit<n>) (int<n>) (int<4>) x[3:0] };               \
    }
#define HASH(target, algorithm, base, size) \
    hash(target, HashAlgorithm.algorithm, base, { hdr.in_.x, hdr.in_.y[10:0], 3w5, hdr.in_.by }, size)

control In(inout headers_t hdr, inout meta_t meta, inout standard_metadata_t standard) {
    apply {
        standard.egress_spec = 1;
        COMPUTE(hdr.r7, 7)
        COMPUTE(hdr.r32, 32)
        COMPUTE(hdr.r64, 64)
        COMPUTE(hdr.r100, 100)
        hdr.h.setValid();
        HASH(hdr.h.crc32, crc32, 32w0, 33w0x100000000);
        HASH(hdr.h.crc16, crc16, 32w0, 33w0x100000000);
        HASH(hdr.h.csum16, csum16, 32w0, 33w0x100000000);
        HASH(hdr.h.xor16, xor16, 32w0, 33w0x100000000);
        HASH(hdr.h.identity, identity, 32w0, 33w0x100000000);
        HASH(hdr.h.ranged, crc32, 32w1000, hdr.in_.by);
    }
}

#include "frame.p4"
