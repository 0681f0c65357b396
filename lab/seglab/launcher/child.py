"""Runs a program as if the launcher had become it: signals reach it, and it cannot outlive the launcher."""

import ctypes
import os
import signal
import time

from seglab.ending import REPEAT_SECONDS, WAKE

PASSED_ON = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT}
AWAITED = PASSED_ON | {signal.SIGCHLD}
PR_SET_PDEATHSIG = 1
SI_KERNEL = 0x80
SIGNALLED = 128
WAKES_A_SIGNAL = 30


def run(command: list[str], variables: dict[str, str]) -> int:
    """The program's exit status. Those signals stay blocked, so that a second Ctrl-C cannot cut the clean-up short."""
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, AWAITED)
    launcher, child = os.getpid(), os.fork()
    if child == 0:
        try:
            ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
            if os.getppid() == launcher:
                signal.pthread_sigmask(signal.SIG_SETMASK, mask)
                os.execve(command[0], command, variables)
        finally:
            os._exit(1)
    return wait_for(child)


def wait_for(child: int) -> int:
    """Pass signals on to a child until it ends, and return its exit status. Block AWAITED before the fork.

    Python sleeps through a signal that comes just before a wait, so the child is then woken for a while."""
    wakes = 0
    while True:
        # No real timeout: after Ctrl-Z, Python's sigtimedwait makes up a signal.
        received = signal.sigtimedwait(AWAITED, 0) if wakes else signal.sigwaitinfo(AWAITED)
        if received is None:
            time.sleep(REPEAT_SECONDS)
            os.kill(child, WAKE)
            wakes -= 1
        elif received.si_signo in PASSED_ON:
            wakes = WAKES_A_SIGNAL
            # The terminal's own Ctrl-C has already reached the whole process group.
            if received.si_code != SI_KERNEL or received.si_signo == signal.SIGHUP:
                os.kill(child, received.si_signo)
        ended, status = os.waitpid(child, os.WNOHANG)
        if ended:
            code = os.waitstatus_to_exitcode(status)
            return code if code >= 0 else SIGNALLED - code
