"""Exp3: exponential weights with bandit feedback."""

import math
from typing import NamedTuple

import numpy as np

from fbg_agents.adversarial.kept_weights import (
    Weights,
    distribution,
    equal_weights,
    reweigh,
    reweigh_all,
    sum_up,
)
from fbg_agents.adversarial.weights import check_tuning, fixed_rate_bound
from fbg_agents.compiled import CompiledAgent, Seen, Stream, own_loss
from fbg_agents.core.agent import About
from fbg_agents.core.bounds import Bound, Instance
from fbg_agents.core.needs import Needs
from fbg_agents.ops.choices import draw_by_weight
from fbg_gym.arrays import Floats
from fbg_gym.graphs.graph import Rows
from fbg_gym.kernels.jit import inlined
from fbg_gym.records import Problem


class State(NamedTuple):
    estimates: Floats
    eta: float
    anytime: bool
    weights: Weights


@inlined
def choose(state: State, t: int, graph: Rows, rng: Stream) -> int:
    return draw_by_weight(state.weights.values, state.weights.mass[0], rng)


@inlined
def update(state: State, seen: Seen, rng: Stream) -> None:
    estimates, weights, loss = state.estimates, state.weights, own_loss(seen)
    estimates[seen.arm] += loss * weights.mass[0] / weights.values[seen.arm]  # loss / p.
    if state.anytime:
        reweigh_all(weights, estimates, state.eta / math.sqrt(seen.t + 1))
    elif loss > 0.0:  # At a fixed rate, only one weight has changed.
        reweigh(weights, estimates, state.eta, seen.arm)
        sum_up(weights, estimates, state.eta)


class Exp3(CompiledAgent[State]):
    r"""Exponential weights that ignore side observations: the adversarial bandit baseline.

    Draws arm i with probability p(i) proportional to :math:`e^{-\eta L(i)}`, and adds
    :math:`\ell(i) / p(i)` to L(i) for the arm played. With the default
    :math:`\eta = \sqrt{2 \ln K / (K T)}`, expected regret is at most :math:`\sqrt{2 K T \ln K}`;
    the anytime rate :math:`\eta_t = \sqrt{\ln K / (K t)}` gives :math:`2 \sqrt{K T \ln K}`. Both
    are recalled, not checked against a source.

    This is the usual form for losses. The paper's own estimates gains, and mixes in uniform
    exploration.

    Args:
        eta: A learning rate of your own.
        anytime: Use the rate that needs no horizon.

    References:
        Auer, Cesa-Bianchi, Freund and Schapire, The nonstochastic multiarmed bandit problem,
        SIAM J. Comput., 2002.
    """

    needs = Needs(self_loops=True)
    assumes = Needs(oblivious=True)
    about = About("sqrt(2 K T ln K)", "K", "Auer et al. 2002")
    choose_rule, update_rule = staticmethod(choose), staticmethod(update)

    def __init__(self, *, eta: float | None = None, anytime: bool = False) -> None:
        self.eta, self.anytime = check_tuning(eta, anytime), anytime

    def initial_state(self, problem: Problem) -> State:
        k, horizon = problem.n_arms, None if self.anytime else problem.horizon
        tuned = math.sqrt(2 * math.log(k) / (k * horizon) if horizon else math.log(k) / k)
        anytime = not (self.eta or horizon)
        return State(np.zeros(k), self.eta or tuned, anytime, equal_weights(k))

    @property
    def probabilities(self) -> Floats:
        """The distribution of the next arm."""
        return distribution(self.state.weights)

    def guarantee(self, instance: Instance) -> Bound | str:
        k, state = instance.n_arms, self.initial_state(instance.facts)
        if state.anytime:
            formula = "2 sqrt(K t ln K)"
            return Bound(formula, "finite-time", lambda t: 2 * np.sqrt(k * t * math.log(k)))
        return fixed_rate_bound(k, state.eta, k, "K")
