r"""What the observations say of the means, and when that is enough to stop.

An arm seen n times with the mean m has the martingale or supermartingale

.. math:: \exp(n' (m - \mu)^2 / 2 \sigma^2) / \sqrt{1 + n}, \quad n' = n^2 / (1 + n),

if its noise is sub-Gaussian with the variance :math:`\sigma^2`. It starts at 1, so by Ville's
inequality it ever reaches x with a chance of at most 1 / x, whichever arms are played. Two rules
follow, both our own derivation:

- **Radius.** With x = K / delta, every mean stays within its radius at all times.
- **Pair.** For independent arms the same holds of the product for two arms. A wrong answer needs
  that product, for the best arm and one of the K - 1 others, to reach (K - 1) / delta.
"""

import math

import numpy as np

from fbg_agents.ops.choices import first_least
from fbg_gym.arrays import Floats
from fbg_gym.kernels.jit import kernel
from fbg_gym.records import Feedback, Problem


class Evidence:
    """Each arm's observations.

    Attributes:
        n: Their number.
        m: Their mean, or 0.
        radius: With a chance of 1 - delta, no m is ever further than this from the true mean.
    """

    def __init__(self, problem: Problem) -> None:
        K = problem.n_arms
        self.variance = float(problem.variance)
        self.n, self.totals, self.m, self.half_log = np.zeros((4, K))
        self.spread, self.radius = np.full((2, K), np.inf)  # The spread is 2 sigma^2 / n'.
        self.arm_level = math.log(K) - math.log(problem.delta)
        self.pair_level = math.log(max(K - 1, 1)) - math.log(problem.delta)

    def observe(self, feedback: Feedback) -> None:
        """Take in a round."""
        for j, v in enumerate(feedback.arms):
            self.n[v] += 1
            self.totals[v] += feedback.losses[j]
            n = self.n[v]
            self.m[v] = self.totals[v] / n
            self.half_log[v] = math.log(1 + n) / 2
            self.spread[v] = 2 * self.variance * (1 + n) / n**2
            self.radius[v] = math.sqrt(self.spread[v] * (self.arm_level + self.half_log[v]))

    def pair_winner(self) -> int:
        """The arm of least m if it beats every other by the pair rule, else -1."""
        return separated(self.m, self.spread, self.half_log, self.pair_level)

    def radius_winner(self) -> int:
        """The arm whose interval lies below all others, else -1."""
        b = first_least(self.m)
        apart = True
        for v in range(len(self.m)):
            apart &= v == b or bool(self.m[v] - self.m[b] > self.radius[v] + self.radius[b])
        return b if apart else -1


@kernel
def separated(m: Floats, spread: Floats, extra: Floats, level: float) -> int:
    """The arm b of least m if each gap^2 / (sum of spreads) reaches level + the extras; else -1."""
    b = first_least(m)
    for v in range(len(m)):
        if v != b and (m[v] - m[b]) ** 2 < (spread[v] + spread[b]) * (level + extra[v] + extra[b]):
            return -1
    return b
