"""Two algorithms for i.i.d. losses and hidden graphs that may lack self-loops."""

import math
from typing import NamedTuple

import numpy as np

from fbg_agents.compiled import CompiledAgent, Seen, Stream, next_key
from fbg_agents.core.agent import About
from fbg_agents.core.bounds import Bound, Instance
from fbg_agents.core.needs import Needs
from fbg_agents.ops.choices import argmin
from fbg_agents.ops.covering import unrevealed
from fbg_agents.stochastic import alpha_elimination, alpha_sample
from fbg_agents.stochastic.averages import Averages, no_averages, observe_revealed
from fbg_gym.arrays import Ints
from fbg_gym.graphs import FeedbackGraph, invariants
from fbg_gym.graphs.graph import Rows
from fbg_gym.kernels.jit import kernel
from fbg_gym.kernels.random import below, unit
from fbg_gym.records import Problem


@kernel
def choose_in_sweep(state: alpha_elimination.State, t: int, graph: Rows, rng: Stream) -> int:
    sweep = state.sweep
    if sweep.left[0] == 1 and sweep.size[0] > 1 and unit(next_key(rng)) < 0.5:
        # One arm lacks a sample. If it does not reveal itself, every other arm reveals it.
        return int(sweep.order[1 + below(next_key(rng), sweep.size[0] - 1)])
    return alpha_sample.choose(sweep, t, graph, rng)


class LooplessElimination(alpha_elimination.AlphaElimination):
    r"""Elimination on hidden graphs that are strongly observable, with or without self-loops.

    It has the phases of :class:`AlphaElimination`, with two changes to a sweep. The arm played
    gets its sample only if it is revealed. And when one arm alone lacks a sample, the sweep plays
    it with probability 1/2, and otherwise another survivor, drawn uniformly.

    Let every arm reveal itself or be revealed by all others, in graphs that do not depend on the
    i.i.d. losses. Then a sweep still averages at most :math:`10 \alpha \ln K` rounds, so
    pseudo-regret is of order :math:`\sqrt{\alpha T}` up to logarithms. That rate is recalled from
    the paper's full version. The changes, their analysis and the name are ours.

    A stored graph that is not strongly observable is refused. Graphs drawn each round cannot be
    checked beforehand, and on one that is not, a sweep may never end.

    Args:
        scale: Multiplies the sweeps of every phase. Below 1 it voids the guarantee.

    References:
        Cohen, Hazan and Koren, Online learning with feedback graphs without the graphs,
        ICML 2016.
    """

    needs = Needs(horizon=True)
    assumes = Needs(iid=True, independent_graphs=True)
    about = About("sqrt(alpha T), up to logarithms", "d", "ours, after Cohen et al. 2016")
    choose_rule = staticmethod(choose_in_sweep)

    def graph_refusal(self, graph: FeedbackGraph) -> str | None:
        for arm in invariants.arms_by_observability(graph)["weak"][:1]:
            return (
                f"it needs strongly observable graphs; arm {graph.labels[arm]!r} has no self-loop, "
                "and not every other arm reveals it"
            )
        return unrevealed(graph)

    def guarantee(self, instance: Instance) -> Bound | str:
        bound = _unchecked(instance) or super().guarantee(instance)
        if isinstance(bound, str):
            return bound
        # That bound caps a sweep at K rounds, which holds only if played arms reveal themselves.
        k = instance.n_arms
        stretch = math.sqrt(max(1.0, 10 * instance.alpha * math.log(k) / k))
        return Bound("sqrt(alpha t), with logs", "finite-time", lambda t: stretch * bound.curve(t))


class State(NamedTuple):
    observed: Averages
    quota: int  # The samples wanted of each arm.
    short: Ints  # One number: the arms that have fewer.
    committed: Ints  # One number: the arm chosen, or -1.


@kernel
def choose(state: State, t: int, graph: Rows, rng: Stream) -> int:
    if state.committed[0] >= 0:
        return int(state.committed[0])
    return below(next_key(rng), len(state.observed.counts))


@kernel
def update(state: State, seen: Seen, rng: Stream) -> None:
    if state.committed[0] >= 0:
        return
    observe_revealed(state.observed, seen)
    for arm in seen.arms:
        state.short[0] -= state.observed.counts[arm] == state.quota
    if state.short[0] == 0:
        state.committed[0] = argmin(state.observed.mean, rng)


class ExploreThenCommit(CompiledAgent[State]):
    r"""Uniform play, then the best-looking arm: for hidden graphs that are only weakly observable.

    With :math:`k = \ln(2 K T)`, it plays uniformly until every arm has been observed
    :math:`n = \lceil (T / K)^{2/3} k^{1/3} / 2 \rceil` times. From then on it plays the arm whose
    observations had the least mean; a tie is broken at random, once.

    Let some arm reveal each arm in every round, in graphs that do not depend on the i.i.d. losses.
    Then pseudo-regret is at most :math:`3 (K k)^{1/3} T^{2/3} + 8 K \ln(K T) + 2 K + 3`. The rate
    is recalled from the paper's full version, as is the fact that K cannot give way to the weak
    domination number while the graphs are hidden. The procedure and the constants are ours.

    A stored graph with an arm that nothing reveals is refused. Graphs drawn each round cannot be
    checked beforehand; the results say so if a run never commits.

    References:
        Cohen, Hazan and Koren, Online learning with feedback graphs without the graphs,
        ICML 2016.
    """

    needs = Needs(horizon=True)
    assumes = Needs(iid=True, independent_graphs=True)
    about = About(
        "3 (K ln 2KT)^(1/3) T^(2/3) + O(K ln KT)",
        "d",
        "ours, after Cohen et al. 2016",
        shown="spare",
    )
    choose_rule, update_rule = staticmethod(choose), staticmethod(update)

    def initial_state(self, problem: Problem) -> State:
        assert problem.horizon is not None
        k, quota = problem.n_arms, _quota(problem.n_arms, problem.horizon)
        return State(no_averages(k), quota, np.array([k]), np.array([-1]))

    def graph_refusal(self, graph: FeedbackGraph) -> str | None:
        return unrevealed(graph)

    def run_notes(self) -> list[str]:
        if self.state.committed[0] >= 0:
            return []
        return [f"never saw every arm {self.state.quota} times, so it only explored"]

    def guarantee(self, instance: Instance) -> Bound | str:
        # A round reveals an arm with probability at least 1 / K. So by Chernoff's bound, and then
        # Hoeffding's, each of these two fails with probability at most 1 / T.
        k, horizon = instance.n_arms, instance.horizon
        n = _quota(k, horizon)
        exploring = math.ceil(2 * k * n + 8 * k * math.log(k * horizon))
        error = math.sqrt(math.log(2 * k * horizon) / (2 * n))
        return _unchecked(instance) or Bound(
            "K^(1/3) T^(2/3), with logs",
            "finite-time",
            lambda t: np.minimum(t, exploring) + 2 * error * t + 2,
        )


def _quota(n_arms: int, horizon: int) -> int:
    wanted: float = (horizon / n_arms) ** (2 / 3) * math.log(2 * n_arms * horizon) ** (1 / 3) / 2
    return math.ceil(wanted - 1e-9)


def _unchecked(instance: Instance) -> str | None:
    """Why a bound is withheld if nothing vouches for the graphs. Stored ones have been checked."""
    if instance.graphs or instance.facts.self_loops:
        return None
    return "the observability of these graphs is not known beforehand"
