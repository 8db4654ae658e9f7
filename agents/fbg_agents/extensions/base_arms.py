"""The forms that UCB-N and the LP policies take where actions are made of base arms.

Each keeps its own rule over the actions. Only their statistics change: an action counts as observed
as often as the least seen base arm that it pays for, and its mean is its cost at the base means.
The exploration program covers the base arms in place of the actions. The counts follow the proofs
of Buccapatnam, Liu, Eryilmaz and Shroff (JMLR 18, 2018); we derived their exact form.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from fbg_agents.compiled import Seen, Stream
from fbg_agents.core.needs import Needs
from fbg_agents.extensions.setting_agent import SettingAgent
from fbg_agents.ops.choices import argmin
from fbg_agents.ops.covering import exploration_weights
from fbg_agents.stochastic import epsilon_greedy_lp, ucb_lp
from fbg_agents.stochastic.averages import Averages, no_averages, observe_revealed
from fbg_gym.arrays import Floats
from fbg_gym.graphs.graph import Rows
from fbg_gym.kernels.jit import kernel
from fbg_gym.records import BaseArms, Problem
from fbg_gym.settings.tape import rows_of


class Base(NamedTuple):
    observed: Averages  # Of the base arms.
    paid: Rows  # For each action, the base arms that it pays for,
    weights: Floats  # and their costs.


@kernel
def observe(base: Base, seen: Seen, actions: Averages) -> None:
    """Record the base arms that were revealed, and bring the actions' statistics up to date."""
    observe_revealed(base.observed, seen)
    for j in range(len(actions.mean)):
        n, mean = np.inf, 0.0
        for e in range(base.paid.indptr[j], base.paid.indptr[j + 1]):
            n = min(n, base.observed.counts[base.paid.indices[e]])
            mean += base.weights[e] * base.observed.mean[base.paid.indices[e]]
        actions.counts[j], actions.mean[j] = n, mean  # -inf while some base arm is unseen.


class Optimist(NamedTuple):
    base: Base
    actions: Averages
    lower: Floats
    c: float


@kernel
def choose_optimist(state: Optimist, t: int, graph: Rows, rng: Stream) -> int:
    width, n, mean = math.sqrt(state.c * math.log(t)), state.actions.counts, state.actions.mean
    for j in range(len(n)):
        state.lower[j] = mean[j] - width * (1.0 / math.sqrt(n[j])) if n[j] else -np.inf
    return argmin(state.lower, rng)


@kernel
def update_optimist(state: Optimist, seen: Seen, rng: Stream) -> None:
    observe(state.base, seen, state.actions)


class Greedy(NamedTuple):
    base: Base
    actions: epsilon_greedy_lp.State


@kernel
def choose_greedy(state: Greedy, t: int, graph: Rows, rng: Stream) -> int:
    return epsilon_greedy_lp.choose(state.actions, t, graph, rng)


@kernel
def update_greedy(state: Greedy, seen: Seen, rng: Stream) -> None:
    observe(state.base, seen, state.actions.observed)


class Eliminator(NamedTuple):
    base: Base
    actions: ucb_lp.State
    informs: Rows  # For each action, those that pay for some base arm which it reveals.


@kernel
def choose_eliminator(state: Eliminator, t: int, graph: Rows, rng: Stream) -> int:
    return ucb_lp.choose(state.actions, t, state.informs, rng)


@kernel
def update_eliminator(state: Eliminator, seen: Seen, rng: Stream) -> None:
    observe(state.base, seen, state.actions.observed)
    ucb_lp.end_round(state.actions)


class _Form(SettingAgent[Any]):
    assumes = Needs(iid=True)
    settings = ("base-arms",)

    def initial_state(self, problem: Problem) -> Any:
        assert problem.base_arms is not None
        costs = problem.base_arms.costs
        base = Base(no_averages(costs.shape[1]), rows_of(costs > 0), costs[costs > 0])
        return self._state(base, problem.base_arms)

    def _state(self, base: Base, arms: BaseArms) -> Any:
        raise NotImplementedError

    def _exploration(self, arms: BaseArms) -> Floats:
        from scipy.sparse import csr_array

        return exploration_weights(csr_array(arms.observes[:, arms.costs.any(axis=0)]), self.rng)


class BaseArmUCBN(_Form):
    """UCB-N over base arms."""

    choose_rule, update_rule = staticmethod(choose_optimist), staticmethod(update_optimist)

    def __init__(self, c: float) -> None:
        self.c = c

    def _state(self, base: Base, arms: BaseArms) -> Optimist:
        return Optimist(base, no_averages(len(arms.costs)), np.zeros(len(arms.costs)), self.c)


class BaseArmEpsilonGreedyLP(_Form):
    """Epsilon-greedy-LP over base arms."""

    choose_rule, update_rule = staticmethod(choose_greedy), staticmethod(update_greedy)

    def __init__(self, c: float, d: float) -> None:
        self.c, self.d = c, d

    def _state(self, base: Base, arms: BaseArms) -> Greedy:
        return Greedy(base, epsilon_greedy_lp.new_state(self._exploration(arms), self.c, self.d))


class BaseArmUCBLP(_Form):
    """UCB-LP over base arms."""

    needs = Needs(horizon=True)
    choose_rule, update_rule = staticmethod(choose_eliminator), staticmethod(update_eliminator)

    def _state(self, base: Base, arms: BaseArms) -> Eliminator:
        assert self.problem.horizon is not None
        actions = ucb_lp.new_state(self._exploration(arms), self.problem.horizon)
        shared = arms.observes.astype(np.float32) @ (arms.costs > 0).T.astype(np.float32)
        return Eliminator(base, actions, rows_of(shared > 0))
