"""Thompson sampling for Gaussian and other unbounded losses."""

import math

import numpy as np

from fbg_agents.core.agent import About, Agent
from fbg_agents.core.compiling import jit
from fbg_agents.ops import argmin, new_stream
from fbg_agents.ops.streams import next_key
from fbg_gym.arrays import Floats
from fbg_gym.errors import check_real
from fbg_gym.kernels.samplers import normal
from fbg_gym.records import Context, Feedback, Problem


@jit(checked=False)
class GaussianTSN(Agent):
    r"""Thompson sampling with Gaussian posteriors, which learns from every revealed arm.

    Draws each arm's mean from :math:`N(m(i), \sigma^2 / n(i))` and plays the least, where n(i) and
    m(i) are the number and the mean of its observations. That is the posterior under a flat prior,
    so the means may be any real numbers. In the Gaussian setting, where each edge has a
    :math:`\sigma` of its own, an observation has the weight :math:`1 / \sigma^2`.

    Unobserved arms come first, in random order. It never reads the graph, so without self-loops it
    can repeat for ever an arm that it never sees. The rule is our own derivation, as the Gaussian
    counterpart of :class:`TSN`, and we claim no bound for it.

    Args:
        sigma: The standard deviation of a loss. By default it is the problem's: that of ``Normal``
            losses, or 1/2 for losses in [0, 1]. Where the problem does not say, it is 1, and the
            results note that. The Gaussian setting gives its own, and refuses this option.
    """

    settings = ("standard", "gaussian")
    about = About("none", "K", "ours, after Thompson 1933", shown="without unit_losses")

    def __init__(self, *, sigma: float | None = None) -> None:
        self.sigma = None if sigma is None else check_real("sigma", sigma, 0, 1e12)

    def reset(self, problem: Problem, rng: np.random.Generator) -> None:
        super().reset(problem, rng)
        self.stream = new_stream(rng)
        K = problem.n_arms
        self.n = np.zeros(K)  # The sum of the observations' weights.
        self.totals = np.zeros(K)
        self.m = np.full(K, -np.inf)
        self.spread = np.zeros(K)  # The posterior's standard deviation.
        self.theta = np.zeros(K)
        self.by_edge = problem.sigma is not None
        if problem.sigma is None:
            self.deviation = self._deviation(problem)
            self.weights = np.zeros((0, 0))
        else:
            self.deviation = 1.0
            self.weights = np.array(problem.sigma, np.float64, order="C") ** -2.0

    def choose(self, context: Context) -> int:
        for i in range(len(self.theta)):
            self.theta[i] = self.m[i] + self.spread[i] * normal(next_key(self.stream))
        return argmin(self.theta, self.stream)

    def update(self, feedback: Feedback) -> None:
        for j, i in enumerate(feedback.arms):
            weight = self.weights[feedback.arm, i] if self.by_edge else 1.0
            self.n[i] += weight
            self.totals[i] += weight * feedback.losses[j]
            self.m[i] = self.totals[i] / self.n[i]
            self.spread[i] = self.deviation / math.sqrt(self.n[i])

    def intervals(self, t: int) -> tuple[Floats, Floats]:
        """Each arm's central 95% posterior interval; unbounded for an arm not yet observed."""
        radius = 1.959964 * self.spread
        return self.m - radius, np.where(self.n > 0, self.m + radius, np.inf)

    def size_refusal(self, problem: Problem) -> str | None:
        if self.sigma is not None and problem.sigma is not None:
            return "the Gaussian setting gives each edge its sigma, so leave that option out"
        return None

    def run_notes(self) -> list[str]:
        problem = self.problem
        if self.sigma is None and problem.sigma is None and math.isinf(problem.variance):
            return ["took 1 for the deviation of the losses, which is not known; give sigma="]
        return []

    def _deviation(self, problem: Problem) -> float:
        if self.sigma is not None:
            return self.sigma
        return math.sqrt(problem.variance) if math.isfinite(problem.variance) else 1.0
