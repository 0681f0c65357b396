"""HTTP for the dashboard. The lab runs as root, so only the empty page is served without the token."""

import hmac
import re
import secrets
import socket
import sys
import threading
from collections.abc import Callable
from concurrent import futures
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any, Protocol

from seglab.dashboard.controls import Controls
from seglab.errors import BadInput
from seglab.views.page import to_json

MAX_BODY, MAX_HEAD = 512, 32_768  # bytes; a browser sends the cookies of every other program on this host too
MAX_CONNECTIONS = 64
PATIENCE_SECONDS, CONTROL_SECONDS = 5, 30
# Any port will do, since an SSH tunnel may have another. Any other name may be an outsider's, pointed at loopback.
OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:[0-9]{1,5})?", re.IGNORECASE)
FLOW_PATH = re.compile(r"/flow/([0-9]{1,9})/([0-9]{1,9})")
HEADERS = {
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Source(Protocol):
    """What the page shows. Each method is called from the server's threads."""

    def setup(self) -> object: ...
    def state(self) -> object: ...
    def flow(self, replay: int, row: int) -> object | None: ...


class Refusal(Exception):
    def __init__(self, status: HTTPStatus, reason: str) -> None:
        super().__init__(reason)
        self.status = status


class Server(ThreadingTCPServer):
    """Serves on `listener` from entering until leaving. `policy` is the page's Content-Security-Policy."""

    daemon_threads = True

    def __init__(self, listener: socket.socket, page: str, policy: str, source: Source, controls: Controls) -> None:
        super().__init__(listener.getsockname(), _Handler, bind_and_activate=False)
        self.socket.close()
        self.socket = listener
        self.page, self.policy, self.source, self.controls = page.encode(), policy, source, controls
        self.token = secrets.token_urlsafe(18)
        self._places = threading.BoundedSemaphore(MAX_CONNECTIONS)

    @property
    def link(self) -> str:
        host, port = self.socket.getsockname()
        return f"http://{host}:{port}/?token={self.token}"

    def __enter__(self) -> "Server":
        threading.Thread(target=self.serve_forever, args=[0.2], daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def verify_request(self, request: Any, client_address: Any) -> bool:
        return self._places.acquire(blocking=False)

    def finish_request(self, request: Any, client_address: Any) -> None:
        try:
            super().finish_request(request, client_address)
        finally:
            self._places.release()

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exc_info()[1], OSError):  # a browser may hang up at any time
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    server: Server
    timeout = PATIENCE_SECONDS
    server_version, sys_version = "seglab", ""

    def do_GET(self) -> None:
        self._answer(self._get)

    def do_POST(self) -> None:
        self._answer(self._post)

    def log_message(self, *_: Any) -> None:
        """A request's line holds the token."""

    def _answer(self, route: Callable[[str], object]) -> None:
        path = self.path.partition("?")[0]
        try:
            if len(self.requestline) + sum(len(name) + len(value) for name, value in self.headers.items()) > MAX_HEAD:
                raise Refusal(HTTPStatus.REQUEST_HEADER_FIELDS_TOO_LARGE, f"headers have {MAX_HEAD} bytes at most")
            if not OWN_HOST.fullmatch(self.headers.get("Host", "")):
                raise Refusal(HTTPStatus.FORBIDDEN, "the dashboard answers only as 127.0.0.1 or localhost")
            if path == "/" and self.command == "GET":
                self._send(HTTPStatus.OK, self.server.page, "text/html")
                return
            self._check_caller()
            self._send(HTTPStatus.OK, to_json(route(path)).encode())
        except Refusal as refusal:
            self._send(refusal.status, to_json({"error": str(refusal)}).encode())

    def _check_caller(self) -> None:
        own = f"http://{self.headers['Host']}"
        if self.headers.get("Origin", own) != own or self.headers.get("Sec-Fetch-Site", "none") not in (
            "none",
            "same-origin",
        ):
            raise Refusal(HTTPStatus.FORBIDDEN, "requests from other sites are refused")
        given, wanted = self.headers.get("Authorization", ""), f"Bearer {self.server.token}"
        if not hmac.compare_digest(given.encode(errors="replace"), wanted.encode()):
            raise Refusal(HTTPStatus.FORBIDDEN, "this needs the token: open the whole link that seglab printed")

    def _get(self, path: str) -> object:
        source = self.server.source
        if path == "/setup":
            return source.setup()
        if path == "/state":
            return source.state()
        if not (numbers := FLOW_PATH.fullmatch(path)):
            raise Refusal(HTTPStatus.NOT_FOUND, "there is no such page")
        if (flow := source.flow(*map(int, numbers.groups()))) is None:
            raise Refusal(HTTPStatus.NOT_FOUND, "that flow is not kept any more; choose a newer one")
        return flow

    def _post(self, path: str) -> object:
        length = self.headers.get("Content-Length", "")
        if path != "/control":
            raise Refusal(HTTPStatus.NOT_FOUND, "there is no such page")
        if not re.fullmatch(r"[0-9]{1,18}", length):
            raise Refusal(HTTPStatus.LENGTH_REQUIRED, "a control needs a Content-Length")
        if int(length) > MAX_BODY:
            raise Refusal(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"a control has {MAX_BODY} bytes at most")
        try:
            self.server.controls.submit(self.rfile.read(int(length))).result(CONTROL_SECONDS)
        except BadInput as error:
            raise Refusal(HTTPStatus.BAD_REQUEST, str(error)) from error
        except futures.TimeoutError as error:
            raise Refusal(HTTPStatus.SERVICE_UNAVAILABLE, "the lab is busy, and will do that when it can") from error
        return self.server.source.state()

    def _send(self, status: HTTPStatus, body: bytes, kind: str = "application/json") -> None:
        self.send_response(status)
        own = {
            "Content-Type": f"{kind}; charset=utf-8",
            "Content-Length": str(len(body)),
            "Content-Security-Policy": f"{self.server.policy}; frame-ancestors 'none'",
        }
        for name, value in (HEADERS | own).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)
