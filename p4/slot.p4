// Gives a flow its slot of state. Leaves meta.count at NOT_OWNER where another flow holds it.

control Slot(in headers_t hdr, inout metadata_t meta) {
    @name(".pin") action pin(verdict_t verdict) {
        meta.verdict = verdict;
        meta.pinned = PINNED;
    }

    // Final verdicts. A pinned flow lets its slot fall silent, so that another flow can have it.
    @name(".pins") table pins {
        key = {
            meta.low_address: exact @name("low_address");
            meta.high_address: exact @name("high_address");
            meta.low_port: exact @name("low_port");
            meta.high_port: exact @name("high_port");
            hdr.ipv4.protocol: exact @name("protocol");
        }
        actions = { pin; @defaultonly NoAction; }
        const default_action = NoAction();
        size = PINS;
        WATCH_FOR_SILENCE;
    }

    // The clock wraps, so "in use" is an interval, and that takes both of an ALU's comparisons.
    REGISTER(last_seen, int<16>)
    OPERATION(touch, last_seen, int<16>, {
        if ((int<16>) meta.now - value < 0 || value - (int<16>) meta.oldest < 0) { result = 1; }
        value = (int<16>) meta.now;
    })

    action touch_slot() { EXECUTE(touch, meta.silent); }

    // The owner's tag (low) and its count (high). A count of zero marks a slot that was never used.
#define TAKE_SLOT { value.low = meta.tag; value.high = meta.first_count; result = value.high; }
#define COUNT_PACKET { value.high = value.high |+| ONE_PACKET; result = value.high; }
    PAIR_REGISTER(owners)
    PAIR_OPERATION(step, owners, {
        if (value.high == 0) TAKE_SLOT else if (value.low == meta.tag) COUNT_PACKET
    })
    PAIR_OPERATION(step_or_take, owners, {
        if (value.high == 0 || value.low != meta.tag) TAKE_SLOT else COUNT_PACKET
    })
    PAIR_OPERATION(restart, owners, {
        if (value.high == 0 || value.low == meta.tag) TAKE_SLOT
    })
    PAIR_OPERATION(take, owners, TAKE_SLOT)

    @name(".count_if_owner") action count_if_owner() { EXECUTE(step, meta.count); }
    @name(".count_or_take") action count_or_take() { EXECUTE(step_or_take, meta.count); }
    @name(".restart_if_owner") action restart_if_owner() { EXECUTE(restart, meta.count); }
    @name(".take_slot") action take_slot() { EXECUTE(take, meta.count); }

    // A silent slot may be taken, but a flow's own pause never resets it. A new TCP connection starts afresh.
    @name(".claim") table claim {
        key = {
            meta.silent[0:0]: exact @name("silent");
            meta.opens: exact @name("opens");
        }
        actions = { count_if_owner; count_or_take; restart_if_owner; take_slot; }
        const entries = {
            (0, 0): count_if_owner();
            (1, 0): count_or_take();
            (0, 1): restart_if_owner();
            (1, 1): take_slot();
        }
    }

    apply {
        if (pins.apply().miss) {
            touch_slot();
        } else if (meta.opens == 1) {
            touch_slot();
        } else {
            // A pinned flow takes no slot, but reads one that is still its own. So the packets of a new connection
            // are classified even before the controller has removed the old one's pin.
            meta.first_count = NOT_OWNER;
        }
        claim.apply();
    }
}
