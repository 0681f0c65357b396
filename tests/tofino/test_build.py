"""The program against Tofino's limits."""

import json
import shutil
from xml.etree import ElementTree

import numpy as np
import pytest

from commands import seglab
from seglab import cli, limits, paths, tools
from seglab.entries.entry import Range, entry
from seglab.errors import BadInput
from seglab.model.tcam import range_rows
from seglab.program.sources import Sources
from seglab.tofino.capacity import check_fit, recorded_tables

VARIANTS = pytest.mark.parametrize("variant", ["tcam", "sram"])


def recorded(chip, variant):
    return json.loads((paths.TOFINO / "resources" / f"{chip}-{variant}.json").read_text())


@VARIANTS
def test_it_compiles_assembles_and_fits_tofino_1(built, variant):
    folder, resources = built("tofino", variant)
    assert (folder / "pipe" / "tofino.bin").stat().st_size > 0
    assert resources["stages"] <= 12
    assert (resources["flow_slots"], resources["bits_per_flow"]) == (65_536, 128)
    assert 0 < resources["segment_tcam_percent"] <= 15
    assert resources["latency_cycles"] >= 20 * resources["stages"]
    assert resources["model"]["leaves"]["entries"] > 1
    assert "segments" in "".join(ElementTree.parse(folder / "stages.svg").getroot().itertext())
    assert resources["tables"] == recorded_tables(variant)


def test_it_compiles_for_tofino_2(built):
    folder, resources = built("tofino2", "tcam")
    assert (folder / "pipe" / "tofino2.bin").stat().st_size > 0 and resources["stages"] <= 20


def test_a_program_that_no_longer_fits_says_how_many_stages_it_needs(built, tmp_path):
    copy = shutil.copytree(paths.P4, tmp_path / "my p4")
    (copy / "sizes.p4").write_text((copy / "sizes.p4").read_text().replace("SEGMENTS 2048", "SEGMENTS 3072"))
    _, error = seglab("build", "target=tofino", f"p4={copy}", f"out={tmp_path / 'out'}", status=1)
    assert "needs 13 stages, and tofino has 12" in error


def test_with_no_compiler_it_says_how_to_get_one(monkeypatch, capsys, tmp_path):
    monkeypatch.setattr(tools, "find", lambda *_: None)
    assert cli.main(["build", "target=tofino", f"out={tmp_path / 'out'}"]) == 1
    assert tools.SDE_LINK in capsys.readouterr().err and not any(tmp_path.iterdir())


@VARIANTS
@pytest.mark.parametrize("chip", ["tofino", "tofino2"])
def test_the_recorded_figures_are_of_todays_sources(chip, variant):
    assert recorded(chip, variant)["sources_sha256"] == Sources.of().digest()


@VARIANTS
def test_the_most_that_training_may_give_fits_the_compiled_tables(variant):
    tables, banks = recorded_tables(variant), 2
    assert tables["segments"] == {"entries": limits.SEGMENTS[variant], "rows": limits.SEGMENT_ROWS[variant]}
    assert tables["low_address_codes"]["rows"] >= banks * limits.ADDRESS_PREFIXES
    low, high = np.triu_indices(256)
    assert tables["leaves"]["rows"] >= banks * limits.POLICY_LEAVES * range_rows(low, high).max()
    assert tables["hand_over"]["rows"] >= banks * limits.HOLDS * 2 + limits.MAX_CLASSES
    # Cuts that are ragged in every nibble, and far enough apart that no two share a piece.
    cuts = np.arange(limits.POLICY_LEAVES - 1) * 257 + 0x37
    rows = range_rows(cuts, np.r_[cuts[1:] - 1, 0xFFFF]).sum()
    assert tables["low_port_codes"]["rows"] >= banks * rows


def test_entries_are_counted_by_the_rows_of_their_worst_range():
    ragged = entry("segments", {"cell1": Range(0x123, 0x9AB), "cell2": Range(0x10, 0x1F)}, "first_match", verdict=1)
    assert check_fit([ragged] * 819, recorded_tables("tcam")) == {"segments": {"entries": 819, "rows": 4095}}
    with pytest.raises(BadInput, match="segments needs 4,100 rows, and the compiled one has 4,096"):
        check_fit([ragged] * 820, recorded_tables("tcam"))
