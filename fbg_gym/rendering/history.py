"""The running totals that frames show. A round only joins a queue, so it costs next to nothing."""

from typing import NamedTuple

import numpy as np

from fbg_gym.arrays import Arms, Floats, Ints
from fbg_gym.records import Feedback, Problem

Curve = list[tuple[int, float]]
_MAX_QUEUED_ROUNDS = 4096
_MAX_QUEUED_LOSSES = 2**20


class Totals(NamedTuple):
    """What some rounds revealed. Each array has an entry for each arm.

    Attributes:
        counts: How often its loss was revealed.
        sums: The sum of those losses.
        own_counts: How often it was revealed in a round in which it was played.
        own_sums: The sum of those losses.
    """

    counts: Ints
    sums: Floats
    own_counts: Ints
    own_sums: Floats


class History:
    """What the learner has seen in one episode, and beside it the true regret.

    The learner's estimate of its regret is what it paid, less t times the least mean that it has
    seen. A loss that it paid and never saw counts as that arm's mean so far, or as 1/2 if there is
    none. Under full information this is exactly the regret in hindsight.

    Attributes:
        plays: How often each arm was played. Like ``counts``, it is current after :meth:`flush`.
        counts: How often each arm's loss was revealed.
    """

    def __init__(self, problem: Problem) -> None:
        self.plays, self.counts, self._unseen_plays = np.zeros((3, problem.n_arms), np.int64)
        self._sums = np.zeros(problem.n_arms)
        self._switching_cost = problem.switching_cost
        self._queue: list[tuple[int, Arms, Floats]] = []
        self._queued_losses = 0
        self._t = 0
        self._paid = 0.0
        self._last_arm = -1
        self.estimate: Curve = [(0, 0.0)]
        self.regret: Curve = [(0, 0.0)]

    def add(self, feedback: Feedback) -> None:
        """Take note of the next round."""
        self._queue.append((feedback.arm, feedback.arms, feedback.losses))
        self._queued_losses += len(feedback.arms)
        if len(self._queue) == _MAX_QUEUED_ROUNDS or self._queued_losses > _MAX_QUEUED_LOSSES:
            self._add_queued(len(self._queue))

    def add_rounds(self, played: Ints, totals: Totals) -> None:
        """Take note of many rounds at once, given their arms. The queue must have been flushed."""
        plays = np.bincount(played, minlength=len(self.plays))
        self.plays += plays
        self._unseen_plays += plays - totals.own_counts
        self.counts += totals.counts
        self._sums += totals.sums
        self._paid += totals.own_sums.sum()
        if self._switching_cost:
            switches = np.count_nonzero(np.diff(played, prepend=self._last_arm))
            self._paid += self._switching_cost * switches
        self._last_arm = int(played[-1])
        self._t += len(played)
        guesses = np.where(self.counts > 0, self.means(), 0.5)
        best = guesses[(self.counts > 0) | (self.plays > 0)].min()
        paid = self._paid + self._unseen_plays @ guesses
        _extend(self.estimate, self._t, paid - self._t * best)

    def add_regret(self, regret: Floats) -> None:
        """Take note of the true regret after each of the next rounds."""
        t = before = self.regret[-1][0]
        while t < before + len(regret):
            t = min(t + _stride(t), before + len(regret))
            _extend(self.regret, t, regret[t - before - 1])

    def flush(self) -> None:
        """Bring the totals and the estimate up to date with the queued rounds."""
        while self._queue:
            self._add_queued(_stride(self._t))

    def means(self) -> Floats:
        """The mean of each arm's revealed losses, or NaN."""
        means: Floats = np.where(self.counts > 0, self._sums / np.maximum(self.counts, 1), np.nan)
        return means

    def _add_queued(self, rounds: int) -> None:
        arms, revealed, values = zip(*self._queue[:rounds], strict=True)
        del self._queue[:rounds]
        k = len(self.plays)
        played = np.array(arms)
        sources = np.concatenate(revealed)
        losses = np.concatenate(values, dtype=np.float64)
        own = sources == np.repeat(played, list(map(len, revealed)))
        self._queued_losses -= len(sources)
        totals = Totals(
            counts=np.bincount(sources, minlength=k),
            sums=np.bincount(sources, losses, k).astype(np.float64),
            own_counts=np.bincount(sources[own], minlength=k),
            own_sums=np.bincount(sources[own], losses[own], k).astype(np.float64),
        )
        self.add_rounds(played, totals)


def _stride(t: int) -> int:
    """The rounds between two points of a curve. It grows with t, which keeps curves short."""
    return 1 + t // 200


def _extend(curve: Curve, t: int, value: float) -> None:
    """Add a point, in place of the last one if that lies within a stride of the one before it."""
    if len(curve) > 1 and t - curve[-2][0] <= _stride(t):
        curve.pop()
    curve.append((t, float(value)))
