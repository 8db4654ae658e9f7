"""Distributions that need no solver, for the graphs that have one.

Each writes p from the scaled gaps g, whose least is 0. D is the value that
:mod:`fbg_agents.contextual.solver` minimises. The rules are recalled from Zhang et al. (2023),
and the bounds on D are derived.
"""

import numpy as np

from fbg_agents.ops import argmin
from fbg_agents.ops.streams import Stream
from fbg_gym.arrays import Floats
from fbg_gym.graphs.graph import Rows
from fbg_gym.kernels.jit import kernel

NO_FORM, BANDIT, SELF_LOOPS, REVEALS_LOWER, REVEALS_HIGHER, LOOPLESS_CLIQUE, APPLES = range(7)
"""The shapes of graph."""


@kernel
def shape_of(graph: Rows) -> int:
    """The shape of ``graph``, which decides its closed form."""
    indptr, indices = graph
    k = len(indptr) - 1
    loops = 0
    lower = 0
    higher = 0
    for u in range(k):
        for edge in range(indptr[u], indptr[u + 1]):
            loops += indices[edge] == u
            lower += indices[edge] < u
            higher += indices[edge] > u
    pairs = k * (k - 1) // 2
    if loops == k:
        if lower == higher == 0:
            return BANDIT
        if min(lower, higher) == 0 and max(lower, higher) == pairs:
            return REVEALS_LOWER if lower else REVEALS_HIGHER
        return SELF_LOOPS
    if loops == 0 and lower == higher == pairs > 0:
        return LOOPLESS_CLIQUE
    if k == 2 and loops + lower + higher == 2 and indptr[1] - indptr[0] != 1:
        return APPLES
    return NO_FORM


@kernel
def closed_form(shape: int, graph: Rows, g: Floats, p: Floats, buffer: Floats, rng: Stream) -> None:
    """Write the distribution for a graph of this shape. ``buffer`` holds a number per arm."""
    if shape == BANDIT:
        inverse_gaps(g, p)
    elif shape == SELF_LOOPS:
        cover(graph, g, p, buffer, rng)
    elif shape == LOOPLESS_CLIQUE:
        cops_and_robbers(g, p, buffer, rng)
    elif shape == APPLES:
        apple_tasting(g, p, 0 if graph.indptr[1] > graph.indptr[0] else 1)
    else:
        inventory(g, p, shape == REVEALS_LOWER)


@kernel
def inverse_gaps(g: Floats, p: Floats) -> None:
    """p = 1 / (lam + g), with lam found by Newton's method. Optimal on a bandit: D = K - 1."""
    lam = 1.0
    for _ in range(100):
        total, squares = 0.0, 0.0
        for v in range(len(g)):
            p[v] = 1.0 / (lam + g[v])
            total += p[v]
            squares += p[v] ** 2
        if total - 1.0 < 1e-12:
            break
        lam += (total - 1.0) / squares


@kernel
def cover(graph: Rows, g: Floats, p: Floats, kept: Floats, rng: Stream) -> None:
    """Keep, from the best up, each arm that no kept arm reveals, and weigh those by inverse gaps.

    The graph needs all self-loops. D is at most 1 more than the number kept.
    """
    for v in range(len(g)):
        p[v] = g[v]  # For now, p holds the gaps of the arms not yet revealed.
        kept[v] = np.inf
    left = len(g)
    while left:
        u = argmin(p, rng)
        kept[u] = g[u]
        p[u] = np.inf
        left -= 1
        for edge in range(graph.indptr[u], graph.indptr[u + 1]):
            if p[graph.indices[edge]] < np.inf:
                p[graph.indices[edge]] = np.inf
                left -= 1
    inverse_gaps(kept, p)


@kernel
def cops_and_robbers(g: Floats, p: Floats, others: Floats, rng: Stream) -> None:
    """On a loopless clique, the runner-up gets 1 / (2 + its gap) and the best the rest. D <= 2."""
    for v in range(len(g)):
        p[v] = 0.0
        others[v] = g[v]
    best = argmin(g, rng)
    others[best] = np.inf
    second = argmin(others, rng)
    p[second] = 1.0 / (2.0 + g[second])
    p[best] = 1.0 - p[second]


@kernel
def apple_tasting(g: Floats, p: Floats, taste: int) -> None:
    """The optimum where one of two arms reveals both, and the other nothing. D < 2."""
    p[taste] = 2.0 / max(2.0, 4.0 + g[taste] - g[1 - taste])
    p[1 - taste] = 1.0 - p[taste]


@kernel
def inventory(g: Floats, p: Floats, lower: bool) -> None:
    """Each arm reveals all ``lower`` ones, or else all higher ones. D <= 2 + ln(1 + max g).

    Arm v is revealed with the greatest 1 / (1 + g(u)) among the arms u that reveal it.
    """
    revealed = 0.0
    for step in range(len(g)):
        v = len(g) - 1 - step if lower else step
        p[v] = max(1.0 / (1.0 + g[v]) - revealed, 0.0)
        revealed += p[v]
