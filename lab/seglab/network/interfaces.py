"""Sets up interfaces in the calling thread's network namespace."""

import array
import fcntl
import socket
import struct
import subprocess
from collections.abc import Iterable, Sequence

from seglab import tools
from seglab.errors import Failure

_SIOCETHTOOL = 0x8946
# Segmentation, generic segmentation, generic receive and transmit checksums.
_OFFLOADS = (0x1F, 0x24, 0x2C, 0x17)


def batch(program: str, commands: Sequence[str]) -> None:
    """Run many commands of `ip` or `tc` in one process."""
    if not commands:
        return
    ran = subprocess.run(
        [tools.require(program), "-batch", "-"], input="\n".join(commands) + "\n", capture_output=True, text=True
    )
    if ran.returncode:
        raise Failure(f"{program} could not set up the network: {' '.join(ran.stderr.split())}")


def disable_offloads(interfaces: Iterable[str]) -> None:
    """A software switch forwards bytes as they are, so they must be whole frames with finished checksums."""
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as control:
        for interface in interfaces:
            for offload in _OFFLOADS:
                setting = array.array("I", [offload, 0])
                fcntl.ioctl(control, _SIOCETHTOOL, struct.pack("16sP16x", interface.encode(), setting.buffer_info()[0]))
