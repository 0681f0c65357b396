// What the shared code needs from Tofino's architecture.

#if __TARGET_TOFINO__ == 2
#include <t2na.p4>
#else
#include <tna.p4>
#endif

typedef PortId_t port_t;
typedef QueueId_t queue_t;

#define TARGET_PARAMETERS                                        \
    in ingress_intrinsic_metadata_t ingress,                     \
    inout ingress_intrinsic_metadata_for_deparser_t to_deparser, \
    inout ingress_intrinsic_metadata_for_tm_t to_queues
#define TARGET ingress, to_deparser, to_queues
#define INGRESS_PORT ingress.ingress_port
#define CLOCK ingress.ingress_mac_tstamp[39:24]  // a tick is 16.8 ms
#define SEND_TO(port) to_queues.ucast_egress_port = port
#define DROP() to_deparser.drop_ctl = 1
#define SET_QUEUE(queue) to_queues.qid = queue
#define SEND_DIGEST() to_deparser.digest_type = 1
#define WATCH_FOR_SILENCE idle_timeout = true
#define MINIMUM(a, b) min(a, b)

#define DECLARE_CHECKSUM Checksum() ipv4_checksum;
#define VERIFY_CHECKSUM(header, is_bad) ipv4_checksum.add(header); is_bad = (bit<1>) ipv4_checksum.verify();

#define HASH(unit) Hash<bit<32>>(HashAlgorithm_t.CRC32) unit;
#define CRC32(unit, target, ...) target = unit.get(__VA_ARGS__)

#define COUNTER(cells, size) @name(STRING(.cells)) Counter<bit<64>, bit<16>>(size, CounterType_t.PACKETS_AND_BYTES) cells;
#define COUNT(cells, index) cells.count(index)

// An operation reads a flow's `value`, may change it, and gives one `result`.
#define REGISTER(cells, value_t) @name(STRING(.cells)) Register<value_t, bit<16>>(FLOW_SLOTS) cells;
#define OPERATION(operation, cells, value_t, ...)                  \
    RegisterAction<value_t, bit<16>, bit<16>>(cells) operation = { \
        void apply(inout value_t value, out bit<16> result) {      \
            result = 0;                                            \
            __VA_ARGS__                                            \
        }                                                          \
    };
#define PAIR_REGISTER(cells) REGISTER(cells, pair_t)
#define PAIR_OPERATION(operation, cells, ...) OPERATION(operation, cells, pair_t, __VA_ARGS__)
#define EXECUTE(operation, target) target = operation.execute(meta.slot)
