"""One function a class: it draws a client's command line, and what is typed into it."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from random import Random

from recorder import sites
from recorder.content import Content, word

EPHEMERAL_PORTS = (32_768, 60_990)
SSH_KEYS = ("ed25519", "ecdsa", "rsa")
SHELL_LINES = ("ls", "ls -l", "date", "pwd", "id", "uname -r", "cd ..", "echo $PATH", "wc -l *.conf", "history")
AGENTS = (
    "Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0",
    "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/126.0.0.0 Safari/537.36",
    "ExampleApp/4.2 (Android 14)",
)


@dataclass(frozen=True)
class Session:
    command: list[str]
    typed: list[tuple[float, str]] = field(default_factory=list)  # a pause in seconds, then text for standard input


def sip_call(random: Random, content: Content) -> Session:
    port, media_port = (2 * (port // 2) for port in random.sample(range(*EPHEMERAL_PORTS, 4), 2))
    codec = random.choice(("0", "8", "18"))  # the RTP payload types of G.711's two laws and of G.729
    command = ["sipp", sites.PHONE, "-sf", "call.xml", "-m", "1", "-nostdin", "-s", word(random)]
    command += ["-p", str(port), "-mp", str(media_port), "-rtp_payload", codec, "-d", str(random.randint(1_500, 3_000))]
    return Session([*command, "-key", "codec", codec, "-key", "caller", word(random, 3, 24)])


def ssh_session(random: Random, content: Content) -> Session:
    address, port = random.choice(((sites.FRONT, "443"), (sites.SHELL, "22")))
    cipher = random.choice(("chacha20-poly1305@openssh.com", "aes128-ctr", "aes256-ctr"))
    exchange = random.choice(("curve25519-sha256", "ecdh-sha2-nistp256", "diffie-hellman-group14-sha256"))
    command = ["ssh", "-tt", "-F", "ssh.conf", "-i", f"keys/ssh_{random.choice(SSH_KEYS)}", "-p", port]
    command += ["-c", f"^{cipher}", "-o", f"KexAlgorithms=^{exchange}", address]
    keys = "".join(f"{line}\r" for line in random.sample(SHELL_LINES, 2)) + "exit 0\r"
    return Session(command, [(0.8, ""), *((random.lognormvariate(-2, 0.5), key) for key in keys)])


def mqtt_control(random: Random, content: Content) -> Session:
    secure = ["-h", sites.MQTT_OVER_TLS, "-p", "443", "--cafile", "keys/authority.pem"]
    command = ["mosquitto_pub", *random.choice((secure, ["-h", sites.BROKER])), "-l", "-q", random.choice("012")]
    command += ["-i", word(random, 6, 20), "-t", f"{word(random)}/{word(random)}/set"]
    names, period = [word(random, 1, 8) for _ in range(random.randint(1, 5))], random.uniform(0.05, 0.2)
    orders = [{name: round(random.gauss(0, 50), 2) for name in names} for _ in range(random.randint(12, 30))]
    return Session(command, [(period, json.dumps(order) + "\n") for order in orders])


def dns_lookup(random: Random, content: Content) -> Session:
    secure = [f"@{sites.FRONT}", "-p", "443", f"+tls-hostname={sites.DNS_OVER_TLS}", "+tls-ca=keys/authority.pem"]
    server, most = random.choice((([*secure, "+keepopen"], 8), ([f"@{sites.RESOLVER}"], 2)))
    command = ["kdig", *server, random.choice(("+edns", "+noedns"))]
    for _ in range(random.randint(1, most)):
        command += [f"{word(random)}.{word(random)}.example", random.choice(("A", "A", "AAAA", "MX"))]
    return Session(command)


def web_browsing(random: Random, content: Content) -> Session:
    urls, headers = _urls(random, sites.WEB, random.choice(content.pages)), _headers(random)
    return Session(
        random.choice(
            (
                ["nghttp", "--get-assets", "--null-out", *headers, urls[0]],
                [
                    *_wget(),
                    "--page-requisites",
                    "--no-directories",
                    "-P",
                    f"saved/{word(random, 12)}",
                    *headers,
                    urls[0],
                ],
                [*_curl(random), *headers, *urls],
            )
        )
    )


def video_stream(random: Random, content: Content) -> Session:
    urls, headers = _urls(random, sites.VIDEO, random.choice(content.videos)), _headers(random)
    waits = [*_wget(), "-O", "-", "--wait=0.4", "--random-wait"]
    throttles = [*_curl(random), "--limit-rate", f"{random.randint(100, 300)}k"]
    return Session([*random.choice((waits, throttles)), *headers, *urls])


def file_download(random: Random, content: Content) -> Session:
    client = random.choice(([*_wget(), "-O", "-"], _curl(random)))
    path = random.choice(content.files)
    # Most downloads are a program's, such as a package manager's, and carry no cookie.
    headers = _headers(random) if random.random() < 0.1 else []
    urls = [f"http://{sites.MIRROR}/{path}"] if random.random() < 0.15 else _urls(random, sites.DOWNLOAD, [path])
    return Session([*client, *headers, *urls])


def file_upload(random: Random, content: Content) -> Session:
    urls = _urls(random, sites.UPLOAD, [f"uploads/{word(random, 8, 40)}"])
    return Session([*_curl(random), *_headers(random), "--upload-file", f"www/{random.choice(content.files)}", *urls])


def rsync_backup(random: Random, content: Content) -> Session:
    target = f"rsync://{sites.BACKUP}/backup/{word(random, 8, 24)}/"
    return Session(["rsync", random.choice(("-a", "-rt", "-av")), f"www/{random.choice(content.folders)}/", target])


# Each class, and its share of the sessions. A call is two flows: SIP and RTP.
CLASSES: dict[Callable[[Random, Content], Session], int] = {
    sip_call: 7,
    ssh_session: 10,
    mqtt_control: 10,
    dns_lookup: 8,
    web_browsing: 18,
    video_stream: 14,
    file_download: 15,
    file_upload: 10,
    rsync_backup: 8,
}


def _urls(random: Random, servers: dict[str, str], paths: list[str]) -> list[str]:
    server = random.choice(list(servers))
    return [f"https://{server}/{path}" for path in paths]


def _headers(random: Random) -> list[str]:
    return ["--header", f"user-agent: {random.choice(AGENTS)}", "--header", f"cookie: {word(random, 60, 300)}"]


def _curl(random: Random) -> list[str]:
    version = random.choice((["--http2"], ["--http2"], ["--http1.1"], ["--http1.1", "--tls-max", "1.2"]))
    return ["curl", "--silent", "--show-error", "--fail", "--cacert", "keys/authority.pem", *version]


def _wget() -> list[str]:
    return ["wget", "--no-verbose", "--tries=1", "-e", "robots=off", "--ca-certificate=keys/authority.pem"]
