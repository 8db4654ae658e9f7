"""An algorithm for switching costs on any observable graph."""

import functools
import math
from typing import NamedTuple

import numpy as np

from fbg_agents.adversarial.weights import uniform
from fbg_agents.compiled import CompiledAgent, Seen, Stream, next_key
from fbg_agents.core.agent import About, check_playable
from fbg_agents.core.bounds import Bound, Instance
from fbg_agents.core.needs import Needs
from fbg_agents.ops.choices import draw
from fbg_agents.ops.covering import unrevealed
from fbg_agents.ops.exponential_weights import exponential_weights
from fbg_gym.arrays import Floats, Ints
from fbg_gym.graphs.graph import FeedbackGraph, Rows
from fbg_gym.graphs.invariants import _greedy, _sparse
from fbg_gym.kernels.jit import kernel
from fbg_gym.kernels.random import below, unit
from fbg_gym.records import Problem


class State(NamedTuple):
    estimates: Floats
    p: Floats
    held: Ints  # One number: the arm held, or -1 in and after a round that explores.
    cover: Ints  # D.
    owner: Ints  # For each arm, the member of D that reports on it.
    b: float
    eta: float


@kernel
def choose(state: State, t: int, graph: Rows, rng: Stream) -> int:
    if unit(next_key(rng)) < state.b:
        state.held[0] = -1
        return int(state.cover[below(next_key(rng), len(state.cover))])
    if state.held[0] < 0:
        exponential_weights(state.estimates, state.eta, state.p)
        state.held[0] = draw(state.p, rng)
    return int(state.held[0])


@kernel
def update(state: State, seen: Seen, rng: Stream) -> None:
    if state.held[0] < 0:
        for j, i in enumerate(seen.arms):
            if state.owner[i] == seen.arm:
                state.estimates[i] += seen.losses[j] * len(state.cover) / state.b


class SwitchingCover(CompiledAgent[State]):
    r"""Holds one arm, and switches only to explore through a dominating set.

    Let D be a greedy set of m arms that between them reveal every arm, and give each arm one owner
    in D. With probability b, a round plays a uniform member of D, and adds m / b times the loss of
    each arm that it owns to L. Any other round plays the arm held, drawn from
    :math:`\mathrm{softmax}(-\eta L)` after the last exploration. With the switching cost c,

    .. math:: b = \min(1, (m \ln K / (2 (1 + 2c)^2 T))^{1/3}), \quad
        \eta = \sqrt{2 b \ln K / (m T)}.

    L moves only in exploring, so the arm held has the law of exponential weights, and each
    exploration causes at most two switches. Against oblivious losses, regret with the switches is
    then at most :math:`\ln K / \eta + \eta T m / (2b) + (1 + 2c) b T + c`, which for b < 1 is
    :math:`3 ((1 + 2c) m \ln K / 2)^{1/3} T^{2/3} + c`. Self-loops are not needed.

    Rule and bound are our own. They have the rate that the paper below proves for general graphs,
    but this is not its algorithm. Each run breaks the ties in building D at random.

    References:
        Arora, Marinov and Mohri, Bandits with feedback graphs and switching costs, NeurIPS 2019.
    """

    needs = Needs(graph="before", fixed_graph=True, horizon=True)
    assumes = Needs(oblivious=True)
    settings = ("standard", "switching")
    about = About("3 ((1 + 2c) gamma ln K / 2)^(1/3) T^(2/3)", "1, or K on exploring", "our own")
    choose_rule, update_rule = staticmethod(choose), staticmethod(update)
    plans = True

    def graph_refusal(self, graph: FeedbackGraph) -> str | None:
        return unrevealed(graph)

    def initial_state(self, problem: Problem) -> State:
        k = problem.n_arms
        return State(np.zeros(k), uniform(k), np.array([-1]), np.arange(k), np.arange(k), 1.0, 1.0)

    def plan(self, graph: FeedbackGraph) -> None:
        check_playable(self, graph)
        k, usual = graph.n_arms, _cover(graph)
        names = self.rng.permutation(k)
        sources, targets = (names[ends] for ends in graph.edges())
        renamed = FeedbackGraph.from_edges(k, sources, targets, self_loops="as-given")
        cover = min(names.argsort()[_cover.__wrapped__(renamed)], usual, key=len)
        owner = np.empty(k, np.int64)
        for member in cover.tolist():
            owner[graph.reveals(member)] = member
        b, eta = _tuning(self.problem, len(usual))
        self.state = self.state._replace(cover=cover, owner=owner, b=b, eta=eta)

    def guarantee(self, instance: Instance) -> Bound | str:
        assert instance.graph is not None
        m, cost = len(_cover(instance.graph)), instance.facts.switching_cost
        b, eta = _tuning(instance.facts, m)
        start, slope = (
            math.log(instance.n_arms) / eta + cost,
            eta * m / (2 * b) + (1 + 2 * cost) * b,
        )
        formula = "ln K/η + η m t/(2b) + (1 + 2c) b t + c"
        return Bound(formula, "finite-time", lambda t: start + slope * t)


def _tuning(problem: Problem, m: int) -> tuple[float, float]:
    log, horizon = math.log(max(problem.n_arms, 2)), problem.horizon or 1
    b = min(1.0, (m * log / (2 * horizon)) ** (1 / 3) / (1 + 2 * problem.switching_cost) ** (2 / 3))
    return b, math.sqrt(2 * b * log / (m * horizon))


@functools.lru_cache(maxsize=4)
def _cover(graph: FeedbackGraph) -> Ints:
    """A greedy set of arms that reveal all. Unlike in domination, no arm covers itself for free."""
    rows = graph.rows
    return np.flatnonzero(_greedy.set_cover(rows, _sparse.transpose(rows, graph.n_arms)))
