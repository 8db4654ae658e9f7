"""UCB-MaxN and TS-MaxN: choose an arm to observe, then play its best-looking revealer."""

import dataclasses

import numpy as np

from fbg_agents.core.agent import About, Agent
from fbg_agents.core.bounds import Bound, Instance
from fbg_agents.core.compiling import jit
from fbg_agents.core.needs import STOCHASTIC, Needs
from fbg_agents.ops import argmin
from fbg_agents.ops.streams import Stream
from fbg_agents.stochastic.thompson import TSN
from fbg_agents.stochastic.ucb import UCBN
from fbg_gym.arrays import Floats, Ints
from fbg_gym.game import Game
from fbg_gym.graphs.graph import Rows
from fbg_gym.kernels.jit import kernel
from fbg_gym.records import Context, Problem


@kernel
def _has_edge(graph: Rows, u: int, v: int) -> bool:
    low = graph.indptr[u]
    high = graph.indptr[u + 1]
    while low < high:
        middle = (low + high) // 2
        if graph.indices[middle] == v:
            return True
        low, high = (middle + 1, high) if graph.indices[middle] < v else (low, middle)
    return False


@kernel
def best_revealer(
    j: int, graph: Rows, n: Ints, total: Floats, score: Floats, stream: Stream
) -> int:
    """Of the observed arms that reveal j, the one with the least mean; j if unobserved."""
    if n[j] == 0:
        return j
    own = total[j] / n[j]
    for u in range(len(n)):
        mean = total[u] / n[u] if n[u] > 0 else np.inf
        rival = mean <= own and _has_edge(graph, u, j)
        score[u] = mean if rival or u == j else np.inf
    return argmin(score, stream)


@jit(checked=False)
class UCBMaxN(UCBN):
    """UCB-N that observes its choice by playing the best-looking arm that reveals it.

    Let j be the choice of :class:`UCBN`. If j has never been observed, it is played. Otherwise,
    of the observed arms that reveal j this round, the one with the least mean is played. Ties are
    random. The rule is checked as Hu, Mehta and Pan restate it, not against the paper. Its graphs
    are undirected; taking in-neighbours on a directed one, so that j is observed, is our extension.

    On i.i.d. losses and a fixed undirected graph, the paper claims UCB-N's ln T term with a
    smaller constant term. Hu, Mehta and Pan report an apparent flaw in the proof of the latter,
    so :meth:`guarantee` gives the ln T term alone.

    Args:
        c: Scales the squared radius, as for :class:`UCBN`.

    References:
        Caron, Kveton, Lelarge and Bhagat, Leveraging side observations in stochastic bandits,
        UAI 2012. Hu, Mehta and Pan, Problem-dependent regret bounds for online learning with
        feedback graphs, UAI 2019.
    """

    needs = Needs(graph="before", self_loops=True)
    unit_losses = True
    assumes = dataclasses.replace(STOCHASTIC, undirected=True, fixed_graph=True)
    about = About("UCB-N's ln T term, as claimed", "K log K", "Caron et al. 2012")
    indices = None  # type: ignore[assignment]  # It does not play the least index.

    def reset(self, problem: Problem, rng: np.random.Generator) -> None:
        super().reset(problem, rng)
        self.score = np.zeros(problem.n_arms)

    def choose(self, context: Context) -> int:
        assert context.graph is not None
        j = super().choose(context)
        n = self.bounds.counts
        totals = self.bounds.totals
        return best_revealer(j, context.graph.rows, n, totals, self.score, self.stream)

    def guarantee(self, instance: Instance) -> Bound | str:
        whole = super().guarantee(instance)
        assert isinstance(whole, Bound)
        constant = whole.curve(np.ones(1))[0]
        return Bound(whole.formula, "rate only", lambda t: whole.curve(t) - constant)


@jit(checked=False)
class TSMaxN(TSN):
    """TS-N that observes its choice by playing the best-looking arm that reveals it.

    It takes the choice of :class:`TSN`, then goes on as :class:`UCBMaxN` does, by the means of the
    observed losses and with the same extension to directed graphs. The rule is checked against
    the paper. We claim no regret bound for it.

    Args:
        a: With ``b``, the prior, as for :class:`TSN`.
        b: See ``a``.

    References:
        Tossou, Dimitrakakis and Dubhashi, Thompson sampling for stochastic bandits with graph
        feedback, AAAI 2017.
    """

    needs = Needs(graph="before", self_loops=True)
    assumes = Needs()
    about = About("none", "K log K", "Tossou et al. 2017")
    posterior = None  # type: ignore[assignment]  # It does not play the least draw.

    def reset(self, problem: Problem, rng: np.random.Generator) -> None:
        super().reset(problem, rng)
        self.counts = np.zeros(problem.n_arms, np.int64)
        self.totals = np.zeros(problem.n_arms)
        self.score = np.zeros(problem.n_arms)

    def choose(self, context: Context) -> int:
        assert context.graph is not None
        j = super().choose(context)
        graph = context.graph.rows
        return best_revealer(j, graph, self.counts, self.totals, self.score, self.stream)

    def observe(self, i: int, loss: float) -> None:
        super().observe(i, loss)
        self.counts[i] += 1
        self.totals[i] += loss

    def unmet_assumption(self, game: Game) -> str | None:
        return None

    def guarantee(self, instance: Instance) -> Bound | str:
        return Agent.guarantee(self, instance)
