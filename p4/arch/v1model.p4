// What the shared code needs from BMv2's architecture.

#include <v1model.p4>

typedef bit<9> port_t;
typedef bit<5> queue_t;

#define TARGET_PARAMETERS inout standard_metadata_t standard
#define TARGET standard
#define INGRESS_PORT standard.ingress_port
#define CLOCK standard.ingress_global_timestamp[29:14]  // a tick is 16.4 ms
#define SEND_TO(port) standard.egress_spec = port
#define DROP() mark_to_drop(standard)
#define SET_QUEUE(queue)  // BMv2's queues cannot share a port's rate, so HTB serves the mark on the link
#define SEND_DIGEST() digest<report_t>(1, REPORT_FIELDS)
#define WATCH_FOR_SILENCE @name(".hits") counters = direct_counter(CounterType.packets)  // timeouts can abort BMv2
#define MINIMUM(a, b) (a < b ? a : b)

// The checksum is verified in a control of its own, after the parser.
#define DECLARE_CHECKSUM
#define VERIFY_CHECKSUM(header, is_bad)

#define HASH(unit)
#define CRC32(unit, target, ...) hash(target, HashAlgorithm.crc32, 32w0, __VA_ARGS__, 33w0x100000000)

#define COUNTER(cells, size) @name(STRING(.cells)) counter(size, CounterType.packets_and_bytes) cells;
#define COUNT(cells, index) cells.count((bit<32>) index)

// An operation reads a flow's `value`, may change it, and gives one `result`.
#define REGISTER(cells, value_t) @name(STRING(.cells)) register<value_t>(FLOW_SLOTS) cells;
#define OPERATION(operation, cells, value_t, ...)           \
    action operation(out bit<16> result) {                  \
        value_t value;                                      \
        cells.read(value, (bit<32>) meta.slot);             \
        result = 0;                                         \
        __VA_ARGS__                                         \
        cells.write((bit<32>) meta.slot, value);            \
    }
#define PAIR_REGISTER(cells) REGISTER(cells, bit<32>)
#define PAIR_OPERATION(operation, cells, ...)                      \
    action operation(out bit<16> result) {                         \
        bit<32> packed;                                            \
        cells.read(packed, (bit<32>) meta.slot);                   \
        pair_t value = { packed[15:0], packed[31:16] };            \
        result = 0;                                                \
        __VA_ARGS__                                                \
        cells.write((bit<32>) meta.slot, value.high ++ value.low); \
    }
#define EXECUTE(operation, target) operation(target)
