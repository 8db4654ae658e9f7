"""UCB for graphs that depend on the losses."""

import math
from typing import NamedTuple

import numpy as np

from fbg_agents.compiled import CompiledAgent, Seen, Stream
from fbg_agents.core.agent import About
from fbg_agents.core.bounds import Bound, Instance
from fbg_agents.core.needs import Needs
from fbg_agents.ops.choices import argmin
from fbg_gym.arrays import Floats
from fbg_gym.errors import check_real
from fbg_gym.graphs.graph import Rows
from fbg_gym.kernels.jit import kernel
from fbg_gym.limits import check_dense_size
from fbg_gym.records import Problem


class State(NamedTuple):
    counts: Floats
    total: Floats
    bias: Floats  # B.
    lower: Floats
    present: Floats  # Arms x arms: the number of graphs so far that had each edge.
    log: float  # L.


@kernel
def choose(state: State, t: int, graph: Rows, rng: Stream) -> int:
    return argmin(state.lower, rng)


@kernel
def update(state: State, seen: Seen, rng: Stream) -> None:
    u, earlier, log = seen.arm, seen.t - 1, state.log
    for j, v in enumerate(seen.arms):
        q = 0.0 if v == u else 1.0
        if v != u and earlier > 0:
            f = 1.0 - state.present[u, v] / earlier
            q = min(1.0, f + math.sqrt(2.0 * f * log / earlier) + 2.0 * log / earlier)
        n = state.counts[v] + 1.0
        width = math.sqrt(log / (2.0 * n))
        if q <= width:
            state.counts[v] = n
            state.total[v] += seen.losses[j]
            state.bias[v] += q
            state.lower[v] = (state.total[v] - state.bias[v]) / n - width
    for source in range(len(state.lower)):
        for edge in range(seen.graph.indptr[source], seen.graph.indptr[source + 1]):
            state.present[source, seen.graph.indices[edge]] += 1.0


class BiasGatedUCB(CompiledAgent[State]):
    r"""UCB that takes a side observation only if its edge is reliable enough to bound its bias.

    Where graphs depend on the losses, what u shows of v is biased, but by no more than the chance
    that the edge is absent. Let :math:`L = \ln(2 K^2 T / \delta)` and
    :math:`w(n) = \sqrt{L / (2n)}`. If a fraction f of the t - 1 earlier graphs lacked the edge,
    then with high probability that chance is at most

    .. math:: q = \min(1, f + \sqrt{2 f L / (t - 1)} + 2 L / (t - 1)),

    and q is 0 for the arm played. A sample of v is accepted if :math:`q \le w(n(v) + 1)`, and then
    adds q to B(v). It plays the least m(v) - w(n(v)) - B(v) / n(v), where n and m are the number
    and the mean of the accepted samples.

    If the pairs of graph and losses are i.i.d., pseudo-regret is at most
    :math:`\sum_i (18 L / \Delta_i + \Delta_i) + T \delta`. That is a bandit's bound; in practice
    reliable edges lower the regret. Rule and bound are our own, for the setting of the paper below.
    This is not that paper's algorithm.

    Args:
        delta: The chance of failure; 1 / T by default.

    References:
        Cortes, DeSalvo, Gentile, Mohri and Zhang, Online learning with dependent stochastic
        feedback graphs, ICML 2020.
    """

    needs = Needs(graph="after", self_loops=True, horizon=True)
    assumes = Needs(iid=True)
    about = About(
        "sum of 18 ln(2 K^2 T^2) / gap", "K + E", "our own", shown="without independent_graphs"
    )
    choose_rule, update_rule = staticmethod(choose), staticmethod(update)

    def __init__(self, *, delta: float | None = None) -> None:
        self.delta = None if delta is None else check_real("delta", delta, 0, 1, above=True)

    def initial_state(self, problem: Problem) -> State:
        k = problem.n_arms
        check_dense_size("The edge counts of bias-gated UCB", k, "Use ucb1.")
        counts, total, bias = np.zeros((3, k))
        return State(counts, total, bias, np.full(k, -np.inf), np.zeros((k, k)), self._log(problem))

    def guarantee(self, instance: Instance) -> Bound | str:
        if len(set(instance.graphs)) > 1:
            return "it assumes i.i.d. graphs, not a given sequence"
        gaps = instance.gaps[instance.gaps > 0]
        level = np.sum(18 * self._log(instance.facts) / gaps + gaps)
        delta = self.delta or 1 / instance.horizon
        return Bound("sum of 18 L / gap", "finite-time", lambda t: level + delta * t)

    def _log(self, problem: Problem) -> float:
        horizon = problem.horizon or 1
        return math.log(2 * problem.n_arms**2 * horizon) - math.log(self.delta or 1 / horizon)
