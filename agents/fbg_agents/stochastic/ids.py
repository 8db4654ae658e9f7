"""Information-directed sampling: weigh each arm's regret against what it would reveal."""

import math

import numpy as np

from fbg_agents.core.agent import About
from fbg_agents.core.compiling import jit
from fbg_agents.core.needs import Needs, too_many_pairs
from fbg_agents.ops import argmin, coin
from fbg_agents.stochastic.information import Information
from fbg_agents.stochastic.thompson import TSN
from fbg_gym.arrays import Floats
from fbg_gym.kernels.jit import kernel
from fbg_gym.records import Context, Problem

_NO_INFORMATION = 1e-12

Mix = tuple[int, int, float]
"""(i, j, q): arm i with probability q, and otherwise arm j."""


@jit(checked=False)
class IDSN(TSN):
    r"""Plays the mix of arms with the least squared regret per unit of information revealed.

    It keeps the posterior of :class:`TSN`. Under it, let d(u) be the expected regret of arm u,
    and h(v) the mutual information between the loss of v and the identity of the best arm. Playing
    u gains :math:`g(u) = \sum_{u \to v} h(v)`. The arm is drawn from the p that minimises
    :math:`(p \cdot d)^2 / (p \cdot g)`; if no arm gains 1e-12, it is the one with the least d.

    Its ratio is never above TS-N's, so with exact posterior quantities it has TS-N's Bayesian
    bound, on directed graphs that may change. The paper states that bound with the clique cover
    number, for which we put the smaller mas. The regret d and the information h are checked against
    Russo and Van Roy; the step for graphs and the bound are recalled, and not checked.

    We compute d and h each round by quadrature, whose small error the bound does not allow for.
    Ties are random. The paper's form for random graphs shown after the round is not offered.

    Args:
        a: With ``b``, the prior, as for :class:`TSN`.
        b: See ``a``.

    References:
        Liu, Buccapatnam and Shroff, Information directed sampling for stochastic bandits with
        graph feedback, AAAI 2018. Russo and Van Roy, Learning to optimize via information-directed
        sampling, arXiv 1403.5556.
    """

    needs = Needs(graph="before")
    about = About(
        "sqrt(mas T ln K / 2), Bayesian", "K^2, at about 100 nodes", "Liu, Buccapatnam, Shroff 2018"
    )
    posterior = None  # type: ignore[assignment]  # It does not play the least draw.

    def reset(self, problem: Problem, rng: np.random.Generator) -> None:
        super().reset(problem, rng)
        k = problem.n_arms
        self.information = Information(k)
        self.g = np.zeros(k)

    def choose(self, context: Context) -> int:
        assert context.graph is not None
        self.information.compute(self.alpha, self.beta, self.stream)
        d = self.information.d
        h = self.information.h
        g = self.g
        starts, ends = context.graph.rows
        for u in range(len(g)):
            g[u] = 0.0
            for v in ends[starts[u] : starts[u + 1]]:
                g[u] += h[v]
        if most(g) < _NO_INFORMATION:
            return argmin(d, self.stream)
        i, j, q = self.mix(d, g)
        return i if coin(q, self.stream) else j

    def mix(self, d: Floats, g: Floats) -> Mix:
        """The distribution to play."""
        return least_ratio(d, g)

    def size_refusal(self, problem: Problem) -> str | None:
        return too_many_pairs(problem)


@jit(checked=False)
class IDSNLP(IDSN):
    r"""Plays the mix of arms with the least regret that reveals as much as TS-N would.

    With d and g as in :class:`IDSN`, and a(u) the posterior probability that u is best, the arm
    is drawn from the p that minimises :math:`p \cdot d` subject to
    :math:`p \cdot g \ge a \cdot g`. Some optimum mixes at most two arms, so no solver is called.
    Its options, bound, source and departures are those of :class:`IDSN`.
    """

    def mix(self, d: Floats, g: Floats) -> Mix:
        target = 0.0
        for u in range(len(g)):
            target += self.information.a[u] * g[u]
        # The slack keeps arms whose g equals the target, as in a clique, from failing by rounding.
        return least_regret(d, g, min(target, most(g)) * (1.0 - 1e-9))


@kernel
def most(g: Floats) -> float:
    """The greatest gain."""
    high = 0.0
    for u in range(len(g)):
        high = max(high, g[u])
    return high


@kernel
def least_ratio(d: Floats, g: Floats) -> Mix:
    """The distribution p that minimises (p.d)^2 / p.g. Two arms always suffice."""
    best, mix = math.inf, (0, 0, 1.0)
    for i in range(len(d)):
        for j in range(i + 1):
            q = 1.0  # A single arm. An optimum with q = 0 is met as arm j alone.
            if d[i] != d[j] and g[i] != g[j]:
                q = min(1.0, max(0.0, d[j] / (d[i] - d[j]) - 2.0 * g[j] / (g[i] - g[j])))
            regret = q * d[i] + (1.0 - q) * d[j]
            gain = q * g[i] + (1.0 - q) * g[j]
            if gain > 0.0 and regret**2 / gain < best:
                best = regret**2 / gain
                mix = (i, j, q)
    return mix


@kernel
def least_regret(d: Floats, g: Floats, target: float) -> Mix:
    """The distribution p that minimises p.d subject to p.g >= target. Its vertices are tried."""
    best, mix = math.inf, (0, 0, 1.0)
    for i in range(len(d)):
        if g[i] >= target:
            for j in range(len(d)):
                q = (target - g[j]) / (g[i] - g[j]) if g[j] < target else 1.0
                regret = q * d[i] + (1.0 - q) * d[j]
                if regret < best:
                    best, mix = regret, (i, j, q)
    return mix
