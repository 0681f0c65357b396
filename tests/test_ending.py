"""Ctrl-C ends a command with one line, whatever the code that it meets makes of it."""

import subprocess
import sys

import pytest

from commands import ENVIRONMENT

PROGRAM = """
import signal, sys, time
from seglab.ending import exit_status

def ctrl_c():
    signal.raise_signal(signal.SIGINT)

def lost_in_a_finaliser():
    class Doomed:
        def __del__(self):
            ctrl_c()
    Doomed()

def made_another_error():
    try:
        ctrl_c()
    except KeyboardInterrupt:
        raise ImportError("a C extension failed to load") from None

def swallowed():
    try:
        made_another_error()
    except ImportError:
        pass

def work():
    try:
        globals()[sys.argv[1]]()
        time.sleep(60)
    finally:
        time.sleep(0.3)
        print("cleaned up")

sys.exit(exit_status(work))
"""


@pytest.mark.parametrize("fate", ["ctrl_c", "lost_in_a_finaliser", "made_another_error", "swallowed"])
def test_ctrl_c_gets_through_and_lets_the_clean_up_finish(fate):
    ran = subprocess.run([sys.executable, "-c", PROGRAM, fate], env=ENVIRONMENT, capture_output=True, text=True)
    assert (ran.returncode, ran.stdout, ran.stderr) == (130, "cleaned up\n", "seglab: interrupted\n")
