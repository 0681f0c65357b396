"""The servers' keys, accounts and command lines. Everything runs in one scratch folder, which is the current one."""

import shutil
import subprocess
import time
from pathlib import Path
from random import Random
from typing import Any

from recorder import sites
from recorder.content import word
from recorder.sessions import SSH_KEYS
from seglab.errors import Failure

CONFIG = Path(__file__).with_name("config")
VOICE_BYTES = 48_000  # six seconds of G.711
START_SECONDS = 30

# Each server, and a port that it listens on once it is ready.
COMMANDS = {
    ("nginx", "-p", ".", "-e", "stderr", "-c", "nginx.conf"): 443,
    ("mosquitto", "-c", "mosquitto.conf"): 8883,
    ("dnsmasq", "--no-daemon", "--conf-file=dnsmasq.conf"): 53,
    ("dropbear", "-F", "-E", "-s", "-m", "-r", "keys/ssh_host", "-p", "0.0.0.0:22"): 22,
    ("rsync", "--daemon", "--no-detach", "--config=rsyncd.conf"): 873,
    ("sipp", "-sn", "uas", "-i", sites.PHONE, "-mi", sites.PHONE, "-rtp_echo", "-nostdin"): 5060,
}


def prepare(random: Random) -> None:
    shutil.copytree(CONFIG, ".", dirs_exist_ok=True)
    Path().chmod(0o700)  # Dropbear refuses a home that others may write to
    for folder in ("keys", ".ssh", "backup"):
        Path(folder).mkdir(mode=0o700)
    Path("voice.raw").write_bytes(random.randbytes(VOICE_BYTES))
    _make_certificates(random)
    _run("dropbearkey", "-t", "ed25519", "-f", "keys/ssh_host")
    for kind in SSH_KEYS:
        _run("ssh-keygen", "-t", kind, "-N", "", "-C", "", "-f", f"keys/ssh_{kind}")
    Path(".ssh/authorized_keys").write_text("".join(path.read_text() for path in Path("keys").glob("ssh_*.pub")))
    Path(".ssh/authorized_keys").chmod(0o600)
    _mask_system_files()


def start(host: Any) -> None:
    """Start every server on this Mininet host. They end with the sealed lab."""
    for folder in ("/var/log", "/run"):  # where logins are noted
        host.popen(["mount", "-t", "tmpfs", "scratch", folder]).communicate()
    for command, port in COMMANDS.items():
        log = Path(f"{command[0]}.log")
        with log.open("w") as output:
            server = host.popen(list(command), stdin=subprocess.DEVNULL, stdout=output, stderr=output)
        deadline = time.monotonic() + START_SECONDS
        while not any(f":{port:04X} " in Path(f"/proc/{host.pid}/net/{kind}").read_text() for kind in ("tcp", "udp")):
            if server.poll() is not None or time.monotonic() > deadline:
                raise Failure(f"{command[0]} did not start: {' '.join(log.read_text().split())}")
            time.sleep(0.05)


def _make_certificates(random: Random) -> None:
    """One for each site, and of different sizes, as on real servers."""
    request = ("openssl", "req", "-x509", "-nodes", "-days", "2")
    authority = ("-keyout", "keys/authority.key", "-out", "keys/authority.pem")
    _run(*request, *authority, "-newkey", "rsa:2048", "-subj", "/CN=Lab authority")
    key = ("ec", "-pkeyopt", "ec_paramgen_curve:P-256")
    for rank, name in enumerate(random.sample(list(sites.NAMES), len(sites.NAMES))):
        aliases = [name, *(f"{word(random, 16, 24)}.example" for _ in range(3 * rank))]
        _run(
            *(*request, "-newkey", *key, "-keyout", f"keys/{name}.key", "-out", f"keys/{name}.pem"),
            *("-CA", "keys/authority.pem", "-CAkey", "keys/authority.key", "-subj", f"/CN={name}"),
            *("-addext", "basicConstraints=CA:false", "-addext", "subjectAltName=DNS:" + ",DNS:".join(aliases)),
        )


def _mask_system_files() -> None:
    """In the lab's mount namespace alone: its own host names, and a root whose home is the scratch folder."""
    Path("hosts").write_text("".join(f"{address} {name}\n" for name, address in sites.NAMES.items()))
    Path("passwd").write_text(f"root:x:0:0::{Path.cwd()}:/bin/bash\nnobody:x:65534:65534::/:/bin/false\n")
    for name in ("hosts", "passwd"):
        _run("mount", "--bind", name, f"/etc/{name}")


def _run(*command: str) -> None:
    if (done := subprocess.run(command, capture_output=True, text=True)).returncode:
        raise Failure(f"{command[0]} failed: {' '.join(done.stderr.split())}")
