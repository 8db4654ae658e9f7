"""UCB for graphs that depend on the losses."""

import math

import numpy as np

from fbg_agents.core.agent import About, Agent
from fbg_agents.core.bounds import Bound, Instance
from fbg_agents.core.compiling import jit
from fbg_agents.core.needs import Needs, too_many_pairs
from fbg_agents.ops import argmin, new_stream
from fbg_agents.stochastic.options import at_least, check_delta, check_factor
from fbg_gym.arrays import Floats
from fbg_gym.game import Game
from fbg_gym.records import Context, Feedback, Problem


@jit(checked=False)
class BiasGatedUCB(Agent):
    r"""UCB that takes a side observation only if its edge is reliable enough to bound its bias.

    Where graphs depend on the losses, what u shows of v is biased, but by no more than the chance
    that the edge is absent. Let :math:`L = \ln(2 K^2 T / \delta)` and
    :math:`w(n) = \sqrt{c L / n}`. If a fraction f of the t - 1 earlier graphs lacked the edge,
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
        c: Scales the squared radius. The proof needs 1/2. A smaller value has no guarantee, and a
            larger one puts 2 c L for L in the bound.
        delta: The chance of failure; 1 / T by default.

    References:
        Cortes, DeSalvo, Gentile, Mohri and Zhang, Online learning with dependent stochastic
        feedback graphs, ICML 2020.
    """

    needs = Needs(graph="after", self_loops=True, horizon=True)
    assumes = Needs(iid=True)
    unit_losses = True
    about = About(
        "sum of 18 ln(2 K^2 T^2) / gap", "K + E", "our own", shown="without independent_graphs"
    )

    def __init__(self, *, c: float = 0.5, delta: float | None = None) -> None:
        self.c = check_factor("c", c)
        self.delta = check_delta(delta)

    def reset(self, problem: Problem, rng: np.random.Generator) -> None:
        super().reset(problem, rng)
        k = problem.n_arms
        self.stream = new_stream(rng)
        self.L = self._log(problem)
        self.n, self.totals, self.B = np.zeros((3, k))
        self.index = np.full(k, -np.inf)
        self.present = np.zeros((k, k))  # The number of graphs so far that had each edge.

    def choose(self, context: Context) -> int:
        return argmin(self.index, self.stream)

    def update(self, feedback: Feedback) -> None:
        for j, v in enumerate(feedback.arms):
            q = self.absence(feedback.arm, v, feedback.t)
            n = self.n[v] + 1
            w = math.sqrt(self.c * self.L / n)
            if q <= w:
                self.n[v] = n
                self.totals[v] += feedback.losses[j]
                self.B[v] += q
                self.index[v] = (self.totals[v] - self.B[v]) / n - w
        assert feedback.graph is not None
        starts, ends = feedback.graph.rows
        for u in range(len(self.n)):
            for edge in range(starts[u], starts[u + 1]):
                self.present[u, ends[edge]] += 1

    def absence(self, u: int, v: int, t: int) -> float:
        """q, the bound in round t on the chance that u does not reveal v."""
        if u == v:
            return 0.0
        if t == 1:
            return 1.0
        f = 1 - self.present[u, v] / (t - 1)
        return min(1.0, float(f) + math.sqrt(2 * f * self.L / (t - 1)) + 2 * self.L / (t - 1))

    def indices(self, t: int) -> Floats:
        """Each arm's index; -inf for an arm with no accepted sample."""
        return self.index.copy()

    def size_refusal(self, problem: Problem) -> str | None:
        return too_many_pairs(problem)

    def unmet_assumption(self, game: Game) -> str | None:
        if len(set(Instance(game).graphs)) > 1:
            return "i.i.d. graphs, not a given sequence"
        return at_least("c", self.c, 0.5)

    def guarantee(self, instance: Instance) -> Bound | str:
        gaps = instance.gaps[instance.gaps > 0]
        level = np.sum(36 * self.c * self._log(instance.facts) / gaps + gaps)
        delta = self.delta or 1 / instance.horizon
        return Bound("sum of 18 L / gap", "finite-time", lambda t: level + delta * t)

    def _log(self, problem: Problem) -> float:
        horizon = problem.horizon or 1
        return math.log(2 * problem.n_arms**2 * horizon) - math.log(self.delta or 1 / horizon)
