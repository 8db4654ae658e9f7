"""Rules that shrink a problem and keep its answer."""

from itertools import pairwise

import numpy as np

from fbg_gym.arrays import Flags, Ints
from fbg_gym.graphs.graph import Rows
from fbg_gym.graphs.invariants import _sparse
from fbg_gym.graphs.invariants._exact.clock import Clock
from fbg_gym.graphs.invariants._exact.parts import components
from fbg_gym.kernels.jit import kernel

_MOST_PASSES = 200
_EDGES_PER_SECOND = 500_000
"""A cautious rate at which edges move into and out of Python's sets."""


def drop_dominant(graph: Rows, clock: Clock) -> tuple[Flags, Ints]:
    """Drop u wherever it has a neighbour v and is joined to all of v's other neighbours.

    An independent set can swap u for v, and a clique that holds v can take u, so alpha and the
    clique cover number stay. Returns what is left and, for each vertex, one that is left and
    whose clique it can join.
    """
    n = _sparse.size(graph)
    closed = _sparse.with_loops(graph)
    alive = np.ones(n, np.bool_)
    heir = np.arange(n)
    for _ in range(_MOST_PASSES):
        if not clock.run(_drop_nested, closed, closed, alive, alive, True, heir):
            break
    while not alive[heir].all():
        heir = heir[heir]
    return alive, heir


def drop_redundant(sets: Rows, holders: Rows, clock: Clock) -> tuple[Flags, Flags]:
    """Drop sets that lie in another, and elements that are covered whenever another is."""
    useful = np.ones(_sparse.size(sets), np.bool_)
    needed = np.ones(_sparse.size(holders), np.bool_)
    unused = np.zeros(max(len(useful), len(needed)), np.int64)
    for _ in range(_MOST_PASSES):
        dropped = clock.run(_drop_nested, sets, holders, useful, needed, False, unused)
        dropped += clock.run(_drop_nested, holders, sets, needed, useful, True, unused)
        if not dropped:
            break
    return useful, needed


def shrink_cycles(out: Rows, clock: Clock) -> tuple[Flags, Flags, Rows]:
    """Vertices that a largest acyclic set keeps, those still open, and the graph on the latter."""
    n = _sparse.size(out)
    kept = np.zeros(n, np.bool_)
    alive = np.ones(n, np.bool_)
    out = _drop_idle_edges(out)
    while alive.any() and len(out.indices) + n < clock.left * _EDGES_PER_SECOND:
        before = len(out.indices)
        keeps, stays, out = _bypass(out, clock)
        kept[alive] = keeps
        alive[alive.copy()] = stays
        out = _drop_idle_edges(out)
        if len(out.indices) == before:
            break
    return kept, alive, out


def _drop_idle_edges(out: Rows) -> Rows:
    """Drop one-way edges that lie on no cycle of one-way edges: other cycles hold a 2-cycle."""
    if not len(out.indices):
        return out
    mutual = _sparse.reciprocated(out, _sparse.transpose(out, _sparse.size(out)))
    label = components(_sparse.select(out, ~mutual), strong=True)
    return _sparse.select(out, mutual | (label[_sparse.owners(out)] == label[out.indices]))


def _bypass(out: Rows, clock: Clock) -> tuple[Flags, Flags, Rows]:
    """Keep each vertex with one way in or out at most, or whose neighbours form a clique.

    Its predecessors are joined to its successors; one that is both would close a cycle, and goes.
    """
    n = _sparse.size(out)
    after = _as_sets(out)
    before = _as_sets(_sparse.transpose(out, n))
    kept = np.zeros(n, np.bool_)
    alive = np.ones(n, np.bool_)
    waiting = list(range(n))
    while waiting and not clock.expired:
        v = waiting.pop()
        tails = before[v]
        heads = after[v]
        if not alive[v] or not (
            min(len(tails), len(heads)) <= 1
            or (tails == heads and all(len(heads & after[u]) == len(heads) - 1 for u in heads))
        ):
            continue
        kept[v] = True
        looped = tails & heads
        tails, heads = tails - looped, heads - looped
        for u in (v, *looped):
            alive[u] = False
            for mine, theirs in ((after, before), (before, after)):
                for w in mine[u]:
                    theirs[w].discard(u)
                waiting.extend(mine[u])
                mine[u] = set()
        for u in tails:
            after[u] |= heads
        for u in heads:
            before[u] |= tails
    return kept, alive, _sparse.restrict(_sparse.from_lists(after), alive, alive)


def _as_sets(rows: Rows) -> list[set[int]]:
    indices = rows.indices.tolist()
    return [set(indices[start:end]) for start, end in pairwise(rows.indptr.tolist())]


@kernel
def _drop_nested(
    rows: Rows, columns: Rows, alive: Flags, counted: Flags, larger: bool, heir: Ints, stop: Flags
) -> int:
    """Where a live row lies in another on the ``counted`` columns, drop the larger or the smaller.

    ``columns`` is the transpose. A dropped larger row gets the smaller as its heir.
    """
    dropped = 0
    for v in range(len(alive)):
        if stop[0] or not alive[v]:
            continue
        rarest, fewest = -1, len(alive) + 1
        for at in range(rows.indptr[v], rows.indptr[v + 1]):
            column = rows.indices[at]
            length = columns.indptr[column + 1] - columns.indptr[column]
            if counted[column] and length < fewest:
                rarest, fewest = column, length
        if rarest < 0:
            alive[v] = False
            continue
        for at in range(columns.indptr[rarest], columns.indptr[rarest + 1]):
            u = columns.indices[at] + 0
            if u != v and alive[u] and not stop[0] and _lies_in(rows, v, u, counted):
                dropped += 1
                if not larger:
                    alive[v] = False
                    break
                alive[u], heir[u] = False, v
    return dropped


@kernel
def _lies_in(rows: Rows, inner: int, outer: int, counted: Flags) -> bool:
    low = rows.indptr[outer]
    end = rows.indptr[outer + 1]
    for at in range(rows.indptr[inner], rows.indptr[inner + 1]):
        column = rows.indices[at]
        if counted[column]:
            high = end
            while low < high:
                middle = (low + high) >> 1
                if rows.indices[middle] < column:
                    low = middle + 1
                else:
                    high = middle
            if low == end or rows.indices[low] != column:
                return False
    return True
