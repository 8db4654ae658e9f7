"""Exp3-WIX: exponential weights that learn from noisy side observations."""

import math
from typing import NamedTuple

import numpy as np

from fbg_agents.adversarial.weights import uniform
from fbg_agents.compiled import Seen, Stream
from fbg_agents.core.agent import About
from fbg_agents.core.bounds import Bound, Instance
from fbg_agents.core.needs import Needs
from fbg_agents.extensions.setting_agent import SettingAgent
from fbg_agents.ops.choices import draw
from fbg_agents.ops.exponential_weights import exponential_weights
from fbg_gym.arrays import Floats
from fbg_gym.graphs.graph import Rows
from fbg_gym.kernels.jit import kernel
from fbg_gym.records import Problem
from fbg_gym.settings import effective_independence_number


class State(NamedTuple):
    estimates: Floats
    p: Floats
    d: Floats
    exposure: Floats  # One number: the sum of Q over the rounds so far.
    weights: Floats  # S.
    noise: float  # N.


@kernel
def rate(state: State) -> float:
    k, scale = len(state.p), 2.0 * (1.0 + state.noise + state.noise**2)
    return math.sqrt(math.log(k) / (scale * (k + state.exposure[0])))


@kernel
def choose(state: State, t: int, graph: Rows, rng: Stream) -> int:
    return draw(state.p, rng)


@kernel
def update(state: State, seen: Seen, rng: Stream) -> None:
    p, d, weights = state.p, state.d, state.weights
    d[:] = state.noise * rate(state)
    for j in range(len(p)):
        for i in range(len(p)):
            d[i] += p[j] * weights[j, i] * weights[j, i]
    for j, i in enumerate(seen.arms):
        state.estimates[i] += weights[seen.arm, i] * seen.losses[j] / d[i]
    for i in range(len(p)):
        state.exposure[0] += p[i] / d[i] if p[i] > 0.0 else 0.0
    exponential_weights(state.estimates, rate(state), p)


class Exp3WIX(SettingAgent[State]):
    r"""Exponential weights that trust each noisy side observation as far as its weight says.

    Draws an arm I from :math:`p_t(i) \propto e^{-\eta_t L(i)}`. With the weights S and the noise
    bound N, each reading c(i) adds :math:`S_{I i} \, c(i) / d_t(i)` to L(i), where

    .. math:: d_t(i) = \sum_j p_t(j) S_{j i}^2 + N \eta_t, \quad
        \eta_t = \sqrt{\frac{\ln K}{C (K + \sum_{s<t} Q_s)}}, \quad
        Q_t = \sum_i \frac{p_t(i)}{d_t(i)}

    and :math:`C = 2 (1 + N + N^2)`. Against oblivious losses, expected regret is at most
    :math:`2 E \sqrt{C (K + \sum_t Q_t) \ln K}`, and :math:`Q_t` is at most the effective
    independence number, up to a logarithm. It needs neither that number nor the horizon. Estimates
    can be negative, and are not clipped. Rule and bound are checked against the paper.

    References:
        Kocák, Neu and Valko, Online learning with noisy side observations, AISTATS 2016.
    """

    assumes = Needs(oblivious=True)
    settings = ("noisy",)
    about = About("(1 + N) sqrt(alpha* T), up to logarithms", "K^2", "Kocák et al. 2016")
    choose_rule, update_rule = staticmethod(choose), staticmethod(update)

    def initial_state(self, problem: Problem) -> State:
        k, weights = problem.n_arms, np.array(problem.weights, np.float64, order="C")
        return State(np.zeros(k), uniform(k), np.zeros(k), np.zeros(1), weights, problem.noise)

    @property
    def probabilities(self) -> Floats:
        """The distribution of the next arm."""
        return self.state.p.copy()

    def guarantee(self, instance: Instance) -> Bound | str:
        k, noise = instance.n_arms, instance.facts.noise
        alpha = effective_independence_number(instance.facts.weights, time_limit=2).upper
        scale = 2 * (1 + noise + noise**2) * math.log(k)
        formula = "2 sqrt(C (K + α* t) ln K)"
        return Bound(formula, "rate only", lambda t: 2 * np.sqrt(scale * (k + alpha * t)))
