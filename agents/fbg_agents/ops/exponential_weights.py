"""Exponential weights that are updated lazily: a round recomputes only those that changed."""

import numpy as np

from fbg_agents.ops import revealing, weight_updates
from fbg_agents.ops.choices import draw_by_weight
from fbg_agents.ops.revealing import FEW, FEW_BY_BITS, UNSEEN
from fbg_agents.ops.streams import Stream
from fbg_agents.ops.sums import total
from fbg_gym.arrays import Arms, Floats
from fbg_gym.errors import check_real
from fbg_gym.graphs.graph import FeedbackGraph, Rows
from fbg_gym.graphs.view import reveal_probabilities
from fbg_gym.kernels.hints import part, seldom
from fbg_gym.kernels.lanes import aligned
from fbg_gym.records import Problem

_MOST_FOR_BITS = 16_384
_MOST_STEPS = 256
"""After so many steps, the weights come from their totals again, so that no error builds up."""


class ExponentialWeights:
    """The distribution p(i) proportional to ``exp(-eta L(i))``, where L(i) is arm i's total loss.

    Args:
        arms: The number of arms, or the problem, whose promises about its graphs can save time.
        eta: The learning rate.

    Attributes:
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
        k = problem.n_arms
        self.eta = check_real("eta", eta, 0)
        # p = w / W, where w(i) = exp(-eta (L(i) - shift)). Padding has the weight 0.
        self._k = k
        self._shift = 0.0
        self._totals = aligned(max(k, FEW))
        self._w = aligned(max(k, FEW))
        self._w[:k] = 1.0
        self._known = np.zeros(FEW)  # With few arms, the totals L that w was computed from.
        self._steps_left = 0
        self._mass = float(k)  # W.
        self._share = 1.0 / k  # 1 / W.
        self._changed = np.zeros(k + 1, np.uint64)  # The arms whose w is out of date.
        self._n_changed = 0  # Above K, it stands for all arms.
        self._q = np.ones(k)
        self._all_q = np.zeros(k)
        self._wanted = np.zeros(k, np.uint64)
        self._undirected = bool(problem.undirected)
        self._method = UNSEEN
        rows = k if problem.fixed_graph and k <= _MOST_FOR_BITS else 0
        self._revealers = np.zeros((rows, k // 8 + 2), np.uint8)  # Row i is the set of j -> i.

    @property
    def totals(self) -> Floats:
        """L. Change it only through :meth:`add_loss`."""
        return part(self._totals, 0, self._k)

    def add_loss(self, i: int, loss: float) -> None:
        """Add to L(i)."""
        self.totals[np.uint64(i)] += loss
        if self._method == FEW_BY_BITS:  # This method updates all weights at once.
            self._n_changed = 1
        else:
            self._changed[np.uint64(min(self._n_changed, self._k))] = i
            self._n_changed += loss != 0.0

    def set_rate(self, eta: float) -> None:
        """Change the learning rate."""
        self.eta = eta
        self._reweigh_all()

    def share_out(self, beta: float) -> None:
        """Replace p by ``(1 - beta) p + beta / K``, and L by the totals that give it."""
        weight_updates.share_out(self.totals, self.eta, beta, self._weights)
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
        w = self._weights.copy()  # Reading p must not change the rounding of a run.
        if self._n_changed:
            weight_updates.shifted_weights(self.totals, self.eta, w)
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
        if seldom(self._method == UNSEEN):
            self._method = revealing.choose_method(rows, self._revealers, self._undirected)
        q = part(self._q, 0, len(arms))
        sets = self._revealers
        w = self._weights
        if self._method == FEW_BY_BITS:
            revealing.reveal_among_few(sets, self._w, self._share, arms, q)
        else:
            buffers = self._wanted, self._all_q, q
            revealing.reveal(rows, sets, self._method, w, self._share, arms, where, buffers)
        return q

    def exposure(self, graph: FeedbackGraph | None) -> float:
        """Q, the sum over all arms of p(i) / q(i)."""
        reveal_probabilities(self._rows(graph), self._weights, self._all_q)
        return revealing.exposure(self._weights, self._all_q)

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
        if seldom(self._n_changed > self._k):
            mass = 0.0
        elif self._method == FEW_BY_BITS:  # Updating all is faster than tracking which changed.
            few = part(self._w, 0, FEW)
            mass = weight_updates.step_down(self._totals, self._known, self.eta, few)
            self._steps_left -= 1
            if seldom(self._steps_left < 0):
                mass = 0.0
        elif self._n_changed:
            changed = part(self._changed, 0, self._n_changed)
            weight_updates.reweigh_some(self.totals, self.eta, self._shift, changed, self._w)
            mass = total(self._weights)
        else:
            return
        if seldom(not 1e-6 <= mass <= 1e6 * self._k):  # Shift the weights back towards 1.
            self._reweigh_all()
        else:
            self._mass = mass
            self._share = 1.0 / mass
            self._n_changed = 0

    def _reweigh_all(self) -> None:
        self._shift, self._mass = weight_updates.shifted_and_summed(
            self.totals, self.eta, self._weights
        )
        self._share = 1.0 / self._mass
        self._n_changed = 0
        for i in range(FEW):
            self._known[i] = self._totals[i]
        self._steps_left = _MOST_STEPS
