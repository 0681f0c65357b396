// Synecdoche's sliding window: the signed lengths of a flow's last four packets. A cell is CELL_ZERO plus the length
// from the flow's initiator, CELL_ZERO minus the length towards it, and 0 while the flow is too young to fill it.

// Moves the next newer cell in, and the stored one out. What an earlier flow left never comes out,
// because a cell is empty whenever the next newer one is.
#define OLDER_CELL(cell, newer)                                \
    REGISTER(stored_##cell, bit<16>)                           \
    OPERATION(swap_##cell, stored_##cell, bit<16>, {           \
        if (meta.newer != 0) { result = value; }               \
        value = meta.newer;                                    \
    })                                                         \
    action shift_##cell() { EXECUTE(swap_##cell, meta.cell); }

control Window(inout metadata_t meta) {
    REGISTER(stored_cell3, bit<16>)
    OPERATION(swap_outward, stored_cell3, bit<16>, { result = value; value = meta.outward; })
    OPERATION(swap_inward, stored_cell3, bit<16>, { result = value; value = meta.inward; })
    OPERATION(begin, stored_cell3, bit<16>, { value = meta.outward; })

    @name(".first_packet") action first_packet() { meta.cell4 = meta.outward; EXECUTE(begin, meta.cell3); }
    @name(".from_initiator") action from_initiator() { meta.cell4 = meta.outward; EXECUTE(swap_outward, meta.cell3); }
    @name(".to_initiator") action to_initiator() { meta.cell4 = meta.inward; EXECUTE(swap_inward, meta.cell3); }

    @name(".direction") table direction {
        key = {
            POSITION(meta.count): ternary @name("position");
            meta.count[0:0]: ternary @name("first_reversed");
            meta.reversed: ternary @name("reversed");
        }
        actions = { first_packet; from_initiator; to_initiator; }
        const entries = {
            (1, _, _): first_packet();
            (_, 0, 0): from_initiator();
            (_, 1, 1): from_initiator();
            (_, _, _): to_initiator();
        }
    }

    OLDER_CELL(cell2, cell3)
    OLDER_CELL(cell1, cell2)

    apply {
        direction.apply();
        shift_cell2();
        shift_cell1();
    }
}
