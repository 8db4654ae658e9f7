"""ExpBan: a bandit algorithm over cliques, with an experts algorithm inside each."""

import math
from typing import NamedTuple

import numpy as np

from fbg_agents.adversarial._planning import once_per_graph
from fbg_agents.adversarial.weights import uniform
from fbg_agents.compiled import CompiledAgent, Seen, Stream, own_loss
from fbg_agents.core.agent import About
from fbg_agents.core.bounds import Bound, Instance
from fbg_agents.core.needs import Needs
from fbg_agents.ops.choices import draw
from fbg_agents.ops.exponential_weights import exponential_weights
from fbg_gym.arrays import Floats, Ints
from fbg_gym.graphs import FeedbackGraph, invariants
from fbg_gym.graphs.graph import Rows
from fbg_gym.kernels.jit import kernel
from fbg_gym.records import Problem


class State(NamedTuple):
    clique: Ints  # Of each arm.
    seat: Ints  # Of each arm in Hedge's arrays, where clique c has starts[c] .. starts[c + 1] - 1.
    starts: Ints
    estimates: Floats  # Exp3's, one per clique, as are the next two.
    outer: Floats
    rounds: Ints
    totals: Floats  # Hedge's, one per seat, as is the next.
    inner: Floats
    p: Floats


@kernel
def choose(state: State, t: int, graph: Rows, rng: Stream) -> int:
    return draw(state.p, rng)


@kernel
def update(state: State, seen: Seen, rng: Stream) -> None:
    played, c = state.clique[seen.arm], len(state.outer)
    state.estimates[played] += own_loss(seen) / state.outer[played]
    exponential_weights(state.estimates, math.sqrt(math.log(c) / (c * (seen.t + 1))), state.outer)

    for j, i in enumerate(seen.arms):
        if state.clique[i] == played:
            state.totals[state.seat[i]] += seen.losses[j]
    state.rounds[played] += 1
    first, end = state.starts[played], state.starts[played + 1]
    eta = 2 * math.sqrt(math.log(end - first) / (state.rounds[played] + 1))
    exponential_weights(state.totals[first:end], eta, state.inner[first:end])

    for arm in range(len(state.p)):
        state.p[arm] = state.outer[state.clique[arm]] * state.inner[state.seat[arm]]


class ExpBan(CompiledAgent[State]):
    r"""Exp3 picks a clique, and that clique's own Hedge picks the arm.

    The fixed graph is split into c cliques, in which every two arms reveal each other. Exp3 learns
    from the loss of the arm played, and the clique's Hedge from the losses of its members. Other
    side observations go unused. With one clique this is Hedge, and with single arms Exp3.

    The rule is recalled, not checked against the paper, whose rate is :math:`\sqrt{c T \ln K}`.
    The partition is a greedy one, and the learning rates are our choice: the anytime ones of
    :class:`Exp3` and :class:`Hedge`, each Hedge counting its own rounds. A clique that is rarely
    picked learns slowly, so we claim no bound.

    References:
        Mannor and Shamir, From bandits to experts: on the value of side-observations, NIPS 2011.
    """

    needs = Needs(graph="before", fixed_graph=True, self_loops=True)
    about = About("none claimed; the paper has sqrt(c T ln K)", "K", "Mannor, Shamir 2011")
    choose_rule, update_rule = staticmethod(choose), staticmethod(update)
    plans = True

    def initial_state(self, problem: Problem) -> State:
        return _state_for(np.arange(problem.n_arms))

    def plan(self, graph: FeedbackGraph) -> None:
        self.state = _state_for(_partition(graph))

    @property
    def probabilities(self) -> Floats:
        """The distribution of the next arm, once the graph has been shown."""
        return self.state.p.copy()

    def guarantee(self, instance: Instance) -> Bound | str:
        return "no regret bound is claimed for it, as a rarely picked clique learns slowly"


def _state_for(clique: Ints) -> State:
    sizes, order = np.bincount(clique), clique.argsort(kind="stable")
    k, c = len(clique), len(sizes)
    return State(
        clique=clique,
        seat=order.argsort(),
        starts=np.append(0, sizes.cumsum()),
        estimates=np.zeros(c),
        outer=uniform(c),
        rounds=np.zeros(c, np.int64),
        totals=np.zeros(k),
        inner=1 / sizes[clique[order]],
        p=1 / (c * sizes[clique]),
    )


@once_per_graph
def _partition(graph: FeedbackGraph) -> Ints:
    clique = np.empty(graph.n_arms, np.int64)
    for c, members in enumerate(invariants.clique_cover_number(graph, time_limit=0).witness):
        clique[list(members)] = c
    return clique
