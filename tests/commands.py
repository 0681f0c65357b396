"""Runs the command line as a user does."""

import csv
import json
import os
import subprocess
import sys

import pytest

from namespaces import UNSHARE
from seglab import paths, tools

COMMAND = [sys.executable, "-m", "seglab"]
ENVIRONMENT = {**os.environ, "PYTHONPATH": str(paths.PACKAGE.parent)}
PATIENCE = 600

needs_lab = pytest.mark.skipif(
    not tools.find("mnexec") or subprocess.run([*UNSHARE, "true"], capture_output=True).returncode != 0,
    reason="a live lab needs Mininet, and the right to make namespaces",
)


def start(*words, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "stdin": subprocess.DEVNULL}
    return subprocess.Popen([*COMMAND, *map(str, words)], env=ENVIRONMENT, text=True, **pipes | options)


def seglab(*words, status=0, **options):
    """Its standard output and error."""
    process = start(*words, **options)
    try:
        out, error = process.communicate(timeout=PATIENCE)
    finally:
        process.kill()
    assert process.returncode == status, out + error
    return out, error


def results(folder):
    """result.json, and the rows of flows.csv."""
    with (folder / "flows.csv").open(newline="") as rows:
        return json.loads((folder / "result.json").read_text()), list(csv.DictReader(rows))
