"""The `services` file: each application class's class of service, and how the network treats each service."""

import dataclasses
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from seglab import keys, paths
from seglab.config import read_yaml
from seglab.console import notice
from seglab.errors import BadInput
from seglab.limits import SERVICES

UNMAPPED = "moderate"
NAMED_IN_NOTICE = 5


@dataclass(frozen=True)
class Treatment:
    dscp: int = keys.key(..., "the mark on its packets", low=0, high=63)
    priority: int = keys.key(..., "the lowest number is served first", low=0, high=7)
    share: float = keys.key(..., "the part of a link that it is sure to get", low=0.01, high=1)
    path: Literal["delay", "capacity", "hops"] = keys.key(..., "least delay, remaining capacity, or all shortest paths")


TREATMENTS = {
    "sensitive": Treatment(46, 0, 0.4, "delay"),
    "moderate": Treatment(18, 1, 0.3, "hops"),
    "tolerant": Treatment(8, 2, 0.3, "capacity"),
}


@dataclass(frozen=True)
class Services:
    classes: Mapping[str, str] = field(default_factory=dict)  # by case-folded class name
    treatments: Mapping[str, Treatment] = field(default_factory=TREATMENTS.copy)  # in the order of SERVICES
    given: Mapping[str, str] = field(default_factory=dict)  # those classes that the user's own file names
    _noticed: set[str] = field(default_factory=set, compare=False, repr=False)

    def indices(self, classes: Sequence[str]) -> list[int]:
        """Each class's service, as an index into SERVICES. An unmapped class is named in a notice, once."""
        known = {service: service for service in SERVICES} | dict(self.classes)
        unmapped = sorted({name for name in classes if name and name.casefold() not in known} - self._noticed)
        if unmapped:
            self._noticed.update(unmapped)
            more = f" and {len(unmapped) - NAMED_IN_NOTICE} more" if len(unmapped) > NAMED_IN_NOTICE else ""
            names = ", ".join(unmapped[:NAMED_IN_NOTICE])
            notice(f"No class of service for {names}{more}: treated as {UNMAPPED}. services=FILE.yaml maps them.")
        return [SERVICES.index(known.get(name.casefold(), UNMAPPED)) for name in classes]


def read_services(path: Path | None = None) -> Services:
    """The file at `path`, laid over the bundled trace's. What it leaves out keeps its default."""
    content = read_yaml(path or paths.SERVICES)
    try:
        sections = _section(content, "section", ("classes", "services"))
        classes, treatments = _classes(sections.get("classes")), _treatments(sections.get("services"))
    except BadInput as error:
        raise BadInput(f"{path or paths.SERVICES}: {error}") from error
    return (
        Services({**read_services().classes, **classes}, treatments, classes) if path else Services(classes, treatments)
    )


def _classes(section: Any) -> dict[str, str]:
    classes = {}
    for name, service in _section(section, "class").items():
        if not isinstance(service, str):
            raise BadInput(f"class {name} needs one of {', '.join(SERVICES)}, as in `{name}: {UNMAPPED}`")
        classes[name] = service.strip().casefold()
        if classes[name] not in SERVICES:
            raise keys.unknown("class of service", service, SERVICES)
    return classes


def _treatments(section: Any) -> dict[str, Treatment]:
    given = _section(section, "service", SERVICES)
    treatments = {}
    for service, default in TREATMENTS.items():
        changes = _section(given.get(service), f"setting of {service}")
        if not all(isinstance(value, str) for value in changes.values()):
            raise BadInput(f"each setting of {service} needs one plain value")
        settings = {f"{service}.{name}": str(value) for name, value in (dataclasses.asdict(default) | changes).items()}
        treatments[service] = keys.parse(Treatment, settings, f"{service}.")
    marks = [treatment.dscp for treatment in treatments.values()]
    if len(set(marks)) < len(marks):
        raise BadInput(f"each service needs a dscp of its own, and they have {', '.join(map(str, marks))}")
    if (total := round(sum(treatment.share for treatment in treatments.values()), 6)) > 1:
        raise BadInput(f"the services' shares add up to {total:g}, which is more than the whole link")
    return treatments


def _section(content: Any, what: str, known: Collection[str] = ()) -> dict[str, Any]:
    """A map by case-folded key."""
    if not isinstance(content, dict | None):
        raise BadInput(f"expected a `name: value` line for each {what}")
    section: dict[str, Any] = {}
    for typed, value in (content or {}).items():
        name = typed.strip().casefold()
        if known and name not in known:
            raise BadInput(f"unknown {what} {typed!r}; choose from {', '.join(known)}")
        if name in section and section[name] != value:
            raise BadInput(f"{what} {typed} is given twice")
        section[name] = value
    return section
