"""Python arguments as the command line's `key=value` words, so that one parser checks both."""

import os
from collections.abc import Iterator, Mapping, Sequence
from typing import TypeAlias

Key: TypeAlias = "str | float | os.PathLike[str] | Mapping[str, Key] | None"


def as_words(words: Sequence[str], keys: Mapping[str, Key]) -> list[str]:
    """A mapping gives dotted keys, and None keeps the default."""
    return [*words, *_flatten(keys, "")]


def _flatten(keys: Mapping[str, Key], prefix: str) -> Iterator[str]:
    for name, value in keys.items():
        if isinstance(value, Mapping):
            yield from _flatten(value, f"{prefix}{name}.")
        elif value is not None:
            yield f"{prefix}{name}={os.fspath(value) if isinstance(value, os.PathLike) else value}"
