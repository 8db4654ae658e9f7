"""Tsallis-INF: one bandit algorithm for both adversarial and i.i.d. losses."""

import math
from typing import Literal, get_args

import numpy as np

from fbg_agents.adversarial._tsallis import tsallis_weights
from fbg_agents.adversarial.weights import uniform
from fbg_agents.core.agent import About, Agent
from fbg_agents.core.bounds import Bound, Instance
from fbg_agents.core.compiling import jit
from fbg_agents.core.needs import Needs
from fbg_agents.ops import draw, new_stream
from fbg_gym.arrays import Floats
from fbg_gym.errors import check_choice
from fbg_gym.records import Context, Feedback, Problem

Estimator = Literal["importance-weighted", "reduced-variance"]


@jit(checked=False)
class TsallisINF(Agent):
    r"""A bandit algorithm that is optimal, up to constants, on adversarial and on i.i.d. losses.

    It ignores side observations and needs no horizon. Arms are drawn from
    :math:`p_t(i) = 4 / (\eta_t (L(i) - x))^2`, where x makes them sum to 1. The estimators are:

    - ``"importance-weighted"``: the played arm's L(i) grows by :math:`\ell_t(i) / p_t(i)`, and
      :math:`\eta_t = 2 / \sqrt{t}`. Expected regret is at most :math:`4 \sqrt{K T} + 1`.
    - ``"reduced-variance"``: with :math:`\eta_t = 4 / \sqrt{t}`, let B(i) be 1/2 if
      :math:`p_t(i) \ge \eta_t^2`, else 0. Every L(i) grows by B(i), and the played arm's by
      :math:`(\ell_t(i) - B(i)) / p_t(i)` more. The bound is :math:`2 \sqrt{K T} + 10 K \ln T + 16`.

    On i.i.d. losses with a single best arm, both have regret of order
    :math:`\sum_i \ln T / \Delta_i`. Rule and bounds are checked against the paper.

    Args:
        estimator: One of the two above.

    References:
        Zimmert and Seldin, Tsallis-INF: an optimal algorithm for stochastic and adversarial
        bandits, JMLR, 2021.
    """

    needs = Needs(self_loops=True)
    assumes = Needs(oblivious=True)
    about = About("4 sqrt(K T) + 1; i.i.d.: sum of ln T / gap", "K", "Zimmert, Seldin 2021")
    unit_losses = True

    def __init__(self, *, estimator: Estimator = "importance-weighted") -> None:
        self.estimator = check_choice("estimator", estimator, get_args(Estimator))

    def reset(self, problem: Problem, rng: np.random.Generator) -> None:
        super().reset(problem, rng)
        self.stream = new_stream(rng)
        K = problem.n_arms
        self.L = np.zeros(K)
        self.p = uniform(K)
        self.reduced = self.estimator == "reduced-variance"

    def choose(self, context: Context) -> int:
        return draw(self.p, self.stream)

    def update(self, feedback: Feedback) -> None:
        p = self.p
        t = feedback.t
        eta_1 = 4.0 if self.reduced else 2.0
        for i in range(len(p)):
            B = 0.5 if self.reduced and p[i] >= eta_1**2 / t else 0.0
            self.L[i] += B
            if i == feedback.arm:
                self.L[i] += (feedback.own_loss - B) / p[i]
        eta = eta_1 / math.sqrt(t + 1)
        tsallis_weights(self.L, eta / 2, 0.5, p)  # The paper's regulariser is twice that one.

    @property
    def probabilities(self) -> Floats:
        """The distribution of the next arm."""
        return self.p.copy()

    def guarantee(self, instance: Instance) -> Bound | str:
        k = instance.n_arms
        if self.estimator == "importance-weighted":
            return Bound("4 sqrt(K t) + 1", "finite-time", lambda t: 4 * np.sqrt(k * t) + 1)
        return Bound(
            "2 sqrt(K t) + 10 K ln t + 16",
            "finite-time",
            lambda t: 2 * np.sqrt(k * t) + 10 * k * np.log(t) + 16,
        )
