"""Two indices on the posterior mean and deviation, which learned policies have to beat."""

import copy
import dataclasses
import math

import numpy as np

from fbg_agents.core.agent import About, Agent
from fbg_agents.core.compiling import jit
from fbg_agents.core.needs import Access, Needs
from fbg_agents.ops.choices import argmin, least
from fbg_agents.ops.streams import new_stream
from fbg_gym.arrays import Floats
from fbg_gym.errors import check_real
from fbg_gym.records import Context, Feedback, Problem


class Posteriors:
    """The moments of each arm's Bernoulli mean under a uniform prior."""

    def __init__(self, n_arms: int) -> None:
        self.counts, self.totals = np.zeros(n_arms), np.zeros(n_arms)
        self.means, self.deviations = np.full(n_arms, 0.5), np.full(n_arms, math.sqrt(0.25 / 3.0))

    def observe(self, i: int, loss: float) -> None:
        """Add a revealed loss of arm i."""
        self.counts[i] += 1.0
        self.totals[i] += loss
        self.means[i] = mean = (self.totals[i] + 1.0) / (self.counts[i] + 2.0)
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
        self.stream, self.horizon = new_stream(rng), problem.horizon or 0
        self.arms = Posteriors(problem.n_arms)
        self.log_counts = np.log(self.arms.counts + 2.0)
        self.scores, self.worth = np.zeros(problem.n_arms), np.zeros(problem.n_arms)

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


def asking_for_graph(agent: Agent, when: Access) -> Agent:
    """The form of an agent that can play without the graph, for a problem that shows it."""
    asking = copy.copy(agent)
    asking.needs = dataclasses.replace(agent.needs, graph=when)
    return asking
