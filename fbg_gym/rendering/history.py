"""The running totals that frames show. A round only joins a queue, so it costs next to nothing."""

import itertools

import numpy as np

from fbg_gym.arrays import Arms, Floats
from fbg_gym.records import Feedback, Problem

Curve = list[tuple[int, float]]
_MAX_QUEUED_ROUNDS, _MAX_QUEUED_LOSSES = 4096, 2**20


class History:
    """What the learner has seen in one episode, and beside it the true regret.

    The learner's estimate of its regret is what it paid, less t times the least mean that it has
    seen. A loss that it paid and never saw counts as that arm's mean so far, or as 1/2 if there is
    none. Under full information this is exactly the regret in hindsight.

    Attributes:
        plays: How often each arm was played. Like ``counts``, it is current after :meth:`settle`.
        counts: How often each arm's loss was revealed.
    """

    def __init__(self, problem: Problem) -> None:
        self.plays, self.counts, self._unseen_plays = np.zeros((3, problem.n_arms), np.int64)
        self._sums = np.zeros(problem.n_arms)
        self._cost = problem.switching_cost
        self._queue: list[tuple[int, Arms, Floats]] = []
        self._queued = self._t = 0
        self._paid, self._held = 0.0, -1
        self.estimate: Curve = [(0, 0.0)]
        self.regret: Curve = [(0, 0.0)]

    def add(self, feedback: Feedback) -> None:
        """Take note of the next round."""
        self._queue.append((feedback.arm, feedback.arms, feedback.losses))
        self._queued += len(feedback.arms)
        if len(self._queue) == _MAX_QUEUED_ROUNDS or self._queued > _MAX_QUEUED_LOSSES:
            self._fold(len(self._queue))

    def add_regret(self, regret: Floats) -> None:
        """Take note of the true regret after each of the next rounds."""
        t = before = self.regret[-1][0]
        while t < before + len(regret):
            t = min(t + _stride(t), before + len(regret))
            _extend(self.regret, t, regret[t - before - 1])

    def settle(self) -> None:
        """Bring the totals and the estimate up to date."""
        while self._queue:
            self._fold(_stride(self._t))

    def means(self) -> Floats:
        """The mean of each arm's revealed losses, or NaN."""
        means: Floats = np.where(self.counts > 0, self._sums / np.maximum(self.counts, 1), np.nan)
        return means

    def _fold(self, rounds: int) -> None:
        arms, revealed, values = zip(*self._queue[:rounds], strict=True)
        del self._queue[:rounds]
        played, k = np.array(arms), len(self.plays)
        sources, losses = np.concatenate(revealed), np.concatenate(values, dtype=np.float64)
        own = sources == np.repeat(played, list(map(len, revealed)))
        plays = np.bincount(played, minlength=k)
        self.plays += plays
        self._unseen_plays += plays - np.bincount(sources[own], minlength=k)
        self.counts += np.bincount(sources, minlength=k)
        self._sums += np.bincount(sources, losses, k)
        self._paid += losses[own].sum()
        if self._cost:
            switches = sum(a != b for a, b in itertools.pairwise((self._held, *arms)))
            self._paid += self._cost * switches
        self._held, self._t = arms[-1], self._t + len(arms)
        self._queued -= len(sources)
        means = self.means()
        guesses = np.nan_to_num(means, nan=0.5)
        best = guesses[(self.counts > 0) | (self.plays > 0)].min()
        paid = self._paid + self._unseen_plays @ guesses
        _extend(self.estimate, self._t, paid - self._t * best)


def _stride(t: int) -> int:
    """The rounds between two points of a curve. It grows with t, which keeps curves short."""
    return 1 + t // 200


def _extend(curve: Curve, t: int, value: float) -> None:
    if len(curve) > 1 and t - curve[-2][0] <= _stride(t):
        curve.pop()
    curve.append((t, float(value)))
