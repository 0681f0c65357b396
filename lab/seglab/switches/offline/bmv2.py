"""Real BMv2 with `--use-files`, where the files are pipes."""

import fcntl
import os
import select
import struct
import subprocess
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

import numpy as np
from finsy.proto import p4i, p4r
from numpy.typing import NDArray

from seglab.errors import Failure
from seglab.switches.base import CPU_PORT
from seglab.switches.bmv2 import bmv2_command
from seglab.switches.offline.client import Programmer
from seglab.switches.offline.envelope import ENVELOPE, MARKER, wrap
from seglab.switches.pipeline.instance import Frames
from seglab.switches.process import PATIENCE_SECONDS, SwitchProcess, accepts, stop_all

_FILE_HEADER = struct.pack("IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 262_144, 1)
_RECORD = struct.Struct("8xII")
_MARKER_BYTES = MARKER.to_bytes(4, "big")
# BMv2 drops what exceeds 64 frames in a queue. So two rounds are under way at most, and each ends with a marker
# through each of its egress threads.
_ROUND, _ROUNDS_UNDER_WAY, _EGRESS_THREADS = 31, 2, 4
_CLOSING_ROUNDS = 8  # empty ones, one after another, for frames that recirculate behind a marker


class OfflineBmv2:
    """`stack` ends the process and removes its files."""

    def __init__(
        self, stack: ExitStack, program: Path, bmv2_json: bytes, p4info: p4i.P4Info, ports: Sequence[int]
    ) -> None:
        wrapped = wrap(bmv2_json)
        ports = sorted({*ports, CPU_PORT})
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="seglab-")))
        self._input, self._output = _pipe(stack, folder / f"{CPU_PORT}_in.pcap"), _pipe(stack, folder / "output")
        os.write(self._input, _FILE_HEADER)
        for port in ports:
            (folder / f"{port}_out.pcap").symlink_to("output")
            if port != CPU_PORT:
                (folder / f"{port}_in.pcap").write_bytes(_FILE_HEADER)
        command = bmv2_command(program, {port: str(port) for port in ports}, "unix:grpc", ["--use-files=0"])
        self._process = SwitchProcess("BMv2", [*_confinement(), *command], folder / "log", cwd=folder)
        stack.callback(stop_all, [self._process])
        self.pid = self._process.child.pid
        # Through a descriptor, since a socket's path has room for only 107 bytes.
        descriptor = os.open(folder, os.O_PATH)
        stack.callback(os.close, descriptor)
        address = f"/proc/self/fd/{descriptor}/grpc"
        self._process.wait_until(lambda: accepts(address))
        self._programmer = Programmer(f"unix:{address}", wrapped, p4info)
        stack.callback(self._programmer.close)
        marked = {port % _EGRESS_THREADS: port for port in ports}.values()
        self._markers = [_record(np.array((MARKER, port, 0, 0), ENVELOPE).tobytes(), 0) for port in marked]
        self._awaited = dict.fromkeys(marked, 0)  # markers under way, by port
        self._unsent, self._unread = bytearray(), b""

    def write(self, updates: Iterable[p4r.Update]) -> None:
        self._programmer.write(updates)

    def process(
        self,
        frames: NDArray[np.uint8],
        lengths: NDArray[np.integer],
        ports: NDArray[np.integer],
        times: NDArray[np.integer],
    ) -> Frames:
        kept = ENVELOPE.itemsize + frames.shape[1]
        sizes: list[int] = []
        rows = bytearray()
        for frame in self._exchange(_rounds(frames, lengths, ports, times)):
            sizes.append(len(frame) - ENVELOPE.itemsize)
            rows += frame[:kept].ljust(kept, b"\0")
        table = np.frombuffer(rows, np.dtype([("envelope", ENVELOPE), ("data", np.uint8, frames.shape[1:])]))
        order = np.argsort(table["envelope"]["row"], kind="stable")
        envelopes = table["envelope"][order]
        return Frames(
            table["data"][order],
            np.array(sizes, np.int64)[order],
            envelopes["port"].astype(np.int64),
            envelopes["row"].astype(np.int64),
        )

    def _exchange(self, rounds: Iterable[bytes]) -> Iterator[bytes]:
        for records in rounds:
            yield from self._send_round(records, _ROUNDS_UNDER_WAY - 1)
        for _ in range(_CLOSING_ROUNDS):
            yield from self._send_round(b"", 0)

    def _send_round(self, records: bytes, may_remain: int) -> Iterator[bytes]:
        """Yield what leaves, until only `may_remain` rounds are under way."""
        self._unsent += records + b"".join(self._markers)
        for port in self._awaited:
            self._awaited[port] += 1
        silent_seconds = 0
        while self._unsent or max(self._awaited.values()) > may_remain:
            poll = select.poll()
            poll.register(self._output, select.POLLIN)
            poll.register(self._input, select.POLLOUT if self._unsent else 0)
            ready = dict(poll.poll(1_000))
            if self._input in ready:
                del self._unsent[: os.write(self._input, self._unsent)]
            if self._output in ready:
                yield from self._read()
            if not ready:
                self._process.check()
                silent_seconds += 1
                if silent_seconds > PATIENCE_SECONDS:
                    raise Failure(f"BMv2 passed no frame for {PATIENCE_SECONDS} s")

    def _read(self) -> Iterator[bytes]:
        data, at = self._unread + os.read(self._output, 1 << 18), 0
        while at + _RECORD.size <= len(data):
            # Each port's writer starts with a file header of its own.
            is_header = data.startswith(_FILE_HEADER[:8], at)
            end = at + (len(_FILE_HEADER) if is_header else _RECORD.size + _RECORD.unpack_from(data, at)[0])
            if end > len(data):
                break
            frame, at = data[at + _RECORD.size : end], end
            if frame.startswith(_MARKER_BYTES) and not is_header:
                self._awaited[int.from_bytes(frame[4:6], "big")] -= 1
            elif not is_header:
                yield frame
        self._unread = data[at:]


def _rounds(
    frames: NDArray[np.uint8], lengths: NDArray[np.integer], ports: NDArray[np.integer], times: NDArray[np.integer]
) -> Iterator[bytes]:
    rows = np.empty(len(frames), np.dtype([("envelope", ENVELOPE), ("data", np.uint8, frames.shape[1:])]))
    envelopes = rows["envelope"]
    envelopes["row"], envelopes["port"], rows["data"] = np.arange(len(frames)), ports, frames
    envelopes["time_high"], envelopes["time_low"] = np.divmod(times.astype(np.int64), 1 << 32)
    data, width = rows.tobytes(), rows.itemsize
    for first in range(0, len(frames), _ROUND):
        some = enumerate(lengths[first : first + _ROUND].tolist(), first)
        yield b"".join([_record(data[row * width : (row + 1) * width], length) for row, length in some])


def _record(enveloped: bytes, length: int) -> bytes:
    """A pcap record. BMv2 takes whole frames only, so what was cut off comes back as zeros."""
    size = ENVELOPE.itemsize + length
    return _RECORD.pack(size, size) + enveloped[:size].ljust(size, b"\0")


def _pipe(stack: ExitStack, path: Path) -> int:
    """Open at both ends, so that neither side waits for the other to open it."""
    os.mkfifo(path)
    descriptor = os.open(path, os.O_RDWR | os.O_NONBLOCK)
    stack.callback(os.close, descriptor)
    with suppress(PermissionError):
        fcntl.fcntl(descriptor, fcntl.F_SETPIPE_SZ, 1 << 18)
    return descriptor


def _confinement() -> list[str]:
    """BMv2's Thrift server obeys anyone, on every address. So it gets an empty network, and it ends with its parent."""
    for flags in ("-n", "-Un"):
        command = ["unshare", flags, "setpriv", "--pdeathsig=KILL"]
        if subprocess.run([*command, "true"], capture_output=True).returncode == 0:
            return command
    raise Failure("BMv2 needs a network namespace, which this account may not make; use sudo, or switch=builtin")
