"""The main program of a lab's process: it answers `seglab.api.process.LabProcess`."""

import os
import socket
import sys
from collections.abc import Callable
from typing import Any

from seglab import cli
from seglab.api.channel import decode, encode
from seglab.api.offline import conclude
from seglab.api.records import Result
from seglab.errors import BadInput, Failure
from seglab.session.startup import bring_up


class Server:
    def start(self, folder: str, words: list[str]) -> tuple[str, list[str], dict[str, dict[str, int]]]:
        os.chdir(folder)  # where the keys' paths were meant, should this be a restart
        _, options = cli.parse(["run", *words])
        if options.shell or options.dashboard or options.pcap:
            raise BadInput("shell=, dashboard= and pcap= are for the command line")
        options.check_results()
        lab, scored = bring_up(options, watch_links=True)
        from seglab.api.inside.driver import Driver

        self._driver = Driver(lab, scored, options)
        topology = lab.topology
        ports = {name: {peer: link.port for peer, link in topology.ports[name].items()} for name in topology.switches}
        return lab.kind, topology.hosts, ports

    def replay(self, words: list[str]) -> Result:
        return conclude(*self._driver.replay(words))

    def __getattr__(self, method: str) -> Callable[..., Any]:
        return getattr(self._driver, method)


def serve(descriptor: int) -> int:
    server = Server()
    os.set_inheritable(descriptor, False)
    with socket.socket(fileno=descriptor).makefile("rwb") as line:
        for request in line:
            folder, method, arguments = decode(request)
            os.chdir(folder)
            try:
                answer = [0, getattr(server, method)(*arguments)]
            except Failure as failure:
                answer = [failure.exit_status, str(failure)]
            except OSError as error:
                answer = [Failure.exit_status, str(error)]
            sys.stdout.flush()
            line.write(encode(answer))
            line.flush()
    return 0


if __name__ == "__main__":
    sys.exit(cli.guarded(lambda: serve(int(sys.argv[1]))))
