"""The two algorithms of Lykouris, Tardos and Wali, whose bounds sum over an independent set."""

import dataclasses
import math
from typing import NamedTuple

import numpy as np

from fbg_agents.compiled import CompiledAgent, Seen, Stream
from fbg_agents.core.agent import About
from fbg_agents.core.bounds import Bound, Instance, level_bound
from fbg_agents.core.needs import STOCHASTIC, Needs
from fbg_agents.ops.choices import argmin
from fbg_agents.stochastic.averages import Averages, no_averages, observe_revealed
from fbg_agents.stochastic.elimination import (
    Rota,
    begin,
    eliminate,
    end_turn,
    idle_notes,
    new_rota,
    shuffle,
    whose_turn,
)
from fbg_gym.arrays import Flags, Floats, Ints
from fbg_gym.errors import check_flag, check_real
from fbg_gym.graphs import FeedbackGraph, invariants
from fbg_gym.graphs.graph import Rows
from fbg_gym.kernels.jit import kernel
from fbg_gym.records import Problem

_MOST_EDGES_SEARCHED = 1000


class State(NamedTuple):
    observed: Averages
    log: float  # L = ln(2 K T / delta).
    score: Floats  # Room for the values whose least is played.
    alive: Flags  # A. This field and the rest serve elimination only.
    order: Ints
    unseen: Flags  # The arms of A that the set being built does not reveal yet.
    rota: Rota


@kernel
def choose_optimist(state: State, t: int, graph: Rows, rng: Stream) -> int:
    n, m = state.observed.counts, state.observed.mean
    for v in range(len(n)):
        state.score[v] = m[v] - math.sqrt(state.log / (2.0 * n[v])) if n[v] > 0 else -np.inf
    return argmin(state.score, rng)


@kernel
def observe(state: State, seen: Seen, rng: Stream) -> None:
    observe_revealed(state.observed, seen)


@kernel
def choose_from_set(state: State, t: int, graph: Rows, rng: Stream) -> int:
    if state.rota.size[0] == 0:
        left = 0
        for v in range(len(state.alive)):
            state.unseen[v], state.order[left] = state.alive[v], v
            left += int(state.alive[v])
        shuffle(state.order, left, rng)
        for u in state.order[:left]:
            if state.unseen[u]:
                state.rota.quota[u] = 1
                for at in range(graph.indptr[u], graph.indptr[u + 1]):
                    state.unseen[graph.indices[at]] = False
        begin(state.rota, rng)
    return whose_turn(state.rota)


@kernel
def choose_least_observed(state: State, t: int, graph: Rows, rng: Stream) -> int:
    for v in range(len(state.score)):
        state.score[v] = state.observed.counts[v] if state.alive[v] else np.inf
    return argmin(state.score, rng)


@kernel
def observe_and_eliminate(state: State, seen: Seen, rng: Stream) -> None:
    observe(state, seen, rng)
    end_turn(state.rota)
    if state.rota.size[0] == 0:  # After each set; after each round if there are no sets.
        eliminate(state.alive, state.observed.counts, state.observed.mean, state.log)


class _Layered(CompiledAgent[State]):
    assumes = dataclasses.replace(STOCHASTIC, undirected=True, fixed_graph=True)

    def __init__(self, *, delta: float | None = None) -> None:
        self.delta = None if delta is None else check_real("delta", delta, 0, 1, above=True)

    def initial_state(self, problem: Problem) -> State:
        assert problem.horizon is not None
        k, log = problem.n_arms, self._log(problem.n_arms, problem.horizon)
        sets = np.ones(k, np.bool_), np.arange(k), np.ones(k, np.bool_), new_rota(k)
        return State(no_averages(k), log, np.zeros(k), *sets)

    def _log(self, n_arms: int, horizon: int) -> float:
        return math.log(2 * n_arms * horizon) - math.log(self.delta or 1 / horizon)

    def _gap_bound(self, instance: Instance, factor: int) -> float:
        assert instance.graph is not None
        horizon, gaps = instance.horizon, instance.gaps
        weights = np.divide(1, gaps, np.zeros(len(gaps)), where=gaps > 0)
        w = heaviest_independent_set(instance.graph, weights)
        failures = horizon * (self.delta or 1 / horizon)
        return factor * self._log(instance.n_arms, horizon) * math.log2(horizon) * w + failures + 1


class LayeredUCBN(_Layered):
    r"""UCB-N with a width fixed by the horizon, whose bound sums over an independent set.

    Plays the arm with the least :math:`m - \sqrt{L / (2 n)}`, where :math:`L = \ln(2KT / \delta)`
    and n and m are the number and the mean of the arm's observations. It never reads the graph.
    The paper calls it UCB-N; the name here is ours, since :class:`UCBN` has another width.

    On a fixed undirected graph and i.i.d. losses, which may be correlated across arms,
    pseudo-regret is at most :math:`8 L W \log_2 T + T \delta + 1`, where W is the largest sum of
    1 / gap over an independent set of suboptimal arms. With the default delta it is also at most
    :math:`2 + 4 \sqrt{2 \alpha T L \log_2 T}`. Checked against the paper, which speaks of rewards
    and gives its log T no base; it counts halvings, so we take 2. Unobserved arms come first in
    random order, and ties are random.

    Args:
        delta: The probability that some confidence interval fails; 1 / T by default.

    References:
        Lykouris, Tardos and Wali, Feedback graph regret bounds for Thompson sampling and UCB,
        ALT 2020.
    """

    needs = Needs(horizon=True)
    about = About("8 L log2 T / gap over an independent set", "K", "Lykouris et al. 2020")
    choose_rule, update_rule = staticmethod(choose_optimist), staticmethod(observe)

    def guarantee(self, instance: Instance) -> Bound | str:
        bounds = {"8 L W log2 T": self._gap_bound(instance, 8)}
        if self.delta is None:
            horizon, log = instance.horizon, self._log(instance.n_arms, instance.horizon)
            root = math.sqrt(2 * instance.alpha * horizon * log * math.log2(horizon))
            bounds["4 sqrt(2 alpha T L log2 T)"] = 2 + 4 * root
        return _level(*min(bounds.items(), key=lambda bound: bound[1]))


class IndependentSetElimination(_Layered):
    r"""Successive elimination that observes the survivors by playing an independent set of them.

    It goes through the surviving arms in random order, and takes each that no arm taken so far
    reveals. It plays that set once, in random order. It then drops the arms whose interval
    :math:`m \pm \sqrt{L / (2 n)}` lies wholly above another survivor's, and starts again. With L
    and W as in :class:`LayeredUCBN`, and on the same problems, pseudo-regret is at most
    :math:`32 L W \log_2 T + T \delta + 1`. Checked against the paper.

    On an undirected graph the set is a maximal independent one, as in the paper. On a directed
    graph such a set may miss a survivor. Ours reveals them all, but may hold an edge, and the
    bound is not claimed there.

    Args:
        least_observed: Instead play the survivor with the fewest observations, and test after
            every round. This form has the same bound, and never reads the graph.
        delta: The probability that some confidence interval fails; 1 / T by default.

    References:
        Lykouris, Tardos and Wali, Feedback graph regret bounds for Thompson sampling and UCB,
        ALT 2020.
    """

    needs = Needs(graph="before", fixed_graph=True, self_loops=True, horizon=True)
    about = About("32 L log2 T / gap over an independent set", "K", "Lykouris et al. 2020")
    choose_rule, update_rule = staticmethod(choose_from_set), staticmethod(observe_and_eliminate)

    def __init__(self, *, least_observed: bool = False, delta: float | None = None) -> None:
        super().__init__(delta=delta)
        self.least_observed = check_flag("least_observed", least_observed)
        if self.least_observed:
            self.needs = Needs(self_loops=True, horizon=True)
            self.choose_rule = choose_least_observed

    @property
    def survivors(self) -> Ints:
        """The arms that have not been eliminated."""
        return np.flatnonzero(self.state.alive)

    def run_notes(self) -> list[str]:
        return idle_notes(len(self.survivors), self.problem.n_arms)

    def guarantee(self, instance: Instance) -> Bound | str:
        return _level("32 L W log2 T", self._gap_bound(instance, 32))


def _level(formula: str, bound: float) -> Bound:
    """A bound for the horizon. Pseudo-regret never falls, so it holds at all earlier rounds."""
    return level_bound(formula, "finite-time", bound)


def heaviest_independent_set(graph: FeedbackGraph, weights: Floats) -> float:
    """An upper bound on the weight of an independent set; exact unless the graph is large or hard.

    The search has a fixed work limit, so the bound is the same on every run.
    """
    from scipy.optimize import milp
    from scipy.sparse import csr_array

    cliques = invariants.clique_cover_number(graph, time_limit=0).witness
    upper = float(sum(weights[list(clique)].max() for clique in cliques))
    edges = np.column_stack(graph.edges())
    edges = edges[edges[:, 0] < edges[:, 1]]
    if not upper or not 0 < len(edges) <= _MOST_EDGES_SEARCHED:
        return upper
    groups = [*edges, *cliques]  # At most one arm of each.
    members, ends = np.concatenate(groups), np.cumsum([0, *map(len, groups)])
    matrix = csr_array((np.ones(len(members)), members, ends), (len(groups), graph.n_arms))
    result = milp(
        -weights / upper,
        integrality=1,
        bounds=(0, 1),
        constraints=(matrix, 0, 1),
        options={"node_limit": 200},
    )
    return upper * min(1.0, -float(result.get("mip_dual_bound") or -1.0))
