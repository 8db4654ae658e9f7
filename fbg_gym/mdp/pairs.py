"""Feedback graphs on state-action pairs. Pair (s, a) has the number s A + a."""

import re
from collections.abc import Callable, Hashable, Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np

from fbg_gym.arrays import Flags, Ints
from fbg_gym.errors import InputError
from fbg_gym.graphs.convert import GRAPH_FAMILIES, as_graph_or_process
from fbg_gym.graphs.graph import FeedbackGraph
from fbg_gym.limits import check_dense_size
from fbg_gym.strings import parse_name_or_path

Relation = Callable[[Ints, Ints, Ints, Ints], Flags]
"""Given arrays s, a, s2 and a2, whether taking (s, a) reveals (s2, a2)."""

RELATIONS: dict[str, Relation] = {
    "same-state": lambda s, a, s2, a2: s == s2,
    "same-action": lambda s, a, s2, a2: a == a2,
}


def pair_graph(
    graph: Any, n_states: int, n_actions: int, relations: Mapping[str, Relation] = RELATIONS
) -> FeedbackGraph:
    """Convert ``graph`` to one whose arms are the pairs, in order, and are labelled (s, a)."""
    n_pairs = n_states * n_actions
    labels = [divmod(pair, n_actions) for pair in range(n_pairs)]
    if isinstance(graph, str):
        if graph in relations:
            check_dense_size(f"The graph {graph!r}", n_pairs, "Give a sparse array.")
            s, a = np.divmod(np.arange(n_pairs), n_actions)
            return FeedbackGraph(relations[graph](s[:, None], a[:, None], s, a), labels=labels)
        name = parse_name_or_path("graph", graph, ["empty", *relations, *GRAPH_FAMILIES])[0].name
        if name != graph and name in ("empty", *relations):
            raise InputError(f"The graph {name!r} takes no options, got {graph!r}.")
        graph = "bandit" if graph == "empty" else graph
    converted = as_graph_or_process(graph, "add", n_pairs)
    given = converted if isinstance(converted, FeedbackGraph) else converted.constant
    if given is None:
        raise InputError(
            f"An MDP has one fixed graph, but {graph!r} changes. Fix it with a seed where the "
            "family takes one, as in 'erdos-renyi:p=0.1,seed=0'."
        )
    pairs = _pairs(given.labels, n_states, n_actions)
    if not given.has_self_loop.all():
        arm = given.has_self_loop.argmin()
        raise InputError(
            f"The pair {labels[pairs[arm]]} has no self-loop, but a learner always sees the "
            "step that it takes. Add all self-loops."
        )
    sources, targets = given.edges()
    return FeedbackGraph.from_edges(
        n_pairs,
        pairs[sources],
        pairs[targets],
        directed=given.directed,
        labels=labels,
        notes=given.notes,
    )


def _pairs(nodes: Sequence[Hashable], n_states: int, n_actions: int) -> Ints:
    """The number of the pair that each node stands for."""
    n_pairs = n_states * n_actions
    nodes = [_as_tuple(node) for node in nodes]
    if any(isinstance(node, tuple) for node in nodes):
        return np.array([_number(node, n_states, n_actions) for node in nodes])
    if len(nodes) != n_pairs:
        raise InputError(
            f"The graph has {len(nodes):,} nodes, but {n_states:,} states and {n_actions:,} "
            f"actions make {n_pairs:,} pairs. Give each pair a node (in an edge list, a "
            "self-loop will do), or name the nodes (state, action)."
        )
    numbers = {str(pair): pair for pair in range(n_pairs)}
    for node in nodes:
        if str(node) not in numbers:
            raise InputError(
                f"The graph's node {node!r} is no pair. Number the nodes state * {n_actions} + "
                f"action, from 0 to {n_pairs - 1}, or name them (state, action)."
            )
    return np.array([numbers[str(node)] for node in nodes])


def _as_tuple(node: Hashable) -> Hashable:
    """Undo what saving a graph to a file does to a node named (s, a)."""
    found = re.fullmatch(r"\((\d+), ?(\d+)\)", node) if isinstance(node, str) else None
    return (int(found[1]), int(found[2])) if found else node


def _number(node: Hashable, n_states: int, n_actions: int) -> int:
    if isinstance(node, tuple) and len(node) == 2 and all(isinstance(i, Integral) for i in node):
        state, action = map(int, node)
        if 0 <= state < n_states and 0 <= action < n_actions:
            return state * n_actions + action
    raise InputError(
        f"The graph's node {node!r} is no (state, action) with a state from 0 to {n_states - 1} "
        f"and an action from 0 to {n_actions - 1}."
    )
