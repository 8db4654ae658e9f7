"""UCB1 and UCB-N: optimism, without and with side observations."""

import math
from typing import Any, NamedTuple

import numpy as np

from fbg_agents.compiled import CompiledAgent, Seen, Stream, own_loss
from fbg_agents.core.agent import About
from fbg_agents.core.bounds import Bound, Instance
from fbg_agents.core.needs import STOCHASTIC, Needs
from fbg_agents.stochastic.lead import Lead, has_bar, no_lead, search
from fbg_gym.arrays import Flags, Floats, Ints
from fbg_gym.graphs import FeedbackGraph, invariants
from fbg_gym.graphs.graph import Rows
from fbg_gym.kernels.jit import inlined
from fbg_gym.kernels.lanes import aligned
from fbg_gym.records import Problem

# Looking these up is several times faster than a logarithm, a root and a division.
_TABLED = 2**17
_ROOTS = 1.0 / np.sqrt(np.arange(float(_TABLED)).clip(1))
_WIDTHS = np.sqrt(2.0 * np.log(np.arange(float(_TABLED)).clip(1))).clip(1e-30)

_UNSEEN = 1e100
"""The spread of an arm not yet observed. It comes first, even at round 1's width of 1e-30."""


class State(NamedTuple):
    counts: Ints
    total: Floats
    spread: Floats  # 1 / sqrt(counts).
    lead: Lead
    roots: Floats  # 1 / sqrt(n) for the first n,
    widths: Floats  # and sqrt(2 ln t) for the first t.


def new_state(n_arms: int) -> State:
    """The state of a learner that has observed nothing."""
    counts, total, spread = np.zeros(n_arms, np.int64), aligned(n_arms), aligned(n_arms, _UNSEEN)
    return State(counts, total, spread, no_lead(), _ROOTS, _WIDTHS)


@inlined
def index(total: Any, spread: Any, width: Any) -> Any:
    """``total / n - width / sqrt(n)``, as the spread is ``1 / sqrt(n)``."""
    return (total * spread - width) * spread


still_leads, least_index, challenge = search(index)


@inlined
def choose(state: State, t: int, graph: Rows, rng: Stream) -> int:
    lead, total, spread = state.lead, state.total, state.spread
    floor = state.widths[np.uint64(t)] if t < _TABLED else lead.widths[0]
    if still_leads(lead, total, spread, floor, t):  # A shortcut to what the next lines would give.
        return int(lead.arm[0])
    width = floor if t < _TABLED else math.sqrt(2.0 * math.log(t))
    return least_index(lead, total, spread, width, t, rng)


@inlined
def observe(state: State, i: int, loss: float) -> tuple[float, float]:
    """Count one loss of arm i, and return its new total and spread."""
    at = np.uint32(i)  # Unsigned, which spares the test for a negative index.
    n, total = state.counts[at] + 1, state.total[at] + loss
    spread = state.roots[np.uint64(n)] if n < _TABLED else 1.0 / math.sqrt(n)
    state.counts[at], state.total[at], state.spread[at] = n, total, spread
    return total, spread


@inlined
def update_own(state: State, seen: Seen, rng: Stream) -> None:
    total, spread = observe(state, seen.arm, own_loss(seen))
    if seen.arm != state.lead.arm[0]:
        challenge(state.lead, seen.arm, total, spread)


@inlined
def update_revealed(state: State, seen: Seen, rng: Stream) -> None:
    barred = has_bar(state.lead)
    for j in range(len(seen.arms)):
        arm = seen.arms[j]
        total, spread = observe(state, arm, np.float64(seen.losses[j]))
        if barred:
            challenge(state.lead, arm, total, spread)


class _Optimist(CompiledAgent[State]):
    choose_rule = staticmethod(choose)

    def initial_state(self, problem: Problem) -> State:
        return new_state(problem.n_arms)

    def intervals(self, t: int) -> tuple[Floats, Floats]:
        """Each arm's confidence interval in round t; unbounded for an arm not yet observed."""
        seen, n = self.state.counts > 0, self.state.counts.clip(1)
        mean, radius = self.state.total / n, np.sqrt(2 * math.log(t) / n)
        return np.where(seen, mean - radius, -np.inf), np.where(seen, mean + radius, np.inf)


class UCB1(_Optimist):
    r"""Optimism that ignores side observations: the stochastic bandit baseline.

    Plays the arm with the least :math:`m(i) - \sqrt{2 \ln t / n(i)}`, where n(i) and m(i) are the
    number and the mean of its plays. On i.i.d. losses, pseudo-regret is at most
    :math:`\sum_i 8 \ln T / \Delta_i + (1 + \pi^2 / 3) \sum_i \Delta_i` over the suboptimal arms
    (recalled, not checked against the paper).

    The paper speaks of rewards. Unplayed arms come first in random order, and ties are random.

    References:
        Auer, Cesa-Bianchi and Fischer, Finite-time analysis of the multiarmed bandit problem,
        Machine Learning 47, 2002.
    """

    needs = Needs(self_loops=True)
    assumes = Needs(iid=True)
    about = About("sum of 8 ln T / gap", "K", "Auer et al. 2002")
    update_rule = staticmethod(update_own)

    def guarantee(self, instance: Instance) -> Bound | str:
        gaps = instance.gaps
        return clique_bound(gaps, [[arm] for arm in np.flatnonzero(gaps).tolist()], "arms")


class UCBN(_Optimist):
    r"""UCB that learns from every revealed arm. It never reads the graph.

    Plays the arm with the least :math:`m(i) - \sqrt{2 \ln t / n(i)}`, where n(i) and m(i) are the
    number and the mean of its *observations*. On i.i.d. losses and a fixed undirected graph, for
    any cover of the suboptimal arms by cliques C, pseudo-regret is at most

    .. math:: \sum_C 8 \ln T \frac{\max_C \Delta}{\min_C \Delta^2}
        + (1 + \pi^2 / 3) \sum_i \Delta_i.

    On other graphs with all self-loops the same argument holds for cliques whose edges run both
    ways in every round, single arms at worst. Rule and bound are checked against Mohri's lecture,
    not the paper. The lecture speaks of rewards; we use ln t as in its text, where its pseudocode
    has ln T. Unobserved arms come first in random order, and ties are random.

    References:
        Caron, Kveton, Lelarge and Bhagat, Leveraging side observations in stochastic bandits,
        UAI 2012.
    """

    assumes = STOCHASTIC
    about = About("sum over cliques of 8 ln T max gap / min gap^2", "K", "Caron et al. 2012")
    update_rule = staticmethod(update_revealed)

    def guarantee(self, instance: Instance) -> Bound | str:
        gaps = instance.gaps
        cover = [[arm] for arm in np.flatnonzero(gaps).tolist()]
        bounds = [clique_bound(gaps, cover, "arms")]
        if instance.graph is not None and cover:
            bounds.append(clique_bound(gaps, _cover(instance.graph, gaps > 0), "cliques"))
        return min(bounds, key=lambda bound: float(bound.curve(np.array([instance.horizon]))[0]))


def clique_bound(gaps: Floats, cover: list[list[int]], parts: str) -> Bound:
    """UCB-N's bound for a ``cover`` of the suboptimal arms, whose members are called ``parts``."""
    slope = sum(8 * gaps[clique].max() / gaps[clique].min() ** 2 for clique in cover)
    constant = (1 + math.pi**2 / 3) * gaps.sum()
    return Bound(f"ln t, over {parts}", "finite-time", lambda t: slope * np.log(t) + constant)


def _cover(graph: FeedbackGraph, keep: Flags) -> list[list[int]]:
    arms = np.flatnonzero(keep)
    subgraph = FeedbackGraph(graph.to_scipy()[arms][:, arms])
    cliques = invariants.clique_cover_number(subgraph, time_limit=0).witness
    return [arms[list(clique)].tolist() for clique in cliques]
