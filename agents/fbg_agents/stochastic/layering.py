"""The two algorithms of Lykouris, Tardos and Wali, whose bounds sum over an independent set."""

import dataclasses
import math

import numpy as np

from fbg_agents.core.agent import About, Agent
from fbg_agents.core.bounds import Bound, Instance, level_bound
from fbg_agents.core.compiling import jit
from fbg_agents.core.needs import STOCHASTIC, Needs
from fbg_agents.ops import argmin, new_stream
from fbg_agents.stochastic.averages import Averages, lower_bounds
from fbg_agents.stochastic.elimination import PlayQueue, Survivors, shuffled
from fbg_agents.stochastic.options import at_least, check_delta, check_factor
from fbg_gym.arrays import Floats, Ints
from fbg_gym.errors import check_flag
from fbg_gym.game import Game
from fbg_gym.graphs import FeedbackGraph, invariants
from fbg_gym.graphs.graph import Rows
from fbg_gym.graphs.invariants import highs
from fbg_gym.records import Context, Feedback, Problem

_MOST_EDGES_SEARCHED = 1000


class _Layered(Agent):
    assumes = dataclasses.replace(STOCHASTIC, undirected=True, fixed_graph=True)
    unit_losses = True

    def __init__(self, *, c: float = 0.5, delta: float | None = None) -> None:
        self.c = check_factor("c", c)
        self.delta = check_delta(delta)

    def reset(self, problem: Problem, rng: np.random.Generator) -> None:
        super().reset(problem, rng)
        assert problem.horizon is not None
        self.stream = new_stream(rng)
        self.observed = Averages(problem.n_arms)
        self.L = self._log(problem.n_arms, problem.horizon)

    def unmet_assumption(self, game: Game) -> str | None:
        return at_least("c", self.c, 0.5)

    def _log(self, n_arms: int, horizon: int) -> float:
        return math.log(2 * n_arms * horizon) - math.log(self.delta or 1 / horizon)

    def _logs(self, instance: Instance) -> float:
        """The bounds' L log2 T. A c above 1/2 gives the rule of a smaller delta, with 2 c L."""
        horizon = instance.horizon
        return 2 * self.c * self._log(instance.n_arms, horizon) * math.log2(horizon)

    def _gap_bound(self, instance: Instance, factor: int) -> float:
        assert instance.graph is not None
        horizon, gaps = instance.horizon, instance.gaps
        weights = np.divide(1, gaps, np.zeros(len(gaps)), where=gaps > 0)
        w = heaviest_independent_set(instance.graph, weights)
        failures = horizon * (self.delta or 1 / horizon)
        return factor * self._logs(instance) * w + failures + 1


@jit(checked=False)
class LayeredUCBN(_Layered):
    r"""UCB-N with a width fixed by the horizon, whose bound sums over an independent set.

    Plays the arm with the least :math:`m - \sqrt{c L / n}`, where :math:`L = \ln(2KT / \delta)`
    and n and m are the number and the mean of the arm's observations. It never reads the graph.
    The paper calls it UCB-N; the name here is ours, since :class:`UCBN` has another width.

    On a fixed undirected graph and i.i.d. losses, which may be correlated across arms,
    pseudo-regret is at most :math:`8 L W \log_2 T + T \delta + 1`, where W is the largest sum of
    1 / gap over an independent set of suboptimal arms. With the default delta it is also at most
    :math:`2 + 4 \sqrt{2 \alpha T L \log_2 T}`. Checked against the paper, which speaks of rewards
    and gives its log T no base; it counts halvings, so we take 2. Unobserved arms come first in
    random order, and ties are random.

    Args:
        c: Scales the squared radius. The paper's rule has 1/2. A smaller value often does better,
            and has no guarantee; a larger one puts 2 c L for L in the bound (derived).
        delta: The probability that some confidence interval fails; 1 / T by default.

    References:
        Lykouris, Tardos and Wali, Feedback graph regret bounds for Thompson sampling and UCB,
        ALT 2020.
    """

    needs = Needs(horizon=True)
    about = About("8 L log2 T / gap over an independent set", "K", "Lykouris et al. 2020")

    def reset(self, problem: Problem, rng: np.random.Generator) -> None:
        super().reset(problem, rng)
        self.index = np.zeros(problem.n_arms)

    def choose(self, context: Context) -> int:
        lower_bounds(self.observed.counts, self.observed.means, self.c * self.L, self.index)
        return argmin(self.index, self.stream)

    def update(self, feedback: Feedback) -> None:
        self.observed.observe_round(feedback)

    def indices(self, t: int) -> Floats:
        """Each arm's index; -inf for an arm not yet observed."""
        index = np.empty(self.problem.n_arms)
        lower_bounds(self.observed.counts, self.observed.means, self.c * self.L, index)
        return index

    def guarantee(self, instance: Instance) -> Bound | str:
        bounds = {"8 L W log2 T": self._gap_bound(instance, 8)}
        if self.delta is None:
            root = math.sqrt(2 * instance.alpha * instance.horizon * self._logs(instance))
            bounds["4 sqrt(2 alpha T L log2 T)"] = 2 + 4 * root
        return _level(*min(bounds.items(), key=lambda bound: bound[1]))


@jit(checked=False)
class IndependentSetElimination(_Layered):
    r"""Successive elimination that observes the survivors by playing an independent set of them.

    It goes through the surviving arms in random order, and takes each that no arm taken so far
    reveals. It plays that set once, in random order. It then drops the arms whose interval
    :math:`m \pm \sqrt{c L / n}` lies wholly above another survivor's, and starts again. With L
    and W as in :class:`LayeredUCBN`, and on the same problems, pseudo-regret is at most
    :math:`32 L W \log_2 T + T \delta + 1`. Checked against the paper.

    On an undirected graph the set is a maximal independent one, as in the paper. On a directed
    graph such a set may miss a survivor. Ours reveals them all, but may hold an edge, and the
    bound is not claimed there.

    Args:
        least_observed: Instead play the survivor with the fewest observations, and test after
            every round. This form has the same bound, and never reads the graph.
        c: Scales the squared radius. The paper's rule has 1/2. A smaller value often does better,
            and has no guarantee; a larger one puts 2 c L for L in the bound (derived).
        delta: The probability that some confidence interval fails; 1 / T by default.

    References:
        Lykouris, Tardos and Wali, Feedback graph regret bounds for Thompson sampling and UCB,
        ALT 2020.
    """

    needs = Needs(graph="before", fixed_graph=True, self_loops=True, horizon=True)
    about = About("32 L log2 T / gap over an independent set", "K", "Lykouris et al. 2020")

    def __init__(
        self, *, least_observed: bool = False, c: float = 0.5, delta: float | None = None
    ) -> None:
        super().__init__(c=c, delta=delta)
        self.least_observed = check_flag("least_observed", least_observed)
        if self.least_observed:
            self.needs = Needs(self_loops=True, horizon=True)

    def reset(self, problem: Problem, rng: np.random.Generator) -> None:
        super().reset(problem, rng)
        k = problem.n_arms
        self.A = Survivors(k)
        self.queue = PlayQueue(k)
        self.order = np.arange(k)
        self.revealed = np.zeros(k, np.bool_)

    def choose(self, context: Context) -> int:
        if self.least_observed:
            return self.A.argmin(self.observed.counts, self.stream)
        if self.queue.size == 0:
            assert context.graph is not None
            self.pick_set(context.graph.rows)
        return self.queue.whose_turn()

    def pick_set(self, graph: Rows) -> None:
        """Owe one play to each arm of a set that reveals all survivors."""
        self.revealed[:] = False
        for u in self.order[: shuffled(self.A.alive, self.order, self.stream)]:
            if not self.revealed[u]:
                self.queue.quota[u] = 1
                for v in graph.indices[graph.indptr[u] : graph.indptr[u + 1]]:
                    self.revealed[v] = True
        self.queue.begin(self.stream)

    def update(self, feedback: Feedback) -> None:
        self.observed.observe_round(feedback)
        self.queue.end_turn()
        if self.queue.size == 0:  # After each set; after each round if there are no sets.
            self.A.eliminate(self.observed.counts, self.observed.means, self.c * self.L)

    @property
    def survivors(self) -> Ints:
        """The arms that have not been eliminated."""
        return np.flatnonzero(self.A.alive)

    def run_notes(self) -> list[str]:
        return self.A.notes()

    def guarantee(self, instance: Instance) -> Bound | str:
        return _level("32 L W log2 T", self._gap_bound(instance, 32))


def _level(formula: str, bound: float) -> Bound:
    """A bound for the horizon. Pseudo-regret never falls, so it holds at all earlier rounds."""
    return level_bound(formula, "finite-time", bound)


def heaviest_independent_set(graph: FeedbackGraph, weights: Floats) -> float:
    """An upper bound on the weight of an independent set; exact unless the graph is large or hard.

    The search has a fixed work limit, so the bound is the same on every run.
    """
    from scipy.sparse import csr_array

    cliques = invariants.clique_cover_number(graph, time_limit=0).witness
    upper = float(sum(weights[list(clique)].max() for clique in cliques))
    edges = np.column_stack(graph.edges())
    edges = edges[edges[:, 0] < edges[:, 1]]
    if not upper or not 0 < len(edges) <= _MOST_EDGES_SEARCHED:
        return upper
    groups = [*edges, *cliques]  # At most one arm of each.
    members = np.concatenate(groups)
    ends = np.cumsum([0, *map(len, groups)])
    matrix = csr_array((np.ones(len(members)), members, ends), (len(groups), graph.n_arms))
    result = highs.milp(
        -weights / upper,
        integrality=1,
        bounds=(0, 1),
        constraints=(matrix, 0, 1),
        options={"node_limit": 200},
    )
    return upper * min(1.0, -float(result.get("mip_dual_bound") or -1.0))
