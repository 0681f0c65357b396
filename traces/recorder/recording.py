"""Plays the sessions while tcpdump listens at the servers. It needs a sealed process."""

import subprocess
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from queue import SimpleQueue
from random import Random
from typing import Any

import pyarrow as pa

from recorder import content, servers, sessions
from recorder.campus import UPLINK, Campus, Client
from recorder.labelling import Played, label_flows
from seglab.console import notice, progress
from seglab.errors import Failure
from seglab.traces.read import stream_flows
from seglab.traces.reading import Reading
from seglab.traces.summary import Summary

CAPTURE = Path("demo.pcap")
SPLITS = {"train": 7, "test": 1, "validation": 2}  # the test flows are replayed, and BMv2 has to keep up
SESSION_SECONDS = 60
MOST_FAILED = 0.02


@dataclass(frozen=True)
class Planned:
    label: str
    split: str
    session: sessions.Session


def record(count: int, seed: int) -> pa.Table:
    """The labelled flows of `count` sessions. It works in the current folder."""
    random = Random(seed)
    servers.prepare(random)
    plan = _plan(count, content.write(Path("www"), random), random)
    campus = Campus(random)
    try:
        servers.start(campus.servers)
        tcpdump = _start_capture(campus.servers)
        played = _play(plan, campus.clients)
    finally:
        campus.close()
    tcpdump.terminate()
    if "\n0 packets dropped by kernel" not in (report := tcpdump.communicate()[1]):
        raise Failure(f"the capture is not whole: {' '.join(report.split())}")
    return label_flows(pa.concat_tables(stream_flows(CAPTURE, Reading(), Summary())), played)


def _plan(count: int, served: content.Content, random: Random) -> list[Planned]:
    """Each class gets its exact share, in every split."""
    splits = [split for split, share in SPLITS.items() for _ in range(share)]
    kinds = [kind for kind, share in sessions.CLASSES.items() for _ in range(share)]
    plan = []
    for number in range(count):
        kind = kinds[number * len(kinds) // count]
        plan.append(Planned(kind.__name__, splits[number % len(splits)], kind(random, served)))
    random.shuffle(plan)
    return plan


def _start_capture(host: Any) -> "subprocess.Popen[str]":
    command = ["tcpdump", "-i", UPLINK, "-s", "74", "-B", "32768", "-Z", "root", "--immediate-mode", "-w", str(CAPTURE)]
    tcpdump = host.popen([*command, "tcp or udp"], text=True)
    if "listening on" not in (first_line := tcpdump.stderr.readline()):
        raise Failure(f"tcpdump did not start: {first_line.strip()}")
    return tcpdump


def _play(plan: Sequence[Planned], clients: Sequence[Client]) -> list[Played]:
    """A client plays one session at a time, of whatever class is next, so its address says nothing of the class."""
    idle: SimpleQueue[Client] = SimpleQueue()
    for client in clients:
        idle.put(client)
    failures = []

    def play(planned: Planned) -> Played:
        client, started = idle.get(), time.time_ns() // 1_000
        try:
            problem = _run(client, planned.session)
        finally:
            idle.put(client)
        if problem:
            failures.append(f"{planned.label}: {problem}")
        return Played(client.address, started, None if problem else planned.label, planned.split)

    pool = ThreadPoolExecutor(len(clients))
    try:
        with progress("Recording", len(plan)) as show:
            tasks = [pool.submit(play, planned) for planned in plan]
            for done, _ in enumerate(as_completed(tasks), 1):
                if len(failures) > MOST_FAILED * len(plan):
                    raise Failure(f"too many sessions failed; the first was {failures[0]}")
                show(done)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    if failures:
        notice(f"Left out {len(failures)} of the sessions, which failed; the first was {failures[0]}")
    return [task.result() for task in tasks]


def _run(client: Client, session: sessions.Session) -> str:
    """What went wrong, or ""."""
    process = client.host.popen(session.command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, bufsize=0)
    with suppress(BrokenPipeError):
        for pause, text in session.typed:
            time.sleep(pause)
            process.stdin.write(text.encode())
    try:
        errors = process.communicate(timeout=SESSION_SECONDS)[1].decode(errors="replace")
    except subprocess.TimeoutExpired:
        process.kill()
        return f"{session.command[0]} took more than {SESSION_SECONDS} s"
    return (
        f"{session.command[0]} ended with {process.returncode}: {' '.join(errors.split())}"
        if process.returncode
        else ""
    )
