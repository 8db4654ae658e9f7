"""UCB1 and UCB-N: optimism, without and with side observations."""

import math
from typing import Any

import numpy as np

from fbg_agents.core.agent import About, Agent
from fbg_agents.core.bounds import Bound, Instance
from fbg_agents.core.compiling import jit
from fbg_agents.core.inheritance import plays_as
from fbg_agents.core.needs import STOCHASTIC, Needs
from fbg_agents.ops import (
    ConfidenceBounds,
    new_stream,
)
from fbg_agents.stochastic.base_arms import BaseArmBounds
from fbg_agents.stochastic.options import at_least
from fbg_gym.arrays import Flags, Floats
from fbg_gym.errors import check_real
from fbg_gym.game import Game
from fbg_gym.graphs import FeedbackGraph, invariants
from fbg_gym.records import Context, Feedback, Problem


@jit(checked=False)
class UCBN(Agent):
    r"""UCB that learns from every revealed arm. It never reads the graph.

    Plays the arm with the least :math:`m(i) - \sqrt{c \ln t / n(i)}`, where n(i) and m(i) are the
    number and the mean of its *observations*. With c = 2, i.i.d. losses and a fixed undirected
    graph, for any cover of the suboptimal arms by cliques C, pseudo-regret is at most

    .. math:: \sum_C 8 \ln T \frac{\max_C \Delta}{\min_C \Delta^2}
        + (1 + \pi^2 / 3) \sum_i \Delta_i.

    On other graphs with all self-loops the same argument holds for cliques whose edges run both
    ways in every round, single arms at worst. Rule and bound are checked against Mohri's lecture,
    not the paper. The lecture speaks of rewards; we use ln t as in its text, where its pseudocode
    has ln T. Unobserved arms come first in random order, and ties are random.

    Args:
        c: Scales the squared radius. The published 2 is what the proof needs; a smaller value
            often does better, and has no guarantee.

    References:
        Caron, Kveton, Lelarge and Bhagat, Leveraging side observations in stochastic bandits,
        UAI 2012.
    """

    assumes = STOCHASTIC
    about = About(
        "sum over cliques of 8 ln T max gap / min gap^2", "K", "Caron et al. 2012", shown="always"
    )

    def __init__(self, *, c: float = 2.0) -> None:
        self.c = check_real("c", c, 0, 1e12)

    def reset(self, problem: Problem, rng: np.random.Generator) -> None:
        super().reset(problem, rng)
        self.stream = new_stream(rng)
        self.bounds = ConfidenceBounds(problem.n_arms, self.c)

    def indices(self, t: int) -> Floats:
        """Each arm's index in round t. An arm not yet observed has m = -inf, and so comes first."""
        m = self.bounds.means
        n = np.maximum(self.bounds.counts, 1)
        index: Floats = m - np.sqrt(self.c * math.log(t) / n)
        return index

    def choose(self, context: Context) -> int:
        return self.bounds.least(context.t, self.stream)  # The argmin of indices(t), found faster.

    def update(self, feedback: Feedback) -> None:
        for j, i in enumerate(feedback.arms):
            self.bounds.observe(i, feedback.losses[j])  # n(i) grows by 1; m(i) takes in the loss.

    def intervals(self, t: int) -> tuple[Floats, Floats]:
        """Each arm's confidence interval in round t; unbounded for an arm not yet observed."""
        return self.bounds.intervals(t)

    def suited_to(self, problem: Problem) -> Agent:
        has_form = problem.base_arms is not None and plays_as(self, UCBN)
        return BaseArmUCBN(c=self.c) if has_form else self

    def unmet_assumption(self, game: Game) -> str | None:
        return at_least("c", self.c, 2)

    def guarantee(self, instance: Instance) -> Bound | str:
        gaps = instance.gaps
        cover = [[arm] for arm in np.flatnonzero(gaps).tolist()]
        bounds = [clique_bound(gaps, cover, "arms", self.c)]
        if instance.graph is not None and cover:
            bounds.append(clique_bound(gaps, _cover(instance.graph, gaps > 0), "cliques", self.c))
        return min(bounds, key=lambda bound: float(bound.curve(np.array([instance.horizon]))[0]))


@jit(checked=False)
class UCB1(UCBN):
    r"""Optimism that ignores side observations: the stochastic bandit baseline.

    Plays the arm with the least :math:`m(i) - \sqrt{c \ln t / n(i)}`, where n(i) and m(i) are the
    number and the mean of its plays. With c = 2 and i.i.d. losses, pseudo-regret is at most
    :math:`\sum_i 8 \ln T / \Delta_i + (1 + \pi^2 / 3) \sum_i \Delta_i` over the suboptimal arms
    (recalled, not checked against the paper).

    The paper speaks of rewards. Unplayed arms come first in random order, and ties are random.

    Args:
        c: Scales the squared radius. The published 2 is what the proof needs; a smaller value
            often does better, and has no guarantee.

    References:
        Auer, Cesa-Bianchi and Fischer, Finite-time analysis of the multiarmed bandit problem,
        Machine Learning 47, 2002.
    """

    needs = Needs(self_loops=True)
    assumes = Needs(iid=True)
    about = About("sum of 8 ln T / gap", "K", "Auer et al. 2002", shown="always")

    def update(self, feedback: Feedback) -> None:
        self.bounds.observe(feedback.arm, feedback.own_loss)

    def guarantee(self, instance: Instance) -> Bound | str:
        cover = [[arm] for arm in np.flatnonzero(instance.gaps).tolist()]
        return clique_bound(instance.gaps, cover, "arms", self.c)


@jit(checked=False)
class BaseArmUCBN(UCBN):
    """UCB-N where actions are made of base arms: the same choice, from their statistics."""

    assumes = Needs(iid=True)
    settings = ("base-arms",)
    about = About()
    bounds: Any

    def reset(self, problem: Problem, rng: np.random.Generator) -> None:
        super().reset(problem, rng)
        assert problem.base_arms is not None
        self.bounds = BaseArmBounds(problem.base_arms, self.c)

    def update(self, feedback: Feedback) -> None:
        self.bounds.observe_round(feedback)


def clique_bound(gaps: Floats, cover: list[list[int]], parts: str, c: float = 2.0) -> Bound:
    """UCB-N's bound for a ``cover`` of the suboptimal arms, whose members are called ``parts``.

    For c above 2, the same proof gives 4c in place of 8 (derived).
    """
    slope = sum(4 * c * gaps[clique].max() / gaps[clique].min() ** 2 for clique in cover)
    constant = (1 + math.pi**2 / 3) * gaps.sum()
    return Bound(f"ln t, over {parts}", "finite-time", lambda t: slope * np.log(t) + constant)


def _cover(graph: FeedbackGraph, keep: Flags) -> list[list[int]]:
    arms = np.flatnonzero(keep)
    subgraph = FeedbackGraph(graph.to_scipy()[arms][:, arms])
    cliques = invariants.clique_cover_number(subgraph, time_limit=0).witness
    return [arms[list(clique)].tolist() for clique in cliques]
