"""Feedback graphs: the graph itself, processes of graphs, file readers and invariants."""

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
from fbg_gym.graphs.readers import read_graph

__all__ = [
    "FeedbackGraph",
    "FractionalDomination",
    "GraphFunction",
    "GraphSequence",
    "Invariant",
    "arms_by_observability",
    "as_graph",
    "clique_cover_number",
    "domination_number",
    "fractional_domination",
    "greedy_dominating_set",
    "independence_number",
    "mas_number",
    "observability",
    "read_graph",
    "weak_domination_number",
]
