"""Tsallis-INF: one bandit algorithm for both adversarial and i.i.d. losses."""

import math
from typing import Literal, NamedTuple, get_args

import numpy as np

from fbg_agents.adversarial._tsallis import tsallis_weights
from fbg_agents.adversarial.weights import uniform
from fbg_agents.compiled import CompiledAgent, Seen, Stream, own_loss
from fbg_agents.core.agent import About
from fbg_agents.core.bounds import Bound, Instance
from fbg_agents.core.needs import Needs
from fbg_agents.ops.choices import draw
from fbg_gym.arrays import Floats
from fbg_gym.errors import check_choice
from fbg_gym.graphs.graph import Rows
from fbg_gym.kernels.jit import kernel
from fbg_gym.records import Problem

Estimator = Literal["importance-weighted", "reduced-variance"]


class State(NamedTuple):
    estimates: Floats
    p: Floats
    reduced: bool


@kernel
def choose(state: State, t: int, graph: Rows, rng: Stream) -> int:
    return draw(state.p, rng)


@kernel
def update(state: State, seen: Seen, rng: Stream) -> None:
    p, rate = state.p, 4.0 if state.reduced else 2.0
    for i in range(len(p)):
        baseline = 0.5 if state.reduced and p[i] >= rate**2 / seen.t else 0.0
        state.estimates[i] += baseline
        if i == seen.arm:
            state.estimates[i] += (own_loss(seen) - baseline) / p[i]
    tsallis_weights(state.estimates, rate / math.sqrt(seen.t + 1) / 2, 0.5, p)


class TsallisINF(CompiledAgent[State]):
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
    choose_rule, update_rule = staticmethod(choose), staticmethod(update)

    def __init__(self, *, estimator: Estimator = "importance-weighted") -> None:
        self.estimator = check_choice("estimator", estimator, get_args(Estimator))

    def initial_state(self, problem: Problem) -> State:
        k = problem.n_arms
        return State(np.zeros(k), uniform(k), self.estimator == "reduced-variance")

    @property
    def probabilities(self) -> Floats:
        """The distribution of the next arm."""
        return self.state.p.copy()

    def guarantee(self, instance: Instance) -> Bound | str:
        k = instance.n_arms
        if self.estimator == "importance-weighted":
            return Bound("4 sqrt(K t) + 1", "finite-time", lambda t: 4 * np.sqrt(k * t) + 1)
        return Bound(
            "2 sqrt(K t) + 10 K ln t + 16",
            "finite-time",
            lambda t: 2 * np.sqrt(k * t) + 10 * k * np.log(t) + 16,
        )
