"""Seeded local searches. They find good witnesses, and prove nothing beyond that."""

import numpy as np

from fbg_gym.arrays import Flags, Floats, Ints
from fbg_gym.graphs.graph import Rows
from fbg_gym.graphs.invariants import _sparse
from fbg_gym.graphs.invariants._exact.clock import Clock
from fbg_gym.kernels.jit import kernel

_PRIME = 2**31 - 1
_MULTIPLIER = 48271


def acyclic_set(mutual: Rows, out: Rows, into: Rows, goal: int, sweeps: int, clock: Clock) -> Flags:
    """Anneal a set that holds no ``mutual`` edge and no cycle of the one-way edges ``out``."""
    n = _sparse.size(mutual)
    kept = np.zeros(n, np.bool_)
    best = np.zeros(n, np.bool_)
    state = kept, np.zeros(n, np.int64), np.zeros(n)
    clock.run(_anneal_acyclic, mutual, out, into, *state, best, goal, sweeps)
    return best


def set_cover(
    sets: Rows, holders: Rows, start: Flags, goal: int, sweeps: int, clock: Clock
) -> Flags:
    """Anneal a cover, in which a missing element costs as much as the set that would mend it."""
    best = start.copy()
    covers = np.bincount(sets.indices[start[_sparse.owners(sets)]], minlength=_sparse.size(holders))
    clock.run(_anneal_cover, sets, holders, start.copy(), covers, best, goal, sweeps)
    covered = np.logical_or.reduceat(best[holders.indices], holders.indptr[:-1])
    best[holders.indices[holders.indptr[:-1][~covered]]] = True
    return best


def clique_partition(graph: Rows, clique: Ints, goal: int, rounds: int, clock: Clock) -> Ints:
    """Refill the cliques first-fit, old clique by old clique, which never needs more of them."""
    rng = np.random.default_rng(rounds)
    for _ in range(rounds):
        members = np.bincount(clique)
        if len(members) <= goal or clock.expired:
            break
        turn = rng.random(len(members)) - members * (rng.random() < 0.5)
        order = turn.argsort().argsort()[clique].argsort(kind="stable")
        clique = np.full(len(order), -1, np.int64)
        _first_fit(graph, order, clique, *np.zeros((2, len(members)), np.int64))
    return clique


@kernel
def _anneal_acyclic(
    mutual: Rows,
    out: Rows,
    into: Rows,
    kept: Flags,
    blockers: Ints,
    place: Floats,
    best: Flags,
    goal: int,
    sweeps: int,
    stop: Flags,
) -> None:
    """Insert a random vertex into a topological order, and evict those that then conflict."""
    n, random = len(kept), sweeps % (_PRIME - 1) + 1
    size = record = unsaved = 0
    for step in range(sweeps * n):
        unsaved += 1
        last = stop[0] or size >= goal or step == sweeps * n - 1
        if size > record and (last or 16 * unsaved > n):
            record, unsaved = size, 0
            for v in range(n):
                best[v] = kept[v]
        if last:
            return
        random = random * _MULTIPLIER % _PRIME
        v = random * n >> 31
        if kept[v] or blockers[v] > 2:
            continue
        random = random * _MULTIPLIER % _PRIME
        cold = step / (sweeps * n)
        allowed = 2 if random < _PRIME * 0.04 * (1 - cold) ** 3 else 1
        if blockers[v] > allowed:
            continue
        # Go just after the last predecessor or, with all signs turned, before the first successor.
        sign, behind, ahead = (1.0, into, out) if random & 1 else (-1.0, out, into)
        low = high = np.inf
        for at in range(behind.indptr[v], behind.indptr[v + 1]):
            u = behind.indices[at]
            if kept[u] and (low == np.inf or sign * place[u] > low):
                low = sign * place[u]
        evictions = blockers[v]
        for at in range(ahead.indptr[v], ahead.indptr[v + 1]):
            u = ahead.indices[at]
            if kept[u] and low < np.inf and sign * place[u] <= low:
                evictions += 1
            elif kept[u] and sign * place[u] < high:
                high = sign * place[u]
        if low == np.inf:
            low = (0.0 if high == np.inf else high) - 1
        middle = low + ((high - low) if high - low < 1 else 1.0) * (random >> 1 & 1023 | 1) / 1024
        if evictions > allowed or not low < middle < high:
            continue
        place[v] = sign * middle
        for at in range(ahead.indptr[v], ahead.indptr[v + 1]):
            u = ahead.indices[at] + 0
            if kept[u] and sign * place[u] < middle:
                size += _flip(mutual, u, kept, blockers)
        for at in range(mutual.indptr[v], mutual.indptr[v + 1]):
            if kept[mutual.indices[at]]:
                size += _flip(mutual, mutual.indices[at] + 0, kept, blockers)
        size += _flip(mutual, v, kept, blockers)


@kernel
def _anneal_cover(
    sets: Rows,
    holders: Rows,
    taken: Flags,
    covers: Ints,
    best: Flags,
    goal: int,
    sweeps: int,
    stop: Flags,
) -> None:
    """Flip a random set or, if a random element is missing, one of its holders."""
    n, random = len(taken), sweeps % (_PRIME - 1) + 1
    cost = unsaved = 0
    for s in range(n):
        cost += taken[s]
    record = cost
    for step in range(sweeps * n):
        unsaved += 1
        last = stop[0] or cost <= goal or step == sweeps * n - 1
        if cost < record and (last or 16 * unsaved > n):
            record, unsaved = cost, 0
            for s in range(n):
                best[s] = taken[s]
        if last:
            return
        random = random * _MULTIPLIER % _PRIME
        s = random * n >> 31
        random = random * _MULTIPLIER % _PRIME
        element = random * len(covers) >> 31
        random = random * _MULTIPLIER % _PRIME
        if not covers[element]:
            start = holders.indptr[element]
            s = holders.indices[start + (random * (holders.indptr[element + 1] - start) >> 31)]
        alone = 0  # Elements that have s to thank, or would have.
        for at in range(sets.indptr[s], sets.indptr[s + 1]):
            alone += covers[sets.indices[at]] == taken[s]
        rise = alone - 1 if taken[s] else 1 - alone
        odds = 0.03 * (1 - step / (sweeps * n)) ** 3 * (1.0 if taken[s] else 0.2)
        random = random * _MULTIPLIER % _PRIME
        if rise <= 0 or (rise <= 2 and random < _PRIME * (odds if rise == 1 else odds * odds)):
            cost += rise
            _flip(sets, s, taken, covers)


@kernel
def _flip(rows: Rows, v: int, chosen: Flags, counts: Ints) -> int:
    """Move v in or out, count that in each column of its row, and return the change in size."""
    chosen[v] = not chosen[v]
    change = 1 if chosen[v] else -1
    for at in range(rows.indptr[v], rows.indptr[v + 1]):
        counts[rows.indices[at]] += change
    return change


@kernel
def _first_fit(graph: Rows, order: Ints, clique: Ints, members: Ints, joined: Ints) -> None:
    count = 0
    for v in order:
        first = count
        for at in range(graph.indptr[v], graph.indptr[v + 1]):
            c = clique[graph.indices[at]]
            if c >= 0:
                joined[c] += 1
                if joined[c] == members[c] and c < first:
                    first = c
        for at in range(graph.indptr[v], graph.indptr[v + 1]):
            if clique[graph.indices[at]] >= 0:
                joined[clique[graph.indices[at]]] = 0
        clique[v] = first
        members[first] += 1
        count += first == count
