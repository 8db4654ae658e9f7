"""How hard a graph makes learning, and which agents suit it."""

import math
import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from fbg_agents.core import registry
from fbg_agents.experiments.resolve_agents import as_player
from fbg_gym.assemble import assemble
from fbg_gym.errors import check_real
from fbg_gym.game import Game
from fbg_gym.graphs import FeedbackGraph, invariants
from fbg_gym.graphs.convert import as_judged_graph
from fbg_gym.graphs.graph import SelfLoops
from fbg_gym.graphs.invariants import FractionalDomination, Invariant, Observability

NUMBERS = {
    "alpha": ("independence number", "independent set"),
    "mas": ("largest acyclic set", "acyclic set"),
    "clique-cover": ("clique cover number", "clique cover, by colour"),
    "gamma": ("domination number", "dominating set"),
    "delta": ("weak domination number", "weakly dominating set"),
}
"""The name of each invariant, and of its witness."""
_PREFERRED = {
    "iid": ("ts-n", "loopless-elimination", "explore-then-commit"),
    "any": ("hedge", "q-ftrl", "exp3-g"),
}
"""For each kind of losses, the agents to recommend: the first whose guarantee holds."""


@dataclass(frozen=True)
class Diagnosis:
    """The invariants of a graph, and what follows from them."""

    source: str
    graph: FeedbackGraph
    numbers: dict[str, Invariant[Any]]
    fractional: FractionalDomination
    greedy: tuple[int, ...]
    observability: Observability
    arms: dict[Observability, tuple[int, ...]]
    agents: list[dict[str, Any]]
    refused: dict[str, str]

    def rate(self) -> dict[str, Any]:
        """The minimax regret up to logarithms, as ``coefficient * T ** exponent``, or above it."""
        if self.graph.n_arms == 1:
            return {"formula": "0", "coefficient": 0.0, "exponent": 0.0, "exact": True}
        if self.observability == "unobservable":
            return {"formula": "T", "coefficient": 1.0, "exponent": 1.0, "exact": True}
        if self.observability == "weak":
            formula = "delta^(1/3) T^(2/3)"
            number = self.numbers["delta"]
            root = 1 / 3
        else:
            formula = "sqrt(alpha T)"
            number = self.numbers["alpha"]
            root = 1 / 2
        scale = {"coefficient": number.upper**root, "exponent": 1 - root}
        return {"formula": formula, **scale, "exact": number.exact}

    def recommended(self) -> dict[str, dict[str, Any]]:
        """One of ``agents`` for i.i.d. losses and one for any, where a guarantee holds."""
        by_name = {agent["name"]: agent for agent in self.agents}
        found = {}
        for losses, names in _PREFERRED.items():
            suited = [name for name in names if by_name.get(name, {}).get("losses") == losses]
            if suited:
                found[losses] = by_name[suited[0]]
        return found

    def as_json(self) -> dict[str, Any]:
        """Everything, for programs. Arms appear as numbers, which index ``labels``."""
        graph, fractional = self.graph, self.fractional
        return {
            "version": 1,
            "graph": self.source,
            "n_arms": graph.n_arms,
            "n_edges": graph.n_edges,
            "directed": graph.directed,
            "self_loops": int(graph.has_self_loop.sum()),
            "notes": list(graph.notes),
            "observability": self.observability,
            "minimax_rate": self.rate(),
            "invariants": {
                name: {"lower": n.lower, "upper": n.upper, "exact": n.exact, "witness": n.witness}
                for name, n in self.numbers.items()
            },
            "fractional_domination": {
                "lower": fractional.lower,
                "upper": fractional.value,
                "exact": fractional.exact,
            },
            "greedy_dominating_set": self.greedy,
            "weak_arms": self.arms["weak"],
            "unobservable_arms": self.arms["unobservable"],
            "labels": [name if isinstance(name, int) else str(name) for name in graph.labels],
            "recommended": {losses: agent["name"] for losses, agent in self.recommended().items()},
            "agents": self.agents,
            "refused": self.refused,
        }


def diagnose(
    graph: Any,
    *,
    time_limit: float = 10.0,
    self_loops: SelfLoops | None = None,
    progress: Callable[[str], object] = str,
) -> Diagnosis:
    """Work out every invariant, each within ``time_limit``. ``progress`` is told as each starts."""
    if time_limit != math.inf:
        check_real("time_limit", time_limit, 0)
    source = os.fspath(graph) if isinstance(graph, str | os.PathLike) else "graph"
    graph = as_judged_graph(graph, self_loops)
    functions: dict[str, Callable[..., Invariant[Any]]] = {
        "alpha": invariants.independence_number,
        "mas": invariants.mas_number,
        "clique-cover": invariants.clique_cover_number,
        "gamma": invariants.domination_number,
        "delta": invariants.weak_domination_number,
    }
    numbers: dict[str, Invariant[Any]] = {}
    for name, function in functions.items():
        progress(NUMBERS[name][0])
        same_as_alpha = name == "mas" and graph.symmetric
        numbers[name] = (
            numbers["alpha"] if same_as_alpha else function(graph, time_limit=time_limit)
        )
    progress("fractional domination")
    limit = None if time_limit == math.inf else time_limit
    return Diagnosis(
        source,
        graph,
        _tightened(numbers),
        invariants.fractional_domination(graph, time_limit=limit),
        invariants.greedy_dominating_set(graph),
        invariants.observability(graph),
        invariants.arms_by_observability(graph),
        *_agents_for(graph),
    )


def _tightened(numbers: dict[str, Invariant[Any]]) -> dict[str, Invariant[Any]]:
    """Tighten each interval by alpha <= mas <= clique cover."""
    alpha, mas, cover = (numbers[name] for name in ("alpha", "mas", "clique-cover"))
    best = max(mas, alpha, key=lambda number: number.lower)
    mas = replace(best, upper=min(mas.upper, cover.upper))
    alpha = replace(alpha, upper=min(alpha.upper, mas.upper))
    cover = replace(cover, lower=max(cover.lower, mas.lower))
    return numbers | {"alpha": alpha, "mas": mas, "clique-cover": cover}


def _agents_for(graph: FeedbackGraph) -> tuple[list[dict[str, Any]], dict[str, str]]:
    """The agents that can play the graph when it is disclosed, and why the others cannot.

    ``losses`` says what an agent's guarantee covers here: "any" sequence, "iid" ones, or None.
    """
    parts = assemble(graph, "bernoulli", n_arms=None, horizon=None, self_loops="as-given")
    games = {"any": Game(parts, "informed"), "iid": Game(parts, "informed")}
    games["any"].facts = replace(games["any"].facts, iid=False)
    learnable = invariants.observability(graph) != "unobservable"
    agents, refused = [], {}
    for name in registry.names():
        player = as_player(name)
        if getattr(getattr(player, "agent", player), "settings", ("standard",)) != ("standard",):
            continue  # It is made for another setting, such as switching costs.
        if reason := player.refusal(games["iid"]):
            refused[name] = reason
            continue
        covered = [
            losses
            for losses, game in games.items()
            if learnable and not player.refusal(game) and not player.notes(game)
        ]
        claims = not player.about.guarantee.startswith("none")
        agents.append(
            {
                "name": name,
                "losses": covered[0] if covered and claims else None,
                "graph": player.needs.graph,
                "guarantee": player.about.guarantee,
                "notes": player.notes(games["iid"]),
            }
        )
    return agents, refused
