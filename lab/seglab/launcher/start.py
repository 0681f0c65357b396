"""What lab/run.py, lab/test.py and lab/install.py do: install what is missing, then start Python in the environment."""

import os
import shutil
import sys
import time
import zlib
from collections.abc import Callable, Sequence
from pathlib import Path

from seglab import paths, tools
from seglab.ending import exit_status
from seglab.launcher import account, environment

NETWORK_COMMANDS = ("run", "record", "bench")
RECORDER = "record"


def main(task: Callable[[list[str]], int]) -> int:
    return exit_status(
        lambda: task(sys.argv[1:]),
        lambda error: f"{error}; the lab keeps its files in {account.cache_folder()}, or where SEGLAB_CACHE says",
        "interrupted; the next run finishes the install",
    )


def run(words: list[str]) -> int:
    command = words[0] if words and "=" not in words[0] else "run"
    programs = tools.NETWORK if command in NETWORK_COMMANDS else ()
    folder = environment.for_this_python(account.cache_folder())
    ready = environment.holds(folder, environment.BASE)
    if command == "doctor" or "--help" in words or "-h" in words:
        return _python(environment.python(folder) if ready else Path(sys.executable), ["-m", "seglab", *words], {})
    if not ready or tools.missing_packages(programs):
        _check_keys(words)
        _prepare(programs, [])
    settings = {environment.MAY_INSTALL: str(folder), "SEGLAB_STARTED": str(time.time())}
    return _python(environment.python(folder), ["-m", "seglab", *words], settings)


def test(words: list[str]) -> int:
    # Without root, the tests that need a missing program skip.
    python = _prepare((*tools.NETWORK, "ping") if os.geteuid() == 0 else (), ["test"])
    started = time.time()
    # Started outside the checkout, pytest would collect whatever it finds there.
    if not Path.cwd().is_relative_to(paths.ROOT):
        os.chdir(paths.ROOT)
    try:
        return _python(python, ["-m", "pytest", *words], {})
    finally:
        account.hand_over(paths.ROOT, but=".git", since=started)
        account.hand_over(python.parents[1])


def install(words: list[str]) -> int:
    from seglab import extras, keys

    known = [*extras.EXTRAS, "test", "lint", RECORDER]
    if "--help" in words or "-h" in words:
        print(f"usage: lab/install.py [EXTRA ...]\nextras: {' '.join(known)}, or all")
        return 0
    for word in words:
        if word not in (*known, "all"):
            raise keys.unknown("extra", word, known)
    wanted = known if "all" in words else words
    python = _prepare(tools.NETWORK, [word for word in wanted if word != RECORDER])
    if RECORDER in wanted:
        from seglab.launcher import recorder_programs

        recorder_programs.unpack(account.cache_folder() / recorder_programs.FOLDER)
    print(python)
    return 0


def _check_keys(words: list[str]) -> None:
    """Refuse a typing mistake now, and not after the install."""
    from contextlib import suppress

    from seglab import cli

    with suppress(ImportError):  # config= needs PyYAML; the command checks that file
        cli.parse(words)


def _prepare(programs: Sequence[str], extras: Sequence[str]) -> Path:
    """Install these programs and extras, and return the environment's Python."""
    folder = environment.for_this_python(account.cache_folder())
    tools.install(programs)
    if not all(environment.holds(folder, group) for group in (environment.BASE, *extras)):
        from seglab.launcher import pip

        pip.install(folder, extras)
    return environment.python(folder)


def _python(python: Path, arguments: list[str], settings: dict[str, str]) -> int:
    """Become that Python. Under sudo, wait for it instead, and then give its caches to the user."""
    cache = account.cache_folder()
    account.make_folder(cache)
    variables = os.environ | settings
    variables |= {
        "SEGLAB_CACHE": str(cache),
        "NUMBA_CACHE_DIR": str(_machine_code(cache)),
        "PYTHONPYCACHEPREFIX": str(cache / environment.BYTECODE),
        "PYTHONPATH": str(paths.PACKAGE.parent),
    }
    variables.pop("PYTHONDONTWRITEBYTECODE", None)  # the libraries are installed without bytecode
    # -P keeps a stray numpy.py in the current folder from being imported.
    command = [str(python), *(["-P"] if sys.version_info >= (3, 11) else []), *arguments]
    if account.sudo_ids() is None:
        os.execve(python, command, variables)
    from seglab.launcher import child

    status = child.run(command, variables)
    account.hand_over(cache, but=environment.FOLDER)
    return status


def _machine_code(cache: Path) -> Path:
    """Numba's cache for the sources as they are now. It notices a change in a function's own file, but not in the
    files of the functions that it calls, so after an update it could run old code."""
    checkout = cache / "numba" / f"{zlib.crc32(os.fsencode(paths.PACKAGE)):08x}"
    newest = max(source.stat().st_mtime_ns for source in paths.PACKAGE.rglob("*.py"))
    for outdated in checkout.glob("*"):
        if outdated.name != str(newest):
            shutil.rmtree(outdated, ignore_errors=True)
    return checkout / str(newest)
