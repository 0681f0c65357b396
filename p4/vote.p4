// Applies a match to the one (verdict, weight) pair that a flow holds, and reports verdicts that are final.

control Vote(inout metadata_t meta) {
    // The verdict (low) and its weight (high).
    PAIR_REGISTER(votes)
    PAIR_OPERATION(begin, votes, {
        value.low = meta.candidate;
        value.high = meta.weight;
        result = value.low;
    })
    // A match for another class subtracts, and takes over when it outweighs what is held. No match weighs nothing.
    PAIR_OPERATION(weigh, votes, {
        if (value.low == meta.candidate || value.high < meta.weight) {
            value.low = meta.candidate;
            value.high = value.high + meta.weight;
        } else {
            value.high = value.high - meta.weight;
        }
        result = value.low;
    })
    PAIR_OPERATION(keep_first, votes, {
        if (value.low < BY_SEGMENT) { value.low = meta.candidate; }
        result = value.low;
    })
    PAIR_OPERATION(freeze, votes, {
        value.low = value.low | FROZEN;
        result = value.low;
    })

    @name(".begin_vote") action begin_vote() { EXECUTE(begin, meta.verdict); }
    @name(".weigh_match") action weigh_match() { EXECUTE(weigh, meta.verdict); }
    @name(".keep_first_match") action keep_first_match() { EXECUTE(keep_first, meta.verdict); }
    @name(".freeze_verdict") action freeze_verdict() { EXECUTE(freeze, meta.verdict); }

    @name(".tally") table tally {
        key = {
            POSITION(meta.count): range @name("position");
            meta.pause_is_final: ternary @name("pause_is_final");
            meta.silent[0:0]: ternary @name("silent");
            meta.first_stays: ternary @name("first_stays");
        }
        actions = { begin_vote; weigh_match; keep_first_match; freeze_verdict; }
        const entries = {
            (1..1, _, _, _): begin_vote();
            (5..31, 1, 1, _): freeze_verdict();  // the paper's time_max
            (_, _, _, 1): keep_first_match();
            (_, _, _, _): weigh_match();
        }
    }

    apply { tally.apply(); }
}

control Report(in headers_t hdr, inout metadata_t meta, TARGET_PARAMETERS) {
    @name(".stay_quiet") action stay_quiet() {}
    @name(".tell_controller") action tell_controller() { SEND_DIGEST(); }

    // Reports are best effort: the verdict is in the slot whether or not one arrives.
    @name(".report") table report {
        key = {
            meta.pinned[13:13]: ternary @name("pinned");
            meta.opens: ternary @name("opens");
            POSITION(meta.count): ternary @name("position");
            meta.silent[0:0]: ternary @name("silent");
            meta.pause_is_final: ternary @name("pause_is_final");
            meta.verdict: ternary @name("verdict");
        }
        actions = { stay_quiet; tell_controller; }
        const entries = {
            (1, 1, _, _, _, _): tell_controller();  // a new connection: remove the old one's pin
            (1, _, _, _, _, _): stay_quiet();
            (_, _, LAST_POSITION, _, _, _): tell_controller();
            (_, _, LAST_POSITION + 1, 1, _, _): tell_controller();  // back from a pause, and its pin is gone
            (_, _, LAST_POSITION + 1, _, _, _): stay_quiet();
            (_, 0, _, _, 1, BY_SEGMENT &&& BY_SEGMENT): tell_controller();  // the paper's first match
            (_, 0, _, _, 1, FROZEN &&& FROZEN): tell_controller();
        }
        const default_action = stay_quiet();
    }

    apply { report.apply(); }
}
