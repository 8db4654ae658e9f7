"""UCB-MaxN and TS-MaxN: choose an arm to observe, then play its best-looking revealer."""

import dataclasses
from typing import NamedTuple

import numpy as np

from fbg_agents.compiled import CompiledAgent, Seen, Stream
from fbg_agents.core.agent import About
from fbg_agents.core.bounds import Bound, Instance
from fbg_agents.core.needs import STOCHASTIC, Needs
from fbg_agents.ops.choices import argmin
from fbg_agents.stochastic import thompson, ucb
from fbg_gym.arrays import Floats
from fbg_gym.graphs.graph import Rows
from fbg_gym.kernels.jit import kernel
from fbg_gym.records import Problem


class State(NamedTuple):
    observed: ucb.State
    posterior: thompson.State  # Only TS-MaxN keeps it up.
    score: Floats  # Room for the values whose least is played.


@kernel
def _has_edge(graph: Rows, u: int, v: int) -> bool:
    low, high = graph.indptr[u], graph.indptr[u + 1]
    while low < high:
        middle = (low + high) // 2
        if graph.indices[middle] == v:
            return True
        low, high = (middle + 1, high) if graph.indices[middle] < v else (low, middle)
    return False


@kernel
def best_revealer(state: State, j: int, graph: Rows, rng: Stream) -> int:
    """Of the observed arms that reveal j, the one with the least mean; j itself if unobserved."""
    n, total = state.observed.counts, state.observed.total
    if n[j] == 0:
        return j
    own = total[j] / n[j]
    for u in range(len(n)):
        mean = total[u] / n[u] if n[u] > 0 else np.inf
        rival = mean <= own and _has_edge(graph, u, j)
        state.score[u] = mean if rival or u == j else np.inf
    return argmin(state.score, rng)


@kernel
def choose_ucb(state: State, t: int, graph: Rows, rng: Stream) -> int:
    return best_revealer(state, ucb.choose(state.observed, t, graph, rng), graph, rng)


@kernel
def update_ucb(state: State, seen: Seen, rng: Stream) -> None:
    ucb.update_revealed(state.observed, seen, rng)


@kernel
def choose_ts(state: State, t: int, graph: Rows, rng: Stream) -> int:
    return best_revealer(state, thompson.choose(state.posterior, t, graph, rng), graph, rng)


@kernel
def update_ts(state: State, seen: Seen, rng: Stream) -> None:
    ucb.update_revealed(state.observed, seen, rng)
    thompson.update_revealed(state.posterior, seen, rng)


class _MaxN(CompiledAgent[State]):
    needs = Needs(graph="before", self_loops=True)

    def initial_state(self, problem: Problem) -> State:
        k = problem.n_arms
        return State(ucb.new_state(k), thompson.new_state(k), np.zeros(k))


class UCBMaxN(_MaxN):
    """UCB-N that observes its choice by playing the best-looking arm that reveals it.

    Let j be the choice of :class:`UCBN`. If j has never been observed, it is played. Otherwise,
    of the observed arms that reveal j this round, the one with the least mean is played. Ties are
    random. The rule is checked against later restatements, not the paper. The paper's graphs are
    undirected; taking in-neighbours on a directed one, so that j is observed, is our extension.

    On i.i.d. losses and a fixed undirected graph, the paper claims UCB-N's ln T term with a
    smaller constant term. Hu, Mehta and Pan report an apparent flaw in the proof of the latter,
    so :meth:`guarantee` gives the ln T term alone.

    References:
        Caron, Kveton, Lelarge and Bhagat, Leveraging side observations in stochastic bandits,
        UAI 2012. Hu, Mehta and Pan, Problem-dependent regret bounds for online learning with
        feedback graphs, UAI 2019.
    """

    assumes = dataclasses.replace(STOCHASTIC, undirected=True, fixed_graph=True)
    about = About("UCB-N's ln T term, as claimed", "K log K", "Caron et al. 2012")
    choose_rule, update_rule = staticmethod(choose_ucb), staticmethod(update_ucb)

    def guarantee(self, instance: Instance) -> Bound | str:
        whole = ucb.UCBN().guarantee(instance)
        assert isinstance(whole, Bound)
        constant = whole.curve(np.ones(1))[0]
        return Bound(whole.formula, "rate only", lambda t: whole.curve(t) - constant)


class TSMaxN(_MaxN):
    """TS-N that observes its choice by playing the best-looking arm that reveals it.

    It takes the choice of :class:`TSN`, then goes on as :class:`UCBMaxN` does, by the means of the
    observed losses and with the same extension to directed graphs. The rule is checked against
    later restatements, not the paper. We claim no regret bound for it.

    References:
        Tossou, Dimitrakakis and Dubhashi, Thompson sampling for stochastic bandits with graph
        feedback, AAAI 2017.
    """

    about = About("none", "K log K", "Tossou et al. 2017")
    choose_rule, update_rule = staticmethod(choose_ts), staticmethod(update_ts)
