"""Plays a replay's packets open-loop, with one real tcpreplay on each host."""

import subprocess

from seglab import tools
from seglab.errors import Failure
from seglab.network import seal
from seglab.replay.pcap import write_host_captures
from seglab.session.replaying import Replaying
from seglab.session.scenarios import Step


def tcpreplay(replaying: Replaying, top_speed: bool) -> Step:
    """The first step starts the players, and the one that finds them done ends the replay."""
    network, program = replaying.lab.network, str(tools.require("tcpreplay"))
    hosts = network.topology.hosts
    files = [seal.scratch() / f"{host}.pcap" for host in hosts]
    write_host_captures(replaying.plan, files)
    # tcpreplay's default timer spins, and would take the switches' cores.
    pace = "--topspeed" if top_speed else "--timer=nano"
    players: list[subprocess.Popen[bytes]] = []

    def step() -> None:
        if not players:
            players.extend(
                network.mininet[host].popen(
                    [program, "--quiet", pace, "-i", interface, str(file)], stderr=subprocess.STDOUT
                )
                for host, (interface, _), file in zip(hosts, network.host_ports(), files, strict=True)
            )
        for host, player in zip(hosts, players, strict=True):
            if player.poll():
                raise Failure(f"tcpreplay failed on {host}: {player.communicate()[0].decode(errors='replace').strip()}")
        if all(player.returncode == 0 for player in players):
            replaying.live.finish()

    return step
