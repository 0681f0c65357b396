"""YAML files of settings."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import yaml

from seglab.errors import BadInput

MAX_BYTES = 256 * 1024
MAX_KEYS = 1_000


class _TextLoader(yaml.SafeLoader):
    """Keeps values as they were typed, so that `010`, `no` and `1:30` do not turn into numbers and booleans."""

    yaml_implicit_resolvers = {  # noqa: RUF012
        first: [rule for rule in rules if rule[0].endswith(":null")]
        for first, rules in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        mapping: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        for name, value in node.value:
            if not isinstance(name, yaml.ScalarNode):
                raise yaml.MarkedYAMLError(problem="a key must be plain text", problem_mark=name.start_mark)
            if name.value in mapping:
                raise yaml.MarkedYAMLError(problem=f"{name.value} is given twice", problem_mark=name.start_mark)
            mapping[name.value] = self.construct_object(value, deep=True)
            if name.value == "<<" and isinstance(mapping["<<"], dict):
                merged = mapping.pop("<<")
        return merged | mapping


def read_yaml(path: Path) -> dict[str, Any]:
    """The map that a file holds. Its keys and plain values are text, and an empty value is None."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise BadInput(f"{path} is larger than {MAX_BYTES // 1024} KiB, the limit for a YAML file")
        documents = [document for document in yaml.load_all(content, _TextLoader) if document is not None]
    except OSError as error:
        raise BadInput(f"cannot read {path}: {error.strerror}") from error
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise BadInput(f"{path}{line}: {error.problem}; expected `key: value` lines, indented with spaces") from error
    except yaml.YAMLError as error:
        raise BadInput(f"{path} is not UTF-8 text; save it as UTF-8") from error
    except (RecursionError, ValueError, KeyError, AttributeError) as error:
        raise BadInput(f"{path} is nested too deeply, or has a value that does not fit its !!tag") from error
    if not documents:
        raise BadInput(f"{path} is empty")
    if len(documents) > 1 or not isinstance(documents[0], dict):
        raise BadInput(f"{path} must hold one set of `key: value` lines")
    return documents[0]


def read_config(path: Path) -> dict[str, str]:
    """Settings as the command line spells them. Nested maps give dotted keys, and an empty value keeps the default."""
    # Aliases can make a small file stand for endless keys.
    pairs = list(islice(_flatten(read_yaml(path), ""), MAX_KEYS + 1))
    if len(pairs) > MAX_KEYS:
        raise BadInput(f"{path} has more than {MAX_KEYS:,} keys")
    settings: dict[str, str] = {}
    for name, value in pairs:
        if value is None or value == {}:
            continue
        items = value if isinstance(value, list) else [value]
        if not all(isinstance(item, str) for item in items):
            raise BadInput(f"{path}: {name} must be a plain value, or a list of them")
        if name in settings:
            raise BadInput(f"{path}: {name} is given twice")
        settings[name] = ",".join(item.strip() for item in items)
    return settings


def _flatten(mapping: dict[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for name, value in mapping.items():
        dotted = prefix + name.strip().lower()
        if isinstance(value, dict) and value:
            yield from _flatten(value, f"{dotted}.")
        else:
            yield dotted, value
