import pytest

from seglab.entries.entry import Range, Ternary, entry
from seglab.entries.p4runtime import INSERT, MODIFY, Codec
from seglab.errors import BadInput
from seglab.program.bmv2 import compiled

CODEC = Codec(compiled().p4info)


def message(one):
    return CODEC.update(INSERT, one).entity.table_entry


def test_the_lowest_rank_gets_the_highest_priority_and_exact_tables_none():
    first, second = (message(entry("segments", {}, "first_match", rank, verdict=1)) for rank in (0, 1))
    assert first.priority > second.priority > 0
    assert message(entry("ports", {"port": 1}, "from_switch")).priority == 0


def test_fields_that_match_anything_are_left_out():
    wide = entry(
        "segments", {"cell1": Range(0, 4095), "cell4": Range(7, 9), "position": 4}, "vote", 3, verdict=2, weight=5
    )
    assert str(CODEC.decode(message(wide))) == "segments: cell4=7..9 position=4..4 -> vote(verdict=2, weight=5)"
    assert not message(entry("destinations", {"address": Ternary(0, 0)}, "toward", destination=1, is_local=0)).match


def test_a_default_entry_is_modified_and_never_inserted():
    update = CODEC.update(INSERT, entry("settings", None, "configure", timer=1, pause_is_final=0, bank=1))
    assert update.type == MODIFY and update.entity.table_entry.is_default_action


def test_a_program_that_lacks_a_name_is_refused_by_that_name():
    with pytest.raises(BadInput, match="no runs4"):
        message(entry("runs4", {"cell1": 1}, "vote", verdict=1, weight=1))
