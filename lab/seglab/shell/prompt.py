"""`shell=true`."""

import shlex
import signal
import sys
import termios
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import count

from seglab import keys, outputs
from seglab.api.inside.driver import Driver
from seglab.api.records import Flow
from seglab.console import printable
from seglab.errors import BadInput, Failure
from seglab.launcher.child import PASSED_ON, SIGNALLED
from seglab.limits import SERVICES
from seglab.results.outcome import Scored
from seglab.session.lab import Lab
from seglab.session.startup import Setup
from seglab.shell.mininet_cli import MininetCli
from seglab.views.publish import publish

WELCOME = "The lab is up. Try `pingall`, `flows`, `tables` or `trace {0} {1} udp 53`; `help` lists the rest."
LISTED_FLOWS, LISTED_ENTRIES = 20, 50
IPERF_PORT, IPERF_SECONDS = 5_201, 5
DEFAULT_LENGTH = 60


def run_shell(lab: Lab, scored: Scored, options: Setup) -> None:
    """Returns at `exit` or the end of the input. A script fails if one of its commands was refused."""
    signal.signal(signal.SIGINT, signal.default_int_handler)  # here it ends a command, and not the lab
    for number in PASSED_ON - {signal.SIGINT}:  # the prompt would take them all for Ctrl-C, and go on
        signal.signal(number, lambda number, _: sys.exit(SIGNALLED + number))
    driver = Driver(lab, scored, options)
    print(WELCOME.format(lab.topology.hosts[0], lab.topology.hosts[-1]))
    with _terminal_restored():
        failures = Prompt(driver).failures
    if failures and not sys.stdin.isatty():
        raise Failure(f"{failures} of the shell's commands failed")


class Prompt(MininetCli):
    def __init__(self, driver: Driver) -> None:
        self._driver, self._topology = driver, driver.topology
        self._copies = count()
        super().__init__(driver.lab.network.mininet)

    def do_flows(self, line: str) -> None:
        """flows [COUNT]: the latest flows that reached a host, and the verdicts on their first and last packets."""
        most = keys.convert("COUNT", self._words("flows", line, 0, 1)[0], int) if line else LISTED_FLOWS
        flows = self._driver.flows()
        if not flows:
            print("No TCP or UDP packet has reached a host yet, replays aside. Ping is routed, but not classified.")
            return
        rows = [
            (self._named(one.client), self._named(one.server), one.protocol, one.packets, one.size, one.first, one.last)
            for one in flows[max(0, len(flows) - most) :]
        ]
        _print_rows([("client", "server", "protocol", "packets", "bytes", "first packet", "last packet"), *rows])
        if len(flows) > len(rows):
            print(f"and {len(flows) - len(rows):,} earlier ones; `flows {len(flows)}` lists all")
        if missed := self._driver.traffic.missed():
            print(f"{missed:,} packets came too fast to be counted.")

    def do_tables(self, line: str) -> None:
        """tables [SWITCH ...]: how many entries each table holds."""
        sizes = {switch: self._driver.tables(switch) for switch in line.split() or self._topology.switches}
        tables = self._driver.lab.controller.codec.tables
        rows = [(name, table.size, *(own[name] for own in sizes.values())) for name, table in tables.items()]
        _print_rows([("table", "room", *sizes), *rows])

    def do_table(self, line: str) -> None:
        """table SWITCH TABLE [all | TEXT ...]: its first entries, or all, or those that hold each TEXT."""
        switch, table, *texts = self._words("table", line, 2)
        entries = [str(entry) for entry in self._driver.entries(switch, table)]
        if texts != ["all"]:
            entries = [entry for entry in entries if all(text in entry for text in texts)]
        shown = entries if texts else entries[:LISTED_ENTRIES]
        print(printable("\n".join(shown)) or "No entries.")
        if len(entries) > len(shown):
            print(f"and {len(entries) - len(shown):,} more; `table {switch} {table} all` lists them")

    def do_counters(self, line: str) -> None:
        """counters SWITCH: the packets that it has sent to each neighbour, by class of service."""
        counters = self._driver.counters(*self._words("counters", line, 1, 1))
        rows = [(peer, *(one.packets for one in counts.values())) for peer, counts in counters.items()]
        _print_rows([("to", *SERVICES), *rows])

    def do_trace(self, line: str) -> None:
        """trace HOST HOST tcp|udp PORT [LENGTH ...], or trace HOST HOST CLASS [PACKETS]

        Sends a new flow, and shows every table that its last packet hits. A negative length is a reply.
        CLASS takes the first packets of a flow of that class from the trace."""
        client, server, kind, *rest = self._words("trace", line, 3)
        numbers = [keys.convert("each port, length or count", word, int) for word in rest]
        if kind in ("tcp", "udp") and numbers:
            flow = Flow(numbers[1:] or [DEFAULT_LENGTH], numbers[0], "tcp" if kind == "tcp" else "udp")
        elif kind in ("tcp", "udp") or len(numbers) > 1 or any(number < 1 for number in numbers):
            raise self._usage("trace")
        else:
            flow = self._driver.examples(kind)[0]
            flow = replace(flow, lengths=flow.lengths[: numbers[0] if numbers else 1])
        self._driver.distrust_shadows()
        *earlier, last = self._driver.send_flow(client, server, flow, next(self._copies))
        print(printable("\n".join([*(journey.outline() for journey in earlier), last.explain()])))

    def do_routing(self, line: str) -> None:
        """routing [class|ecmp]: route and queue by class, or class-blind through one queue."""
        if line:
            self._driver.set_routing(line)  # type: ignore[arg-type]
        print(f"routing={self._driver.routing}")

    def do_replay(self, line: str) -> None:
        """replay [KEY=VALUE ...]: replay the trace and score it, as in `replay duration=3 routing=compare`."""
        outcome, ecmp, settings = self._driver.replay(_split(line))
        with outputs.folder(settings.out, "run") as folder:
            publish(folder, outcome, ecmp, settings.expect)

    def do_model(self, line: str) -> None:
        """model FILE: load another model into the running switches."""
        self._driver.set_model(*self._words("model", line, 1, 1))
        print(printable(f"The classes are now {', '.join(self._driver.classes)}."))

    def do_link(self, line: str) -> None:
        """link SWITCH SWITCH up|down: a link that is down drops every frame, and the controller routes around it."""
        one, other, state = self._words("link", line, 3, 3)
        if state not in ("up", "down"):
            raise self._usage("link")
        self._driver.set_link(one, other, state == "up")

    def do_links(self, _line: str) -> None:
        """links: each link's ports, rate and state."""
        lab, rows = self._driver.lab, []
        for link in self._topology.links:
            ends = [lab.network.interface(end) for end in (link, self._topology.ports[link.peer][link.node])]
            shape = [f"{value:g}" if value and lab.shaped else "-" for value in (link.mbps, link.delay_ms)]
            rows.append((*ends, *shape, "down" if f"{link.node}-{link.peer}" in lab.cut else "up"))
        _print_rows([("from", "to", "Mbit/s", "ms", "state"), *rows])

    def do_iperf(self, line: str) -> None:
        """iperf [HOST HOST]: five seconds of TCP from one to the other, with iperf3."""
        self._iperf(self._words("iperf", line, 2, 2) if line else [])

    def do_iperfudp(self, line: str) -> None:
        """iperfudp [RATE HOST HOST]: five seconds of UDP at a rate such as 5M, with iperf3."""
        rate, *hosts = self._words("iperfudp", line, 3, 3) if line else ["10M"]
        self._iperf(hosts, "--udp", "--bitrate", shlex.quote(rate))

    def completedefault(self, text: str, *_: object) -> list[str]:
        names = (*self.mn, *self._driver.lab.controller.codec.tables, *self._driver.classes)
        return [name for name in names if name.startswith(text)]

    def _iperf(self, hosts: Sequence[str], *options: str) -> None:
        client, server = hosts or (self._topology.hosts[0], self._topology.hosts[-1])
        self._driver.address(client)  # refuses an unknown host before a server is left waiting
        self._driver.serve(server, ["iperf3", "--server", "--one-off"], IPERF_PORT, IPERF_SECONDS)
        self.default(" ".join([client, "iperf3 --client", server, f"--time {IPERF_SECONDS}", *options]))

    def _named(self, endpoint: str) -> str:
        address, _, port = endpoint.partition(":")
        return f"{self._driver.host_at(address) or address}:{port}"

    def _words(self, command: str, line: str, least: int, most: int = sys.maxsize) -> list[str]:
        words = _split(line)
        if not least <= len(words) <= most:
            raise self._usage(command)
        return words

    def _usage(self, command: str) -> BadInput:
        return BadInput(f"usage: {getattr(self, f'do_{command}').__doc__.splitlines()[0]}")


def _split(line: str) -> list[str]:
    try:
        return shlex.split(line)
    except ValueError as error:
        raise BadInput(f"cannot read {line!r}: {str(error).lower()}") from error


def _print_rows(rows: Sequence[Sequence[object]]) -> None:
    """Numbers are set to the right."""
    cells = [[f"{cell:,}" if isinstance(cell, int) else printable(str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    sides = [">" if isinstance(cell, int) else "<" for cell in rows[-1]]
    for row in cells:
        print("  ".join(f"{cell:{side}{width}}" for cell, side, width in zip(row, sides, widths, strict=True)).rstrip())


@contextmanager
def _terminal_restored() -> Iterator[None]:
    """Mininet leaves it reading by the character."""
    settings = termios.tcgetattr(sys.stdin) if sys.stdin.isatty() else None
    try:
        yield
    finally:
        if settings and sys.stdin.isatty():
            termios.tcsetattr(sys.stdin, termios.TCSANOW, settings)
