// Synecdoche's Key Segment table. The methods differ only in the entries that they put here.

#define CELL_KEY(cell, match_kind) meta.cell[11:0]: match_kind @name(#cell);
#define RUN_TABLE(length, cells)                                          \
    @name(STRING(.runs##length)) table runs##length {                     \
        key = { cells phase: exact @name("phase"); }                      \
        actions = { @tableonly vote; @tableonly first_match; @defaultonly NoAction; } \
        const default_action = NoAction();                                \
        size = RUNS;                                                      \
    }

control Segments(inout metadata_t meta) {
    // method=vote: the match is weighed against what the flow holds.
    @name(".vote") action vote(verdict_t verdict, bit<16> weight) {
        meta.candidate = verdict;
        meta.weight = weight;
    }

    // method=paper, and every method's backup tree: the match counts only while no segment has decided the flow.
    @name(".first_match") action first_match(verdict_t verdict) {
        meta.candidate = verdict;
        meta.first_stays = 1;
    }

    @name(".segments") table segments {
        key = {
            CELL_KEY(cell1, range)
            CELL_KEY(cell2, range)
            CELL_KEY(cell3, range)
            CELL_KEY(cell4, range)
            POSITION(meta.count): range @name("position");
        }
        actions = { @tableonly vote; @tableonly first_match; @defaultonly NoAction; }
        const default_action = NoAction();
        size = SEGMENTS;
    }

#ifdef EXACT_SEGMENTS
    // SRAM has no wildcards, so each run length has a table, and positions that share their runs share a phase.
    bit<8> phase;
    @name(".set_phase") action set_phase(bit<8> id) { phase = id; }

    @name(".phases") table phases {
        key = { POSITION(meta.count): exact @name("position"); }
        actions = { set_phase; }
        const default_action = set_phase(255);
        size = 32;
    }

    RUN_TABLE(4, CELL_KEY(cell1, exact) CELL_KEY(cell2, exact) CELL_KEY(cell3, exact) CELL_KEY(cell4, exact))
    RUN_TABLE(3, CELL_KEY(cell2, exact) CELL_KEY(cell3, exact) CELL_KEY(cell4, exact))
    RUN_TABLE(2, CELL_KEY(cell3, exact) CELL_KEY(cell4, exact))
    RUN_TABLE(1, CELL_KEY(cell4, exact))
#endif

    apply {
#ifdef EXACT_SEGMENTS
        // The longest run wins, and a small range table serves the windows that no run matches.
        phases.apply();
        if (runs4.apply().miss) if (runs3.apply().miss) if (runs2.apply().miss) if (runs1.apply().miss)
#endif
        segments.apply();
    }
}
