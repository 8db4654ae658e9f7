"""Greedy play on side observations."""

import numpy as np

from fbg_agents.core.agent import About, Agent
from fbg_agents.core.compiling import jit
from fbg_agents.ops import (
    argmin,
    new_stream,
)
from fbg_gym.arrays import Floats
from fbg_gym.records import Context, Feedback, Problem


@jit(checked=False)
class GreedyN(Agent):
    """Plays the least posterior mean, and never explores.

    The mean is (S + 1) / (n + 2), where S is the sum of an arm's n observed losses. Ties are
    random. It has no guarantee and can lock on to a poor arm for good, but with many side
    observations it is hard to beat.
    """

    about = About("none", "K", "baseline", shown="spare")

    def reset(self, problem: Problem, rng: np.random.Generator) -> None:
        super().reset(problem, rng)
        self.stream = new_stream(rng)
        self.counts = np.zeros(problem.n_arms)
        self.totals = np.zeros(problem.n_arms)
        self.means = np.full(problem.n_arms, 0.5)

    def choose(self, context: Context) -> int:
        return argmin(self.means, self.stream)

    def update(self, feedback: Feedback) -> None:
        for j, i in enumerate(feedback.arms):
            self.counts[i] += 1.0
            self.totals[i] += feedback.losses[j]
            self.means[i] = (self.totals[i] + 1.0) / (self.counts[i] + 2.0)

    def indices(self, t: int) -> Floats:
        """Each arm's posterior mean."""
        return self.means.copy()
