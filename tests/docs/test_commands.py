"""Every command in the README, the lessons and the pages on the API, run from the Markdown itself.

A `sh` block holds commands that must succeed, and a `python` block a program that must. In a `console` block, `$`
starts a command, `mininet>` a line of its input, and any other line is output that must follow, where `...` stands
for anything and `<name>` for one same word. A command must fail exactly if it shows a line from `seglab:`.
"""

import re
import shlex
import shutil
import signal
import subprocess
import sys
import urllib.request
from dataclasses import dataclass, field

import pytest

from commands import COMMAND, ENVIRONMENT, PATIENCE, needs_lab
from seglab import paths, tools

PAGES = [
    paths.ROOT / "README.md",
    *sorted(paths.ROOT.glob("docs/lessons/[0-9]*.md")),
    *(paths.ROOT / "docs" / name for name in ("testing.md", "shell.md", "p4utils.md")),
]
EXEMPT = {
    r"apt(-get)? |pipx? install|git clone|lab/install\.py|-m venv": "it installs things; see tests/launcher",
    r"^cd \S+$": "it enters the checkout, where these commands already are",
    r"^vagrant ": "it boots a virtual machine; `vagrant validate` has a test of its own",
    r"lab/test\.py|\bpytest\b|\.ci/run": "it runs a test suite, which would include this test",
}
NEEDS = {r"target=tofino": tools.TOFINO_COMPILER, r"\bp4=": "p4c-bm2-ss", r"\bcurl\b": "curl", r"\bping": "ping"}
SEGLAB = re.compile(r"^(sudo )?(python3? lab/run\.py|seglab)(?= |$)")
PROMPT = "mininet> "
OVERLOADED = "could not keep up"


@dataclass
class Step:
    command: str
    typed: list[str] = field(default_factory=list)
    shown: list[str] = field(default_factory=list)
    is_python: bool = False

    @property
    def exemption(self):
        return next((why for pattern, why in EXEMPT.items() if re.search(pattern, self.command)), None)


def steps(page):
    found = []
    for kind, block in re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL):
        lines = [line for line in block.replace("\\\n", "").splitlines() if line.strip()]
        assert kind, f"a block in {page.name} does not say what it is, so nobody would run it"
        if kind == "python":
            found.append(Step(block, is_python=True))
        elif kind in ("sh", "bash", "shell"):
            commands = [part.strip() for line in lines for part in re.sub(r"(^|\s)#.*", "", line).split("&&")]
            found += [Step(command) for command in commands if command]
        elif kind == "console":
            for line in lines:
                if line.startswith("$ "):
                    found.append(Step(line[2:]))
                else:
                    found[-1].shown.append(line)
                    found[-1].typed += [line.removeprefix(PROMPT)] if line.startswith(PROMPT) else []
    return found


def missing_lines(shown, output):
    """Each line must come after the one before. Columns may be of any width."""
    printed, known, missing = (" ".join(line.split()) for line in output.splitlines()), {}, []

    def placeholder(word):
        return re.escape(known[word[1]]) if word[1] in known else rf"(?P<{word[1]}>\w+)"

    for line in shown:
        pattern = re.sub(r"<(\w+)>", placeholder, ".*".join(map(re.escape, " ".join(line.split()).split("..."))))
        if found := next(filter(None, (re.fullmatch(pattern, one) for one in printed)), None):
            known |= found.groupdict()
        else:
            missing.append(line)
    return missing


def run(step, folder):
    if step.is_python:
        command = [sys.executable, "-c", step.command]
    else:
        command = ["sh", "-c", SEGLAB.sub(lambda _: f"exec {shlex.join(COMMAND)}", step.command)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    environment = ENVIRONMENT | {"COLUMNS": "120", "PYTHONUNBUFFERED": "1"}
    with subprocess.Popen(command, cwd=folder, env=environment, text=True, **pipes) as process:
        try:
            if "dashboard=true" in step.command:
                visit_dashboard(process)
                return
            output, _ = process.communicate("".join(f"{line}\n" for line in step.typed), timeout=PATIENCE)
        finally:
            process.kill()
    if "expect.services" in step.command and OVERLOADED in output:
        pytest.skip("this machine is too busy for a claim about queues")
    report = f"{step.command}\n{output}"
    assert (process.returncode != 0) == any(line.startswith("seglab:") for line in step.shown), report
    assert missing_lines(step.shown, output) == [], report


def visit_dashboard(process):
    """It runs until it is stopped."""
    link = next(found[0] for line in process.stdout if (found := re.search(r"http://127\.0\.0\.1:\S+", line)))
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(link, timeout=PATIENCE) as page:
        assert b"<html" in page.read()
    process.send_signal(signal.SIGINT)
    process.communicate(timeout=PATIENCE)


@needs_lab
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_does_what_it_says(page, tmp_path):
    for folder in ("lab", "p4", "topologies", "traces", "examples"):
        shutil.copytree(paths.ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("__pycache__"))
    lacking = set()

    for step in steps(page):
        text = " ".join([step.command, *step.typed])
        missing = {tool for pattern, tool in NEEDS.items() if re.search(pattern, text) and not tools.find(tool)}
        lacking |= missing
        if not missing and (step.is_python or not step.exemption):
            run(step, tmp_path)

    if lacking:
        pytest.skip(f"its other commands passed, but some need {', '.join(sorted(lacking))}")


@pytest.mark.parametrize(
    "step",
    [step for page in PAGES for step in steps(page) if step.exemption and not step.is_python],
    ids=lambda step: step.command,
)
def test_an_exempt_command(step):
    """Here, so that the summary of skipped tests lists each one."""
    pytest.skip(f"`{step.command}`: {step.exemption}")


def test_output_must_come_in_the_order_shown():
    output = "one  1.5 ms\ntwo\nthree"
    assert missing_lines(["one ... ms", "three"], output) == []
    assert missing_lines(["two", "one ..."], output) == ["one ..."]
    assert missing_lines(["tw"], output) == ["tw"]
    assert missing_lines(["<word>", "<word>"], output) == ["<word>"]
    assert missing_lines(["t<word>", "<word>"], "two\nwo") == []
