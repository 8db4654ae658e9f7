"""A graph process describes a problem's graphs; a graph stream is one episode of it."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np

from fbg_gym.arrays import Arms, Floats, Ints, as_table
from fbg_gym.callables import Calls
from fbg_gym.graphs.graph import FeedbackGraph, Rows
from fbg_gym.kernels.hints import SCRATCH, scratch
from fbg_gym.kernels.jit import kernel
from fbg_gym.kernels.lanes import first_bit
from fbg_gym.losses.process import LossStream
from fbg_gym.seeding import Setup

EdgeKernel = Callable[[Floats, int, int, int, int], bool]
"""``edge(params, key, t, u, v)``, compiled and pure. ``params`` is a 2-D float64 array."""
RowFiller = Callable[[Floats, int, int, int, int, Arms], int]


class GraphStream(ABC):
    """The graphs of one episode. Rounds are asked for in order."""

    calls: Calls | None = None
    """The user's function behind them, if there is one."""

    @abstractmethod
    def graph(self, t: int) -> FeedbackGraph:
        """The whole graph of round t."""

    def reveals(self, t: int, arm: int) -> Arms:
        """The arms that ``arm`` reveals in round t, as a new array."""
        indptr, indices = self.graph(t).rows
        return indices[indptr[arm] : indptr[arm + 1]].copy()


class GraphProcess(ABC):
    """The base of all graph processes. It holds no state: ``start`` gives each episode's.

    Its attributes are true of every graph that it can give, or None where that is unknown.
    """

    n_arms: int | None = None
    horizon: int | None = None
    labels: Sequence[Hashable] | None = None
    other_labels: tuple[Sequence[Hashable], ...] = ()
    """Further names of the arms, by which a table may know them."""
    notes: tuple[str, ...] = ()
    self_loops: bool | None = None
    full_information: bool | None = None
    undirected: bool | None = None
    fixed: bool | None = False
    """The graph stays the same throughout an episode."""
    independent: bool = True
    """The graphs do not depend on the losses."""
    max_cliques: int | None = None
    """So many cliques cover every graph, which bounds alpha and mas."""
    constant: FeedbackGraph | None = None
    """The graph, if every round of every episode has the same one."""
    edge_probabilities: Floats | None = None
    """The chance of each edge in each round, if the learner is to be told it."""
    loopless_arm: int | None = None
    """An arm that can lack its self-loop, for messages."""

    @abstractmethod
    def start(self, setup: Setup, losses: LossStream) -> GraphStream:
        """Draw an instance and return its graphs."""


class StoredGraphs(GraphStream):
    """Graphs held in memory and played in a cycle; a fixed graph is a cycle of one.

    ``rows`` stacks them for the engine: row ``c * K + u`` is arm u of the c-th graph.
    """

    def __init__(self, graphs: Sequence[FeedbackGraph]) -> None:
        self.graphs = tuple(graphs)
        self.rows = stacked_rows(self.graphs)

    def graph(self, t: int) -> FeedbackGraph:
        return self.graphs[(t - 1) % len(self.graphs)]


def stacked_rows(graphs: Sequence[FeedbackGraph]) -> Rows:
    """The CSR rows of several graphs of one size, one graph after the other."""
    if len(graphs) == 1:
        return graphs[0].rows
    indptrs, indices = zip(*(graph.rows for graph in graphs), strict=True)
    degrees = np.diff(np.array(indptrs), axis=1)
    return Rows(np.append(0, np.cumsum(degrees)), np.concatenate(indices))


class KernelGraphs(GraphStream):
    """Graphs whose edges a compiled function gives, so that a round can build just one row.

    If ``horizon`` is given, small graphs are drawn several rounds at a time, but none beyond it.
    """

    def __init__(
        self,
        edge: EdgeKernel,
        params: Floats,
        key: int,
        n_arms: int,
        directed: bool = True,
        horizon: int = 0,
    ) -> None:
        self.edge = edge
        self.params = as_table(params)
        self.key = key
        self.n_arms = n_arms
        self._directed, self._horizon = directed, horizon
        self._drawn: dict[int, FeedbackGraph] = {}

    def reveals(self, t: int, arm: int) -> Arms:
        if t in self._drawn:
            indptr, indices = self._drawn[t].rows
            return indices[indptr.item(arm) : indptr.item(arm + 1)].copy()
        arms = np.empty(self.n_arms, np.int32)
        return arms[: row_filler(self.edge)(self.params, self.key, t, arm, self.n_arms, arms)]

    def graph(self, t: int) -> FeedbackGraph:
        if t not in self._drawn:
            self._draw(t)
        return self._drawn[t]

    def _draw(self, first: int) -> None:
        k = self.n_arms
        count = max(1, min(32, 4096 // k**2, self._horizon - first + 1))
        indptrs = np.empty((count, k + 1), np.int64)
        room = np.empty(count * k**2, np.int32)
        flats = np.zeros((count, k**2 if count > 1 else 0), np.int8)
        total = _graph_filler(self.edge)(self.params, self.key, first, indptrs, room, flats)
        indices = room[:total].copy()
        start = 0
        self._drawn = {}
        for t, indptr, size, flat in zip(
            range(first, first + count), indptrs, indptrs[:, k].tolist(), flats, strict=True
        ):
            rows = tuple.__new__(Rows, (indptr, indices[start : start + size]))  # Rows(), faster.
            self._drawn[t] = graph = FeedbackGraph._from_rows(rows, self._directed)
            if count > 1:  # For the observation.
                graph.__dict__["_flat"] = flat
            start += size


@functools.cache
def row_filler(edge: EdgeKernel) -> RowFiller:
    """The compiled loop that writes the arms that u reveals, and returns their number."""

    @kernel
    def fill_row(params: Floats, key: int, t: int, u: int, n_arms: int, out: Arms) -> int:
        count = 0
        if n_arms < 32:
            revealed = 0
            for v in range(n_arms):
                revealed |= int(edge(params, key, t, u, v)) << v
            if revealed == 1 << u:  # Usual on sparse graphs: a processor guesses it, and goes on.
                out[0] = u
                return 1
            while revealed:
                out[np.uint64(count)] = first_bit(revealed)
                revealed &= revealed - 1
                count += 1
            return count
        present = scratch(np.int64)
        for start in range(0, n_arms, SCRATCH):
            size = min(SCRATCH, n_arms - start)
            for j in range(size):  # On its own, this loop can use SIMD.
                present[j] = edge(params, key, t, u, start + j)
            for j in range(size):
                out[np.uint64(count)] = start + j
                count += present[j]
        return count

    return fill_row


@functools.cache
def _graph_filler(edge: EdgeKernel) -> Callable[[Floats, int, int, Ints, Arms, Any], int]:
    """The compiled loop that writes some rounds' graphs as rows, and flat if there is room."""
    fill_row = row_filler(edge)

    @kernel
    def fill_graphs(
        params: Floats, key: int, first: int, indptrs: Ints, indices: Arms, flats: Any
    ) -> int:
        n_arms, total = indptrs.shape[1] - 1, 0
        for i in range(len(indptrs)):
            indptrs[i, 0] = 0
            for u in range(n_arms):
                count = fill_row(params, key, first + i, u, n_arms, indices[total:])
                for at in range(total, total + count if flats.size else 0):
                    flats[i, u * n_arms + indices[at]] = 1
                indptrs[i, u + 1], total = indptrs[i, u] + count, total + count
        return total

    return fill_graphs
