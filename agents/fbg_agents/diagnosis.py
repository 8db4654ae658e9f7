"""How hard a graph makes learning, and which agents suit it."""

import math
import os
import textwrap
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from fbg_agents import registry
from fbg_agents.experiments.files import check_writable
from fbg_agents.experiments.players import as_player
from fbg_agents.experiments.tables import aligned
from fbg_gym.assemble import assemble
from fbg_gym.errors import InputError, check_choice, check_real
from fbg_gym.game import Game
from fbg_gym.graphs import FeedbackGraph, invariants
from fbg_gym.graphs.convert import as_graph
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
_CLASSES = {"strong": "strongly observable", "weak": "weakly observable"}
_FAULTS = {
    "weak": "with no self-loop that not all others reveal",
    "unobservable": "that nothing reveals",
}
_SHOWN_ARMS = 5
_WIDTH = 100

PathLike = str | os.PathLike[str]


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
            formula, number, root = "delta^(1/3) T^(2/3)", self.numbers["delta"], 1 / 3
        else:
            formula, number, root = "sqrt(alpha T)", self.numbers["alpha"], 1 / 2
        scale = {"coefficient": number.upper**root, "exponent": 1 - root}
        return {"formula": formula, **scale, "exact": number.exact}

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
            "agents": self.agents,
            "refused": self.refused,
        }

    def draw(self, path: PathLike, mark: str | None = None) -> None:
        """Save a picture, with the witness of ``mark``; by default, of what sets the rate."""
        from fbg_agents.experiments.plots import save_figure
        from fbg_gym.graphs.drawing import draw_graph

        mark = mark or ("delta" if self.observability == "weak" else "alpha")
        number = self.numbers[check_choice("invariant", mark, NUMBERS)]
        label = f"{NUMBERS[mark][1]}: {len(number.witness):,}"
        label += "" if number.exact else f" ({mark} is {number})"
        figure = draw_graph(self.graph, number.witness, label=label)
        title = f"{os.path.basename(self.source)}: {self._size()}"
        figure.suptitle(title, fontsize=9, parse_math=False, wrap=True)
        save_figure(figure, path)

    def __str__(self) -> str:
        loops = int(self.graph.has_self_loop.sum())
        share = "all" if loops == self.graph.n_arms else f"{loops:,} of the"
        heading = [f"{self.source}: {self._size()}, {share} self-loops"]
        heading += [_wrapped(f"Note: {note}") for note in self.graph.notes]
        return "\n\n".join(["\n".join(heading), self._table(), self._verdict(), self._advice()])

    def _size(self) -> str:
        kind = "directed" if self.graph.directed else "undirected"
        return (
            f"{_counted(self.graph.n_arms, 'arm')}, {_counted(self.graph.n_edges, kind + ' edge')}"
        )

    def _table(self) -> str:
        labels = self.graph.labels
        rows = [("invariant", "value", "witness")]
        for name, number in self.numbers.items():
            if name == "clique-cover":
                title, sizes = NUMBERS[name][0], sorted(map(len, number.witness), reverse=True)
                witness = f"cliques of size {_some(range(len(sizes)), sizes)}"
            else:
                title, witness = f"{NUMBERS[name][0]}, {name}", _some(number.witness, labels)
            rows.append((title, str(number), witness))
        low, high = self.fractional.lower, self.fractional.value
        span = f"{math.floor(100 * low) / 100:.2f} to {math.ceil(100 * high) / 100:.2f}"
        rows.append(("fractional domination", f"{high:.2f}" if self.fractional.exact else span, ""))
        rows.append(("greedy dominating set", str(len(self.greedy)), _some(self.greedy, labels)))
        table = aligned(rows, "<><")
        if not (self.fractional.exact and all(number.exact for number in self.numbers.values())):
            table += "\nBoth ends of a range are proved. A longer --time-limit may narrow it."
        return table

    def _verdict(self) -> str:
        kind, rate, n = self.observability, self.rate(), self.graph.n_arms
        first = f"The graph is {_CLASSES.get(kind, kind)}"
        if kind != "strong":
            arms = self.arms[kind]
            first += f", because of {_counted(len(arms), 'arm')} {_FAULTS[kind]}: "
            first += _some(arms, self.graph.labels)
        if n == 1:
            second = "With one arm there is no regret."
        elif kind == "unobservable":
            second = "Minimax regret is linear in T: no agent can learn in the worst case."
        else:
            growth = "sqrt(T)" if kind == "strong" else "T^(2/3)"
            second = (
                f"Minimax regret, up to constants and logarithms, for T >= K^3: {rate['formula']} "
                f"{'=' if rate['exact'] else '<='} {_rounded_up(rate['coefficient'])} {growth}.\n"
                f"A plain bandit on {n:,} arms has sqrt(K T) = {_rounded_up(n**0.5)} sqrt(T)."
            )
        return f"{_wrapped(first + '.')}\n{second}"

    def _advice(self) -> str:
        parts = []
        for losses, title in (("any", "any losses fixed in advance"), ("iid", "i.i.d. losses")):
            rows = [
                (agent["name"], agent["graph"], agent["guarantee"])
                for agent in self.agents
                if agent["losses"] == losses
            ]
            if rows:
                table = aligned([("agent", "needs the graph", "regret"), *rows], "<<<")
                parts.append(f"Agents that suit, for {title}\n{table}")
        if not parts:
            parts.append("No built-in agent has a guarantee on this graph.")
        others = [agent["name"] for agent in self.agents if agent["losses"] is None]
        rest = (("Run here with no guarantee", others), ("Cannot play here", list(self.refused)))
        lines = [_wrapped(f"{title}: {', '.join(names)}.") for title, names in rest if names]
        return "\n\n".join([*parts, "\n".join(lines)]).rstrip()


def diagnose(
    graph: Any,
    *,
    time_limit: float = 10.0,
    self_loops: SelfLoops = "add",
    progress: Callable[[str], object] = str,
) -> Diagnosis:
    """Work out every invariant, each within ``time_limit``. ``progress`` is told as each starts."""
    if time_limit != math.inf:
        check_real("time_limit", time_limit, 0)
    source = os.fspath(graph) if isinstance(graph, str | os.PathLike) else "graph"
    graph = as_graph(graph, self_loops)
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
        _chained(numbers),
        invariants.fractional_domination(graph, time_limit=limit),
        invariants.greedy_dominating_set(graph),
        invariants.observability(graph),
        invariants.arms_by_observability(graph),
        *_standings(graph),
    )


def check_picture(path: PathLike | None, mark: str | None) -> None:
    """Refuse a picture that could not be drawn, before any time is spent."""
    if mark is not None:
        check_choice("invariant", mark, NUMBERS)
        if path is None:
            raise InputError("--mark chooses what a picture shows; add --plot graph.png.")
    if path is not None:
        from fbg_agents.experiments.plots import figure_format

        figure_format(path)
        check_writable(path)


def _chained(numbers: dict[str, Invariant[Any]]) -> dict[str, Invariant[Any]]:
    """Tighten each interval by alpha <= mas <= clique cover."""
    alpha, mas, cover = (numbers[name] for name in ("alpha", "mas", "clique-cover"))
    best = max(mas, alpha, key=lambda number: number.lower)
    mas = replace(best, upper=min(mas.upper, cover.upper))
    alpha = replace(alpha, upper=min(alpha.upper, mas.upper))
    cover = replace(cover, lower=max(cover.lower, mas.lower))
    return numbers | {"alpha": alpha, "mas": mas, "clique-cover": cover}


def _standings(graph: FeedbackGraph) -> tuple[list[dict[str, Any]], dict[str, str]]:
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


def _some(arms: Sequence[int], labels: Sequence[Hashable]) -> str:
    names = [str(labels[arm]) for arm in arms[:_SHOWN_ARMS]]
    while len(names) > 1 and len(", ".join(names)) > 36:
        names.pop()
    more = len(arms) - len(names)
    return ", ".join(names) + (f" and {more:,} more" if more else "")


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _rounded_up(value: float) -> str:
    return f"{math.ceil(100 * value - 1e-9) / 100:g}"


def _wrapped(text: str) -> str:
    return textwrap.fill(text, _WIDTH, subsequent_indent="  ", break_on_hyphens=False)
