"""Plays agents with the arms and losses that a test dictates."""

import gymnasium as gym
import numpy as np

import fbg_agents
from fbg_agents.core.agent import agent_rng
from fbg_agents.core.registry import build
from fbg_agents.engine import loop
from fbg_gym.envs.registry import resolve_id
from fbg_gym.graphs import as_graph
from fbg_gym.records import Context, Feedback, Problem

PATH = [[1, 1, 0], [0, 1, 1], [0, 0, 1]]
"""0 -> 1 -> 2 with all self-loops: alpha 2, mas 3."""
WEAK = [[1, 1, 0], [0, 0, 1], [0, 0, 0]]
"""0 -> 1 -> 2, where only 0 has its self-loop."""
LOOPLESS_SINK = [[1, 0, 1], [1, 1, 1], [0, 0, 0]]
"""Strongly observable with alpha 1: arm 2 has no self-loop, but both others reveal it."""

NAMES = [
    "expban",
    "elp",
    "elp-p",
    "exp3-dom",
    "exp3-g",
    "exp3-ix",
    "exp3-ix:tuning=high-probability",
    "exp3-ix:tuning=bandit",
    "exp3-ix:tuning=bandit-anytime",
    "exp3-res",
    "exp3-res:r=0.3",
    "tsallis-inf",
    "tsallis-inf:estimator=reduced-variance",
    "q-ftrl",
    "best-of-both-worlds",
    "best-of-both-worlds:c=theory",
]
"""Every variant that plays a graph with all self-loops."""


class Driven:
    """An agent on a graph that is shown beforehand, unless ``facts`` say otherwise."""

    def __init__(self, name, graph, horizon=100, **facts):
        self.agent = build(name)
        self.graph = as_graph(graph, "as-given")
        self.t = 0
        known = {
            "reveal": "informed",
            "fixed_graph": True,
            "self_loops": bool(self.graph.has_self_loop.all()),
            "full_information": bool(self.graph.to_numpy().all()),
        }
        problem = Problem(n_arms=self.graph.n_arms, horizon=horizon, **known | facts)
        self.agent.reset(problem, agent_rng(0))

    def play(self, arm, losses, graph=None):
        """Play ``arm``, or the agent's choice if it is None. Returns the round's distribution."""
        graph = self.graph if graph is None else as_graph(graph, "as-given")
        self.t += 1
        informed = self.agent.problem.reveal == "informed"
        chosen = self.agent.choose(Context(self.t, graph if informed else None))
        p = self.agent.p.copy() if hasattr(self.agent, "p") else self.agent.probabilities
        self.arm = chosen if arm is None else arm
        arms = graph.reveals(self.arm)
        self.agent.update(Feedback(self.t, self.arm, arms, np.float32(losses)[arms], graph))
        return p

    @property
    def p(self):
        return self.agent.probabilities


def game(env="informed", **options):
    return gym.make(resolve_id(env), **options).unwrapped.game


def finished(name, problem, seed=0):
    """The agent after a whole run in the engine."""
    agent = build(name)
    agent.reset(problem.problem, agent_rng(seed))
    for _ in loop.play(agent, problem.run(seed)):
        pass
    return agent


def regrets(name, env="informed", seeds=20, **options):
    results = fbg_agents.compare(env, [name], seeds=seeds, workers=1, progress=False, **options)
    return results.final_regret(name)


def softmin(values):
    weights = np.exp(np.min(values) - np.array(values))
    return weights / weights.sum()


def tsallis(totals, eta, q):
    """The regularised leader, by bisection on the multiplier."""
    gaps = eta * (1 - q) / q * (np.array(totals) - np.min(totals))
    low, high = 1.0, len(gaps) ** (1 - q)
    for _ in range(100):
        z = (low + high) / 2
        p = (z + gaps) ** (-1 / (1 - q))
        low, high = (z, high) if p.sum() > 1 else (low, z)
    return p


def same(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-12)
