"""Exact clique cover of a small dense graph, by colouring its complement (Brélaz's DSATUR rule)."""

import numpy as np

from fbg_gym.arrays import Flags, Ints
from fbg_gym.graphs.graph import Rows
from fbg_gym.graphs.invariants import _sparse
from fbg_gym.graphs.invariants._exact.clock import Clock
from fbg_gym.kernels.jit import kernel


def fewest_cliques(
    graph: Rows, clique: Ints, independent: Flags, lower: int, work: int, clock: Clock
) -> tuple[Ints, int]:
    """A partition at least as good as ``clique``, and a new lower bound.

    The ``independent`` vertices go first: each opens a clique, which leaves fewer symmetries.
    """
    n = len(clique)
    upper = int(clique.max()) + 1
    apart = ~np.eye(n, dtype=np.bool_)
    apart[_sparse.owners(graph), graph.indices] = False
    strangers = _sparse.from_pairs(n, *apart.nonzero())
    urgency = _sparse.lengths(strangers) + independent * 2 * n * n
    best = clique.copy()
    clashes = np.zeros((n, upper), np.int64)
    state = np.full(n, -1, np.int64), *np.zeros((2, n + 1), np.int64)
    proved = clock.run(_branch, strangers, urgency, clashes, *state, best, lower, work)
    return best, proved


@kernel
def _branch(
    strangers: Rows,
    urgency: Ints,
    clashes: Ints,
    clique: Ints,
    path: Ints,
    opened: Ints,
    best: Ints,
    lower: int,
    work: int,
    stop: Flags,
) -> int:
    """Branch on the vertex that fits the fewest cliques: try it in each, and in a new one.

    ``clashes[v, c]`` counts the members of clique c that are not joined to v.
    """
    n, upper = clashes.shape
    depth, fresh = 0, True
    while depth >= 0 and lower < upper:
        work -= n
        if work < 0 or stop[0]:
            return lower
        if depth == n:
            for v in range(n):
                best[v] = clique[v]
            upper = opened[n]
            depth = n - 1
            fresh = False
        if fresh:
            most = -1
            for v in range(n):
                if clique[v] < 0 and urgency[v] > most:
                    path[depth], most = v, urgency[v]
        v = path[depth]
        old = clique[v]
        end = opened[depth] + 1 if opened[depth] + 1 < upper else upper - 1
        new = old + 1
        while new < end and clashes[v, new]:
            new += 1
        fresh = new < end and opened[depth] < upper
        clique[v] = new if fresh else -1
        for at in range(strangers.indptr[v], strangers.indptr[v + 1]):
            u = strangers.indices[at]
            if old >= 0:
                clashes[u, old] -= 1
                urgency[u] += 1 - n * (clashes[u, old] == 0)
            if fresh:
                urgency[u] += n * (clashes[u, new] == 0) - 1
                clashes[u, new] += 1
        opened[depth + 1] = opened[depth] + (new == opened[depth])
        depth += 1 if fresh else -1
    return int(upper)
