// FPHTC's routing policy: a decision tree on header fields. Each field's table gives the interval between the tree's
// thresholds that the field falls in, and the four codes select a leaf.

#define CODE_TABLE(field, match_kind, entries)                                      \
    bit<8> field##_code = 0;                                                        \
    @name(STRING(.set_##field##_code)) action set_##field##_code(bit<8> code) {     \
        field##_code = code;                                                        \
    }                                                                               \
    @name(STRING(.field##_codes)) table field##_codes {                             \
        key = {                                                                     \
            meta.bank: exact @name("bank");                                         \
            meta.field: match_kind @name("value");                                  \
        }                                                                           \
        actions = { set_##field##_code; }                                           \
        const default_action = set_##field##_code(0);                               \
        size = 2 * entries;                                                         \
    }

control Policy(in headers_t hdr, inout metadata_t meta) {
    CODE_TABLE(low_address, ternary, ADDRESS_PREFIXES)
    CODE_TABLE(high_address, ternary, ADDRESS_PREFIXES)
    CODE_TABLE(low_port, range, PORT_RANGES)
    CODE_TABLE(high_port, range, PORT_RANGES)

    @name(".reach_leaf") action reach_leaf(bit<8> leaf, verdict_t class_id, service_t service) {
        meta.leaf = leaf;
        meta.policy_class = class_id;
        meta.policy_service = service;
    }

    @name(".leaves") table leaves {
        key = {
            meta.bank: exact @name("bank");
            low_address_code: range @name("low_address");
            high_address_code: range @name("high_address");
            low_port_code: range @name("low_port");
            high_port_code: range @name("high_port");
            hdr.ipv4.protocol: ternary @name("protocol");
        }
        actions = { reach_leaf; }
        const default_action = reach_leaf(0, 0, MODERATE);
        size = 4 * POLICY_LEAVES;
    }

    apply {
        low_address_codes.apply();
        high_address_codes.apply();
        low_port_codes.apply();
        high_port_codes.apply();
        leaves.apply();
    }
}
