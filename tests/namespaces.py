"""A pytest plug-in: a module that sets `SEALED = True` runs in namespaces of its own, with or without root.

A folder's conftest.py enables it by importing `pytest_runtest_protocol`.
"""

import json
import os
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

import pytest

REPORTS = "SEGLAB_SEALED_REPORTS"
UNSHARE = ["unshare", "-npfm" if os.geteuid() == 0 else "-Urnpfm", "--mount-proc", "--kill-child"]


def ip(*commands):
    subprocess.run(["ip", "-batch", "-"], input="\n".join(commands), text=True, check=True)


def add_links(pairs):
    """veth pairs that stay silent."""
    ip(
        *(f"link add {one} type veth peer name {other}" for one, other in pairs),
        *(f"link set {end} {what}" for pair in pairs for end in pair for what in ("addrgenmode none", "up")),
    )


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_protocol(item, nextitem):
    if REPORTS in os.environ or not getattr(getattr(item, "module", None), "SEALED", False):
        return None
    if subprocess.run([*UNSHARE, "true"], capture_output=True).returncode:
        item.add_marker(pytest.mark.skip(reason="this account may not make namespaces"))
        return None
    reports, output = _run_module(item.session, item.path)
    hook = item.config.hook
    own = [hook.pytest_report_from_serializable(config=item.config, data=data) for data in reports.pop(item.nodeid, [])]
    hook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
    for report in own or [pytest.TestReport(item.nodeid, item.location, {}, "failed", output, "call")]:
        if isinstance(report.longrepr, list):  # a skip's reason, which JSON turned from a tuple
            report.longrepr = tuple(report.longrepr)
        hook.pytest_runtest_logreport(report=report)
    hook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
    item.session._setupstate.teardown_exact(nextitem)  # what earlier tests left set up, as this one shares their folder
    return True


@cache
def _run_module(session, path):
    tests = [item.nodeid for item in session.items if item.path == path]
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "reports")
        log.touch()
        command = [*UNSHARE, sys.executable, "-m", "pytest", "-p", "namespaces", "-p", "no:cacheprovider", *tests]
        environment = {**os.environ, REPORTS: str(log)}
        ran = subprocess.run(command, cwd=session.config.rootpath, env=environment, capture_output=True, text=True)
        reports = {}
        for data in map(json.loads, log.read_text().splitlines()):
            reports.setdefault(data["nodeid"], []).append(data)
    return reports, ran.stdout + ran.stderr


def pytest_sessionstart():
    ip("link set lo up")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    with Path(os.environ[REPORTS]).open("a") as log:
        print(json.dumps(item.config.hook.pytest_report_to_serializable(config=item.config, report=report)), file=log)
    return report
