"""`seglab [COMMAND] key=value ...`"""

import importlib
import sys
import textwrap
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType

from seglab import keys
from seglab.console import notice
from seglab.errors import BadInput, Failure

COMMANDS = ("run", "train", "classify", "flows", "compare", "build", "export", "record", "bench", "doctor")
INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> int:
    try:
        return _dispatch(list(sys.argv[1:] if arguments is None else arguments))
    except Failure as failure:
        notice(f"seglab: {failure}")
        return failure.exit_status
    except KeyboardInterrupt:
        notice("seglab: interrupted")
        return INTERRUPTED


def _dispatch(words: list[str]) -> int:
    name = words.pop(0) if words and "=" not in words[0] and not words[0].startswith("-") else None
    if name is not None and name not in COMMANDS:
        raise keys.unknown("command", name, COMMANDS)
    if "--help" in words or "-h" in words:
        print(_help([name] if name else COMMANDS))
        return 0
    command = _command(name or "run")
    return command.main(keys.parse(command.Options, _settings(words))) or 0


def _command(name: str) -> ModuleType:
    return importlib.import_module(f"seglab.commands.{name}")


def _settings(words: list[str]) -> dict[str, str]:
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
    lines = ["usage: seglab [COMMAND] key=value ...", "config=FILE.yaml holds the same keys. The default command is run."]
    for name in names:
        command = _command(name)
        lines += ["", f"{name}: {str(command.__doc__).splitlines()[0]}"]
        for key, default, text in keys.describe(command.Options):
            head = f"  {key}={default}".ljust(29) + " "
            lines += textwrap.wrap(text, 118, initial_indent=head, subsequent_indent=" " * 30)
    return "\n".join(lines)
