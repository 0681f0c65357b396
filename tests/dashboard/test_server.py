"""The dashboard's guards, on a server of the test's own."""

import json
import socket
import threading
from http.client import HTTPConnection

import pytest

from seglab.dashboard.controls import Controls
from seglab.dashboard.listener import listen
from seglab.dashboard.server import MAX_CONNECTIONS, Server
from seglab.topology.load import load_topology


class Client:
    """It also stands in for the lab: it is the server's source, and takes its controls."""

    def __init__(self):
        self.controls, self.done = Controls(load_topology("leafspine")), []
        self.server = Server(listen(0), "<p>page", "default-src 'none'", self, self.controls)
        self.address = self.server.socket.getsockname()

    def setup(self):
        return "setup"

    def state(self):
        return "state"

    def flow(self, replay, row):
        return [replay, row] if replay == 1 else None

    def act(self, stop):
        while not stop.is_set():
            if control := self.controls.next(0.02):
                self.done.append(control[:2])
                control.done.set_result(None)

    def ask(self, path, body=None, **headers):
        headers = {"Authorization": f"Bearer {self.server.token}"} | headers
        connection = HTTPConnection(*self.address, timeout=30)
        given = {name.replace("_", "-"): value for name, value in headers.items() if value is not None}
        connection.request("GET" if body is None else "POST", path, body, given)
        with connection.getresponse() as self.response:
            text = self.response.read().decode()
        return self.response.status, text if text.startswith("<") else json.loads(text)


@pytest.fixture(scope="module")
def served():
    client, stop = Client(), threading.Event()
    threading.Thread(target=client.act, args=[stop], daemon=True).start()
    with client.server:
        yield client
    stop.set()


@pytest.fixture
def client(served):
    served.done.clear()
    return served


def test_it_listens_on_loopback_at_the_next_free_port():
    with listen(0) as first, listen(first.getsockname()[1]) as second:
        assert first.getsockname()[0] == second.getsockname()[0] == "127.0.0.1"
        assert second.getsockname()[1] > first.getsockname()[1]


def test_the_page_holds_no_token_and_cannot_be_framed(client):
    assert client.ask("/", Authorization=None) == (200, "<p>page")
    assert client.response.headers["Content-Security-Policy"] == "default-src 'none'; frame-ancestors 'none'"
    assert client.server.link == f"http://127.0.0.1:{client.address[1]}/?token={client.server.token}"


def test_routes(client):
    assert [client.ask(path)[1] for path in ("/setup", "/state", "/flow/1/7")] == ["setup", "state", [1, 7]]
    assert [client.ask(path)[0] for path in ("/flow/2/7", "/flow/1/-1", "/../pyproject.toml", "/control")] == [404] * 4


@pytest.mark.parametrize(
    "headers",
    [
        {"Authorization": None},
        {"Authorization": "Bearer "},
        {"Authorization": "Bearer wrong"},
        {"Authorization": "Bearer é"},
        {"Host": "rebound.example:8050"},
        {"Host": "127.0.0.1.rebound.example"},
        {"Origin": "http://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec_Fetch_Site": "cross-site"},
        {"Sec_Fetch_Site": "same-site"},
    ],
    ids=str,
)
def test_strangers_can_neither_read_nor_control(client, headers):
    assert client.ask("/state", **headers)[0] == client.ask("/control", '{"finish": true}', **headers)[0] == 403
    assert client.done == []


@pytest.mark.parametrize("host", ["localhost:9000", "127.0.0.1:18050", "[::1]:9000"])
def test_a_tunnel_may_have_another_port(client, host):
    assert client.ask("/control", '{"load": 0.5}', Host=host, Origin=f"http://{host}") == (200, "state")
    assert client.done == [("load", 0.5)]


def test_a_link_is_named_from_either_end(client):
    client.ask("/control", '{"fail": "spine2-leaf1"}')
    assert client.done == [("fail", "leaf1-spine2")]


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ('{"load": -1}', "load"),
        ('{"load": 11}', "load"),
        ('{"load": NaN}', "load"),
        ('{"load": 1e999}', "load"),
        ('{"load": true}', "load"),
        ('{"load": "none"}', "load"),
        ('{"load": null}', "one plain value"),
        ('{"load": [1]}', "one plain value"),
        ('{"routing": "clas"}', "class"),
        ('{"fail": "h1-leaf1"}', "no link h1-leaf1 between switches"),
        ('{"finish": false}', "finish takes true"),
        ('{"lod": 1}', "load"),
        ('{"load": 1, "routing": "ecmp"}', "one control"),
        ("[]", "one control"),
        ("", "one control"),
        ("[" * 500, "one control"),
        (b"\xff\xfe\xfd", "one control"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_controls_are_refused_with_the_reason(client, body, words):
    status, answer = client.ask("/control", body)
    assert (status, client.done) == (400, [])
    assert words in answer["error"]


def test_sizes_are_bounded(client):
    assert client.ask("/control", "", Content_Length="999999999999")[0] == 413
    assert client.ask("/control", "", Content_Length="-1")[0] == 411
    assert client.ask("/state", Cookie="x" * 40_000)[0] == 431


def test_connections_give_their_places_back(client):
    for _ in range(MAX_CONNECTIONS + 1):
        socket.create_connection(client.address).close()
        assert client.ask("/state") == (200, "state")
