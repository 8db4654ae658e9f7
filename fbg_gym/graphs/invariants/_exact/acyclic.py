"""The largest acyclic set, and so the largest independent set: the case of no one-way edges."""

import numpy as np

from fbg_gym.arrays import Flags, Floats, Ints
from fbg_gym.graphs.graph import Rows
from fbg_gym.graphs.invariants import _greedy, _sparse
from fbg_gym.graphs.invariants._exact import (
    bitsets,
    conflicts,
    local_search,
    parts,
    programs,
    reductions,
)
from fbg_gym.graphs.invariants._exact.clock import Clock


def solve(out: Rows, into: Rows, clock: Clock) -> tuple[Flags, int]:
    """The best acyclic set found, and an upper bound."""
    if _sparse.same(out, into):
        alive, _ = reductions.drop_dominant(out, clock.share(0.3))
        kept = np.zeros(len(alive), np.bool_)
        out = into = _sparse.restrict(out, alive, alive)
    else:
        kept, alive, out = reductions.shrink_cycles(out, clock.share(0.3))
        into = _sparse.transpose(out, _sparse.size(out))
    certain = int(kept.sum())
    if not alive.any():
        return kept, certain
    label = parts.components(out)
    count = int(label.max()) + 1
    best = _greedy.acyclic_set(out, into)
    clique = _greedy.clique_partition(_sparse.both_ways(out, into))
    upper = np.bincount(label[np.unique(clique, return_index=True)[1]], minlength=count)
    pieces = parts.split(out, label, label, np.bincount(label[best], minlength=count) < upper)
    cores = (_Core(members, rows, best[members], int(upper[at])) for at, members, rows in pieces)
    for core in parts.settle(cores, clock):
        best[core.members], upper[label[core.members[0]]] = core.best, core.upper
    kept[alive] = best
    return kept, certain + int(upper.sum())


class _Core:
    """A connected part that the reductions left."""

    def __init__(self, members: Ints, out: Rows, best: Flags, upper: int) -> None:
        self.members, self.n = members, len(members)
        self.best = best
        self.lower = int(best.sum())
        self.upper = upper
        self.out, self.into = out, _sparse.transpose(out, self.n)
        self.mutual = _sparse.both_ways(out, self.into)
        self.forward = self.backward = Rows(np.zeros(self.n + 1, np.int64), out.indices[:0])
        self.directed = self.mutual is not out
        if self.directed:
            self.forward = _sparse.select(out, ~_sparse.reciprocated(out, self.into))
            self.backward = _sparse.transpose(self.forward, self.n)
        self.sweeps = 30

    def attempt(self, clock: Clock) -> None:
        if self.n > 40:
            self.anneal(clock.share(0.5), 1_000 if self.n < 5_000 else 0)
        if self.n <= (128 if self.directed else 400):
            self.branch(100_000_000, clock)

    def finish(self, clock: Clock) -> None:
        self.anneal(clock.share(0.15), 10_000)
        degree = len(self.out.indices) / self.n
        if self.directed:
            dense = self.n <= 256 and degree >= max(5, 0.08 * self.n)
        else:
            dense = self.n <= 4_000 and degree >= 0.07 * self.n
        if dense:
            self.branch(bitsets.UNLIMITED, clock)
        elif self.lower < self.upper:
            self.program(clock)
        self.anneal(clock, 10**9)

    def offer(self, kept: Flags) -> None:
        if kept.sum() > self.lower:
            self.best, self.lower = kept, int(kept.sum())

    def anneal(self, clock: Clock, most_sweeps: int) -> None:
        """Run simulated annealing at least once, each run longer than the last."""
        while self.lower < self.upper and not clock.expired:
            graph = self.mutual, self.forward, self.backward
            self.offer(local_search.acyclic_set(*graph, self.upper, self.sweeps, clock))
            if clock.expired or self.sweeps * 4 > most_sweeps:
                break
            self.sweeps *= 4

    def branch(self, work: int, clock: Clock) -> None:
        if self.lower < self.upper and not clock.expired:
            bounds = self.lower, self.upper
            kept, self.upper = bitsets.largest_acyclic(self.out, self.into, *bounds, work, clock)
            self.offer(kept)

    def program(self, clock: Clock) -> None:
        """Drop the fewest vertices: all but one of each clique, and one of each cycle.

        Cycles join the program as its solutions turn out to hold them. With only some of them it
        is a relaxation, so its bound always holds.
        """
        cliques = conflicts.cliques(self.mutual, clock.share(0.3))
        every = np.ones(self.n, np.bool_)
        cycles = self.cycles(every, every, clock.share(0.1))
        cycles |= self.cycles(~self.best, self.best, clock.share(0.1))
        relaxed = False
        while self.lower < self.upper and not clock.expired:
            rows = _sparse.stack(cliques, _sparse.from_lists(cycles))
            need: Floats = np.append(_sparse.lengths(cliques) - 1.0, np.ones(len(cycles)))
            if not relaxed:
                goal = self.n - self.lower
                self.bound(programs.relax(rows, need, self.n, goal, clock.share(0.5))[1])
                relaxed = True
            if self.lower == self.upper:
                return
            dropped, bound = programs.solve(rows, need, self.n, clock)
            self.bound(bound)
            if dropped is None:
                return
            kept = dropped < 0.5
            inside = _sparse.restrict(self.out, kept, kept)
            mended = kept.copy()  # The greedy rule keeps all of a set that has no cycle.
            mended[kept] = _greedy.acyclic_set(inside, _sparse.transpose(inside, int(kept.sum())))
            self.offer(mended)
            missed = self.cycles(kept, kept, clock)
            if not missed:
                return
            cycles |= missed | self.cycles(~mended, mended, clock)

    def cycles(self, roots: Flags, inner: Flags, clock: Clock) -> set[tuple[int, ...]]:
        return conflicts.cycles(self.forward, roots, inner, 8, clock) if self.directed else set()

    def bound(self, dropped: float) -> None:
        self.upper = min(self.upper, self.n - _greedy.round_up(dropped))
