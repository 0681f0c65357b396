"""`seglab [COMMAND] key=value ...`"""

import atexit
import gc
import importlib
import io
import os
import sys
import textwrap
from collections.abc import Callable, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

from seglab import clock, keys  # noqa: F401 - importing clock starts it
from seglab.ending import exit_status
from seglab.errors import BadInput

COMMANDS = ("run", "train", "classify", "flows", "compare", "build", "export", "record", "bench", "stf", "doctor")


def main(arguments: Sequence[str] | None = None) -> int:
    return guarded(lambda: _dispatch(sys.argv[1:] if arguments is None else arguments))


def guarded(command: Callable[[], int]) -> int:
    """Run a process's one command, and turn what goes wrong into a line and an exit status."""
    # Idle BLAS threads and collecting garbage while modules load are a good part of a short command's time.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    return exit_status(command)


def parse(words: Sequence[str]) -> tuple[ModuleType, Any]:
    """The command that `words` name and its checked options. Nothing is started."""
    name, settings = _split(words)
    command = _command(name or "run")
    return command, keys.parse(command.Options, _settings(settings))


def _dispatch(words: Sequence[str]) -> int:
    if "--help" in words or "-h" in words:
        name, _ = _split(words)
        print(_help([name] if name else COMMANDS))
        return 0
    command, options = parse(words)
    return command.main(options) or 0


def _split(words: Sequence[str]) -> tuple[str | None, Sequence[str]]:
    if not words or "=" in words[0] or words[0].startswith("-"):
        return None, words
    if words[0] not in COMMANDS:
        raise keys.unknown("command", words[0], COMMANDS)
    return words[0], words[1:]


def _command(name: str) -> ModuleType:
    return importlib.import_module(f"seglab.commands.{name}")


def _settings(words: Sequence[str]) -> dict[str, str]:
    given = {}
    for word in words:
        name, equals, value = word.partition("=")
        if not equals:
            raise BadInput(f"expected key=value, not {word!r}; see --help")
        given[name] = value
    if "config" not in given:
        return given
    from seglab.config import read_config

    return read_config(Path(given.pop("config")).expanduser()) | given


def _help(names: Sequence[str]) -> str:
    lines = [
        "usage: seglab [COMMAND] key=value ...",
        "config=FILE.yaml holds the same keys. The default command is run.",
    ]
    for name in names:
        command = _command(name)
        lines += ["", f"{name}: {str(command.__doc__).splitlines()[0]}"]
        for key, default, text in keys.describe(command.Options):
            head = f"  {key}={default}".ljust(29) + " "
            lines += textwrap.wrap(text, 118, initial_indent=head, subsequent_indent=" " * 30)
    return "\n".join(lines)
