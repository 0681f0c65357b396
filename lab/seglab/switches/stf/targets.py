"""The two switches behind one small interface: entries and frames in, frames out, with no network."""

import os
import select
import socket
import struct
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Protocol

from seglab import tools
from seglab.errors import Failure
from seglab.switches.pipeline import Entry, Pipeline
from seglab.switches.pipeline.layout import TableLayout

Frame = tuple[int, bytes]  # with its port
Replicas = Sequence[tuple[int, int]]  # port and instance

PATIENCE_S = 60
QUIET_S = 0.03
# nanomsg's framing on a Unix socket, and BMv2's own header inside it.
GREETING = b"\0SP\0\0\x10\0\0"
ENVELOPE = struct.Struct(">BQ")
HEADER = struct.Struct("=iii")
PACKET_IN = 3


class Target(Protocol):
    def insert(self, table: TableLayout, entry: Entry) -> None: ...

    def set_default(self, table: TableLayout, action: str, params: tuple[int, ...]) -> None: ...

    def add_multicast_group(self, group: int, replicas: Replicas) -> None: ...

    def add_clone_session(self, session: int, port: int) -> None: ...

    def exchange(self, frames: Sequence[Frame]) -> list[Frame]:
        """Send the frames in order, and return all that leave."""


class Builtin:
    def __init__(self, pipeline: Pipeline) -> None:
        self.pipeline = pipeline

    def insert(self, table: TableLayout, entry: Entry) -> None:
        self.pipeline.tables[table.name].insert(entry)

    def set_default(self, table: TableLayout, action: str, params: tuple[int, ...]) -> None:
        self.pipeline.tables[table.name].set_default(action, params)

    def add_multicast_group(self, group: int, replicas: Replicas) -> None:
        self.pipeline.set_multicast_group(group, replicas)

    def add_clone_session(self, session: int, port: int) -> None:
        self.pipeline.set_clone_session(session, [(port, 0)])

    def exchange(self, frames: Sequence[Frame]) -> list[Frame]:
        self.pipeline.commit()
        return [output for port, frame in frames for output in self.pipeline.send(frame, port)]


@contextmanager
def bmv2(program: Path, folder: Path | None = None) -> Iterator["Bmv2"]:
    """Run `simple_switch` in a network namespace of its own, as its Thrift server listens on every address."""
    with tempfile.TemporaryDirectory() as name, (Path(name) / "log").open("wb") as log:
        as_root = ["--map-root-user"] if os.geteuid() else []
        command: list[str | Path] = [
            tools.require("unshare"),
            *as_root,
            "--net",
            tools.require("simple_switch", folder),
        ]
        command += ["--packet-in", "ipc://frames", "--notifications-addr", "ipc://notifications", program.resolve()]
        command += ["--log-console", "--log-level", "info", "--", "--priority-queues", "8"]
        with (
            subprocess.Popen(command, cwd=name, stdout=log, stderr=log) as process,
            socket.socket(socket.AF_UNIX) as link,
        ):
            try:
                yield Bmv2(process, link, Path(name), tools.require("simple_switch_CLI", folder))
            finally:
                process.kill()


class Bmv2:
    def __init__(self, process: "subprocess.Popen[bytes]", link: socket.socket, folder: Path, cli: Path) -> None:
        self._process, self._link, self._folder, self._cli = process, link, folder, cli
        self._commands: list[str] = []
        self._nodes = 0
        deadline = time.monotonic() + PATIENCE_S
        while b"Thrift server was started" not in (folder / "log").read_bytes():
            self._check(deadline)
            time.sleep(QUIET_S)
        link.connect(str(folder / "frames"))
        link.sendall(GREETING)
        link.recv(len(GREETING), socket.MSG_WAITALL)
        link.setblocking(False)

    def insert(self, table: TableLayout, entry: Entry) -> None:
        key: tuple[Any, ...] = entry.key
        joints = {"lpm": "/", "ternary": "&&&", "range": "->"}
        matches = [
            str(match) if field.kind == "exact" else joints[field.kind].join(map(str, match))
            for field, match in zip(table.key, key, strict=True)
        ]
        priority = [entry.priority] if table.prioritised else []
        self._command("table_add", table.name, entry.action, *matches, "=>", *entry.params, *priority)

    def set_default(self, table: TableLayout, action: str, params: tuple[int, ...]) -> None:
        self._command("table_set_default", table.name, action, *params)

    def add_multicast_group(self, group: int, replicas: Replicas) -> None:
        self._command("mc_mgrp_create", group)
        for port, instance in replicas:
            self._command("mc_node_create", instance, port)
            self._command("mc_node_associate", group, self._nodes)
            self._nodes += 1

    def add_clone_session(self, session: int, port: int) -> None:
        self._command("mirroring_add", session, port)

    def exchange(self, frames: Sequence[Frame]) -> list[Frame]:
        if self._commands or len(frames) > 8:  # a queue drops what exceeds its 64 places
            self._command("set_queue_depth", 1 << 20)
            self._configure()
        unsent = bytearray()
        for port, frame in frames:
            unsent += ENVELOPE.pack(1, HEADER.size + len(frame)) + HEADER.pack(PACKET_IN, port, len(frame)) + frame
        received, quiet, deadline = bytearray(), 0, time.monotonic() + PATIENCE_S
        while unsent or quiet < 3:
            self._check(deadline)
            readable, writable, _ = select.select([self._link], [self._link] if unsent else [], [], QUIET_S)
            quiet = 0 if readable or writable or not self._asleep() else quiet + 1
            try:
                if readable:
                    received += self._link.recv(1 << 16)
                if writable:
                    del unsent[: self._link.send(unsent)]
            except ConnectionError:
                self._process.wait(PATIENCE_S)
        return list(_frames(bytes(received)))

    def _command(self, *words: object) -> None:
        self._commands.append(" ".join(map(str, words)))

    def _configure(self) -> None:
        user = ["--user", "--preserve-credentials"] if os.geteuid() else []
        inside: list[str | Path] = [tools.require("nsenter"), f"--target={self._process.pid}", *user, "--net"]
        subprocess.run([*inside, tools.require("ip"), "link", "set", "lo", "up"], check=True)
        script, self._commands = "\n".join(self._commands), []
        done = subprocess.run([*inside, self._cli], input=script, capture_output=True, text=True, timeout=PATIENCE_S)
        errors = [line for line in done.stdout.splitlines() if "Error" in line or "Invalid" in line]
        if done.returncode or errors:
            raise Failure(f"simple_switch_CLI failed: {(errors or done.stderr.splitlines() or [done.stdout])[-1]}")

    def _asleep(self) -> bool:
        """BMv2 never says that it has finished with a frame, but then none of its threads is running."""
        threads = Path(f"/proc/{self._process.pid}/task").glob("*/stat")
        try:
            return all(thread.read_text().rpartition(")")[2].split()[0] == "S" for thread in threads)
        except OSError:  # a thread ended meanwhile
            return False

    def _check(self, deadline: float) -> None:
        if self._process.poll() is not None:
            last_words = (self._folder / "log").read_text(errors="replace").strip().rpartition("\n")[2]
            raise Failure(f"simple_switch ended with status {self._process.returncode}: {last_words}")
        if time.monotonic() > deadline:
            raise Failure(f"simple_switch was still busy after {PATIENCE_S} s")


def _frames(stream: bytes) -> Iterator[Frame]:
    start = 0
    while start < len(stream):
        _, port, length = HEADER.unpack_from(stream, start + ENVELOPE.size)
        start += ENVELOPE.size + HEADER.size + length
        yield port, stream[start - length : start]
