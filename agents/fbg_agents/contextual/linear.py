"""LinUCB and linear Thompson sampling, learning from side observations."""

import numpy as np

from fbg_agents.contextual.ridge import RidgeAgent
from fbg_agents.core.agent import About
from fbg_agents.core.compiling import jit
from fbg_agents.core.needs import Needs
from fbg_agents.ops import argmin
from fbg_agents.ops.streams import next_key
from fbg_gym.arrays import Floats
from fbg_gym.errors import check_real
from fbg_gym.kernels.samplers import normal
from fbg_gym.records import Context, Problem


class _Widths(RidgeAgent):
    assumes = Needs(self_loops=True, independent_graphs=True)

    def reset(self, problem: Problem, rng: np.random.Generator) -> None:
        super().reset(problem, rng)
        self.index = np.zeros(problem.n_arms)


@jit(checked=False)
class LinUCBN(_Widths):
    r"""Optimism with a linear model of each arm, which learns from every revealed loss.

    Plays the arm with the least :math:`f(v) - c \sqrt{x \cdot P_v x}`, where f(v) is the ridge
    prediction at the features x and :math:`P_v` the inverse of its Gram matrix. Ties are random.
    With self-loops alone this is LinUCB with disjoint models (recalled, not checked against the
    paper), except that predictions start from 1/2. It never reads the graph, so without
    self-loops it can repeat for ever an arm that it never sees.

    Args:
        c: Scales the width; 0 is greedy play. The default did best of 0.1, 0.25 and 1 on
            scikit-learn's digits as a bandit. It is far below what a proof needs.

    References:
        Li, Chu, Langford and Schapire, A contextual-bandit approach to personalized news article
        recommendation, WWW 2010.
    """

    about = About("none", "K n^2, for n features", "after Li et al. 2010")

    def __init__(self, *, c: float = 0.25) -> None:
        self.c = check_real("c", c, 0, 1e12)

    def choose(self, context: Context) -> int:
        self.look(context)
        for v in range(len(self.f)):
            self.index[v] = self.f[v] - self.c * self.oracle.width(v, self.x)
        return argmin(self.index, self.stream)

    def indices(self, t: int) -> Floats:
        """Each arm's index at the latest features."""
        return self.index.copy()


@jit(checked=False)
class LinTSN(_Widths):
    r"""Posterior sampling with a linear model of each arm, which learns from every revealed loss.

    Plays the arm with the least :math:`f(v) - c Z_v \sqrt{x \cdot P_v x}`, with f and P as in
    :class:`LinUCBN` and fresh standard normals Z. That is what drawing each arm's weights from
    their Gaussian posterior predicts at x. The paper (recalled, not checked) has one model for
    all arms, and a wider posterior. It never reads the graph, and needs self-loops to learn.

    Args:
        c: Scales the posterior's spread; 0 is greedy play. The default did best of 0.1, 0.25 and
            1 on scikit-learn's digits as a bandit, and has no guarantee.

    References:
        Agrawal and Goyal, Thompson sampling for contextual bandits with linear payoffs, ICML 2013.
    """

    about = About("none", "K n^2, for n features", "after Agrawal, Goyal 2013")

    def __init__(self, *, c: float = 0.1) -> None:
        self.c = check_real("c", c, 0, 1e12)

    def choose(self, context: Context) -> int:
        self.look(context)
        for v in range(len(self.f)):
            z = normal(next_key(self.stream))
            self.index[v] = self.f[v] - self.c * z * self.oracle.width(v, self.x)
        return argmin(self.index, self.stream)
