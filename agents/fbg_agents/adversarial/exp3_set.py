"""Exp3-SET: exponential weights that also learn from side observations."""

import functools
import math
from typing import Any, NamedTuple

import numpy as np

from fbg_agents.adversarial._planning import checked_bound, mas_bound
from fbg_agents.adversarial.kept_weights import (
    Weights,
    distribution,
    equal_weights,
    reweigh_all,
    reweigh_some,
    sum_up,
)
from fbg_agents.adversarial.weights import (
    check_tuning,
    exposure,
    fixed_rate_bound,
    neighbour_mass,
    reveal_probabilities,
)
from fbg_agents.compiled import CompiledAgent, Seen, Stream
from fbg_agents.core.agent import About
from fbg_agents.core.bounds import Bound, Instance
from fbg_agents.core.needs import Needs
from fbg_agents.ops.arithmetic import Bits, total_over, totals_over
from fbg_agents.ops.choices import draw_by_weight
from fbg_gym.arrays import Floats, Places
from fbg_gym.graphs import FeedbackGraph
from fbg_gym.graphs.graph import Rows
from fbg_gym.kernels.hints import part
from fbg_gym.kernels.jit import inlined
from fbg_gym.records import Problem

_NO_SETS = np.zeros((0, 0), np.uint8)


class State(NamedTuple):
    estimates: Floats
    q: Floats  # The paper's q times W, since it is summed from the weights w = W p.
    exposure: Floats  # One number: the sum of Q over the rounds so far.
    eta: float
    anytime: bool
    undirected: bool
    weights: Weights
    lossy: Places  # Room for the revealed arms whose loss is above 0,
    losses: Floats  # and for those losses.
    revealers: Bits  # For a fixed dense graph, row i is the set of arms j -> i. Else no rows.


@inlined
def choose(state: State, t: int, graph: Rows, rng: Stream) -> int:
    return draw_by_weight(state.weights.values, state.weights.mass[0], rng)


@inlined
def update(state: State, seen: Seen, rng: Stream) -> None:
    estimates, weights = state.estimates, state.weights
    arms = part(state.lossy, 0, _list_lossy(state, seen))
    found = _find_q(state, seen.graph, arms)
    for n in range(len(arms)):
        q = state.q[arms[n]] if found else _one_q(state, seen.graph, arms[n])
        estimates[arms[n]] += state.losses[n] * weights.mass[0] / q
    if state.anytime:
        state.exposure[0] += exposure(weights.values, state.q)
        eta = math.sqrt(math.log(len(estimates)) / (len(estimates) + state.exposure[0]))
        reweigh_all(weights, estimates, eta)
    elif len(arms):  # At a fixed rate, only these weights have changed.
        reweigh_some(weights, estimates, state.eta, arms)
        sum_up(weights, estimates, state.eta)


@inlined
def _list_lossy(state: State, seen: Seen) -> int:
    """Fill ``lossy`` and ``losses``, and return their length. A loss of 0 changes no estimate."""
    count = 0
    for j in range(len(seen.arms)):
        at = np.uint64(count)
        state.lossy[at], state.losses[at] = seen.arms[j], seen.losses[j]
        count += seen.losses[j] > 0.0
    return count


@inlined
def _find_q(state: State, graph: Rows, arms: Places) -> bool:
    """Set q for ``arms`` at least, unless one at a time is cheaper. Returns whether it did."""
    if state.anytime or not (state.undirected or len(state.revealers)):
        reveal_probabilities(graph, state.weights.values, state.q)
    elif len(state.revealers) and len(arms) >= 6:
        totals_over(state.revealers, arms, state.weights.values, state.q)
    else:
        return False
    return True


@inlined
def _one_q(state: State, graph: Rows, i: Any) -> float:
    """q(i), on a graph that is undirected or has its bits."""
    if len(state.revealers):
        return total_over(state.revealers, i, state.weights.values)
    return neighbour_mass(graph, state.weights.values, i)


class Exp3SET(CompiledAgent[State]):
    r"""Exponential weights that also learn from side observations.

    Draws an arm from :math:`p_t(i) \propto e^{-\eta L(i)}`. Once the round's graph is shown, each
    revealed arm's estimate L(i) grows by :math:`\ell_t(i) / q_t(i)`, where

    .. math:: q_t(i) = \sum_{j \to i} p_t(j)

    is the chance that it was revealed. With all self-loops, expected regret is at most
    :math:`\ln K / \eta + (\eta / 2) \sum_t E Q_t`, where :math:`Q_t = \sum_i p_t(i) / q_t(i)` is at
    most the graph's mas number, which is alpha if it is undirected. So for mas at most m,
    :math:`\eta = \sqrt{2 \ln K / (m T)}` gives :math:`\sqrt{2 m T \ln K}`. Rule and bound are
    checked against Mohri's lecture.

    The anytime rate :math:`\eta_t = \sqrt{\ln K / (K + \sum_{s<t} Q_s)}` and its bound
    :math:`2 E \sqrt{(K + \sum_t Q_t) \ln K}` are our own derivation.

    By default a fixed graph gives m, as a quick upper bound on its mas number, and changing graphs
    get the anytime rate.

    Args:
        eta: A learning rate of your own.
        mas: An upper bound m of your own, from which to tune the rate.
        anytime: Use the anytime rate even on a fixed graph.

    References:
        Alon, Cesa-Bianchi, Gentile and Mansour, From bandits to experts: a tale of domination and
        independence, NIPS 2013. Mohri, Online learning with feedback graphs, lecture slides.
    """

    needs = Needs(graph="after", self_loops=True)
    assumes = Needs(oblivious=True)
    about = About("sqrt(2 mas T ln K)", "K + E", "Alon et al. 2013")
    choose_rule, update_rule = staticmethod(choose), staticmethod(update)

    def __init__(
        self, *, eta: float | None = None, mas: float | None = None, anytime: bool = False
    ) -> None:
        self.eta, self.anytime = check_tuning(eta, anytime, mas=mas), anytime
        self.mas = checked_bound("mas", mas)
        if mas is not None:
            self.needs = Needs(graph="after", self_loops=True, horizon=True)

    def initial_state(self, problem: Problem) -> State:
        k, self.plans = problem.n_arms, bool(problem.fixed_graph)
        eta = self.eta or (_tuned_rate(problem, self.mas) if self.mas else 0.0)
        anytime = not (self.eta or self.mas or self._tunes_from_graph(problem))
        arrays = np.zeros(k), np.zeros(k), np.zeros(1)
        room = np.zeros(k, np.uint64), np.zeros(k)
        undirected = bool(problem.undirected)
        return State(*arrays, eta, anytime, undirected, equal_weights(k), *room, _NO_SETS)

    def plan(self, graph: FeedbackGraph) -> None:
        self.state = self.state._replace(revealers=_revealers(graph))
        if self._tunes_from_graph(self.problem):
            self.state = self.state._replace(eta=_tuned_rate(self.problem, mas_bound(graph)))

    @property
    def probabilities(self) -> Floats:
        """The distribution of the next arm."""
        return distribution(self.state.weights)

    def guarantee(self, instance: Instance) -> Bound | str:
        k, mas, facts = instance.n_arms, instance.mas, instance.facts
        if self._tunes_from_graph(facts) and instance.graph is not None:
            return fixed_rate_bound(k, _tuned_rate(facts, mas_bound(instance.graph)), mas, "mas")
        if self.eta or self.mas:
            return fixed_rate_bound(k, self.initial_state(facts).eta, mas, "mas")
        formula = "2 sqrt((K + mas t) ln K)"
        return Bound(formula, "finite-time", lambda t: 2 * np.sqrt((k + mas * t) * math.log(k)))

    def _tunes_from_graph(self, problem: Problem) -> bool:
        told = self.eta or self.mas or self.anytime
        return bool(not told and problem.fixed_graph and problem.horizon)


def _tuned_rate(problem: Problem, mas: float) -> float:
    assert problem.horizon is not None
    return math.sqrt(2 * math.log(problem.n_arms) / (mas * problem.horizon))


@functools.lru_cache(maxsize=4)
def _revealers(graph: FeedbackGraph) -> Bits:
    """One bit per pair of arms, if that is both faster and smaller than the list of edges."""
    k = graph.n_arms
    if len(graph.rows.indices) * 16 < k * k:
        return _NO_SETS
    sources, targets = graph.edges()
    sets = np.zeros((k, k // 8 + 1), np.uint8)
    np.bitwise_or.at(sets, (targets, sources >> 3), (1 << (sources & 7)).astype(np.uint8))
    return sets
