"""Exp3-WIX: exponential weights that learn from noisy side observations."""

import math

import numpy as np

from fbg_agents.adversarial.weights import LARGEST, check_rate, uniform
from fbg_agents.core.agent import About, Agent
from fbg_agents.core.bounds import Bound, Instance
from fbg_agents.core.compiling import jit
from fbg_agents.core.needs import Needs
from fbg_agents.ops import draw, new_stream
from fbg_agents.ops.revealing import exposure
from fbg_agents.ops.weight_updates import exponential_weights
from fbg_gym.arrays import Floats
from fbg_gym.errors import check_real
from fbg_gym.game import Game
from fbg_gym.kernels.jit import kernel
from fbg_gym.records import Context, Feedback, Problem
from fbg_gym.settings import effective_independence_number

_LEAST_BIAS = 1e-200
"""With gamma = 0, this keeps an estimate finite where all of d(i) rounds to 0."""


@jit(checked=False)
class Exp3WIX(Agent):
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

    Args:
        eta: A fixed learning rate of your own, in place of :math:`\eta_t`.
        gamma: A fixed bias of your own, in place of :math:`N \eta_t` in d. The paper's experiments
            keep the adaptive rate and take 0. Either option voids the bound.

    References:
        Kocák, Neu and Valko, Online learning with noisy side observations, AISTATS 2016.
    """

    assumes = Needs(oblivious=True)
    settings = ("noisy",)
    about = About("(1 + N) sqrt(alpha* T), up to logarithms", "K^2", "Kocák et al. 2016")
    unit_losses = True

    def __init__(self, *, eta: float | None = None, gamma: float | None = None) -> None:
        self.eta = check_rate(eta)
        self.gamma = None if gamma is None else check_real("gamma", gamma, 0, LARGEST)

    def reset(self, problem: Problem, rng: np.random.Generator) -> None:
        super().reset(problem, rng)
        self.stream = new_stream(rng)
        K = problem.n_arms
        self.L = np.zeros(K)
        self.p = uniform(K)
        self.d = np.zeros(K)
        self.sum_Q = 0.0
        self.S = np.array(problem.weights, np.float64, order="C")
        self.N = float(problem.noise)
        self.fixed_eta = self.eta or 0.0  # 0 stands for the adaptive rate.
        self.has_own_gamma = self.gamma is not None
        self.own_gamma = max(self.gamma or 0.0, _LEAST_BIAS)

    def choose(self, context: Context) -> int:
        return draw(self.p, self.stream)

    def update(self, feedback: Feedback) -> None:
        assert feedback.readings is not None
        p = self.p
        d = self.d
        S = self.S
        c = feedback.readings.values
        d[:] = self.own_gamma if self.has_own_gamma else self.N * self._eta()
        _add_squares(p, S, d)
        for j, i in enumerate(feedback.readings.sources):
            self.L[i] += S[feedback.arm, i] * c[j] / d[i]
        self.sum_Q += exposure(p, d)
        exponential_weights(self.L, self._eta(), p)

    def _eta(self) -> float:
        if self.fixed_eta:
            return self.fixed_eta
        K = len(self.p)
        C = 2.0 * (1.0 + self.N + self.N**2)
        return math.sqrt(math.log(K) / (C * (K + self.sum_Q)))

    @property
    def probabilities(self) -> Floats:
        """The distribution of the next arm."""
        return self.p.copy()

    def unmet_assumption(self, game: Game) -> str | None:
        return None if self.eta is None and self.gamma is None else "its own eta and gamma"

    def guarantee(self, instance: Instance) -> Bound | str:
        k, noise = instance.n_arms, instance.facts.noise
        alpha = effective_independence_number(instance.facts.weights, time_limit=2).upper
        scale = 2 * (1 + noise + noise**2) * math.log(k)
        formula = "2 sqrt(C (K + α* t) ln K)"
        return Bound(formula, "rate only", lambda t: 2 * np.sqrt(scale * (k + alpha * t)))


@kernel
def _add_squares(p: Floats, S: Floats, d: Floats) -> None:
    """Add the sum over j of p(j) S(j, i)^2 to each d(i)."""
    for j in range(len(p)):
        for i in range(len(p)):
            d[i] += p[j] * S[j, i] * S[j, i]
