"""Tracking of the lower bound's linear program, for Gaussian side observations."""

import math

import numpy as np

from fbg_agents.core.agent import About, Agent
from fbg_agents.core.bounds import Bound, Instance
from fbg_agents.core.compiling import jit
from fbg_agents.ops import argmin, new_stream
from fbg_agents.ops.choices import first_least, least
from fbg_agents.ops.covering import cheapest_cover
from fbg_agents.stochastic.options import tied_best
from fbg_gym.arrays import Floats
from fbg_gym.errors import check_real
from fbg_gym.game import Game
from fbg_gym.kernels.jit import kernel
from fbg_gym.records import Context, Feedback, Problem

_FLOOR = 1e-6
"""The least gap, and the least cost of a play, so that the program stays bounded."""
_STALE = 1.05
"""A solution serves until the number of exploring rounds has grown by this factor."""


@jit(checked=False)
class LPTracking(Agent):
    r"""Explores as the lower bound's linear program says, at the means that it has estimated.

    With the precisions :math:`P = 1 / \sigma^2` and the play counts N, arm v has been seen with
    the precision :math:`W(v) = \sum_u N(u) P(u, v)`, and m(v) is its weighted mean. Let g be the
    gaps of m, with the least of the others for the best arm, and :math:`f = 4 a \ln t`. The first K
    rounds play, for each arm, the one that sees it best. After that, with k rounds of exploration
    so far:

    1. If every :math:`W(v) \ge 2 f / g(v)^2`, play the least m.
    2. Else, if some arm has been seen less than :math:`\sqrt{k} / (2K)` plays of its best viewer
       would give, play that viewer.
    3. Else let x minimise :math:`\sum_u \Delta_u x(u)` subject to
       :math:`\sum_u x(u) P(u, v) \ge 2 / g(v)^2`, and play the greatest f x(u) - N(u).

    If c is that program's value at the true means, no consistent learner has regret below
    :math:`c \ln T` in the limit, and this one has at most :math:`4 a c \ln T`. That is proved where
    all finite sigmas are equal and the program has a unique solution; :meth:`guarantee` does not
    test the latter. Rule and bounds are checked against the paper.

    These details are ours: the weighting for unequal sigmas, the choice of the greatest shortfall,
    a floor of 1e-6 on gaps and costs, and keeping x until k has grown by 5% or no play is owed.

    Args:
        a: Above 2. It scales exploration.

    References:
        Wu, György and Szepesvári, Online learning with Gaussian payoffs and side observations,
        NIPS 2015.
    """

    settings = ("gaussian",)
    about = About("4 a c ln T in the limit", "K; an LP now and then", "Wu et al. 2015")

    def __init__(self, *, a: float = 2.1) -> None:
        self.a = check_real("a", a, 2, 1e12, above=True)

    def reset(self, problem: Problem, rng: np.random.Generator) -> None:
        super().reset(problem, rng)
        self.stream = new_stream(rng)
        self.K = problem.n_arms
        self.P = np.array(problem.sigma, np.float64, order="C") ** -2.0
        ties = rng.random(self.P.shape) + 1
        self.viewer = np.argmax(ties * (self.P.max(axis=0) == self.P), axis=0)  # Sees an arm best.
        self.N, self.W, self.totals, self.m, self.x = np.zeros((5, self.K))
        self.need, self.views, self.surplus = np.zeros((3, self.K))
        self.k = 0  # The rounds of exploration so far.
        self.solved = -1  # The value of k when x was found.
        self.f = 0.0  # For the coming round.
        self.settled = False  # Whether the coming round takes step 1.

    def choose(self, context: Context) -> int:
        if context.t <= self.K:
            return int(self.viewer[context.t - 1])
        if self.settled:
            return argmin(self.m, self.stream)
        starved = self.starved()
        self.k += 1
        if starved:
            return int(self.viewer[argmin(self.views, self.stream)])
        return argmin(self.surpluses(), self.stream)

    def update(self, feedback: Feedback) -> None:
        u = feedback.arm
        self.N[u] += 1
        for j, v in enumerate(feedback.arms):
            self.W[v] += self.P[u, v]
            self.totals[v] += self.P[u, v] * feedback.losses[j]
            self.m[v] = self.totals[v] / self.W[v]
        set_needs(self.m, self.need)  # 2 / g^2.
        self.f = 4 * self.a * math.log(feedback.t + 1)
        self.settled = True
        for v in range(self.K):
            self.settled &= bool(self.W[v] >= self.f * self.need[v])

    def starved(self) -> bool:
        """Whether step 2 applies. It sets ``views``, each W in plays of the arm's best viewer."""
        for v in range(self.K):
            self.views[v] = self.W[v] / self.P[self.viewer[v], v]
        return least(self.views) < math.sqrt(self.k) / (2 * self.K)

    def surpluses(self) -> Floats:
        """N - f x: how far each arm's plays are ahead of the program's."""
        for u in range(self.K):
            self.surplus[u] = self.N[u] - self.f * self.x[u]
        return self.surplus

    def needs_replan(self, context: Context) -> bool:
        if context.t <= self.K or self.settled or self.solved == self.k:
            return False
        stale = self.k > _STALE * self.solved or least(self.surpluses()) >= 0
        return stale and not self.starved()

    def replan(self, context: Context) -> None:
        self.x[:] = allocation(self.P, self.m)
        self.solved = self.k

    def unmet_assumption(self, game: Game) -> str | None:
        sigma = game.facts.sigma
        if sigma is not None and len(np.unique(sigma[np.isfinite(sigma)])) > 1:
            return "that all finite sigmas are equal"
        return tied_best(Instance(game))

    def guarantee(self, instance: Instance) -> Bound | str:
        if unmet := tied_best(instance):
            return f"it needs {unmet}"
        gaps, sigma = instance.gaps, instance.facts.sigma
        assert sigma is not None
        slope = 4 * self.a * gaps @ allocation(sigma**-2.0, gaps)
        return Bound("4 a c ln t", "asymptotic", lambda t: slope * np.log(t))


@kernel
def set_needs(mean: Floats, need: Floats) -> None:
    """Set each arm's 2 / g^2, where g is its gap; the best arm takes the least of the others."""
    best = first_least(mean)
    most = 0.0
    for v in range(len(mean)):
        if v != best:
            need[v] = 2.0 / max(mean[v] - mean[best], _FLOOR) ** 2
            most = max(most, need[v])
    need[best] = most


def allocation(precision: Floats, means: Floats) -> Floats:
    """The cheapest plays, for each unit of ln t, that tell the best arm from the others."""
    from scipy.sparse import csr_array

    need = np.empty(len(means))
    set_needs(means, need)
    return cheapest_cover(csr_array(precision), means - means.min() + _FLOOR, need)
