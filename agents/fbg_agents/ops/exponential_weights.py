"""Exponential weights, of which a round computes only those that it changes."""

import math

import numpy as np

from fbg_agents.ops.choices import draw_by_weight, least
from fbg_agents.ops.streams import Stream
from fbg_agents.ops.sums import Bits, exp, total, total_over, totals_over
from fbg_gym.arrays import Arms, Floats, Places
from fbg_gym.errors import check_real
from fbg_gym.graphs.graph import FeedbackGraph, Rows
from fbg_gym.graphs.view import reveal_probabilities
from fbg_gym.kernels.hints import SCRATCH, padded, part, scratch
from fbg_gym.kernels.jit import inlined, kernel
from fbg_gym.kernels.lanes import aligned
from fbg_gym.records import Problem

_MOST_FOR_BITS = 16_384
_UNSEEN, _BY_BITS, _BY_ROWS, _ALL_AT_ONCE = range(4)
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
        self.totals, self._w, self._shift = np.zeros(k), aligned(k, 1.0), 0.0
        self._mass, self._share = float(k), 1.0 / k  # W and 1 / W.
        self._changed, self._n_changed = np.zeros(k + 1, np.uint64), 0  # From K on, all have.
        self._q, self._all_q, self._wanted = np.zeros(k), np.zeros(k), np.zeros(k, np.uint64)
        self._undirected = bool(problem.undirected)
        rows = k if problem.fixed_graph and k <= _MOST_FOR_BITS else 0
        self._revealers = np.zeros((rows, k // 8 + 1), np.uint8)  # Row i is the set of j -> i.
        self._method = _UNSEEN

    def add_loss(self, i: int, loss: float) -> None:
        """Add to L(i)."""
        self.totals[np.uint64(i)] += loss
        self._changed[np.uint64(self._n_changed)] = i
        count = len(self.totals) if loss < 0.0 else self._n_changed + (loss != 0.0)
        self._n_changed = min(count, len(self.totals))

    def set_rate(self, eta: float) -> None:
        """Change the learning rate."""
        self.eta, self._n_changed = eta, len(self.totals)

    def share_out(self, beta: float) -> None:
        """Replace p by ``(1 - beta) p + beta / K``, and L by the totals that give it."""
        _share_out(self.totals, self.eta, beta, self._w)
        self.set_rate(self.eta)

    def draw(self, stream: Stream) -> int:
        """An arm drawn from p."""
        self._reweigh()
        return draw_by_weight(self._w, self._mass, stream)

    def probability(self, i: int) -> float:
        """p(i)."""
        self._require_weights()
        chance: float = self._w[np.uint64(i)] * self._share
        return chance

    @property
    def probabilities(self) -> Floats:
        """p, as a new array."""
        w = self._w.copy()  # A look must not change the rounding of a run.
        if self._n_changed:
            shifted_weights(self.totals, self.eta, w)
        return w / total(w)

    def reveal_probabilities(
        self, graph: FeedbackGraph | None, arms: Arms, where: Floats | None = None
    ) -> Floats:
        """For each of ``arms`` its chance q of being revealed: the sum of p(j) over edges j -> i.

        The array is overwritten by the next call. Given a round's losses as ``where``, it puts 1
        for each arm whose loss is 0, since ``0 / q`` needs no q.
        """
        rows = self._rows(graph)
        if len(arms) > len(self._w) or (where is not None and len(where) != len(arms)):
            raise IndexError("reveal_probabilities needs distinct arms, and one loss for each.")
        if self._method == _UNSEEN:
            self._method = _choose_method(rows, self._revealers, self._undirected)
        q, all_q, count = part(self._q, 0, len(arms)), self._all_q, 0
        for j in range(len(arms)):
            all_q[np.uint32(arms[j])] = self._mass
            self._wanted[np.uint64(count)] = arms[j]
            count += where is None or where[j] != 0.0
        wanted = part(self._wanted, 0, count)
        if self._method == _ALL_AT_ONCE:
            reveal_probabilities(rows, self._w, all_q)
            for j in range(len(arms)):
                if where is not None and where[j] == 0.0:
                    all_q[np.uint32(arms[j])] = self._mass
        elif self._method == _BY_ROWS:
            _neighbour_masses(rows, wanted, self._w, all_q)
        elif count >= 6:
            totals_over(self._revealers, wanted, self._w, all_q)
        else:
            for n in range(count):
                all_q[wanted[n]] = total_over(self._revealers, wanted[n], self._w)
        for j in range(len(arms)):
            q[j] = all_q[np.uint32(arms[j])] * self._share
        return q

    def exposure(self, graph: FeedbackGraph | None) -> float:
        """Q, the sum over all arms of p(i) / q(i)."""
        reveal_probabilities(self._rows(graph), self._w, self._all_q)
        return exposure(self._w, self._all_q)

    def _rows(self, graph: FeedbackGraph | None) -> Rows:
        self._require_weights()
        if graph is None or graph.n_arms != len(self._w):
            raise ValueError("These weights need a graph on as many arms as they have.")
        return graph.rows

    def _require_weights(self) -> None:
        if self._n_changed:  # Seldom, as a draw comes first. This keeps the usual path short.
            self._reweigh_all()

    def _reweigh(self) -> None:
        if self._n_changed:
            if self._n_changed < len(self.totals):
                changed = part(self._changed, 0, self._n_changed)
                _reweigh_some(self.totals, self.eta, self._shift, changed, self._w)
                self._sum_up()
            if self._n_changed or self._mass < 1e-6:  # All have grown small: shift them back up.
                self._reweigh_all()

    def _reweigh_all(self) -> None:
        self._shift = shifted_weights(self.totals, self.eta, self._w)
        self._sum_up()

    def _sum_up(self) -> None:
        self._mass, self._n_changed = total(self._w), 0
        self._share = 1.0 / (self._mass + 1e-300)  # All may have underflowed, until the next shift.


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


@kernel
def neighbour_mass(graph: Rows, p: Floats, i: int) -> float:
    """The sum of p(j) over the edges i -> j. On an undirected graph this is q(i)."""
    mass = 0.0
    for edge in range(graph.indptr[i], graph.indptr[i + 1]):
        mass += p[np.uint32(graph.indices[np.uint64(edge)])]
    return mass


@inlined
def _neighbour_masses(graph: Rows, arms: Places, w: Floats, out: Floats) -> None:
    for n in range(len(arms)):
        out[arms[n]] = neighbour_mass(graph, w, int(np.int64(arms[n])))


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
    return _BY_BITS


@inlined
def _reweigh_some(totals: Floats, eta: float, shift: float, arms: Places, w: Floats) -> None:
    if len(arms) >= 6:
        _reweigh_by_vectors(totals, eta, shift, arms, w)
        return
    for n in range(len(arms)):
        w[arms[n]] = exp(-eta * (totals[arms[n]] - shift))


@kernel
def _reweigh_by_vectors(totals: Floats, eta: float, shift: float, arms: Places, w: Floats) -> None:
    room = scratch(np.float64)
    for start in range(0, len(arms), SCRATCH):
        some = part(arms, start, min(start + SCRATCH, len(arms)))
        for j in range(1, 8):  # The padding.
            room[np.uint64(padded(len(some)) - j)] = 0.0
        for j in range(len(some)):
            room[j] = -eta * (totals[some[j]] - shift)
        for j in range(padded(len(some))):
            room[j] = exp(room[j])
        for j in range(len(some)):
            w[some[j]] = room[j]
