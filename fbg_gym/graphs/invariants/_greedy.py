"""Greedy bounds: near-linear work, no clock, and ties go to the lowest number.

Graphs here have no self-loops. The kernels allocate nothing, which keeps them quick to compile.
"""

import math

import numpy as np

from fbg_gym.arrays import Flags, Floats, Ints
from fbg_gym.graphs.graph import Rows
from fbg_gym.graphs.invariants._sparse import lengths, size
from fbg_gym.kernels.jit import kernel

TOLERANCE = 1e-3
"""Well above the error of a sum of prices, or of a bound from HiGHS."""
_GONE = 2**62
_LOW_HALF = 2**32 - 1


def acyclic_set(out: Rows, into: Rows) -> Flags:
    """A set that induces no cycle: an independent set, if the graph is undirected.

    Keeps the vertex with the fewest edges in or out, drops the other ends of those, and repeats.
    """
    kept = np.zeros(size(out), np.bool_)
    _keep_acyclic(out, into, lengths(out), lengths(into), _queue(size(out)), kept)
    return kept


def clique_partition(graph: Rows) -> Ints:
    """The clique of each vertex, numbered from 0. Vertices with few free neighbours go first."""
    n = size(graph)
    clique = np.full(n, -1, np.int64)
    _grow_cliques(graph, lengths(graph), _queue(n), np.zeros(n, np.int64), clique)
    return clique


def acyclic_upper_bound(out: Rows, clique: Ints) -> int:
    """A bound on mas: an acyclic set has one vertex of a clique at most, and not all of a cycle."""
    n = size(out)
    members = np.bincount(clique)
    free = members[clique] == 1
    cycles = 0
    queue = np.zeros(n, np.int64)
    parent = np.full(n, -1, np.int64)
    depth = np.zeros(n, np.int64)
    for longest in (3, 4, 6, n):  # Short cycles first, as more of them fit.
        work = 4 * (n + len(out.indices)) + 100_000
        cycles += _pack_cycles(out, free, longest, work, queue, parent, depth)
    return len(members) - cycles


def set_cover(sets: Rows, holders: Rows) -> Flags:
    """Repeatedly take the set with the most uncovered elements; ``holders`` is the transpose."""
    taken = np.zeros(size(sets), np.bool_)
    covered = np.zeros(size(holders), np.bool_)
    _take_sets(sets, holders, lengths(sets), _queue(size(sets)), covered, taken)
    return taken


def set_cover_prices(sets: Rows, holders: Rows) -> Floats:
    """Prices on the elements that add up to at most 1 in any set, so their sum bounds any cover."""
    if not size(holders):
        return np.zeros(0)
    order = lengths(holders).argsort(kind="stable")
    even = 1 / np.maximum.reduceat(lengths(sets)[holders.indices], holders.indptr[:-1])
    starts = [np.zeros(size(holders)), even]
    for prices in starts:
        spent = np.bincount(holders.indices, prices.repeat(lengths(holders)), size(sets))
        _raise_prices(holders, order, np.ones(size(sets)) - spent, prices)
    return max(starts, key=np.sum)


def round_up(bound: float) -> int:
    """The whole number that a lower bound in floating point proves, allowing for its error."""
    return math.ceil(bound - TOLERANCE)


def _queue(n: int) -> Ints:
    """An empty priority queue on n items: a tournament tree whose leaves are its second half."""
    return np.full(2 * n, _GONE, np.int64)


@kernel
def _place(queue: Ints, item: int, priority: int, present: bool) -> None:
    """Set the priority of an item, or remove it. ``queue[1]`` names the item with the lowest."""
    at = len(queue) // 2 + item
    key = (priority << 32) + item if present else _GONE
    while at and queue[at] != key:
        queue[at] = key
        if queue[at ^ 1] < key:
            key = queue[at ^ 1]
        at >>= 1


@kernel
def _keep_acyclic(out: Rows, into: Rows, n_out: Ints, n_in: Ints, queue: Ints, kept: Flags) -> None:
    n = len(kept)
    for v in range(n):
        _place(queue, v, n_in[v] if n_in[v] < n_out[v] else n_out[v], v >= 0)
    while queue[1] != _GONE:
        v = queue[1] & _LOW_HALF
        kept[v] = True
        side = into if n_in[v] < n_out[v] else out
        for at in range(side.indptr[v] - 1, side.indptr[v + 1]):
            u = v if at < side.indptr[v] else side.indices[at]
            if queue[n + u] == _GONE:
                continue
            _place(queue, u, n, u < 0)
            for rows, count in ((out, n_in), (into, n_out)):
                for edge in range(rows.indptr[u], rows.indptr[u + 1]):
                    w = rows.indices[edge] + 0
                    count[w] -= 1
                    fewest = n_in[w] if n_in[w] < n_out[w] else n_out[w]
                    _place(queue, w, fewest, queue[n + w] != _GONE)


@kernel
def _grow_cliques(graph: Rows, degree: Ints, queue: Ints, joined: Ints, clique: Ints) -> None:
    """``joined[u]`` is the step of the last member, if u is joined to all members so far."""
    n = len(clique)
    for v in range(n):
        _place(queue, v, degree[v], clique[v] < 0)
    count = step = 0
    while queue[1] != _GONE:
        v = queue[1] & _LOW_HALF
        first = step + 1
        while v >= 0:
            step += 1
            clique[v] = count
            _place(queue, v, n, clique[v] < 0)
            best = -1
            for edge in range(graph.indptr[v], graph.indptr[v + 1]):
                u = graph.indices[edge] + 0
                if clique[u] < 0:
                    degree[u] -= 1
                    _place(queue, u, degree[u], clique[u] < 0)
                    if step == first or joined[u] == step - 1:
                        joined[u] = step
                        if best < 0 or degree[u] < degree[best]:
                            best = u
            v = best
        count += 1


@kernel
def _pack_cycles(
    out: Rows, free: Flags, longest: int, work: int, queue: Ints, parent: Ints, depth: Ints
) -> int:
    """Count and use up disjoint cycles of free vertices, each found by a breadth-first search."""
    cycles = 0
    for root in range(len(free)):
        if not free[root] or work < 0:
            continue
        queue[0], depth[root] = root, 1
        head = 0
        tail = 1
        last = -1
        while head < tail and last < 0:
            v = queue[head]
            head += 1
            work -= out.indptr[v + 1] - out.indptr[v]
            for edge in range(out.indptr[v], out.indptr[v + 1]):
                u = out.indices[edge]
                if u == root:
                    last = v
                elif free[u] and parent[u] < 0 and depth[v] < longest:
                    parent[u] = v
                    depth[u] = depth[v] + 1
                    queue[tail] = u
                    tail += 1
        if last >= 0:
            cycles += 1
        while last >= 0:
            free[last] = False
            last = parent[last]
        for at in range(tail):
            parent[queue[at]] = -1
    return cycles


@kernel
def _take_sets(
    sets: Rows, holders: Rows, gain: Ints, queue: Ints, covered: Flags, taken: Flags
) -> None:
    for s in range(len(taken)):
        _place(queue, s, -gain[s], gain[s] > 0)
    while queue[1] != _GONE:
        s = queue[1] & _LOW_HALF
        if queue[1] >> 32 != -gain[s]:  # Priorities are refreshed only when they reach the top.
            _place(queue, s, -gain[s], gain[s] > 0)
            continue
        taken[s] = True
        for at in range(sets.indptr[s], sets.indptr[s + 1]):
            element = sets.indices[at]
            if not covered[element]:
                covered[element] = True
                for edge in range(holders.indptr[element], holders.indptr[element + 1]):
                    gain[holders.indices[edge]] -= 1


@kernel
def _raise_prices(holders: Rows, order: Ints, slack: Floats, prices: Floats) -> None:
    for element in order:
        rise = 1.0
        for at in range(holders.indptr[element], holders.indptr[element + 1]):
            if slack[holders.indices[at]] < rise:
                rise = slack[holders.indices[at]]
        if rise > 0:
            prices[element] += rise
            for at in range(holders.indptr[element], holders.indptr[element + 1]):
                slack[holders.indices[at]] -= rise
