"""Hedge: exponential weights with full information."""

import math
from typing import NamedTuple

import numpy as np

from fbg_agents.adversarial.weights import check_tuning, fixed_rate_bound, uniform
from fbg_agents.compiled import CompiledAgent, Seen, Stream
from fbg_agents.core.agent import About
from fbg_agents.core.bounds import Bound, Instance
from fbg_agents.core.needs import Needs
from fbg_agents.ops.choices import draw
from fbg_agents.ops.exponential_weights import exponential_weights
from fbg_gym.arrays import Floats
from fbg_gym.graphs.graph import Rows
from fbg_gym.kernels.jit import kernel
from fbg_gym.records import Problem


class State(NamedTuple):
    totals: Floats
    p: Floats
    eta: float
    anytime: bool


@kernel
def choose(state: State, t: int, graph: Rows, rng: Stream) -> int:
    return draw(state.p, rng)


@kernel
def update(state: State, seen: Seen, rng: Stream) -> None:
    for j in range(len(seen.arms)):
        state.totals[seen.arms[j]] += seen.losses[j]
    eta = state.eta / math.sqrt(seen.t + 1) if state.anytime else state.eta
    exponential_weights(state.totals, eta, state.p)


class Hedge(CompiledAgent[State]):
    r"""Exponential weights on the true losses: the full-information baseline.

    Draws arm i with probability proportional to :math:`e^{-\eta L(i)}`, where L(i) is its total
    loss so far. With the default :math:`\eta = \sqrt{8 \ln K / T}`, regret is at most
    :math:`\sqrt{T \ln K / 2}` (recalled, not checked against the paper). The anytime rate
    :math:`\eta_t = 2 \sqrt{\ln K / t}` gives :math:`\sqrt{T \ln K}` (our own derivation).

    Args:
        eta: A learning rate of your own.
        anytime: Use the rate that needs no horizon.

    References:
        Freund and Schapire, A decision-theoretic generalization of on-line learning and an
        application to boosting, JCSS, 1997.
    """

    needs = Needs(full_information=True)
    about = About("sqrt(T ln K / 2)", "K", "Freund, Schapire 1997")
    choose_rule, update_rule = staticmethod(choose), staticmethod(update)

    def __init__(self, *, eta: float | None = None, anytime: bool = False) -> None:
        self.eta, self.anytime = check_tuning(eta, anytime), anytime

    def initial_state(self, problem: Problem) -> State:
        k, horizon = problem.n_arms, None if self.anytime else problem.horizon
        tuned = math.sqrt(8 * math.log(k) / horizon) if horizon else 2 * math.sqrt(math.log(k))
        return State(np.zeros(k), uniform(k), self.eta or tuned, not (self.eta or horizon))

    @property
    def probabilities(self) -> Floats:
        """The distribution of the next arm."""
        return self.state.p.copy()

    def guarantee(self, instance: Instance) -> Bound | str:
        k, state = instance.n_arms, self.initial_state(instance.facts)
        if state.anytime:
            return Bound("sqrt(t ln K)", "finite-time", lambda t: np.sqrt(t * math.log(k)))
        return fixed_rate_bound(k, state.eta, 1 / 4, "(1/4)")
