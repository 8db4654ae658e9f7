"""An index that knows how many rounds are left, and what an arm would reveal."""

import math
from typing import NamedTuple

import numpy as np

from fbg_agents.compiled import CompiledAgent, Seen, Stream
from fbg_agents.core.agent import About
from fbg_agents.core.needs import Needs
from fbg_agents.ops.choices import argmin, least
from fbg_gym.arrays import Floats
from fbg_gym.graphs.graph import Rows
from fbg_gym.kernels.jit import kernel
from fbg_gym.records import Problem


class State(NamedTuple):
    horizon: int
    counts: Floats
    total: Floats
    mean: Floats
    deviation: Floats
    log_count: Floats
    worth: Floats
    score: Floats


@kernel
def choose(self: State, t: int, graph: Rows, rng: Stream) -> int:
    log_left, best = math.log(self.horizon - t + 2), least(self.mean)
    for v in range(len(self.mean)):
        c = math.sqrt(0.7 * max(0.0, log_left - self.log_count[v] - 1.0))
        self.score[v] = self.mean[v] - c * self.deviation[v]
        self.worth[v] = max(0.0, best - self.score[v])
    for u in range(len(graph.indptr) - 1):
        for v in graph.indices[graph.indptr[u] : graph.indptr[u + 1]]:
            self.score[u] -= self.worth[v] * (v != u)
    return argmin(self.score, rng)


@kernel
def update(self: State, seen: Seen, rng: Stream) -> None:
    for j, i in enumerate(seen.arms):
        self.counts[i] += 1.0
        self.total[i] += seen.losses[j]
        self.mean[i] = mean = (self.total[i] + 1.0) / (self.counts[i] + 2.0)
        self.deviation[i] = math.sqrt(mean * (1.0 - mean) / (self.counts[i] + 3.0))
        self.log_count[i] = math.log(self.counts[i] + 2.0)


class HorizonIndexN(CompiledAgent[State]):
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
    choose_rule, update_rule = staticmethod(choose), staticmethod(update)

    def initial_state(self, problem: Problem) -> State:
        if problem.reveal == "informed":
            self.needs = Needs(horizon=True, graph="before")
        starts = 0.0, 0.0, 0.5, math.sqrt(1 / 12), math.log(2), 0.0, 0.0
        return State(problem.horizon or 1, *(np.full(problem.n_arms, x) for x in starts))
