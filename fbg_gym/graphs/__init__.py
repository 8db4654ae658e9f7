"""Feedback graphs: the graph itself, processes of graphs, file readers and invariants."""

from typing import TYPE_CHECKING, Any

from fbg_gym.graphs.convert import as_graph
from fbg_gym.graphs.given import GraphFunction, GraphSequence
from fbg_gym.graphs.graph import FeedbackGraph
from fbg_gym.graphs.invariants import (
    FractionalDomination,
    Invariant,
    arms_by_observability,
    clique_cover_number,
    domination_number,
    fractional_domination,
    greedy_dominating_set,
    independence_number,
    mas_number,
    observability,
    weak_domination_number,
)
from fbg_gym.graphs.probabilistic import ProbabilisticGraph
from fbg_gym.graphs.readers import read_graph

if TYPE_CHECKING:
    from fbg_gym.graphs.drawing import draw_graph

__all__ = [
    "FeedbackGraph",
    "FractionalDomination",
    "GraphFunction",
    "GraphSequence",
    "Invariant",
    "ProbabilisticGraph",
    "arms_by_observability",
    "as_graph",
    "clique_cover_number",
    "domination_number",
    "draw_graph",
    "fractional_domination",
    "greedy_dominating_set",
    "independence_number",
    "mas_number",
    "observability",
    "read_graph",
    "weak_domination_number",
]


def __getattr__(name: str) -> Any:
    if name != "draw_graph":  # It loads matplotlib, so it waits until it is asked for.
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from fbg_gym.graphs.drawing import draw_graph

    return draw_graph
