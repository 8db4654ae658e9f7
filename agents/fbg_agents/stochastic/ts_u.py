"""TS-U: Thompson sampling with a little uniform exploration."""

import math
from typing import NamedTuple

import numpy as np

from fbg_agents.compiled import CompiledAgent, Seen, Stream, next_key
from fbg_agents.core.agent import About
from fbg_agents.core.bounds import Bound, Instance
from fbg_agents.core.needs import STOCHASTIC
from fbg_agents.stochastic import thompson
from fbg_gym.errors import check_real
from fbg_gym.graphs.graph import Rows
from fbg_gym.kernels.jit import kernel
from fbg_gym.kernels.random import below, unit
from fbg_gym.records import Problem


class State(NamedTuple):
    posterior: thompson.State
    eps: float
    anytime: bool  # Round t uses 1 / t in place of eps.


@kernel
def choose(state: State, t: int, graph: Rows, rng: Stream) -> int:
    eps = 1.0 / t if state.anytime else state.eps
    if eps > 0.0 and unit(next_key(rng)) < eps:
        return below(next_key(rng), len(state.posterior.a))
    return thompson.choose(state.posterior, t, graph, rng)


@kernel
def update(state: State, seen: Seen, rng: Stream) -> None:
    thompson.update_revealed(state.posterior, seen, rng)


class TSU(CompiledAgent[State]):
    r"""TS-N mixed with uniform play, for directed graphs. It never reads the graph.

    With probability eps it plays uniformly, and otherwise as :class:`TSN`. With the default eps,
    and averaged over Bernoulli means drawn from its uniform prior, regret is
    :math:`O(\sqrt{\alpha T \ln K \ln(K T)})` on directed graphs that may change: alpha takes the
    place of TS-N's mas. That says nothing of any one instance. Rule and bound are recalled, not
    checked against the paper.

    Args:
        eps: By default :math:`1 / \sqrt{T}`, or 1 / t in round t if the horizon is unknown.

    References:
        Liu, Zheng and Shroff, Analysis of Thompson sampling for graphical bandits without the
        graphs, UAI 2018.
    """

    assumes = STOCHASTIC
    about = About("sqrt(alpha T) up to logarithms, Bayesian", "K", "Liu, Zheng, Shroff 2018")
    choose_rule, update_rule = staticmethod(choose), staticmethod(update)

    def __init__(self, *, eps: float | None = None) -> None:
        self.eps = None if eps is None else check_real("eps", eps, 0, 1)

    def initial_state(self, problem: Problem) -> State:
        eps = 1 / math.sqrt(problem.horizon or 1) if self.eps is None else self.eps
        anytime = self.eps is None and problem.horizon is None
        return State(thompson.new_state(problem.n_arms), eps, anytime)

    def guarantee(self, instance: Instance) -> Bound | str:
        k, horizon = instance.n_arms, instance.horizon
        if self.eps is not None and not math.isclose(self.eps, 1 / math.sqrt(horizon)):
            return f"it needs eps = 1/sqrt(T), but eps is {self.eps:g}"
        scale = instance.alpha * math.log(k) * math.log(k * horizon)
        return Bound(
            "sqrt(alpha t ln K ln KT), Bayesian", "rate only", lambda t: np.sqrt(scale * t)
        )
