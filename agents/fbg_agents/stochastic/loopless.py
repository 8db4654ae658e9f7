"""Two algorithms for i.i.d. losses and hidden graphs that may lack self-loops."""

import math

import numpy as np

from fbg_agents.core.agent import About, Agent
from fbg_agents.core.bounds import Bound, Instance
from fbg_agents.core.compiling import jit
from fbg_agents.core.needs import Needs
from fbg_agents.ops import argmin, coin, draw_below, new_stream
from fbg_agents.ops.covering import unrevealed
from fbg_agents.stochastic.alpha_elimination import AlphaElimination
from fbg_agents.stochastic.alpha_sample import AlphaSample
from fbg_agents.stochastic.averages import Averages
from fbg_gym.graphs import FeedbackGraph, invariants
from fbg_gym.records import Context, Feedback, Problem


@jit(checked=False)
class LooplessSample(AlphaSample):
    """AlphaSample for strongly observable graphs, in which an arm may not reveal itself."""

    needs = Needs()

    def choose(self, context: Context) -> int:
        if self.U.size == 1 and self.V.size > 1 and coin(1 / 2, self.stream):
            # One arm lacks a sample. If it does not reveal itself, every other arm reveals it.
            return self.V.draw_outside(self.U, self.stream)
        return super().choose(context)


@jit(checked=False)
class LooplessElimination(AlphaElimination):
    r"""Elimination on hidden graphs that are strongly observable, with or without self-loops.

    It has the phases of :class:`AlphaElimination`, with two changes to a sweep. The arm played
    gets its sample only if it is revealed. And when one arm alone lacks a sample, the sweep plays
    it with probability 1/2, and otherwise another survivor, drawn uniformly.

    Let every arm reveal itself or be revealed by all others, in graphs that do not depend on the
    i.i.d. losses. Then a sweep still averages at most :math:`10 \alpha \ln K` rounds, so
    pseudo-regret is of order :math:`\sqrt{\alpha T}` up to logarithms. Procedure and rate are those
    of Theorem 16 in the paper's full version, and are checked against it. Its proof is a sketch,
    so the constants and the choice of the partner arm are ours, as is the name.

    A stored graph that is not strongly observable is refused. Graphs drawn each round cannot be
    checked beforehand, and on one that is not, a sweep may never end.

    Args:
        scale: Multiplies the sweeps of every phase. Below 1 it voids the guarantee.

    References:
        Cohen, Hazan and Koren, Online learning with feedback graphs without the graphs,
        ICML 2016; full version, arXiv 1605.07018.
    """

    needs = Needs(horizon=True)
    assumes = Needs(iid=True, independent_graphs=True)
    about = About("sqrt(alpha T), up to logarithms", "d", "Cohen et al. 2016, full version")

    def new_sampler(self) -> AlphaSample:
        return LooplessSample()

    def graph_refusal(self, graph: FeedbackGraph) -> str | None:
        weak = invariants.arms_by_observability(graph)["weak"]
        if weak:
            arm = weak[0]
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


@jit(checked=False)
class ExploreThenCommit(Agent):
    r"""Uniform play, then the best-looking arm: for hidden graphs that are only weakly observable.

    With :math:`k = \ln(2 K T)`, it plays uniformly until every arm has been observed
    :math:`n = \lceil (T / K)^{2/3} k^{1/3} / 2 \rceil` times. From then on it plays the arm whose
    observations had the least mean; a tie is broken at random, once.

    Let some arm reveal each arm in every round, in graphs that do not depend on the i.i.d. losses.
    Then pseudo-regret is at most :math:`3 (K k)^{1/3} T^{2/3} + 8 K \ln(K T) + 2 K + 3`.
    Procedure and rate are those of Theorem 17 in the paper's full version, and are checked against
    it. Its proof is a sketch, so the constants are ours. That K cannot give way to the weak
    domination number while the graphs are hidden is recalled from the same paper.

    A stored graph with an arm that nothing reveals is refused. Graphs drawn each round cannot be
    checked beforehand; the results say so if a run never commits.

    References:
        Cohen, Hazan and Koren, Online learning with feedback graphs without the graphs,
        ICML 2016; full version, arXiv 1605.07018.
    """

    needs = Needs(horizon=True)
    assumes = Needs(iid=True, independent_graphs=True)
    unit_losses = True
    about = About(
        "3 (K ln 2KT)^(1/3) T^(2/3) + O(K ln KT)",
        "d",
        "Cohen et al. 2016, full version",
        shown="spare",
    )

    def reset(self, problem: Problem, rng: np.random.Generator) -> None:
        super().reset(problem, rng)
        assert problem.horizon is not None
        self.stream = new_stream(rng)
        self.observed = Averages(problem.n_arms)
        self.n = _quota(problem.n_arms, problem.horizon)
        self.short = problem.n_arms  # The number of arms with fewer than n observations.
        self.best = 0  # The arm that it commits to, once there are none.

    def choose(self, context: Context) -> int:
        return draw_below(self.problem.n_arms, self.stream) if self.short else self.best

    def update(self, feedback: Feedback) -> None:
        if self.short == 0:
            return
        self.observed.observe_round(feedback)
        for v in feedback.arms:
            if self.observed.counts[v] == self.n:
                self.short -= 1
        if self.short == 0:
            self.best = argmin(self.observed.means, self.stream)

    def graph_refusal(self, graph: FeedbackGraph) -> str | None:
        return unrevealed(graph)

    def run_notes(self) -> list[str]:
        return [f"never saw every arm {self.n} times, so it only explored"] if self.short else []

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
