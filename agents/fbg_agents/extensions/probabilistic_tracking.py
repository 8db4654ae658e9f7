"""Tracking of the lower bound's linear program, for i.i.d. losses on a probabilistic graph."""

import math

import numpy as np

from fbg_agents.core.agent import About, Agent
from fbg_agents.core.compiling import jit
from fbg_agents.core.needs import Needs, too_many_pairs
from fbg_agents.extensions.edge_chances import EdgeChances, cheapest_plays
from fbg_agents.ops import argmin, new_stream
from fbg_agents.ops.choices import first_least, least
from fbg_agents.ops.covering import unrevealed
from fbg_agents.stochastic.kl_ucb import kl
from fbg_gym.arrays import Floats
from fbg_gym.errors import check_real
from fbg_gym.graphs import FeedbackGraph
from fbg_gym.kernels.jit import kernel
from fbg_gym.records import Context, Feedback, Problem

_FLOOR = 1e-6
"""The least divergence, and the least cost of a play, so that the program stays bounded."""
_STALE = 1.05
"""A solution serves until the number of exploring rounds has grown by this factor."""
_UNLUCKY, _SETTLED, _STARVED, _TRACK = range(4)
"""The steps of the rule."""


@jit(checked=False)
class ProbabilisticTracking(Agent):
    r"""Explores as the lower bound's linear program says, at the means that it has estimated.

    Let N count plays, n observations, and :math:`M = N G` the observations to be expected from
    those plays. An arm's mean is m = (sum of its losses + 1/2) / (n + 1), and its need is
    :math:`1 / \mathrm{kl}(m, \min m)`; the best arm takes the greatest need of the others. Its
    source is the arm likeliest to reveal it. With k rounds of steps 3 and 4 so far:

    1. If some arm has n = 0 or n < M / 2, play its source.
    2. Else, if :math:`M \ge c \ln t` times the need for every arm, play the least m.
    3. Else, if some M is below :math:`\sqrt{k} / K`, play the source of the least.
    4. Else let x minimise :math:`\sum_u \Delta_u x(u)` subject to :math:`x G \ge c \ln t` times the
       needs, and play the greatest x - N.

    So it pays for a bad arm that reveals much, which UCB-N and TS-N never do. If the best arm can
    reveal every arm it is nearly greedy. If G is unknown, it uses the estimate of
    :class:`Exp3Probabilistic`.

    The steps are recalled from the paper below, whose rule has c = 16 and, for Bernoulli losses,
    regret within a constant factor of the lower bound in the limit. We claim no bound, as these are
    ours: c = 1, the smoothing of m, the square root, the greatest shortfall, floors of 1e-6 on kl
    and costs, keeping x until k has grown by 5% or no play is owed, and the estimate of G.

    Args:
        c: Scales exploration.

    References:
        Li, Chen, Wen and Leung, Stochastic online learning with probabilistic graph feedback,
        AAAI 2020.
    """

    needs = Needs(independent_graphs=True)
    assumes = Needs(iid=True)
    unit_losses = True
    about = About("none", "K times the arms played; an LP now and then", "after Li et al. 2020")

    def __init__(self, *, c: float = 1.0) -> None:
        self.c = check_real("c", c, 0, 1e6, above=True)

    def reset(self, problem: Problem, rng: np.random.Generator) -> None:
        super().reset(problem, rng)
        self.stream = new_stream(rng)
        self.K = problem.n_arms
        self.edges = EdgeChances(problem)
        self.n, self.totals, self.M, self.need, self.x, self.score = np.zeros((6, self.K))
        self.m = np.full(self.K, 0.5)
        self.step = _UNLUCKY  # The coming round's step.
        self.k = 0  # The rounds of exploration so far.
        self.solved = -1  # The value of k when x was found.

    def choose(self, context: Context) -> int:
        if self.step == _SETTLED:
            return argmin(self.m, self.stream)
        if self.step == _TRACK:
            return argmin(self.surpluses(), self.stream)
        for arm in range(self.K):
            self.score[arm] = self.M[arm] if self.step == _STARVED else 1.0 - self.unlucky(arm)
        v = argmin(self.score, self.stream)
        for u in range(self.K):
            self.score[u] = -self.edges.G[u, v]
        return argmin(self.score, self.stream)  # The source of v.

    def update(self, feedback: Feedback) -> None:
        for j, v in enumerate(feedback.arms):
            self.n[v] += 1
            self.totals[v] += feedback.losses[j]
            self.m[v] = (self.totals[v] + 0.5) / (self.n[v] + 1)
        self.edges.observe(feedback.arm, feedback.arms)
        self.edges.expect(self.edges.plays, self.M)
        set_needs(self.m, self.c * math.log(feedback.t + 1), self.need)

        unlucky, settled = False, True
        for arm in range(self.K):
            unlucky |= self.unlucky(arm)
            settled &= bool(self.M[arm] >= self.need[arm])
        if unlucky or settled:
            self.step = _UNLUCKY if unlucky else _SETTLED
        else:
            self.k += 1
            self.step = _STARVED if least(self.M) < math.sqrt(self.k) / self.K else _TRACK

    def unlucky(self, v: int) -> bool:
        """Whether step 1 applies to arm v."""
        return bool(self.n[v] == 0 or self.n[v] < self.M[v] / 2)

    def surpluses(self) -> Floats:
        """N - x: how far each arm's plays are ahead of the program's."""
        for u in range(self.K):
            self.score[u] = self.edges.plays[u] - self.x[u]
        return self.score

    def needs_replan(self, context: Context) -> bool:
        if self.step != _TRACK or self.solved == self.k:
            return False
        return self.k > _STALE * self.solved or least(self.surpluses()) >= 0

    def replan(self, context: Context) -> None:
        costs = self.m - self.m.min() + _FLOOR
        self.x[:] = cheapest_plays(self.edges.G, costs, self.need, self.rng)
        self.solved = self.k

    def size_refusal(self, problem: Problem) -> str | None:
        return too_many_pairs(problem)

    def graph_refusal(self, graph: FeedbackGraph) -> str | None:
        return unrevealed(graph)


@kernel
def set_needs(m: Floats, scale: float, need: Floats) -> None:
    """Set each arm's ``scale`` / kl(m, min m); the best arm takes the greatest of the others."""
    best = first_least(m)
    most = 0.0
    for v in range(len(m)):
        if v != best:
            need[v] = scale / max(kl(m[v], m[best]), _FLOOR)
            most = max(most, need[v])
    need[best] = most
