"""Three indices on the posterior mean and deviation, which learned policies have to beat."""

import copy
import dataclasses
import math

import numpy as np

from fbg_agents.core.agent import About, Agent
from fbg_agents.core.compiling import jit
from fbg_agents.core.needs import Access, Needs
from fbg_agents.ops.choices import argmin, least
from fbg_agents.ops.streams import new_stream
from fbg_agents.stochastic.kl_ucb import kl
from fbg_gym.arrays import Floats
from fbg_gym.errors import check_real
from fbg_gym.records import Context, Feedback, Problem


class Posteriors:
    """The moments of each arm's Bernoulli mean under a uniform prior."""

    def __init__(self, n_arms: int) -> None:
        self.counts = np.zeros(n_arms)
        self.totals = np.zeros(n_arms)
        self.means = np.full(n_arms, 0.5)
        self.deviations = np.full(n_arms, math.sqrt(0.25 / 3.0))

    def observe(self, i: int, loss: float) -> None:
        """Add a revealed loss of arm i."""
        self.counts[i] += 1.0
        self.totals[i] += loss
        self.set_moments(i)

    def forget(self, i: int, factor: float) -> None:
        """Multiply the weight of each of arm i's losses by ``factor``."""
        self.counts[i] *= factor
        self.totals[i] *= factor
        self.set_moments(i)

    def set_moments(self, i: int) -> None:
        """Bring arm i's mean and deviation up to date with its count and total."""
        mean = (self.totals[i] + 1.0) / (self.counts[i] + 2.0)
        self.means[i] = mean
        self.deviations[i] = math.sqrt(mean * (1.0 - mean) / (self.counts[i] + 3.0))


@jit(checked=False)
class IndexN(Agent):
    r"""Plays the least posterior mean minus c posterior deviations.

    For an arm seen n times, by play or as a side observation, with losses that sum to S, the
    index is

    .. math::
        m - c \sqrt{m (1 - m) / (n + 3)}, \quad m = (S + 1) / (n + 2),

    the moments being those of a Bernoulli mean under a uniform prior. Ties are random. It is a
    heuristic with no guarantee: with a constant c it can give up on the best arm for good, so its
    regret grows linearly in the end. Over short horizons it is hard to beat, which makes it the
    rival for learned policies.

    Args:
        c: The weight of the deviation; 0 is ``greedy-n``. The default is the best on training
            seeds of ``FeedbackGraph-MetaHidden-v0``. Longer horizons want more.
    """

    about = About("none", "K", "baseline")
    unit_losses = True

    def __init__(self, *, c: float = 1.2) -> None:
        self.c = check_real("c", c, 0)

    def reset(self, problem: Problem, rng: np.random.Generator) -> None:
        super().reset(problem, rng)
        self.stream = new_stream(rng)
        self.arms = Posteriors(problem.n_arms)
        self.scores = self.arms.means - self.c * self.arms.deviations

    def choose(self, context: Context) -> int:
        return argmin(self.scores, self.stream)

    def update(self, feedback: Feedback) -> None:
        for j, i in enumerate(feedback.arms):
            self.arms.observe(i, feedback.losses[j])
            self.scores[i] = self.arms.means[i] - self.c * self.arms.deviations[i]

    def indices(self, t: int) -> Floats:
        """Each arm's index."""
        return np.array(self.scores)


@jit(checked=False)
class HorizonIndexN(Agent):
    r"""An index that explores while enough rounds are left, and pays for revealing arms.

    With m, d and n an arm's posterior mean, posterior deviation and number of observations, as in
    :class:`IndexN`, and t rounds played of T, let

    .. math::
        c(v) = \sqrt{0.7 \max(0, \ln \frac{T - t + 1}{n(v) + 2} - 1)}, \quad
        w(v) = \max(0, c(v) d(v) - (m(v) - \min m)).

    It plays the least :math:`m(u) - c(u) d(u) - \sum_{u \to v, v \ne u} w(v)`, and ties are random.
    The sum is dropped unless the graph is shown before the round.

    The rule is our own, and has no guarantee. Its constants are a first guess, not tuned. It needs
    no training, so a learned policy has shown little until it beats this one.
    """

    needs = Needs(horizon=True)
    about = About("none", "K + E", "baseline")
    unit_losses = True

    def reset(self, problem: Problem, rng: np.random.Generator) -> None:
        super().reset(problem, rng)
        self.stream = new_stream(rng)
        self.horizon = problem.horizon or 0
        self.arms = Posteriors(problem.n_arms)
        self.log_counts = np.log(self.arms.counts + 2.0)
        self.scores = np.zeros(problem.n_arms)
        self.worth = np.zeros(problem.n_arms)

    def choose(self, context: Context) -> int:
        log_left = math.log(max(1, self.horizon - (context.t - 1) + 1))
        best = least(self.arms.means)
        for v in range(len(self.scores)):
            c = math.sqrt(0.7 * max(0.0, log_left - self.log_counts[v] - 1.0))
            self.scores[v] = self.arms.means[v] - c * self.arms.deviations[v]
            self.worth[v] = max(0.0, best - self.scores[v])
        if context.graph is not None:
            starts, revealed = context.graph.rows
            for u in range(len(self.scores)):
                score = self.scores[u]
                for edge in range(starts[u], starts[u + 1]):
                    score -= self.worth[revealed[edge]] * (revealed[edge] != u)
                self.scores[u] = score
        return argmin(self.scores, self.stream)

    def update(self, feedback: Feedback) -> None:
        for j, i in enumerate(feedback.arms):
            self.arms.observe(i, feedback.losses[j])
            self.log_counts[i] = math.log(self.arms.counts[i] + 2.0)

    def suited_to(self, problem: Problem) -> Agent:
        return asking_for_graph(self, "before") if problem.reveal == "informed" else self


RECENT_RATES = (1 / 8, 1 / 32, 1 / 128)
"""The rates at which ``tracking-index-n`` discounts an arm's recent losses."""


@jit(checked=False)
class TrackingIndexN(Agent):
    r"""``horizon-index-n`` with a test for changing means, and for graphs without self-loops.

    With m, d and n as in :class:`IndexN`, and C changes found in t rounds of T, let

    .. math::
        L = \min(T - t + 1, 2t / C), \quad
        b(v) = d(v) \sqrt{c \max(0, \ln \frac{L}{n(v) + 2} - 1)}, \quad
        w(v) = \max(0, b(v) - (m(v) - \min m)).

    It plays the least :math:`m(u) - s(u) b(u) - \sum_{u \to v, v \ne u} w(v)`, where s(u) is 1 if
    u reveals itself and otherwise 0. Ties are random. Unless the graph is shown before the round,
    the sum is dropped, and s(u) is that of u's last play.

    Each arm also keeps a discounted count n' and mean m' of its losses, at each of the rates 1/8,
    1/32 and 1/128. A change is found when n > 2n' and n' kl(m', m) exceeds the threshold. Then
    every arm's record shrinks to at most two observations, and the discounted ones are cleared.
    In each round all records fade by the factor 1 - C/t.

    The rule is our own, and has no guarantee. It needs no training, which makes it the rival of a
    learned policy where the means may change. The defaults come from a coarse grid, on training
    seeds of the benchmark's two suites. There a threshold of 5.5 did as well as 7, to within 0.2%.

    Args:
        c: The weight of exploration.
        threshold: The evidence for a change, in nats. Lower ones raise false alarms in long games.
    """

    needs = Needs(horizon=True)
    about = About("none", "K + E", "baseline")
    unit_losses = True

    def __init__(self, *, c: float = 0.75, threshold: float = 7.0) -> None:
        self.c = check_real("c", c, 0)
        self.threshold = check_real("threshold", threshold, 0)

    def reset(self, problem: Problem, rng: np.random.Generator) -> None:
        super().reset(problem, rng)
        K = problem.n_arms
        self.stream = new_stream(rng)
        self.horizon = problem.horizon or 0
        self.arms = Posteriors(K)
        self.recent_counts = np.zeros((K, len(RECENT_RATES)))
        self.recent_totals = np.zeros((K, len(RECENT_RATES)))
        self.changes = 0
        self.reveals_itself = np.ones(K)
        self.bonus = np.zeros(K)
        self.worth = np.zeros(K)
        self.scores = np.zeros(K)

    def choose(self, context: Context) -> int:
        m = self.arms.means
        d = self.arms.deviations
        n = self.arms.counts
        t = context.t - 1
        L = max(1.0, self.horizon - t + 1.0)
        if self.changes:
            L = min(L, 2.0 * t / self.changes)
        best = least(m)
        for v in range(len(m)):
            self.bonus[v] = d[v] * math.sqrt(self.c * max(0.0, math.log(L / (n[v] + 2.0)) - 1.0))
            self.worth[v] = max(0.0, self.bonus[v] - (m[v] - best))
        for u in range(len(m)):
            if context.graph is None:
                gain = self.reveals_itself[u] * self.bonus[u]
            else:
                starts, revealed = context.graph.rows
                gain = 0.0
                for edge in range(starts[u], starts[u + 1]):
                    gain += self.bonus[u] if revealed[edge] == u else self.worth[revealed[edge]]
            self.scores[u] = m[u] - gain
        return argmin(self.scores, self.stream)

    def update(self, feedback: Feedback) -> None:
        self.reveals_itself[feedback.arm] = 0.0
        changed = False
        for j, i in enumerate(feedback.arms):
            self.arms.observe(i, feedback.losses[j])
            changed |= self._has_changed(i, feedback.losses[j])
            if i == feedback.arm:
                self.reveals_itself[i] = 1.0
        if changed:
            self._restart()
        if self.changes:
            for v in range(len(self.scores)):
                self.arms.forget(v, 1.0 - self.changes / feedback.t)

    def suited_to(self, problem: Problem) -> Agent:
        return asking_for_graph(self, "before") if problem.reveal == "informed" else self

    def _has_changed(self, i: int, loss: float) -> bool:
        """Add a loss to arm i's discounted records, and test each against its whole record."""
        changed = False
        for j, rate in enumerate(RECENT_RATES):
            count = (1.0 - rate) * self.recent_counts[i, j] + 1.0
            total = (1.0 - rate) * self.recent_totals[i, j] + loss
            self.recent_counts[i, j] = count
            self.recent_totals[i, j] = total
            if self.arms.counts[i] > 2.0 * count:
                changed |= count * kl(total / count, self.arms.means[i]) > self.threshold
        return changed

    def _restart(self) -> None:
        self.changes += 1
        for v in range(len(self.scores)):
            self.arms.forget(v, 2.0 / max(2.0, self.arms.counts[v]))
            for j in range(len(RECENT_RATES)):
                self.recent_counts[v, j] = 0.0
                self.recent_totals[v, j] = 0.0


def asking_for_graph(agent: Agent, when: Access) -> Agent:
    """The form of an agent that can play without the graph, for a problem that shows it."""
    asking = copy.copy(agent)
    asking.needs = dataclasses.replace(agent.needs, graph=when)
    return asking
