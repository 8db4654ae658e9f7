"""Exponential weights, of which a round computes only those that it changes."""

import math

import numpy as np

from fbg_agents.ops.choices import draw_by_weight, least
from fbg_agents.ops.streams import Stream
from fbg_agents.ops.sums import (
    Bits,
    exp,
    exp_given,
    exp_steps,
    table_power,
    total,
    total_over,
    totals_over,
)
from fbg_gym.arrays import Arms, Floats, Places
from fbg_gym.errors import check_real
from fbg_gym.graphs.graph import FeedbackGraph, Rows
from fbg_gym.graphs.view import reveal_probabilities
from fbg_gym.kernels.hints import SCRATCH, padded, part, scratch, seldom
from fbg_gym.kernels.jit import inlined, kernel
from fbg_gym.kernels.lanes import ALL, add_some, aligned, filled, lane_sum, lanes
from fbg_gym.records import Problem

_FEW, _MOST_FOR_BITS = 16, 16_384
_TINY = 1e-300
_UNSEEN, _BY_BITS, _FEW_BY_BITS, _BY_ROWS, _ALL_AT_ONCE = range(5)
"""How q is found: not yet decided, from a bit per pair, from an arm's own row, or for all arms."""


class ExponentialWeights:
    """The distribution p(i) proportional to ``exp(-eta L(i))``, where L(i) is arm i's total loss.

    Args:
        arms: The number of arms, or the problem, whose promises about its graphs can save time.
        eta: The learning rate.

    Attributes:
        totals: L. Change it only through :meth:`add_loss`.
        eta: Change it only through :meth:`set_rate`.

    Example:
        >>> weights = ExponentialWeights(3, eta=0.5)
        >>> weights.add_loss(0, 3.0)
        >>> weights.add_loss(1, 1.5)
        >>> weights.probabilities.round(2).tolist()
        [0.13, 0.28, 0.59]
    """

    def __init__(self, arms: int | Problem, eta: float) -> None:
        problem = arms if isinstance(arms, Problem) else Problem(n_arms=arms)
        k, self.eta = problem.n_arms, check_real("eta", eta, 0)
        # p = w / W, where w(i) = exp(-eta (L(i) - shift)). A weight always comes from its total,
        # so no error builds up.
        self.totals, self._shift = np.zeros(k), 0.0
        self._k, self._w = k, aligned(max(k, _FEW), 1.0)  # Any padding is never summed.
        self._mass, self._share = float(k), 1.0 / k  # W and 1 / W.
        self._changed, self._n_changed = np.zeros(k + 2, np.uint64), 0  # Above K, all have.
        self._q, self._all_q, self._wanted = np.zeros(k), np.zeros(k), np.zeros(k, np.uint64)
        self._undirected, self._method = bool(problem.undirected), _UNSEEN
        rows = k if problem.fixed_graph and k <= _MOST_FOR_BITS else 0
        self._revealers = np.zeros((rows, k // 8 + 2), np.uint8)  # Row i is the set of j -> i.

    def add_loss(self, i: int, loss: float) -> None:
        """Add to L(i)."""
        self.totals[np.uint64(i)] += loss
        self._changed[np.uint64(self._n_changed)] = i
        self._n_changed += loss > 0.0
        if seldom((not loss >= 0.0) | (self._n_changed > self._k)):  # A weight might overflow.
            self._n_changed = self._k + 1

    def set_rate(self, eta: float) -> None:
        """Change the learning rate."""
        self.eta = eta
        self._reweigh_all()

    def share_out(self, beta: float) -> None:
        """Replace p by ``(1 - beta) p + beta / K``, and L by the totals that give it."""
        _share_out(self.totals, self.eta, beta, self._weights)
        self._reweigh_all()

    def draw(self, stream: Stream) -> int:
        """An arm drawn from p."""
        self._reweigh()
        return draw_by_weight(self._weights, self._mass, stream)

    def probability(self, i: int) -> float:
        """p(i)."""
        self._require_weights()
        chance: float = self._weights[np.uint64(i)] * self._share
        return chance

    @property
    def probabilities(self) -> Floats:
        """p, as a new array."""
        w = self._weights.copy()  # A look must not change the rounding of a run.
        if self._n_changed:
            shifted_weights(self.totals, self.eta, w)
        return w / total(w)

    def reveal_probabilities(
        self, graph: FeedbackGraph | None, arms: Arms, where: Floats | None = None
    ) -> Floats:
        """For each of ``arms`` its chance q of being revealed: the sum of p(j) over edges j -> i.

        The array is overwritten by the next call. Given a round's losses as ``where``, it may
        put any number above 0 for an arm whose loss is 0, since ``0 / q`` needs no q.
        """
        rows = self._rows(graph)
        if len(arms) > self._k or (where is not None and len(where) != len(arms)):
            raise IndexError("reveal_probabilities needs distinct arms, and one loss for each.")
        if seldom(self._method == _UNSEEN):
            self._method = _choose_method(rows, self._revealers, self._undirected)
        q, sets, w = part(self._q, 0, len(arms)), self._revealers, self._weights
        if self._method == _FEW_BY_BITS:
            count = _list_wanted(where, self._wanted, q)
            for n in range(count):
                j = self._wanted[n]
                i = np.uint32(arms[j])
                q[j] = _sum_of_few(self._w, sets[i, 0], sets[i, 1]) * self._share + _TINY
        else:
            room = self._wanted, self._all_q, q
            _reveal(rows, sets, self._method, w, self._share, arms, where, room)
        return q

    def exposure(self, graph: FeedbackGraph | None) -> float:
        """Q, the sum over all arms of p(i) / q(i)."""
        reveal_probabilities(self._rows(graph), self._weights, self._all_q)
        return exposure(self._weights, self._all_q)

    @property
    def _weights(self) -> Floats:
        return part(self._w, 0, self._k)

    def _rows(self, graph: FeedbackGraph | None) -> Rows:
        self._require_weights()
        if graph is None or graph.n_arms != self._k:
            raise ValueError("These weights need a graph on as many arms as they have.")
        return graph.rows

    def _require_weights(self) -> None:
        if seldom(self._n_changed > 0):  # A draw has nearly always come first.
            self._reweigh_all()

    def _reweigh(self) -> None:
        if not self._n_changed:
            return
        if seldom(self._n_changed > self._k):
            mass = 0.0
        else:
            changed = part(self._changed, 0, self._n_changed)
            _reweigh_some(self.totals, self.eta, self._shift, changed, self._w)
            mass = total(self._weights)
        if seldom(mass < 1e-6):  # All weights have grown small: shift them back up.
            self._reweigh_all()
        else:
            self._mass, self._share, self._n_changed = mass, 1.0 / mass, 0

    def _reweigh_all(self) -> None:
        self._shift, self._mass = _shifted_and_summed(self.totals, self.eta, self._weights)
        self._share, self._n_changed = 1.0 / self._mass, 0


@kernel
def shifted_weights(totals: Floats, eta: float, w: Floats) -> float:
    """Set w(i) = exp(-eta (totals(i) - shift)). The least total, as the shift, keeps them finite.

    Returns:
        The shift.
    """
    shift = least(totals)
    for i in range(len(w)):
        w[i] = exp(-eta * (totals[i] - shift))
    return shift


@kernel
def exponential_weights(totals: Floats, eta: float, p: Floats) -> None:
    """Set p(i) proportional to exp(-eta totals(i))."""
    shifted_weights(totals, eta, p)
    scale = 1.0 / total(p)
    for i in range(len(p)):
        p[i] *= scale


@kernel
def _share_out(totals: Floats, eta: float, beta: float, room: Floats) -> None:
    shifted_weights(totals, eta, room)  # The greatest is 1.
    each = max(beta / (1 - beta) * total(room) / len(room), 1e-300)
    for i in range(len(room)):
        totals[i] = -math.log((room[i] + each) / (1 + each)) / eta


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
    mass, edge, end = 0.0, graph.indptr[np.uint32(i)], graph.indptr[np.uint32(i) + np.uint32(1)]
    while edge < end:
        mass, edge = mass + p[np.uint32(graph.indices[np.uint64(edge)])], edge + 1
    return mass


@kernel
def _shifted_and_summed(totals: Floats, eta: float, w: Floats) -> tuple[float, float]:
    return shifted_weights(totals, eta, w), total(w)


@inlined
def _sum_of_few(w: Floats, low: int, high: int) -> float:
    """The sum over a set of the first 16 arms, given as two bytes."""
    first = add_some(filled(0.0), low, lanes(w, 0, ALL))
    return lane_sum(add_some(first, high, lanes(w, 8, ALL)))


@inlined
def _list_wanted(where: Floats | None, wanted: Places, q: Floats) -> int:
    """Set q to 1, list the places at which ``where`` is not 0, and return their number."""
    count = 0
    for j in range(len(q)):
        q[j], wanted[np.uint64(count)] = 1.0, j
        count += where is None or where[j] != 0.0
    return count


@kernel
def _reveal(
    graph: Rows,
    revealers: Bits,
    method: int,
    w: Floats,
    share: float,
    arms: Arms,
    where: Floats | None,
    room: tuple[Places, Floats, Floats],
) -> None:
    wanted, all_q, q = room
    count = 0
    for j in range(len(arms)):
        if seldom(np.uint32(arms[j]) >= len(w)):
            raise IndexError("reveal_probabilities was given an arm that does not exist.")
        wanted[np.uint64(count)] = arms[j]
        count += where is None or where[j] != 0.0
    if method == _ALL_AT_ONCE:
        reveal_probabilities(graph, w, all_q)
    elif method == _BY_ROWS:
        for n in range(count):
            all_q[wanted[n]] = neighbour_mass(graph, w, wanted[n])
    elif count >= 4:
        totals_over(revealers, part(wanted, 0, count), w, all_q)
    else:
        for n in range(count):
            all_q[wanted[n]] = total_over(revealers, wanted[n], w)
    for j in range(len(arms)):
        q[j] = max(all_q[np.uint32(arms[j])] * share, _TINY)


@kernel
def _choose_method(graph: Rows, revealers: Bits, undirected: bool) -> int:
    """Fill ``revealers`` if there is room for them and they are smaller than the list of edges."""
    k = len(revealers)
    if k == 0 or len(graph.indices) * 16 < k * k:
        return _BY_ROWS if undirected else _ALL_AT_ONCE
    for j in range(k):
        for edge in range(graph.indptr[j], graph.indptr[j + 1]):
            i = np.uint32(graph.indices[np.uint64(edge)])
            revealers[i, np.uint64(j >> 3)] |= np.uint8(1 << (j & 7))
    return _BY_BITS if k > _FEW else _FEW_BY_BITS


@inlined
def _reweigh_some(totals: Floats, eta: float, shift: float, arms: Places, w: Floats) -> None:
    if len(arms) >= 8:
        _reweigh_by_vectors(totals, eta, shift, arms, w)
        return
    for n in range(len(arms)):
        w[arms[n]] = exp(-eta * (totals[arms[n]] - shift))


@kernel
def _reweigh_by_vectors(totals: Floats, eta: float, shift: float, arms: Places, w: Floats) -> None:
    room, powers = scratch(np.float64), scratch(np.float64)
    for start in range(0, len(arms), SCRATCH):
        some = part(arms, start, min(start + SCRATCH, len(arms)))
        for j in range(1, 8):  # The padding.
            room[np.uint64(padded(len(some)) - j)] = 0.0
        for j in range(len(some)):
            room[j] = -eta * (totals[some[j]] - shift)
        for j in range(padded(len(some))):
            powers[j] = exp_steps(room[j])
        for j in range(padded(len(some))):
            powers[j] = table_power(powers[j])
        for j in range(padded(len(some))):
            room[j] = exp_given(room[j], powers[j])
        for j in range(len(some)):
            w[some[j]] = room[j]
