"""Puts a lab in network, mount and PID namespaces of its own.

Inside, no packet can reach a real network. When the first process ends, by whatever means, the kernel ends the rest
and removes their interfaces.
"""

import ctypes
import os
import resource
import select
import signal
import subprocess
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from seglab import ending, paths, tools
from seglab.errors import Failure
from seglab.launcher import child

_NEW_MOUNTS, _NEW_USERS, _NEW_PIDS, _NEW_NETWORK = 0x20000, 0x10000000, 0x20000000, 0x40000000
_RECURSIVELY_PRIVATE, _NO_SUID_DEV_EXEC = 0x44000, 0xE
_libc = ctypes.CDLL(None, use_errno=True)


def enter() -> None:
    """Return in a sealed child, as its process 1. The caller's own process waits, and ends with the child's status.

    Call it before any thread is started, and so before NumPy is imported. Open sockets stay usable, and nothing can
    be installed afterwards.
    """
    ip = tools.require("ip")
    scratch()
    try:
        _unshare()
        parent_gone, parent_here = os.pipe()
        signal.pthread_sigmask(signal.SIG_BLOCK, child.AWAITED)
        if sealed := os.fork():
            os._exit(child.wait_for(sealed))
        os.close(parent_here)
        _libc.prctl(child.PR_SET_PDEATHSIG, signal.SIGKILL)
        if select.select([parent_gone], [], [], 0)[0]:
            os._exit(1)
        os.close(parent_gone)
        _furnish()
    except OSError as error:
        raise Failure(f"cannot make the lab's namespaces ({error.strerror}): {_why_not()}") from error
    # Process 1 ignores every signal that it has no handler for.
    for number in child.PASSED_ON:
        signal.signal(number, ending.interrupt)
    signal.pthread_sigmask(signal.SIG_SETMASK, set())
    subprocess.run([ip, "link", "set", "lo", "up"], check=True)


def scratch() -> Path:
    """A folder for logs and sockets. Each sealed lab sees its own, which ends with it."""
    return paths.cache("scratch")


def in_network_of(pid: int, job: Callable[[], None]) -> None:
    """Run `job` with this thread in another process's network namespace."""
    with Path("/proc/thread-self/ns/net").open("rb") as own, Path(f"/proc/{pid}/ns/net").open("rb") as other:
        _checked(_libc.setns(other.fileno(), _NEW_NETWORK))
        try:
            job()
        finally:
            _checked(_libc.setns(own.fileno(), _NEW_NETWORK))


def silence_ipv6() -> None:
    """Keep this namespace's new interfaces from announcing themselves."""
    with suppress(FileNotFoundError):  # a kernel without IPv6
        Path("/proc/sys/net/ipv6/conf/default/disable_ipv6").write_text("1")


def _unshare() -> None:
    user, group = os.geteuid(), os.getegid()
    _checked(_libc.unshare(_NEW_MOUNTS | _NEW_PIDS | _NEW_NETWORK | (_NEW_USERS if user else 0)))
    if user:
        for name, text in (("setgroups", "deny"), ("uid_map", f"0 {user} 1"), ("gid_map", f"0 {group} 1")):
            Path("/proc/self", name).write_text(text)
        # What is written in here is this account's already.
        os.environ.pop("SUDO_UID", None)


def _furnish() -> None:
    _checked(_libc.mount(b"none", b"/", None, _RECURSIVELY_PRIVATE, None))
    _checked(_libc.mount(b"proc", b"/proc", b"proc", _NO_SUID_DEV_EXEC, None))
    _checked(_libc.mount(b"tmpfs", bytes(scratch()), b"tmpfs", 0, b"mode=755"))
    _libc.mount(b"sysfs", b"/sys", b"sysfs", _NO_SUID_DEV_EXEC, None)  # only people read it, and containers may refuse
    silence_ipv6()
    # A large topology needs more files than the usual soft limit.
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 16_384), most))
    os.environ["PATH"] = f"{os.environ.get('PATH', os.defpath)}:/usr/sbin:/sbin"
    # No proxy can be reached from here, and gRPC would try one even for loopback.
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        del os.environ[name]


def _why_not() -> str:
    if os.getuid() == 0 and Path("/proc/self/uid_map").read_text().split()[2:3] != ["1"]:
        return "root lacks the right here, as in a container that was not started with --privileged"
    for setting, forbidding in (
        ("kernel.apparmor_restrict_unprivileged_userns", "1"),
        ("kernel.unprivileged_userns_clone", "0"),
        ("user.max_user_namespaces", "0"),
    ):
        path = Path("/proc/sys", *setting.split("."))
        if path.exists() and path.read_text().strip() == forbidding:
            return f"{setting}={forbidding} keeps ordinary accounts from user namespaces, so run it with sudo"
    return "this system keeps ordinary accounts from user namespaces, so run it with sudo"


def _checked(result: int) -> None:
    if result == -1:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
