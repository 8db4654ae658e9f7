"""The algorithm for switching costs on a star."""

import math
from typing import NamedTuple

import numpy as np

from fbg_agents.adversarial.weights import uniform
from fbg_agents.compiled import CompiledAgent, Seen, Stream
from fbg_agents.core.agent import About, check_playable
from fbg_agents.core.bounds import Bound, Instance
from fbg_agents.core.needs import Needs
from fbg_agents.ops.choices import draw
from fbg_agents.ops.exponential_weights import exponential_weights
from fbg_gym.arrays import Floats, Ints
from fbg_gym.errors import check_real
from fbg_gym.graphs.graph import FeedbackGraph, Rows
from fbg_gym.kernels.jit import kernel
from fbg_gym.records import Problem


class State(NamedTuple):
    estimates: Floats
    p: Floats
    held: Ints  # One number: the arm of the running batch, or -1.
    left: Ints  # One number: the rounds that the batch has left.
    centre: int
    tau: float
    eta: float


@kernel
def choose(state: State, t: int, graph: Rows, rng: Stream) -> int:
    if state.left[0] == 0:
        p, centre, share = state.p, state.centre, 1.0 / state.tau
        exponential_weights(state.estimates, state.eta, p)
        for i in range(len(p)):
            p[i] = (1.0 - share) * p[i] + share * (i == centre)
        arm = draw(p, rng)
        if arm == centre or state.held[0] == centre or state.held[0] < 0:
            state.held[0] = arm
        state.left[0] = max(1, int(state.tau * p[centre]))
    return int(state.held[0])


@kernel
def update(state: State, seen: Seen, rng: Stream) -> None:
    state.left[0] = max(0, state.left[0] - 1)
    if seen.arm == state.centre:
        for j, i in enumerate(seen.arms):
            state.estimates[i] += seen.losses[j] / state.p[state.centre]


class SwitchingStar(CompiledAgent[State]):
    r"""Exponential weights in batches, which switch only to or from an arm that reveals all.

    Call that arm r. Each batch draws an arm from

    .. math:: p = (1 - 1/\tau) \, \mathrm{softmax}(-\eta L) + (1/\tau) \, 1_r

    and plays it for :math:`\max(1, \lfloor \tau p(r) \rfloor)` rounds; but if neither that arm nor
    the last batch's is r, it stays with the last one. A batch on r adds each arm's losses, divided
    by p(r), to L. Against oblivious losses, regret is at most
    :math:`\ln K / \eta + \eta T \tau + T / \tau`, with about :math:`2 T / \tau` switches. So with
    their cost it has order :math:`T^{2/3}`, and depends on K only through :math:`\ln K`.

    The rule is recalled, not checked against the paper. The tuning is our own:
    :math:`\tau = ((1 + 2c) / 3)^{2/3} T^{1/3}`, at least 1, for the switching cost c, and
    :math:`\eta = \sqrt{\ln K / (T \tau)}`. If several arms reveal all, r is a random one.

    Args:
        tau: A longest batch of your own.
        eta: A learning rate of your own.

    References:
        Arora, Marinov and Mohri, Bandits with feedback graphs and switching costs, NeurIPS 2019.
    """

    needs = Needs(graph="before", fixed_graph=True, horizon=True)
    assumes = Needs(oblivious=True)
    settings = ("standard", "switching")
    about = About("O(sqrt(ln K) T^(2/3)) with switches", "K", "Arora et al. 2019")
    choose_rule, update_rule = staticmethod(choose), staticmethod(update)
    plans = True

    def __init__(self, *, tau: float | None = None, eta: float | None = None) -> None:
        self.tau = None if tau is None else check_real("tau", tau, 1, 2**53)
        self.eta = None if eta is None else check_real("eta", eta, 0, above=True)

    def graph_refusal(self, graph: FeedbackGraph) -> str | None:
        return None if len(_centres(graph)) else "it needs an arm that reveals every arm"

    def initial_state(self, problem: Problem) -> State:
        k, horizon = problem.n_arms, problem.horizon or 1
        tuned = ((1 + 2 * problem.switching_cost) / 3) ** (2 / 3) * horizon ** (1 / 3)
        tau = self.tau or float(np.clip(tuned, 1, horizon))
        eta = self.eta or math.sqrt(math.log(max(k, 2)) / (horizon * tau))
        return State(np.zeros(k), uniform(k), np.array([-1]), np.array([0]), 0, tau, eta)

    def plan(self, graph: FeedbackGraph) -> None:
        check_playable(self, graph)
        self.state = self.state._replace(centre=int(self.rng.choice(_centres(graph))))

    def guarantee(self, instance: Instance) -> Bound | str:
        state, cost = self.initial_state(instance.facts), instance.facts.switching_cost
        start = math.log(instance.n_arms) / state.eta
        slope = state.eta * state.tau + (1 + 2 * cost) / state.tau
        return Bound("ln K/η + η τ t + (1 + 2c) t/τ", "rate only", lambda t: start + slope * t)


def _centres(graph: FeedbackGraph) -> Ints:
    return np.flatnonzero(np.diff(graph.rows.indptr) == graph.n_arms)
