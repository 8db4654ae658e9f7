"""The smallest partition into cliques: a colouring if dense, else a cover by maximal cliques."""

import numpy as np

from fbg_gym.arrays import Ints
from fbg_gym.graphs.graph import Rows
from fbg_gym.graphs.invariants import _greedy, _sparse
from fbg_gym.graphs.invariants._exact import (
    acyclic,
    bitsets,
    colouring,
    local_search,
    parts,
    reductions,
    set_cover,
)
from fbg_gym.graphs.invariants._exact.clock import Clock

_MOST_CLIQUE_ENTRIES = 1_000_000
_EDGES_PER_SECOND = 200_000
"""A cautious rate at which edges move into networkx."""


def solve(graph: Rows, clock: Clock) -> tuple[Ints, int]:
    """The clique of each vertex in the best partition found, and a lower bound."""
    alive, heir = reductions.drop_dominant(graph, clock.share(0.3))
    graph = _sparse.restrict(graph, alive, alive)
    label = parts.components(graph)
    clique = _greedy.clique_partition(graph)
    upper = np.bincount(label[np.unique(clique, return_index=True)[1]])
    lower = np.bincount(label[_greedy.acyclic_set(graph, graph)], minlength=len(upper))
    pieces = parts.split(graph, label, label, lower < upper)
    cores = (_Core(members, rows, clique[members], int(lower[at])) for at, members, rows in pieces)
    for core in parts.settle(cores, clock):
        clique[core.members] = np.unique(clique[core.members])[core.best]
        lower[label[core.members[0]]] = core.lower
    return clique[(alive.cumsum() - 1)[heir]], int(lower.sum())


class _Core:
    """A connected part that the reductions left."""

    def __init__(self, members: Ints, graph: Rows, clique: Ints, lower: int) -> None:
        self.members = members
        self.n = len(members)
        self.graph = graph
        self.lower, self.upper = lower, self.n + 1
        self.dense = self.n <= 30 or (self.n <= 500 and len(graph.indices) >= 0.35 * self.n**2)
        self.offer(clique)

    def attempt(self, clock: Clock) -> None:
        self.refill(min(self.n, 100), clock.share(0.3))
        if self.dense:
            self.branch(200_000_000, clock)

    def finish(self, clock: Clock) -> None:
        cliques = self.maximal_cliques(clock.share(0.2))
        if cliques is None or len(cliques.indices) > 20_000:  # Else the cover's bound is as quick.
            kept, _ = acyclic.solve(self.graph, self.graph, clock.share(0.3))
            self.lower = max(self.lower, int(kept.sum()))
            self.refill(2_000, clock.share(0.3))
        if self.dense:
            self.branch(bitsets.UNLIMITED, clock.share(1 if cliques is None else 0.4))
        if cliques is not None and self.lower < self.upper and not clock.expired:
            holders = _sparse.transpose(cliques, self.n)
            taken, lower = set_cover.solve(cliques, holders, clock)
            self.lower = max(self.lower, lower)
            chosen = np.where(taken[holders.indices], holders.indices, -1)
            self.offer(np.maximum.reduceat(chosen, holders.indptr[:-1]))
        self.refill(10**9, clock)

    def offer(self, clique: _sparse.Whole) -> None:
        names, numbered = np.unique(clique, return_inverse=True)
        if len(names) <= self.upper:
            self.best, self.upper = numbered, len(names)

    def refill(self, rounds: int, clock: Clock) -> None:
        self.offer(local_search.clique_partition(self.graph, self.best, self.lower, rounds, clock))

    def branch(self, work: int, clock: Clock) -> None:
        if self.lower < self.upper and not clock.expired:
            kept, _ = acyclic.solve(self.graph, self.graph, clock.share(0.3))
            start = self.best, kept, max(self.lower, int(kept.sum()))
            clique, self.lower = colouring.fewest_cliques(self.graph, *start, work, clock)
            self.offer(clique)

    def maximal_cliques(self, clock: Clock) -> Rows | None:
        """All maximal cliques, or None if there are too many."""
        if len(self.graph.indices) > clock.left * _EDGES_PER_SECOND:
            return None
        import networkx as nx

        tails, heads = _sparse.owners(self.graph), self.graph.indices
        once = tails < heads
        network = nx.from_edgelist(zip(tails[once].tolist(), heads[once].tolist(), strict=True))
        cliques, entries = [], 0
        for clique in nx.find_cliques(network):
            cliques.append(clique)
            entries += len(clique)
            if entries > _MOST_CLIQUE_ENTRIES or clock.expired:
                return None
        return _sparse.from_lists(cliques)
