"""A greedy dominating set of each round's graph, found inside a compiled rule."""

from typing import NamedTuple

import numpy as np

from fbg_gym.arrays import Flags, Ints
from fbg_gym.graphs.graph import Rows
from fbg_gym.kernels.jit import kernel


class Cover(NamedTuple):
    """A dominating set, and room to find one."""

    taken: Flags
    size: Ints  # One number: 0 before the first graph.
    covered: Flags
    gain: Ints
    order: Ints  # The arms, in the order that breaks ties.


def new_cover(order: Ints) -> Cover:
    """Room for a set of the arms in ``order``."""
    taken, covered = np.zeros((2, len(order)), np.bool_)
    return Cover(taken, np.zeros(1, np.int64), covered, np.zeros(len(order), np.int64), order)


@kernel
def dominate(graph: Rows, cover: Cover, loopless_only: bool) -> None:
    """Repeatedly take the arm that reveals the most uncovered arms, the earliest in a tie.

    With ``loopless_only``, an arm that has its self-loop counts as covered from the start. An arm
    that nothing reveals stays uncovered. ``gain`` holds upper bounds, each recounted only when it
    is the highest.
    """
    taken, size, covered, gain, order = cover
    size[0] = highest = 0
    for u in range(len(taken)):
        taken[u] = covered[u] = False
        gain[u] = graph.indptr[u + 1] - graph.indptr[u]
        highest = max(highest, gain[u])
        if loopless_only:
            for edge in range(graph.indptr[u], graph.indptr[u + 1]):
                covered[u] |= graph.indices[edge] == u
    while highest > 0:
        level, highest = highest, 0
        for u in order:
            if gain[u] == level:
                gain[u] = 0
                for edge in range(graph.indptr[u], graph.indptr[u + 1]):
                    gain[u] += not covered[graph.indices[edge]]
            if gain[u] == level:
                taken[u], gain[u] = True, 0
                size[0] += 1
                for edge in range(graph.indptr[u], graph.indptr[u + 1]):
                    covered[graph.indices[edge]] = True
            highest = max(highest, gain[u])
