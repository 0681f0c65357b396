"""Feeds damaged files to every reader, with Numba's bounds checks on. Only BadInput may come back.

python tests/traces/fuzz.py CPU_SECONDS [SEED]
"""

import gzip
import io
import itertools
import os
import random
import signal
import sys
import tempfile
import time
from collections import Counter
from contextlib import redirect_stderr
from pathlib import Path

HERE = Path(__file__).resolve().parent
NUMBERS = [0, 1, 3, 4, 6, 12, 17, 28, 44, 0x7F, 0xFF, 0x8100, 0x8847, 0xFFFF, 2**31 - 1, 2**31, 2**32 - 1]
WORDS = b'" , ; \n \r \0 - . : / [ ] { } & * ! # = e99 0x nan 99999999999999999999 \xff \xc3\xa9 \xd9\xa3'.split(b" ")
SETTINGS = b"classes: &a\n  web: tolerant\nservices:\n  sensitive: {dscp: 40, share: 0.2, path: hops}\n"
LABELS = (
    b"saddr,sport,daddr,dport,proto,stime,ltime,label\n10.0.0.1,1000,10.0.0.2,80,tcp,1528102800.5,1528102809,a\n"
    b"::1,0x50,::2,5,17,04/06/2018 09:00:00 AM,2018-06-04T09:00:01.5+01:00,b\n"
)


def mutate(content, draw):
    data = bytearray(content)
    for _ in range(draw.choice([1, 1, 2, 4, 16])):
        at, size = draw.randrange(min(len(data), draw.choice([200, 10**6])) + 1), draw.choice([1, 2, 4])
        number = (draw.choice(NUMBERS) % 256**size).to_bytes(size, draw.choice(["big", "little"]))
        source = draw.randrange(len(data) + 1)
        removed, added = draw.choice(
            [(size, number)] * 4
            + [(size, draw.randbytes(size))] * 4
            + [(draw.randrange(2), draw.choice(WORDS))] * 2
            + [(draw.randrange(40), b""), (0, data[source : source + 60]), (len(data), b"")]
        )
        data[at : at + removed] = added
    return bytes(data)


def fuzz(folder, seed, keep_going):
    """How many files of each kind were read, and how many were refused."""
    from test_captures import FORMS, LINKS, TALK

    from made_up_captures import pcap, pcapng
    from seglab.config import read_config
    from seglab.errors import BadInput
    from seglab.model.services import read_services
    from seglab.traces.read import read_flows
    from seglab.traces.reading import Reading
    from seglab.traces.tables import write_flows
    from shared_data import DATA

    draw, outcomes, path = random.Random(seed), Counter(), folder / "input"
    captures = [form for form in FORMS.values() if len(form) < 10_000]
    captures += [file.read_bytes()[:8_000] for file in sorted(DATA.glob("formats/*.pcap*"))]
    path.write_bytes(pcap(TALK))
    for name in ("flows.csv", "flows.parquet"):
        write_flows([read_flows(path).columns] * 2, folder / name)
    options6 = bytes([0x60, 0, 0, 0, 0, 36, 0, 1, *range(32), 44, 0, *bytes(6), 6, *bytes(27)])

    def frames():
        """A sound file around damaged frames, which is what reaches the header parser."""
        link, header = draw.choice(list(LINKS.values()))
        header = bytes(header)
        damaged = [mutate(header + draw.choice([TALK[0][1], options6]), draw) for _ in range(100)]
        return draw.choice([pcap, pcapng])([frame[: draw.randrange(200)] for frame in damaged], link)

    def traffic():
        flows = read_flows(path)
        assert (flows.first_lengths()[:, 0] > 0).all() and (flows.packets.times_us >= 0).all()
        assert len(flows.headers.src) == len(flows.labels) == len(flows)

    kinds = {
        "capture": (lambda: mutate(draw.choice(captures), draw), traffic),
        "frames": (frames, traffic),
        "gzip": (lambda: mutate(gzip.compress(draw.choice(captures), mtime=0), draw), traffic),
        "flow csv": (lambda: mutate((folder / "flows.csv").read_bytes(), draw), traffic),
        "parquet": (lambda: mutate((folder / "flows.parquet").read_bytes(), draw), traffic),
        "label csv": (lambda: mutate(LABELS, draw), lambda: read_flows(folder / "flows.csv", Reading(label_csv=path))),
        "yaml": (lambda: mutate(SETTINGS, draw), lambda: (read_config(path), read_services(path))),
    }
    for kind in itertools.cycle([*kinds, "capture", "capture", "capture"]):
        if not keep_going(outcomes.total()):
            break
        make, read = kinds[kind]
        path.write_bytes(make())
        try:
            with redirect_stderr(io.StringIO()):
                read()
            outcomes[kind, "read"] += 1
        except BadInput:
            outcomes[kind, "refused"] += 1
        except Exception:
            print(f"{kind}: {path.read_bytes()!r}")
            raise
    return outcomes


if __name__ == "__main__":
    sys.path += [str(HERE.parent), str(HERE.parents[1] / "lab")]
    with tempfile.TemporaryDirectory() as scratch:
        # Numba's cache does not tell checked code from unchecked code.
        os.environ |= {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": scratch}
        seconds, seed = float(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 0
        interrupts = []
        signal.signal(signal.SIGINT, lambda *_: interrupts.append(True))
        found = fuzz(Path(scratch), seed, lambda _: time.process_time() < seconds and not interrupts)
    print(f"{found.total():,} files in {time.process_time():.0f} CPU seconds")
    for (kind, outcome), count in sorted(found.items()):
        print(f"{kind}, {outcome}: {count:,}")
