import numpy as np
from gate import wait_for_turn

from fbg_agents import Agent


class Greedy(Agent):
    def __init__(self, explore=0.0):
        self.explore = explore

    def reset(self, problem, rng):
        self.rng = rng
        self.total = np.zeros(problem.n_arms)
        self.count = np.zeros(problem.n_arms)

    def choose(self, context):
        if context.t == 1:
            wait_for_turn()
        if self.rng.random() < self.explore:
            return self.rng.integers(len(self.total))
        return np.argmin(self.total / np.maximum(self.count, 1))

    def update(self, feedback):
        self.total[feedback.arms] += feedback.losses
        self.count[feedback.arms] += 1
