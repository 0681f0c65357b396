"""What every switch should hold."""

from dataclasses import dataclass, field
from functools import cached_property

import networkx as nx

from seglab.entries import classifier, forwarding
from seglab.entries.addresses import AddressPlan
from seglab.entries.entry import Entry
from seglab.entries.routes import Routes, compute_routes
from seglab.model.parts import Model
from seglab.model.services import Services
from seglab.topology.graph import Topology


@dataclass(frozen=True, kw_only=True)
class Desired:
    topology: Topology
    model: Model
    plan: AddressPlan
    services: Services = field(default_factory=Services)
    by_class: bool = True
    bank: int = 0
    failed: frozenset[frozenset[str]] = frozenset()

    def entries(self, switch: str) -> list[Entry]:
        return [entry for group in self.groups(switch).values() for entry in group]

    def groups(self, switch: str) -> dict[str, list[Entry]]:
        """The entries that change together."""
        fixed = forwarding.fixed_entries(self.topology, switch, self.plan, self.services.treatments)
        return {"fixed": list(fixed), "paths": self.paths(switch), "classifier": self.classifier(switch)}

    def paths(self, switch: str) -> list[Entry]:
        return list(forwarding.route_entries(self.topology, switch, self.routes))

    def classifier(self, switch: str) -> list[Entry]:
        """Only edge switches classify."""
        return self._classifier if switch in self.topology.edges else []

    def waves(self, failed_before: frozenset[frozenset[str]]) -> list[list[str]]:
        """The order in which to change routes. Those who sent toward a failed link must stop before its ends turn
        packets back, and the ends of a mended one must use it before others send toward it."""
        if not (ends := {switch for link in self.failed ^ failed_before for switch in link}):
            return [self.topology.switches]
        outward = list(nx.bfs_layers(nx.Graph((link.node, link.peer) for link in self.topology.trunks), ends))
        return outward[::-1] if self.failed - failed_before else outward

    @cached_property
    def routes(self) -> Routes:
        """Where failures leave no way, the whole network's hops stay, in case the links are back."""
        goals = forwarding.goals(self.services.treatments, self.by_class)
        routes = compute_routes(self.topology, goals, self.failed)
        reaching = len(self.topology.switches) - 1
        if any(len(hops) < reaching for by_service in routes.values() for hops in by_service):
            for edge, by_service in compute_routes(self.topology, goals).items():
                routes[edge] = [whole | left for whole, left in zip(by_service, routes[edge], strict=True)]
        return routes

    @cached_property
    def _classifier(self) -> list[Entry]:
        return classifier.classifier_entries(self.model, self.plan, self.bank)
