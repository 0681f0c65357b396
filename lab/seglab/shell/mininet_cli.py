"""Mininet's CLI, made to work from a pipe and in a sealed lab."""

import codecs
import re
import sys
from typing import Any

from seglab import keys
from seglab.console import notice
from seglab.errors import BadInput, Failure
from seglab.network import nodes  # noqa: F401  (it finds Mininet)

# isort: split
from mininet import cli, log

_NO_X = "a sealed lab has no X; put the node's name first, as in `h1 ip address`, and end a server's line with &"
_UNAVAILABLE = {
    "xterm": _NO_X,
    "gterm": _NO_X,
    "x": _NO_X,
    "dpctl": "these switches run P4 and not OpenFlow; `tables` lists what they hold",
    "switch": "the switches run for as long as the lab does; `link leaf1 spine1 down` fails a link",
    "wait": "the switches were programmed before this prompt came",
}


class MininetCli(cli.CLI):
    """Making one runs it. `failures` then counts the commands that were refused or failed."""

    helpStr = (
        "A line that starts with a node's name runs there, and a host's name stands for its address:\n"
        "  h3 python3 -m http.server 80 &\n"
        "  h1 curl http://h3/\n"
    )

    def __init__(self, mininet: Any) -> None:
        self.failures = 0
        for node in mininet.values():  # or a command that prints other bytes would end the lab
            node.decoder = codecs.getincrementaldecoder("utf-8")("replace")
        log.lg.ch.setStream(sys.stdout)
        log.setLogLevel("output")
        super().__init__(mininet, stdin=sys.stdin)

    @classmethod
    def initReadline(cls) -> None:
        """Mininet's would leave a history file of root's in the user's home."""

    def get_names(self) -> list[str]:
        return [name for name in super().get_names() if name.removeprefix("do_") not in _UNAVAILABLE]

    def precmd(self, line: str) -> str:
        if not self.isatty() and line != "EOF":
            print(line)  # so that the output reads like a session
        return re.sub(r"(^|\s)#.*", "", line)

    def onecmd(self, line: str) -> Any:
        first = self.parseline(line)[0]
        try:
            if first in self.mn:
                return self.default(line)
            if first in _UNAVAILABLE:
                raise BadInput(f"{first} cannot work here: {_UNAVAILABLE[first]}")
            return super().onecmd(line)
        except (Failure, OSError, UnicodeError) as failure:
            self.failures += 1
            sys.stdout.flush()
            notice(f"*** {failure}")
            return None

    def default(self, line: str) -> None:
        """Mininet's asks ifconfig for a host's address, and few machines still have that."""
        first, command, _ = self.parseline(line)
        if first not in self.mn:
            commands = [name.removeprefix("do_") for name in self.get_names() if name.startswith("do_")]
            raise keys.unknown("command", first or line, [*commands, *self.mn])
        if not command:
            raise BadInput(f"give {first} a command, as in `{first} ip address`")
        if command.split()[0] in ("exit", "logout"):
            raise BadInput(f"that would end {first} for good; a plain `exit` ends the lab")
        addresses = {host.name: host.IP() for host in self.mn.hosts}
        # A whole word, or the host of a URL or of host:port.
        name = r"(?:(?<!\S)|(?<=://))\w+(?!\S)|(?<=://)\w+(?=[:/])|(?<!\S)\w+(?=:\d)"
        self.mn[first].sendCmd(re.sub(name, lambda word: addresses.get(word[0], word[0]), command))
        self.waitForNode(self.mn[first])

    def waitForNode(self, node: Any) -> None:
        if self.isatty():
            super().waitForNode(node)
            return
        # Mininet's would hand the lines that follow in the pipe to this command.
        while node.waiting:
            print(node.monitor().replace("\r", ""), end="", flush=True)
