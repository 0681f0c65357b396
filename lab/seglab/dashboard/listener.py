"""The dashboard's socket. It is opened before the lab is sealed, so this module imports nothing heavy."""

import errno
import socket

from seglab.errors import Failure

LOOPBACK = "127.0.0.1"
TRIED_PORTS = 100
TOP_PORT = 65_535


def listen(port: int) -> socket.socket:
    """On loopback, at `port` or the next one that is free. 0 leaves the choice to the kernel."""
    last = min(port + TRIED_PORTS - 1, TOP_PORT)
    for tried in range(port, last + 1):
        try:
            return socket.create_server((LOOPBACK, tried))
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                raise Failure(f"the dashboard cannot listen on port {tried}: {error.strerror}") from error
    raise Failure(f"ports {port} to {last} are all taken; choose another dashboard_port=")
