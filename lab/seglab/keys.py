"""`key=value` settings: declared as dataclass fields, and checked before anything starts."""

import dataclasses
import difflib
import math
import types
import typing
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any, Literal, TypeVar

from seglab.errors import BadInput

T = TypeVar("T")
BOOLEANS = {"true": True, "yes": True, "on": True, "1": True, "false": False, "no": False, "off": False, "0": False}
KINDS = {int: "a whole number", float: "a number", bool: "true or false", Path: "a path", str: "text"}


def key(default: Any, text: str, *, low: float | None = None, high: float | None = None, exists: bool = False) -> Any:
    """A setting with its line of help. A default of `...` makes it required; `exists` asks for a path that is there."""
    metadata = {"help": text, "low": low, "high": high, "exists": exists}
    return dataclasses.field(default=dataclasses.MISSING if default is ... else default, metadata=metadata)


def group(kind: Any, prefix: str, text: str = "") -> Any:
    """Settings typed as `prefix.name=value`: the fields of a dataclass, or any names where `kind` is dict."""
    return dataclasses.field(default_factory=kind, metadata={"help": text, "prefix": f"{prefix}."})


def unknown(what: str, word: str, known: Collection[str]) -> BadInput:
    nearest = difflib.get_close_matches(word.lower(), known, n=1, cutoff=0.4)
    hint = f"did you mean {nearest[0]}?" if nearest else f"choose from {', '.join(known)}"
    return BadInput(f"unknown {what} {word!r}; {hint}")


def parse(options: type[T], given: Mapping[str, str], prefix: str = "") -> T:
    names = [name for name, _, _ in describe(options, prefix)]
    open_groups = tuple(name.removesuffix("NAME") for name in names if name.endswith(".NAME"))
    for name in given:
        if name not in names and not name.startswith(open_groups):
            raise unknown("key", name, names)
    values: dict[str, Any] = {}
    for field, kind in _fields(options):
        name = prefix + field.name
        if inner := field.metadata.get("prefix"):
            own = {name: text for name, text in given.items() if name.startswith(inner)}
            is_open = field.default_factory is dict
            values[field.name] = (
                {name.removeprefix(inner): text for name, text in own.items()} if is_open else parse(kind, own, inner)
            )
        elif name in given:
            values[field.name] = _checked(name, convert(name, given[name], kind), field.metadata)
        elif field.default is dataclasses.MISSING:
            raise BadInput(f"{name}= is required: {field.metadata['help']}")
    return options(**values)


def describe(options: type, prefix: str = "") -> Iterator[tuple[str, str, str]]:
    """Each key's name, default and help."""
    for field, kind in _fields(options):
        inner = field.metadata.get("prefix")
        if inner and field.default_factory is not dict:
            yield from describe(kind, inner)
        elif inner:
            yield f"{inner}NAME", "", field.metadata["help"]
        else:
            default = {dataclasses.MISSING: "(required)", None: "(none)"}.get(field.default, str(field.default))
            choices = f" [{'|'.join(typing.get_args(kind))}]" if typing.get_origin(kind) is Literal else ""
            yield prefix + field.name, default.lower() if kind is bool else default, field.metadata["help"] + choices


def convert(name: str, text: str, kind: Any) -> Any:
    """The value of type `kind` that `text` spells."""
    is_union = typing.get_origin(kind) in (types.UnionType, typing.Union)
    kinds = [one for one in typing.get_args(kind) if one is not type(None)] if is_union else [kind]
    words = [word for one in kinds if typing.get_origin(one) is Literal for word in typing.get_args(one)]
    plain = next((one for one in kinds if one in KINDS), None)
    if text.lower() in words:
        return text.lower()
    if plain is None:
        raise unknown(f"{name} value", text, words)
    try:
        value = BOOLEANS[text.lower()] if plain is bool else Path(text).expanduser() if plain is Path else plain(text)
        if text and (not isinstance(value, float) or math.isfinite(value)):
            return value
    except (KeyError, ValueError, RuntimeError):
        pass
    raise BadInput(f"{name} must be {' or '.join([KINDS[plain], *words])}, not {text!r}")


def _checked(name: str, value: Any, rules: Mapping[str, Any]) -> Any:
    if isinstance(value, int | float):
        if rules["low"] is not None and value < rules["low"]:
            raise BadInput(f"{name} must be at least {rules['low']:g}, not {value:g}")
        if rules["high"] is not None and value > rules["high"]:
            raise BadInput(f"{name} must be at most {rules['high']:g}, not {value:g}")
    if rules["exists"] and isinstance(value, Path) and not value.exists():
        raise BadInput(f"{name}: {value} does not exist")
    return value


def _fields(options: type) -> list[tuple[dataclasses.Field[Any], Any]]:
    hints = typing.get_type_hints(options)
    return [(field, hints[field.name]) for field in dataclasses.fields(options)]
