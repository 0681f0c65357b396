import os
import re
import shutil
from pathlib import Path

import pytest

from seglab import tools
from seglab.commands import stf
from seglab.errors import BadInput, Failure
from seglab.switches.pipeline import Unsupported
from seglab.switches.stf import samples
from seglab.switches.stf.script import play
from seglab.switches.stf.targets import Builtin

needs_p4c = pytest.mark.skipif(not tools.find("p4c-bm2-ss"), reason="p4c is not installed")
REST = "00" * 24
SCRIPT = f"""
add prefixes a:1 d:0x0a****** give(number:1)
add prefixes a:1 d:0x0a010000/16 other(low: 2, high: 0)   # longer
add small_mix 5 c:0x12** give(number:3)
add small_mix 9 b:4->6 c:0x1*** give(number:4)
setdefault keyless give(number:5)
packet 0 02 1000 0000 0a020304 {REST} 00 000000000000000000
expect 1 02 1000 0000 0a020304 {REST} 01 000000000000000001 $
packet 0 02 1000 0000 0a010304 {REST} 00 000000000000000000
expect 1 02 **** 0000 0A010304 {REST} 01 000000000000000002
packet 0 04 0003 1234 00000000 {REST} 00 000000000000000000
expect 1 04 0003 1234 00000000 {REST} 01 000000000000000003
packet 0 04 0005 1234 00000000 {REST} 00 000000000000000000
expect 1 04 0005 1234 00000000 {REST} 01 000000000000000004
packet 0 09 0000 0000 00000000 {REST} 00 000000000000000000
expect 1 09 0000 0000 00000000 {REST} 00 000000000000000005
"""


def test_a_script_sets_entries_and_checks_packets(start, programs):
    assert play(SCRIPT, (programs / "tables.json").read_bytes(), start("tables")) == ""


@pytest.mark.parametrize(
    ("expectation", "difference"),
    [
        ("expect 1 0007", ""),
        ("expect 1", ""),
        ("expect 1 0008", "port 1: expected 0008, got 0007000101000001"),
        ("expect 1 0007$", "port 1: expected 0007$, got 0007000101000001"),
        ("expect 1 0007 ************ **", "port 1: expected 0007**************, got 0007000101000001"),
        ("", "port 1: expected 0 packets, got 1"),
        ("expect 1 00\nexpect 2 00", "port 2: expected 1 packets, got 0"),
    ],
)
def test_a_difference_is_reported(load, expectation, difference):
    assert play(f"packet 0 0007000000000000\n{expectation}", b"", Builtin(load("paths"))) == difference


def test_a_line_that_cannot_be_obeyed_is_named(load, programs):
    program, switch = (programs / "tables.json").read_bytes(), Builtin(load("tables"))
    with pytest.raises(BadInput, match=r"line 2 .* routes names nothing"):
        play("\nadd routes a:1 give(number:1)", program, switch)
    with pytest.raises(BadInput, match="16 does not fit 4 bits"):
        play("add prefixes a:16 give(number:1)", program, switch)
    with pytest.raises(Unsupported, match="the STF command check_counter"):
        play("check_counter hits(0)", program, switch)


@needs_p4c
def test_the_command_counts_a_folder(programs, tmp_path, capsys):
    shutil.copy(programs / "frame.p4", tmp_path)
    for name, expectation in (("good", "expect 1 0007"), ("bad", "")):
        shutil.copy(programs / "paths.p4", tmp_path / f"{name}.p4")
        (tmp_path / f"{name}.stf").write_text(f"packet 0 0007000000000000\n{expectation}")
    (tmp_path / "broken.p4").write_text("#include <v1model.p4>\nnonsense")
    (tmp_path / "broken.stf").write_text("")
    with pytest.raises(Failure, match="1 of 2 runs failed"):
        stf.main(stf.Options(samples=tmp_path, switch="builtin"))
    bad, broken, counts = capsys.readouterr().out.splitlines()
    assert bad == "bad on builtin: wrong: port 1: expected 0 packets, got 1"
    assert broken.startswith("broken: left out: p4c-bm2-ss failed")
    assert counts == "builtin: 2 tests: 1 pass, 0 refused, 1 wrong, 0 error"


def test_a_folder_without_tests_is_bad_input(tmp_path):
    with pytest.raises(BadInput, match=r"no NAME\.stf"):
        samples.find(tmp_path)


@needs_p4c
@pytest.mark.skipif("SEGLAB_P4C_SAMPLES" not in os.environ, reason="SEGLAB_P4C_SAMPLES does not name p4c's samples")
def test_no_sample_of_p4c_gives_a_wrong_packet(capsys):
    stf.main(stf.Options(samples=Path(os.environ["SEGLAB_P4C_SAMPLES"]), switch="builtin"))
    total, passed = re.search(
        r"(\d+) tests: (\d+) pass, \d+ refused, 0 wrong, 0 error", capsys.readouterr().out
    ).groups()
    assert int(passed) >= 0.8 * int(total)
