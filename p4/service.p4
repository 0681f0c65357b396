// Turns the policy's class and the segments' verdict into a class of service.

control Service(inout headers_t hdr, inout metadata_t meta) {
    @name(".follow_policy") action follow_policy() {
        meta.decision = meta.policy_class | (BY_POLICY | LOCAL_ADDRESS);
        meta.service = meta.policy_service;
    }

    @name(".follow_segments") action follow_segments(service_t service) {
        meta.decision = meta.verdict | LOCAL_ADDRESS;
        meta.service = service;
    }

    // One entry a class follows the segments. Above those, training names the leaves that know better.
    @name(".hand_over") table hand_over {
        key = {
            meta.bank: ternary @name("bank");
            meta.leaf: ternary @name("leaf");
            meta.verdict[7:0]: ternary @name("class_id");
            POSITION(meta.count): range @name("position");
        }
        actions = { follow_policy; follow_segments; }
        const default_action = follow_policy();
        size = 3 * HOLDS + MAX_CLASSES;  // two banks, and room for ranges that take two rows
    }

    @name(".set_service") action set_service(service_t service) { meta.service = service; }

    @name(".marks") table marks {
        key = { hdr.ipv4.dscp: exact @name("dscp"); }
        actions = { set_service; }
        const default_action = set_service(MODERATE);
        size = 64;
    }

    // The lab scores delivered packets, so the verdict travels in the source MAC address.
    action stamp() {
        hdr.ethernet.stamp_verdict = meta.decision | meta.pinned;
        hdr.ethernet.stamp_policy = meta.policy_service;
        hdr.ethernet.stamp_service = meta.service;
        hdr.ethernet.stamp_count = meta.count;
    }

    apply {
        if (meta.origin == Origin.HOST && meta.kind == Kind.FLOW) {
            hand_over.apply();
            stamp();
        } else if (meta.origin == Origin.SWITCH && hdr.ipv4.isValid()) {
            marks.apply();
        } else {
            meta.service = MODERATE;
        }
    }
}
