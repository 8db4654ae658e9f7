"""Uniform play."""

import numpy as np

from fbg_agents.core.agent import About, Agent
from fbg_agents.core.compiling import jit
from fbg_agents.ops import (
    draw_below,
    new_stream,
)
from fbg_gym.records import Context, Problem


@jit(checked=False)
class Uniform(Agent):
    """Plays an arm uniformly at random, and learns nothing."""

    about = About("none", "1", "baseline", shown="spare")

    def reset(self, problem: Problem, rng: np.random.Generator) -> None:
        super().reset(problem, rng)
        self.stream = new_stream(rng)

    def choose(self, context: Context) -> int:
        return draw_below(self.problem.n_arms, self.stream)
