"""A graph as a compiled agent sees it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fbg_gym.arrays import Arms, Floats, Ints
from fbg_gym.errors import InputError
from fbg_gym.graphs.graph import Rows
from fbg_gym.kernels.jit import inlined, kernel
from fbg_gym.kernels.structs import kind_of, record
from fbg_gym.kernels.types import ARMS, INTS, named_tuple
from fbg_gym.limits import MAX_DENSE_ARMS


@kernel
def reveal_probabilities(graph: Rows, p: Floats, q: Floats) -> None:
    """Set q(i) to the sum of p(j) over the edges j -> i: the chance that i is revealed."""
    q[:] = 0.0
    for j in range(len(p)):
        chance = p[j]
        for edge in range(graph.indptr[j], graph.indptr[j + 1]):
            q[np.uint32(graph.indices[np.uint64(edge)])] += chance  # Unsigned: no test for < 0.


@record(rows=named_tuple(Rows, INTS, ARMS))
@dataclass(slots=True)
class GraphView:
    """The members of ``FeedbackGraph`` that compiled code can use."""

    rows: Rows

    @property
    def n_arms(self) -> int:
        return len(self.rows.indptr) - 1

    def reveals(self, arm: int) -> Arms:
        if not 0 <= arm < self.n_arms:
            raise IndexError("graph.reveals was given an arm that does not exist.")
        return self.rows.indices[self.rows.indptr[arm] : self.rows.indptr[arm + 1]].copy()

    def to_numpy(self) -> Ints:
        if self.n_arms > MAX_DENSE_ARMS:
            raise InputError("This graph is too large for a dense adjacency array.")
        dense = np.zeros((self.n_arms, self.n_arms), np.int64)
        for u in range(self.n_arms):
            for edge in range(self.rows.indptr[u], self.rows.indptr[u + 1]):
                dense[u, self.rows.indices[edge]] = 1
        return dense

    def reveal_probabilities(self, p: Floats) -> Floats:
        if len(p) != self.n_arms:
            raise InputError("p must have one probability for each arm.")
        q = np.empty(self.n_arms)
        reveal_probabilities(self.rows, p, q)
        return q


GRAPH = kind_of(GraphView)


@inlined
def shown(rows: Rows) -> Any:
    """``rows`` as the graph of a record, for compiled code; None if there are no rows."""
    return GraphView(rows) if len(rows.indptr) else None
