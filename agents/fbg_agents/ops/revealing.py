"""Ways to find q(i), the chance that arm i is revealed: the sum of p(j) over the edges j -> i."""

import numpy as np

from fbg_agents.ops.sums import Bits, total_over, totals_over
from fbg_gym.arrays import Arms, Floats, Places
from fbg_gym.graphs.graph import Rows
from fbg_gym.graphs.view import reveal_probabilities
from fbg_gym.kernels.hints import part, seldom
from fbg_gym.kernels.jit import inlined, kernel
from fbg_gym.kernels.lanes import ALL, add_some, filled, lane_sum, lanes

FEW = 16
UNSEEN, FEW_BY_BITS, _BY_BITS, _BY_ROWS, _ALL_AT_ONCE = range(5)
"""How q is computed: not chosen yet; from a bit mask of each arm's revealers, for few arms or for
many; from an arm's own CSR row, on an undirected graph; or for all arms in one pass."""
_TINY = 1e-300


@kernel
def exposure(p: Floats, q: Floats) -> float:
    """Q, the sum of p(i) / q(i), with 0 / 0 = 0."""
    result = 0.0
    for i in range(len(p)):
        result += p[i] / q[i] if p[i] > 0.0 else 0.0
    return result


@inlined
def neighbour_mass(graph: Rows, p: Floats, i: int) -> float:
    """The sum of p(j) over the edges i -> j. On an undirected graph this is q(i)."""
    mass = 0.0
    edge = graph.indptr[np.uint32(i)]
    end = graph.indptr[np.uint32(i) + np.uint32(1)]
    while edge < end:
        mass += p[np.uint32(graph.indices[np.uint64(edge)])]
        edge += 1
    return mass


@inlined
def reveal_among_few(revealers: Bits, w: Floats, share: float, arms: Arms, q: Floats) -> None:
    """:func:`reveal` for ``FEW`` weights. Skipping arms would cost more than it saves."""
    first = lanes(w, 0, ALL)
    second = lanes(w, 8, ALL)
    j = 0
    while j < len(arms):
        i = np.uint32(arms[np.uint64(j)])
        if seldom(i >= len(revealers)):
            raise IndexError("reveal_probabilities was given an arm that does not exist.")
        sums = add_some(add_some(filled(0.0), revealers[i, 0], first), revealers[i, 1], second)
        q[np.uint64(j)] = lane_sum(sums) * share + _TINY
        j += 1


@kernel
def reveal(
    graph: Rows,
    revealers: Bits,
    method: int,
    w: Floats,
    share: float,
    arms: Arms,
    where: Floats | None,
    buffers: tuple[Places, Floats, Floats],
) -> None:
    """Write q for ``arms`` into the last array of ``buffers``. ``share`` is 1 over the sum of w.

    Where ``where`` is 0, q stays as it was.
    """
    places, all_q, q = buffers
    count = 0
    greatest = np.uint32(0)
    for j in range(len(arms)):
        places[np.uint64(count)] = j
        greatest = max(greatest, np.uint32(arms[j]))
        count += where is None or where[j] != 0.0
    if seldom(greatest >= len(w)):
        raise IndexError("reveal_probabilities was given an arm that does not exist.")
    wanted = part(places, 0, count)
    if method == _ALL_AT_ONCE:
        reveal_probabilities(graph, w, all_q)
        for j in wanted:
            q[j] = all_q[np.uint32(arms[j])] * share + _TINY
    elif method == _BY_ROWS:
        for j in wanted:
            q[j] = neighbour_mass(graph, w, int(arms[j])) * share + _TINY
    elif count >= 4:
        totals_over(revealers, arms, wanted, w, q)
        for j in wanted:
            q[j] = q[j] * share + _TINY
    else:
        for j in wanted:
            q[j] = total_over(revealers, int(arms[j]), w) * share + _TINY


@kernel
def choose_method(graph: Rows, revealers: Bits, undirected: bool) -> int:
    """Fill ``revealers`` if it was allocated and the graph is dense, and return the method."""
    k = len(revealers)
    if k == 0 or len(graph.indices) * 16 < k * k:
        return _BY_ROWS if undirected else _ALL_AT_ONCE
    for j in range(k):
        for edge in range(graph.indptr[j], graph.indptr[j + 1]):
            i = np.uint32(graph.indices[np.uint64(edge)])
            revealers[i, np.uint64(j >> 3)] |= np.uint8(1 << (j & 7))
    return _BY_BITS if k > FEW else FEW_BY_BITS
