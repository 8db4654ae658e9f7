"""The constraints of the integer program for an acyclic set: cliques, and short cycles."""

from itertools import pairwise

import numpy as np

from fbg_gym.arrays import Arms, Flags, Ints
from fbg_gym.graphs.graph import Rows
from fbg_gym.graphs.invariants import _sparse
from fbg_gym.graphs.invariants._exact.clock import Clock
from fbg_gym.kernels.jit import kernel


def cliques(graph: Rows, clock: Clock) -> Rows:
    """Maximal cliques that between them hold every edge, unless time or room runs out."""
    n = _sparse.size(graph)
    m = len(graph.indices)
    found = Rows(np.zeros(m // 2 + 1, np.int64), np.zeros(4 * m + n, np.int32))
    scratch = np.zeros((3, n), np.int64)
    return _first(found, clock.run(_cover_edges, graph, np.zeros(m, np.bool_), *scratch, found))


def cycles(out: Rows, roots: Flags, inner: Flags, each: int, clock: Clock) -> set[tuple[int, ...]]:
    """For each root, up to ``each`` shortest cycles whose other vertices are ``inner``."""
    n = _sparse.size(out)
    most = min(each * n, 100_000)
    found = Rows(np.zeros(most + 1, np.int64), np.zeros(10 * most + n, np.int32))
    scratch = np.zeros(n, np.int32), np.full(n, -1, np.int32)
    count = clock.run(_short_cycles, out, roots, inner, each, *scratch, found)
    indptr, indices = (array.tolist() for array in _first(found, count))
    return {tuple(sorted(indices[start:end])) for start, end in pairwise(indptr)}


def _first(rows: Rows, count: int) -> Rows:
    return Rows(rows.indptr[: count + 1], rows.indices[: rows.indptr[count]])


@kernel
def _cover_edges(
    graph: Rows, held: Flags, joined: Ints, fresh: Ints, home: Ints, found: Rows, stop: Flags
) -> int:
    """Grow a clique from each edge not yet held, by the vertex that brings the most such edges."""
    count = end = step = 0
    for root in range(len(joined)):
        for edge in range(graph.indptr[root], graph.indptr[root + 1]):
            if held[edge]:
                continue
            partner = graph.indices[edge]
            degree = graph.indptr[root + 1] - graph.indptr[root]
            if stop[0] or end + degree >= len(found.indices):
                return count
            start, v = end, root
            while v >= 0:
                step += 1
                found.indices[end], home[v] = v, count + 1
                end += 1
                best = -1
                for at in range(graph.indptr[v], graph.indptr[v + 1]):
                    u = graph.indices[at]
                    if v == root or joined[u] == step - 1:
                        joined[u] = step
                        fresh[u] = (0 if v == root else fresh[u]) + (not held[at])
                        if best < 0 or fresh[u] > fresh[best]:
                            best = u
                v = partner if v == root else best
            count += 1
            found.indptr[count] = end
            for member in range(start, end):
                v = found.indices[member]
                for at in range(graph.indptr[v], graph.indptr[v + 1]):
                    if home[graph.indices[at]] == count:
                        held[at] = True
    return count


@kernel
def _short_cycles(
    out: Rows,
    roots: Flags,
    inner: Flags,
    each: int,
    queue: Arms,
    parent: Arms,
    found: Rows,
    stop: Flags,
) -> int:
    count = end = 0
    for root in range(len(roots)):
        queue[0] = root
        head = 0
        tail = 1
        wanted = count + (each if roots[root] else 0)
        while head < tail and count < wanted:
            if stop[0] or count + 1 == len(found.indptr) or end + tail > len(found.indices):
                return count
            v = queue[head]
            head += 1
            for edge in range(out.indptr[v], out.indptr[v + 1]):
                u = out.indices[edge]
                if u == root:
                    while v >= 0:
                        found.indices[end], v = v, parent[v]
                        end += 1
                    count += 1
                    found.indptr[count] = end
                    v = queue[head - 1]
                elif inner[u] and parent[u] < 0:
                    parent[u], queue[tail] = v, u
                    tail += 1
        for at in range(tail):
            parent[queue[at]] = -1
    return count
