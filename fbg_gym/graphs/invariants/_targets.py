"""The three kinds of domination, each as a set cover in which the arms are the sets."""

from typing import Any

import numpy as np

from fbg_gym.arrays import Flags
from fbg_gym.errors import InputError, check_flag
from fbg_gym.graphs.convert import as_graph, as_judged_graph
from fbg_gym.graphs.graph import FeedbackGraph, Rows, SelfLoops
from fbg_gym.graphs.invariants import _sparse
from fbg_gym.graphs.invariants._observability import classify


def every_arm(graph: FeedbackGraph) -> tuple[Rows, Rows]:
    """The sets and their transpose, when all arms need covering and each covers itself."""
    sets = graph.rows if graph.has_self_loop.all() else _sparse.with_loops(graph.rows)
    return sets, _sparse.transpose(sets, graph.n_arms) if graph.directed else sets


def weak_arms(graph: FeedbackGraph) -> tuple[Rows, Rows]:
    """The sets and their transpose, when the weakly observable arms need revealing."""
    return _only(graph, classify(graph)["weak"])


def by_option(given: Any, loopless_only: bool, self_loops: SelfLoops | None) -> tuple[Rows, Rows]:
    """The sets and their transpose, to cover the arms without a self-loop or else every arm."""
    if not check_flag("loopless_only", loopless_only):
        return every_arm(as_graph(given, self_loops or "add"))  # Loops then change nothing.
    graph = as_judged_graph(given, self_loops)
    unobservable = classify(graph)["unobservable"]
    if unobservable.any():
        arm = int(unobservable.argmax())
        raise InputError(
            f"No arm reveals arm {graph.labels[arm]!r}, so the arms without a self-loop cannot "
            "all be covered. Give it a self-loop or an edge from another arm."
        )
    return _only(graph, ~graph.has_self_loop)


def _only(graph: FeedbackGraph, targets: Flags) -> tuple[Rows, Rows]:
    sets = _sparse.restrict(graph.rows, np.ones(graph.n_arms, np.bool_), targets)
    return sets, _sparse.transpose(sets, int(targets.sum()))
