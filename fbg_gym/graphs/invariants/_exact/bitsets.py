"""Branch and bound on sets held as bits, for parts that are small or dense."""

import numpy as np

from fbg_gym.arrays import Arms, Flags, Ints
from fbg_gym.graphs.graph import Rows
from fbg_gym.graphs.invariants import _sparse
from fbg_gym.graphs.invariants._exact.clock import Clock
from fbg_gym.kernels.jit import kernel
from fbg_gym.kernels.lanes import bit_count

UNLIMITED = 2**62
_BITS = 63  # The sign bit stays clear, so plain Python and compiled code agree.


def largest_acyclic(
    out: Rows, into: Rows, lower: int, upper: int, work: int, clock: Clock
) -> tuple[Flags, int]:
    """A set above ``lower`` if one turns up (else an empty one), and a new upper bound."""
    n = _sparse.size(out)
    rank = _rank(out, into)
    levels = 1 if _sparse.same(out, into) else upper + 2
    edges = np.zeros((levels, 2, n, n // _BITS + 1), np.int64)
    for side, rows in enumerate((out, into)):
        _set_bits(edges[0, side], rank[_sparse.owners(rows)], rank[rows.indices])
    free = np.zeros((upper + 4, edges.shape[3]), np.int64)
    _set_bits(free, np.zeros(n, np.int64), np.arange(n))
    order, bound = np.zeros((2, upper + 2, n), np.int32)
    left = np.zeros(upper + 2, np.int64)
    best = np.zeros(n, np.bool_)
    proved = clock.run(_branch_acyclic, edges, free, order, bound, left, best, lower, upper, work)
    return best[rank], min(upper, proved)


def smallest_cover(
    sets: Rows, holders: Rows, lower: int, upper: int, work: int, clock: Clock
) -> tuple[Flags | None, int]:
    """A smallest cover if one below ``upper`` turns up, and a new lower bound."""
    n_sets = _sparse.size(sets)
    n = _sparse.size(holders)
    order = _sparse.lengths(holders).argsort(kind="stable")  # Branch on rare elements first.
    bits = np.zeros((n_sets, n // _BITS + 1), np.int64)
    _set_bits(bits, _sparse.owners(sets), order.argsort()[sets.indices])
    for size in range(lower, upper):
        missing = np.zeros((size + 1, bits.shape[1]), np.int64)
        _set_bits(missing, np.zeros(n, np.int64), np.arange(n))
        at, end, path = np.zeros((3, size + 1), np.int64)
        tried = np.full(n_sets, UNLIMITED)
        found = clock.run(_branch_cover, bits, holders, order, missing, at, end, path, tried, work)
        if found > 0:
            return np.isin(np.arange(n_sets), path[:found]), size
        if found < 0:
            return None, size
    return None, upper


def _rank(out: Rows, into: Rows) -> Ints:
    """Number the vertices so that each has the most edges among itself and those before it."""
    joined = _sparse.either_way(out, into)
    degree = _sparse.lengths(joined)
    rank = np.zeros(len(degree), np.int64)
    for place in reversed(range(len(degree))):
        v = degree.argmax()
        rank[v], degree[v] = place, -1
        degree[joined.indices[joined.indptr[v] : joined.indptr[v + 1]]] -= 1
    return rank


def _set_bits(bits: Ints, rows: Ints, columns: Ints) -> None:
    np.bitwise_or.at(bits, (rows, columns // _BITS), 1 << columns % _BITS)


@kernel
def _branch_acyclic(
    edges: Ints,
    free: Ints,
    order: Arms,
    bound: Arms,
    left: Ints,
    best: Flags,
    lower: int,
    upper: int,
    work: int,
    stop: Flags,
) -> int:
    """Grow an acyclic set, one vertex a level; return an upper bound, exact if the search ends.

    At each level the free vertices are split into cliques, of which the set can use one vertex
    each, and tried from the last clique back. That is the colouring bound of maximum clique
    solvers. Taking a vertex joins its predecessors to its successors, so that any cycle through
    the set shows as a pair of opposite edges.
    """
    directed = len(edges) > 1
    words = free.shape[1]
    depth, fresh = 0, True
    while depth >= 0:
        level = depth if directed else 0
        if fresh:
            if depth > lower:
                lower = depth
                for v in range(len(best)):
                    best[v] = False
                for above in range(depth):
                    best[order[above, left[above]]] = True
                if lower == upper:
                    break
            left[depth] = _list_by_clique(edges, level, free, depth, order, bound)
            work -= (left[depth] + 1) * (words + 2) * (2 if directed else 1)
            if depth and (work < 0 or stop[0]):
                return int(bound[0, left[0]] if bound[0, left[0]] > lower else lower)
        left[depth] -= 1
        fresh = left[depth] >= 0 and depth + bound[depth, left[depth]] > lower
        if not fresh:
            depth -= 1
            continue
        v = order[depth, left[depth]]
        word, bit = v // _BITS, 1 << v % _BITS
        free[depth, word] ^= bit
        for w in range(words):
            free[depth + 1, w] = free[depth, w] & ~(edges[level, 0, v, w] & edges[level, 1, v, w])
        if directed:
            for at in range(left[depth]):
                u = order[depth, at]
                for side in range(2):
                    through = -1 if edges[level, side, u, word] & bit else 0
                    for w in range(words):
                        gained = edges[level, side, v, w] & through
                        edges[level + 1, side, u, w] = edges[level, side, u, w] | gained
        depth += 1
    return lower


@kernel
def _list_by_clique(
    edges: Ints, level: int, free: Ints, depth: int, order: Arms, bound: Arms
) -> int:
    """List the free vertices clique by clique. The last two rows of ``free`` are scratch space."""
    words = free.shape[1]
    unlisted = len(free) - 1
    fitting = len(free) - 2
    total = 0
    for w in range(words):
        free[unlisted, w] = free[depth, w]
        total += bit_count(free[depth, w])
    listed = cliques = 0
    while listed < total:
        cliques += 1
        for w in range(words):
            free[fitting, w] = free[unlisted, w]
        for word in range(words):
            while free[fitting, word]:
                bit = free[fitting, word] & -free[fitting, word]
                v = word * _BITS + bit_count(bit - 1)
                free[unlisted, word] ^= bit
                for w in range(word, words):
                    free[fitting, w] &= edges[level, 0, v, w] & edges[level, 1, v, w]
                order[depth, listed], bound[depth, listed] = v, cliques
                listed += 1
    return total


@kernel
def _branch_cover(
    bits: Ints,
    holders: Rows,
    order: Ints,
    missing: Ints,
    at: Ints,
    end: Ints,
    path: Ints,
    tried: Ints,
    work: int,
    stop: Flags,
) -> int:
    """Seek a cover of ``len(path) - 1`` sets: return its size, 0 if none exists, -1 if stopped.

    Each level tries the holders of one missing element. ``tried[s]`` is the level at which s has
    had its turn, which rules it out below that level.
    """
    n_sets, words = bits.shape
    depth, fresh = 0, True
    while depth >= 0:
        if fresh:
            count = first = 0
            for w in range(words - 1, -1, -1):
                if missing[depth, w]:
                    count += bit_count(missing[depth, w])
                    first = w * _BITS + bit_count((missing[depth, w] & -missing[depth, w]) - 1)
            if not count:
                return depth
            if work < 0 or stop[0]:
                return -1
            spare = len(path) - 1 - depth
            at[depth] = end[depth] = holders.indptr[order[first]]
            for s in range(n_sets if spare else 0):  # Go on only if some set is large enough.
                work -= words
                gain = 0
                for w in range(words if tried[s] > depth else 0):
                    gain += bit_count(bits[s, w] & missing[depth, w])
                if gain * spare >= count:
                    end[depth] = holders.indptr[order[first] + 1]
                    break
            if at[depth] < end[depth]:
                work -= n_sets
        if at[depth] == end[depth]:
            if not fresh:
                for s in range(n_sets):
                    if tried[s] == depth:
                        tried[s] = UNLIMITED
            depth, fresh = depth - 1, False
            continue
        s = holders.indices[at[depth]]
        at[depth] += 1
        fresh = tried[s] > depth
        if fresh:
            tried[s], path[depth] = depth, s
            for w in range(words):
                missing[depth + 1, w] = missing[depth, w] & ~bits[s, w]
            depth += 1
    return 0
