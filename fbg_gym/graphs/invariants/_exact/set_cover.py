"""The smallest set cover, behind both kinds of domination and the clique cover."""

import numpy as np

from fbg_gym.arrays import Flags, Ints
from fbg_gym.graphs.graph import Rows
from fbg_gym.graphs.invariants import _greedy, _sparse
from fbg_gym.graphs.invariants._exact import bitsets, local_search, parts, programs, reductions
from fbg_gym.graphs.invariants._exact.clock import Clock


def solve(sets: Rows, holders: Rows, clock: Clock) -> tuple[Flags, int]:
    """The best cover found, and a lower bound. Every element must have a holder."""
    useful, needed = reductions.drop_redundant(sets, holders, clock.share(0.3))
    sets = _sparse.restrict(sets, useful, needed)
    holders = _sparse.restrict(holders, needed, useful)
    n_sets = _sparse.size(sets)
    n = _sparse.size(holders)
    sets_alone = Rows(np.zeros(n_sets + 1, np.int64), holders.indices[:0])
    label = parts.components(_sparse.stack(sets_alone, holders))
    count = int(label.max()) + 1
    set_label = label[:n_sets]
    element_label = label[n_sets : n_sets + n]
    best = _greedy.set_cover(sets, holders)
    prices = np.bincount(element_label, _greedy.set_cover_prices(sets, holders), count)
    lower = np.ceil(prices - _greedy.TOLERANCE).astype(np.int64)
    upper = np.bincount(set_label[best], minlength=count)
    pieces = parts.split(sets, set_label, element_label, lower < upper)
    cores = (_Core(members, rows, best[members], int(lower[at])) for at, members, rows in pieces)
    for core in parts.settle(cores, clock):
        best[core.members], lower[set_label[core.members[0]]] = core.best, core.lower
    taken = useful.copy()
    taken[useful] = best
    return taken, int(lower.sum())


class _Core:
    """A connected part that the reductions left."""

    def __init__(self, members: Ints, sets: Rows, best: Flags, lower: int) -> None:
        self.members, self.n = members, len(members)
        self.best = best
        self.lower = lower
        self.upper = int(best.sum())
        self.sets, self.holders = sets, _sparse.transpose(sets, int(sets.indices.max()) + 1)
        self.need = np.ones(_sparse.size(self.holders))
        self.fits_bits = self.n * _sparse.size(self.holders) <= 10**8
        self.sweeps = 30

    def attempt(self, clock: Clock) -> None:
        if self.n > 40:
            self.anneal(clock.share(0.5), 1_000 if len(self.sets.indices) < 20_000 else 0)
        if self.upper <= 20 and self.fits_bits:
            self.branch(20_000_000, clock)

    def finish(self, clock: Clock) -> None:
        self.bound(programs.relax(self.holders, self.need, self.n, self.upper, clock.share(0.3))[1])
        self.anneal(clock.share(0.15), 10_000)
        if self.upper <= 7 and self.fits_bits:
            self.branch(bitsets.UNLIMITED, clock)
        else:
            self.program(clock)
        self.anneal(clock, 10**9)

    def program(self, clock: Clock) -> None:
        if self.lower < self.upper:
            weights, bound = programs.solve(self.holders, self.need, self.n, clock)
            self.bound(bound)
            self.offer(None if weights is None else weights > 0.5)

    def offer(self, taken: Flags | None) -> None:
        if taken is not None and taken.sum() < self.upper:
            self.best, self.upper = taken, int(taken.sum())

    def bound(self, lower: float) -> None:
        self.lower = max(self.lower, _greedy.round_up(lower))

    def anneal(self, clock: Clock, most_sweeps: int) -> None:
        while self.lower < self.upper and not clock.expired:
            problem = self.sets, self.holders, self.best, self.lower
            self.offer(local_search.set_cover(*problem, self.sweeps, clock))
            if clock.expired or self.sweeps * 4 > most_sweeps:
                break
            self.sweeps *= 4

    def branch(self, work: int, clock: Clock) -> None:
        if self.lower < self.upper and not clock.expired:
            bounds = self.lower, self.upper
            taken, self.lower = bitsets.smallest_cover(
                self.sets, self.holders, *bounds, work, clock
            )
            self.offer(taken)
