"""Information-directed sampling: weigh each arm's regret against what it would reveal."""

import math
from typing import NamedTuple

import numpy as np

from fbg_agents.core.agent import About
from fbg_agents.core.compiling import jit
from fbg_agents.core.needs import STOCHASTIC, Needs
from fbg_agents.ops import argmin
from fbg_agents.ops.streams import Stream, next_key
from fbg_agents.stochastic.kl_ucb import kl
from fbg_agents.stochastic.thompson import TSN
from fbg_gym.arrays import Floats
from fbg_gym.errors import check_int
from fbg_gym.graphs.graph import Rows
from fbg_gym.kernels.jit import kernel
from fbg_gym.kernels.random import unit
from fbg_gym.kernels.samplers import betas
from fbg_gym.limits import check_dense_size
from fbg_gym.records import Context, Problem

_NO_INFORMATION = 1e-12

Mix = tuple[int, int, float]
"""(i, j, q): arm i with probability q, and otherwise arm j."""


class State(NamedTuple):
    alpha: Floats  # With beta, the posterior.
    beta: Floats
    samples: int  # M.
    theta: Floats
    a: Floats  # The probability that an arm is the best.
    joint: Floats  # [i, v]: a(i) c(i, v), the mean of theta(v) where i is best and 0 elsewhere.
    e: Floats  # The mean of theta.
    d: Floats  # The expected regret of playing an arm.
    h: Floats  # The information in observing an arm.
    g: Floats  # The information in playing an arm.


@kernel
def estimate(state: State, graph: Rows, rng: Stream) -> None:
    """Set a, e, d, h and g, all from the same samples of the posterior."""
    theta, a, joint, e = state.theta, state.a, state.joint, state.e
    k, share = len(theta), 1.0 / state.samples
    a[:], e[:], joint[:], state.h[:], state.g[:] = 0.0, 0.0, 0.0, 0.0, 0.0
    least = 0.0
    for _ in range(state.samples):
        betas(next_key(rng), state.alpha, state.beta, theta)
        best = argmin(theta, rng)
        a[best] += share
        least += share * theta[best]
        for v in range(k):
            joint[best, v] += share * theta[v]
            e[v] += share * theta[v]
    for i in range(k):
        state.d[i] = max(0.0, e[i] - least)
        if a[i] > 0.0:
            for v in range(k):
                state.h[v] += a[i] * kl(joint[i, v] / a[i], e[v])
    for u in range(k):
        for at in range(graph.indptr[u], graph.indptr[u + 1]):
            state.g[u] += state.h[graph.indices[at]]


@kernel
def most(g: Floats) -> float:
    high = 0.0
    for u in range(len(g)):
        high = max(high, g[u])
    return high


@kernel
def least_ratio(d: Floats, g: Floats) -> Mix:
    """The distribution p that minimises (p.d)^2 / p.g. Two arms always suffice."""
    best, mix = math.inf, (0, 0, 1.0)
    for i in range(len(d)):
        for j in range(i + 1):
            q = 1.0  # A single arm. An optimum with q = 0 is met as arm j alone.
            if d[i] != d[j] and g[i] != g[j]:
                q = min(1.0, max(0.0, d[j] / (d[i] - d[j]) - 2.0 * g[j] / (g[i] - g[j])))
            regret, gain = q * d[i] + (1.0 - q) * d[j], q * g[i] + (1.0 - q) * g[j]
            if gain > 0.0 and regret**2 / gain < best:
                best, mix = regret**2 / gain, (i, j, q)
    return mix


@kernel
def least_regret(d: Floats, g: Floats, target: float) -> Mix:
    """The distribution p that minimises p.d subject to p.g >= target. Its vertices are tried."""
    best, mix = math.inf, (0, 0, 1.0)
    for i in range(len(d)):
        if g[i] >= target:
            for j in range(len(d)):
                q = (target - g[j]) / (g[i] - g[j]) if g[j] < target else 1.0
                regret = q * d[i] + (1.0 - q) * d[j]
                if regret < best:
                    best, mix = regret, (i, j, q)
    return mix


@kernel
def choose_by_ratio(state: State, t: int, graph: Rows, rng: Stream) -> int:
    estimate(state, graph, rng)
    if most(state.g) < _NO_INFORMATION:
        return argmin(state.d, rng)
    i, j, q = least_ratio(state.d, state.g)
    return i if unit(next_key(rng)) < q else j


@kernel
def choose_by_program(state: State, t: int, graph: Rows, rng: Stream) -> int:
    estimate(state, graph, rng)
    if most(state.g) < _NO_INFORMATION:
        return argmin(state.d, rng)
    target = 0.0
    for u in range(len(state.a)):
        target += state.a[u] * state.g[u]
    # The slack keeps arms whose g equals the target, as in a clique, from failing by rounding.
    i, j, q = least_regret(state.d, state.g, min(target, most(state.g)) * (1.0 - 1e-9))
    return i if unit(next_key(rng)) < q else j


class _InformationDirected(TSN):
    needs = Needs(graph="before")
    assumes = STOCHASTIC
    about = About(
        "sqrt(mas T ln K / 2), Bayesian", "samples x K + K^2", "Liu, Buccapatnam, Shroff 2018"
    )

    def __init__(self, *, samples: int = 1000) -> None:
        super().__init__()
        self.samples = check_int("samples", samples, 2)

    def reset(self, problem: Problem, rng: np.random.Generator) -> None:
        super().reset(problem, rng)
        k = problem.n_arms
        check_dense_size("Information-directed sampling", k, "Use ts-n or ts-maxn.")
        theta, a, e, d, h, g = np.zeros((6, k))
        joint = np.zeros((k, k))
        self.state = State(self.alpha, self.beta, self.samples, theta, a, joint, e, d, h, g)


@jit(checked=False)
class IDSN(_InformationDirected):
    r"""Plays the mix of arms with the least squared regret per unit of information revealed.

    It keeps the posterior of :class:`TSN`. Under it, let d(u) be the expected regret of arm u,
    and h(v) the mutual information between the loss of v and the identity of the best arm. Playing
    u gains :math:`g(u) = \sum_{u \to v} h(v)`. The arm is drawn from the p that minimises
    :math:`(p \cdot d)^2 / (p \cdot g)`; if no arm gains 1e-12, it is the one with the least d.

    Its ratio is never above TS-N's, so with exact posterior quantities it has TS-N's Bayesian
    bound, on directed graphs that may change. The paper states that bound with the clique cover
    number, for which we put the smaller mas. Rule and bound are recalled, not checked against the
    paper.

    We estimate d and h each round from samples of the posterior, which the bound does not allow
    for. The paper's form for random graphs that are shown after the round is not offered.

    Args:
        samples: The number of samples a round, M. Time grows in proportion. With few, an arm
            whose chance of being best is well below 1 / M is hardly explored.

    References:
        Liu, Buccapatnam and Shroff, Information directed sampling for stochastic bandits with
        graph feedback, AAAI 2018.
    """

    def choose(self, context: Context) -> int:
        return choose_by_ratio(self.state, context.t, context.graph.rows, self.stream)


@jit(checked=False)
class IDSNLP(_InformationDirected):
    r"""Plays the mix of arms with the least regret that reveals as much as TS-N would.

    With d and g as in :class:`IDSN`, and a(u) the posterior probability that u is best, the arm
    is drawn from the p that minimises :math:`p \cdot d` subject to
    :math:`p \cdot g \ge a \cdot g`. Some optimum mixes at most two arms, so no solver is called.
    Its option, bound, source and departures are those of :class:`IDSN`.
    """

    def choose(self, context: Context) -> int:
        return choose_by_program(self.state, context.t, context.graph.rows, self.stream)
