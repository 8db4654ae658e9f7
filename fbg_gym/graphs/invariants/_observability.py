"""The three classes of graph of Alon, Cesa-Bianchi, Dekel and Koren (COLT 2015)."""

from typing import Any, Literal

import numpy as np

from fbg_gym.arrays import Flags
from fbg_gym.graphs.convert import as_judged_graph
from fbg_gym.graphs.graph import FeedbackGraph, SelfLoops

Observability = Literal["strong", "weak", "unobservable"]


def observability(graph: Any, *, self_loops: SelfLoops | None = None) -> Observability:
    """The class of the graph's least observable arm, which sets the minimax regret.

    Up to logarithms, and once T >= K^3, that regret is sqrt(alpha T) for ``"strong"``,
    delta^(1/3) T^(2/3) for ``"weak"`` and T for ``"unobservable"``, where delta is the weak
    domination number. :func:`arms_by_observability` names the arms responsible.

    Args:
        graph: A FeedbackGraph, or anything that ``as_graph`` takes.
        self_loops: Applies if ``graph`` needs converting; ``"add"`` makes every graph strong. By
            default a graph that lists some self-loops is judged as given, and one that lists
            none gets all.

    Example:
        >>> observability([[1, 1], [0, 0]], self_loops="as-given")  # Apple tasting.
        'strong'
        >>> observability([[1, 1, 1], [0, 0, 0], [0, 0, 0]], self_loops="as-given")
        'weak'
    """
    flags = classify(as_judged_graph(graph, self_loops))
    if flags["unobservable"].any():
        return "unobservable"
    return "weak" if flags["weak"].any() else "strong"


def arms_by_observability(
    graph: Any, *, self_loops: SelfLoops | None = None
) -> dict[Observability, tuple[int, ...]]:
    """The arms of each class.

    An arm is unobservable if no arm reveals it, strong if it reveals itself or every other arm
    reveals it, and weak otherwise. The arguments are those of :func:`observability`.

    Example:
        >>> arms_by_observability([[1, 1, 0], [0, 0, 0], [0, 0, 0]], self_loops="as-given")
        {'strong': (0,), 'weak': (1,), 'unobservable': (2,)}
    """
    flags = classify(as_judged_graph(graph, self_loops))
    return {name: tuple(np.flatnonzero(arms).tolist()) for name, arms in flags.items()}


def classify(graph: FeedbackGraph) -> dict[Observability, Flags]:
    """For each class, which arms are in it."""
    revealers = np.bincount(graph.rows.indices, minlength=graph.n_arms)
    seen = revealers > 0
    strong = seen & (graph.has_self_loop | (revealers == graph.n_arms - 1))
    return {"strong": strong, "weak": seen & ~strong, "unobservable": ~seen}
