"""Ctrl-C and `kill` end a command, whatever the code that they meet makes of them."""

import subprocess
import sys
from pathlib import Path

import pytest

from commands import ENVIRONMENT
from watching import until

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


ASLEEP = """
import os, signal, sys, threading, time
from seglab.ending import exit_status

def work():
    # Another thread takes the signal, which leaves this one asleep, as when it comes just before a read.
    threading.Thread(target=time.sleep, args=[600], daemon=True).start()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(7))
    signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGTERM})
    print(os.getpid(), flush=True)
    os.read(0, 1)

exit_status(work)
"""
PARENT = "import os, sys; from seglab.launcher import child; sys.exit(child.run(sys.argv[1:], dict(os.environ)))"


def test_a_signal_is_heeded_by_a_program_that_waits_for_input():
    command = [sys.executable, "-c", PARENT, sys.executable, "-c", ASLEEP]
    with subprocess.Popen(command, env=ENVIRONMENT, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
        status = Path(f"/proc/{int(parent.stdout.readline())}/status")
        until(lambda: "sleeping" in status.read_text())
        parent.terminate()
        assert parent.wait(30) == 7
