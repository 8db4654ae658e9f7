"""Small graphs, and ways to feed an agent a history chosen by the test."""

import gymnasium as gym
import numpy as np

import fbg_agents
from fbg_agents import Context, Feedback, Problem
from fbg_agents.core.registry import build
from fbg_gym.graphs import FeedbackGraph
from fbg_gym.losses import Bernoulli
from support import INFORMED, by_engine

CHAIN = FeedbackGraph([[1, 1, 0], [0, 1, 1], [0, 0, 1]])
FORK = FeedbackGraph([[1, 1, 0], [0, 1, 0], [0, 1, 1]])  # Arms 0 and 2 reveal arm 1.


def taught(name, graph, history=(), horizon=1000, seed=0):
    """An agent that has been shown ``history``, a list of (arm played, all losses)."""
    agent = build(name)
    loops = bool(graph.has_self_loop.all())
    promises = {"reveal": "informed", "self_loops": loops, "fixed_graph": True}
    problem = Problem(n_arms=graph.n_arms, horizon=horizon, **promises)
    agent.reset(problem, np.random.default_rng(seed))
    for t, (arm, losses) in enumerate(history, 1):
        arms = graph.reveals(arm)
        agent.update(Feedback(t, arm, arms, np.float32(losses)[arms], graph))
    return agent


def rounds(agent, graph, table):
    """Play the table, and yield each arm with the observation counts after its round."""
    counts = np.zeros(graph.n_arms)
    for t, losses in enumerate(table, 1):
        arm = agent.choose(Context(t, graph))
        arms = graph.reveals(arm)
        agent.update(Feedback(t, arm, arms, losses[arms], graph))
        counts[arms] += 1
        yield arm, counts


def frequencies(agent, graph, t, draws=4000):
    """How often each arm is chosen in round t. A frequency is within 0.03 at about 4 sigma."""
    arms = [agent.choose(Context(t, graph)) for _ in range(draws)]
    return np.bincount(arms, minlength=graph.n_arms) / draws


def actions(name, graph, table, seed=0):
    """The arms played against a table of losses."""
    return by_engine(name, gym.make(INFORMED, graph=graph, losses=table), seed)[0]


def plays(name, graph, losses, horizon, seed=0):
    """How often each arm is played if the losses never change."""
    arms = actions(name, graph, np.tile(losses, (horizon, 1)), seed)
    return np.bincount(arms, minlength=len(losses)).tolist()


def coins(means, horizon, seed=0):
    return np.float32(np.random.default_rng(seed).random((horizon, len(means))) < means)


def one_good_leaf(n_arms):
    return Bernoulli(np.where(np.arange(n_arms) == 2, 0.4, 0.6))


def regret(name, seeds, **options):
    """The mean final regret."""
    results = fbg_agents.compare(INFORMED, [name], seeds=seeds, workers=1, **options)
    return results.final_regret(name).mean()
