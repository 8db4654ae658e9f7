"""Tracking of the lower bound's linear program, for Gaussian side observations."""

import math
from typing import NamedTuple

import numpy as np

from fbg_agents.compiled import Seen, Stream
from fbg_agents.core.agent import About
from fbg_agents.core.bounds import Bound, Instance
from fbg_agents.extensions.setting_agent import REPLAN, SettingAgent
from fbg_agents.ops.choices import argmin, least
from fbg_agents.ops.covering import cheapest_cover
from fbg_gym.arrays import Floats, Ints
from fbg_gym.errors import check_real
from fbg_gym.graphs.graph import Rows
from fbg_gym.kernels.jit import kernel
from fbg_gym.records import Problem

_FLOOR = 1e-6
"""The least gap, and the least cost of a play, so that the program stays bounded."""
_STALE = 1.05
"""A solution serves until the number of exploring rounds has grown by this factor."""


class State(NamedTuple):
    precision: Floats  # P.
    source: Ints  # For each arm, the one that sees it best.
    plays: Floats  # N.
    mass: Floats  # W.
    total: Floats
    mean: Floats
    need: Floats  # 2 / g^2, at the estimated means.
    x: Floats
    score: Floats
    explored: Ints  # One number: k.
    solved: Ints  # One number: k when x was found, or -1.
    a: float


@kernel
def set_needs(mean: Floats, need: Floats) -> None:
    """Set each arm's 2 / g^2, where g is its gap; the best arm takes the least of the others."""
    best, most = 0, 0.0
    for v in range(len(mean)):
        best = v if mean[v] < mean[best] else best
    for v in range(len(mean)):
        if v != best:
            need[v] = 2.0 / max(mean[v] - mean[best], _FLOOR) ** 2
            most = max(most, need[v])
    need[best] = most


@kernel
def choose(state: State, t: int, graph: Rows, rng: Stream) -> int:
    n_arms, index, k = len(state.mean), state.score, state.explored[0]
    if t <= n_arms:
        return int(state.source[t - 1])
    f, enough = 4.0 * state.a * math.log(t), True
    set_needs(state.mean, state.need)
    for v in range(n_arms):
        enough &= state.mass[v] >= f * state.need[v]
        index[v] = state.mass[v] / state.precision[state.source[v], v]
    if enough:
        return argmin(state.mean, rng)
    if least(index) < math.sqrt(k) / (2.0 * n_arms):
        state.explored[0] += 1
        return int(state.source[argmin(index, rng)])
    for u in range(n_arms):
        index[u] = state.plays[u] - f * state.x[u]
    if state.solved[0] != k and (k > _STALE * state.solved[0] or least(index) >= 0.0):
        return REPLAN
    state.explored[0] += 1
    return argmin(index, rng)


@kernel
def update(state: State, seen: Seen, rng: Stream) -> None:
    state.plays[seen.arm] += 1.0
    for j, v in enumerate(seen.arms):
        state.mass[v] += state.precision[seen.arm, v]
        state.total[v] += state.precision[seen.arm, v] * seen.losses[j]
        state.mean[v] = state.total[v] / state.mass[v]


def allocation(precision: Floats, means: Floats) -> Floats:
    """The cheapest plays, for each unit of ln t, that tell the best arm from the others."""
    from scipy.sparse import csr_array

    need = np.empty(len(means))
    set_needs(means, need)
    return cheapest_cover(csr_array(precision), means - means.min() + _FLOOR, need)


class LPTracking(SettingAgent[State]):
    r"""Explores as the lower bound's linear program says, at the means that it has estimated.

    With the precisions :math:`P = 1 / \sigma^2` and the play counts N, arm v has been seen with
    the precision :math:`W(v) = \sum_u N(u) P(u, v)`, and m(v) is its weighted mean. Let g be the
    gaps of m, with the least of the others for the best arm, and :math:`f = 4 a \ln t`. The first K
    rounds play, for each arm, the one that sees it best. After that, with k rounds of exploration
    so far:

    1. If every :math:`W(v) \ge 2 f / g(v)^2`, play the least m.
    2. Else, if some arm has been seen less than :math:`\sqrt{k} / (2K)` plays of its best viewer
       would give, play that viewer.
    3. Else let x minimise :math:`\sum_u \Delta_u x(u)` subject to
       :math:`\sum_u x(u) P(u, v) \ge 2 / g(v)^2`, and play the greatest f x(u) - N(u).

    If c is that program's value at the true means, no consistent learner has regret below
    :math:`c \ln T` in the limit, and this one has at most :math:`4 a c \ln T`. That is proved where
    all finite sigmas are equal. Rule and bounds are recalled, not checked against the paper.

    These details are ours: the weighting for unequal sigmas, the choice of the greatest shortfall,
    a floor of 1e-6 on gaps and costs, and keeping x until k has grown by 5% or no play is owed.

    Args:
        a: Above 2. It scales exploration.

    References:
        Wu, György and Szepesvári, Online learning with Gaussian payoffs and side observations,
        NIPS 2015.
    """

    settings, unit_losses = ("gaussian",), False
    about = About("4 a c ln T in the limit", "K; an LP now and then", "Wu et al. 2015")
    choose_rule, update_rule = staticmethod(choose), staticmethod(update)

    def __init__(self, *, a: float = 2.1) -> None:
        self.a = check_real("a", a, 2, above=True)

    def initial_state(self, problem: Problem) -> State:
        precision = np.array(problem.sigma, np.float64, order="C") ** -2.0
        ties = self.rng.random(precision.shape) + 1
        source = np.argmax(ties * (precision == precision.max(axis=0)), axis=0)
        plays, mass, total, mean, need, x, index = np.zeros((7, problem.n_arms))
        counters = np.array([0]), np.array([-1])
        return State(precision, source, plays, mass, total, mean, need, x, index, *counters, self.a)

    def replan(self) -> None:
        self.state.x[:] = allocation(self.state.precision, self.state.mean)
        self.state.solved[0] = self.state.explored[0]

    def guarantee(self, instance: Instance) -> Bound | str:
        gaps, sigma = instance.gaps, instance.facts.sigma
        assert sigma is not None
        if np.count_nonzero(gaps == 0) > 1:
            return "it needs a single best arm"
        if len(np.unique(sigma[np.isfinite(sigma)])) > 1:
            return "its bound is proved only where all finite sigmas are equal"
        slope = 4 * self.a * gaps @ allocation(sigma**-2.0, gaps)
        return Bound("4 a c ln t", "asymptotic", lambda t: slope * np.log(t))
