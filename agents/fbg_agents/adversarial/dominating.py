"""A greedy dominating set of a graph, found inside a compiled rule."""

import numpy as np

from fbg_gym.arrays import Flags, Ints
from fbg_gym.graphs.graph import FeedbackGraph, Rows
from fbg_gym.kernels.jit import kernel


class DominatingSet:
    """A set of arms that between them reveal the others. No arm covers itself for free.

    Args:
        order: The arms, in the order that breaks ties.

    Attributes:
        taken: Whether each arm is in the set.
        size: How many are. It is 0 before the first graph.
        covered: Whether each arm is revealed by the set, or did not need to be.
    """

    def __init__(self, order: Ints) -> None:
        self.taken, self.covered = np.zeros((2, len(order)), np.bool_)
        self.order = order
        self.size = 0
        self._gain = np.zeros(len(order), np.int64)

    def find(self, graph: FeedbackGraph, loopless_only: bool) -> None:
        """Become the greedy set for all arms of ``graph``, or for those without a self-loop."""
        buffers = self.taken, self.covered, self._gain
        self.size = _dominate(graph.rows, self.order, loopless_only, buffers)


@kernel
def _dominate(
    graph: Rows, order: Ints, loopless_only: bool, buffers: tuple[Flags, Flags, Ints]
) -> int:
    """Repeatedly take the arm that reveals the most uncovered arms, the earliest in a tie.

    With ``loopless_only``, an arm that has its self-loop counts as covered from the start. An arm
    that nothing reveals stays uncovered. ``gain`` holds upper bounds, each recounted only when it
    is the highest.
    """
    taken, covered, gain = buffers
    size = highest = 0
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
                taken[u] = True
                gain[u] = 0
                size += 1
                for edge in range(graph.indptr[u], graph.indptr[u + 1]):
                    covered[graph.indices[edge]] = True
            highest = max(highest, gain[u])
    return size
