"""ELP: exponential weights on gains, exploring by a linear program."""

import math
from typing import NamedTuple

import numpy as np

from fbg_agents.adversarial._observable import refuse
from fbg_agents.adversarial._planning import checked_bound, mas_bound, once_per_graph
from fbg_agents.adversarial.weights import check_tuning, uniform
from fbg_agents.compiled import CompiledAgent, Seen, Stream
from fbg_agents.core.agent import About
from fbg_agents.core.bounds import Bound, Instance
from fbg_agents.core.needs import Needs
from fbg_agents.ops.choices import draw
from fbg_agents.ops.exponential_weights import exponential_weights
from fbg_gym.arrays import Floats
from fbg_gym.graphs import FeedbackGraph, invariants
from fbg_gym.graphs.graph import Rows
from fbg_gym.graphs.view import reveal_probabilities
from fbg_gym.kernels.jit import kernel
from fbg_gym.records import Problem


class State(NamedTuple):
    estimates: Floats  # Of minus the gains.
    p: Floats
    q: Floats
    explore: Floats
    eta: float
    gamma: float
    beta: float


@kernel
def choose(state: State, t: int, graph: Rows, rng: Stream) -> int:
    p, gamma = state.p, state.gamma
    exponential_weights(state.estimates, state.eta, p)
    for i in range(len(p)):
        p[i] = (1 - gamma) * p[i] + gamma * state.explore[i]
    return draw(p, rng)


@kernel
def update(state: State, seen: Seen, rng: Stream) -> None:
    q = state.q
    reveal_probabilities(seen.graph, state.p, q)
    for j, i in enumerate(seen.arms):
        state.estimates[i] -= (1.0 - seen.losses[j]) / q[i]
    if state.beta > 0.0:
        for arm in range(len(q)):
            state.estimates[arm] -= state.beta / q[arm]


class ELP(CompiledAgent[State]):
    r"""Exponential weights on gains, exploring so that every arm is often revealed.

    Before each round it minimises :math:`f = \sum_j x(j)` over :math:`x \ge 0`, such that the arms
    that reveal any arm weigh at least 1. It draws from

    .. math:: p_t = (1 - \gamma_t) w_t + \gamma_t x / f, \quad \gamma_t = \eta f, \quad
        w_t(i) \propto e^{\eta G(i)}

    and a revealed arm's G(i) grows by its gain :math:`1 - \ell_t(i)` over the chance that it was
    revealed. The rule is recalled, not checked against the paper. If every graph has mas at most m
    and :math:`\eta \le 1 / (2K)`, expected regret is at most :math:`\ln K / \eta + 3 \eta m T`.
    That bound and the default :math:`\eta = \min(\sqrt{\ln K / (3 m T)}, 1 / (2K))` are our own
    derivation.

    The program is solved once for each distinct graph, so graphs drawn each round are slow.

    Args:
        eta: A learning rate of your own. It is refused where gamma would pass 1.
        mas: An upper bound m of your own. By default a fixed graph gives a quick one, and changing
            graphs get K.

    References:
        Mannor and Shamir, From bandits to experts: on the value of side-observations, NIPS 2011.
    """

    needs = Needs(graph="before", self_loops=True, horizon=True)
    assumes = Needs(oblivious=True)
    about = About("2 sqrt(3 mas T ln K)", "K + E; an LP per new graph", "Mannor, Shamir 2011")
    choose_rule, update_rule = staticmethod(choose), staticmethod(update)
    plans = True

    def __init__(self, *, eta: float | None = None, mas: float | None = None) -> None:
        self.eta, self.mas = check_tuning(eta, False, mas=mas), checked_bound("mas", mas)

    def initial_state(self, problem: Problem) -> State:
        k = problem.n_arms
        return State(np.zeros(k), uniform(k), np.zeros(k), uniform(k), 0.0, 0.0, 0.0)

    def graph_refusal(self, graph: FeedbackGraph) -> str | None:
        if self.eta is None:
            return None
        gamma = (1 + self._bias(graph.n_arms, self.eta)) * self.eta * _domination(graph).value
        if gamma <= 1:
            return None
        return f"eta={self.eta:g} would make it explore with probability {gamma:.3g}; lower eta"

    def plan(self, graph: FeedbackGraph) -> None:
        refuse(self, self.graph_refusal(graph))
        cover = _domination(graph)
        eta = self._rate(self.problem, graph if self.problem.fixed_graph else None)
        beta = self._bias(graph.n_arms, eta)
        explore, gamma = cover.weights / cover.value, (1 + beta) * eta * cover.value
        self.state = self.state._replace(explore=explore, eta=eta, gamma=gamma, beta=beta)

    @property
    def probabilities(self) -> Floats:
        """The distribution of the next arm, if the graph stays as it was last shown."""
        state, w = self.state, np.empty(self.problem.n_arms)
        exponential_weights(state.estimates, state.eta, w)
        return (1 - state.gamma) * w + state.gamma * state.explore

    def guarantee(self, instance: Instance) -> Bound | str:
        k, eta = instance.n_arms, self._rate(instance.facts, instance.graph)
        if eta > 1 / (2 * k):
            return "its bound assumes that eta is at most 1 / (2K)"
        start, slope = math.log(k) / eta if k > 1 else 0.0, 3 * eta * instance.mas
        return Bound("ln K/η + 3 η mas t", "finite-time", lambda t: start + slope * t)

    def _rate(self, problem: Problem, graph: FeedbackGraph | None) -> float:
        """The learning rate for the fixed ``graph``, or for changing ones if it is None."""
        if self.eta is not None:
            return self.eta
        assert problem.horizon is not None
        mas = self.mas or (problem.n_arms if graph is None else mas_bound(graph))
        return self._tuned_rate(problem.n_arms, mas * problem.horizon)

    def _tuned_rate(self, n_arms: int, total_mas: float) -> float:
        return min(math.sqrt(math.log(n_arms) / (3 * total_mas)), 1 / (2 * n_arms))

    def _bias(self, n_arms: int, eta: float) -> float:
        return 0.0


@once_per_graph
def _domination(graph: FeedbackGraph) -> invariants.FractionalDomination:
    return invariants.fractional_domination(graph)
