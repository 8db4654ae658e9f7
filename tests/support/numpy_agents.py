"""Agents as users write them: plain NumPy, or the public operations."""

import math

import numpy as np

import fbg_agents
from fbg_agents import ops


class EpsilonGreedy(fbg_agents.Agent):
    def reset(self, problem, rng):
        super().reset(problem, rng)
        self.total = np.zeros(problem.n_arms)
        self.count = np.zeros(problem.n_arms)

    def choose(self, context):
        if self.rng.random() < context.t**-0.5:
            return self.rng.integers(self.problem.n_arms)
        return np.argmin(self.total / np.maximum(self.count, 1))

    def update(self, feedback):
        self.total[feedback.arms] += feedback.losses
        self.count[feedback.arms] += 1


class NumpyUCBN(EpsilonGreedy):
    def choose(self, context):
        n = np.maximum(self.count, 1)
        index = self.total / n - np.sqrt(2 * np.log(context.t) / n)
        index[self.count == 0] = -np.inf
        return self.rng.choice(np.flatnonzero(index == index.min()))


class NumpyExp3SET(fbg_agents.Agent):
    needs = fbg_agents.Needs(graph="after", self_loops=True)

    def __init__(self, eta=0.02):
        self.eta = eta

    def reset(self, problem, rng):
        super().reset(problem, rng)
        self.estimates = np.zeros(problem.n_arms)

    def choose(self, context):
        w = np.exp(-self.eta * (self.estimates - self.estimates.min()))
        self.p = w / w.sum()
        return self.rng.choice(self.problem.n_arms, p=self.p)

    def update(self, feedback):
        q = self.p @ feedback.graph.to_numpy()
        self.estimates[feedback.arms] += feedback.losses / q[feedback.arms]


class NumpyTSN(EpsilonGreedy):
    def choose(self, context):
        return np.argmin(self.rng.beta(1 + self.total, 1 + self.count - self.total))


class OpsUCBN(fbg_agents.Agent):
    def reset(self, problem, rng):
        self.stream = ops.new_stream(rng)
        self.bounds = ops.ConfidenceBounds(problem.n_arms, c=2)

    def choose(self, context):
        return self.bounds.least(context.t, self.stream)

    def update(self, feedback):
        for j, i in enumerate(feedback.arms):
            self.bounds.observe(i, feedback.losses[j])


class OpsExp3SET(fbg_agents.Agent):
    needs = fbg_agents.Needs(graph="after", self_loops=True)

    def __init__(self, mas=4):
        self.mas = mas

    def reset(self, problem, rng):
        self.stream = ops.new_stream(rng)
        eta = math.sqrt(2 * math.log(problem.n_arms) / (self.mas * problem.horizon))
        self.weights = ops.ExponentialWeights(problem, eta)

    def choose(self, context):
        return self.weights.draw(self.stream)

    def update(self, feedback):
        q = self.weights.reveal_probabilities(feedback.graph, feedback.arms, where=feedback.losses)
        for j, i in enumerate(feedback.arms):
            self.weights.add_loss(i, feedback.losses[j] / q[j])
