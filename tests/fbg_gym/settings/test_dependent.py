"""Graphs that depend on the losses."""

import math

import gymnasium as gym
import numpy as np
import pytest

from fbg_agents.experiments.resolve_agents import as_player

TRAP = "FeedbackGraph-DependentTrap-v0"


def test_the_best_arm_is_revealed_exactly_when_it_loses():
    episode = gym.make(TRAP, n_arms=4).unwrapped.game.run(0)
    best = int(np.argmin(episode.losses.means))
    assert sorted(episode.losses.means) == [0.3, 0.5, 0.5, 0.5]
    for t, losses in enumerate(episode.losses.rows(1, 50), 1):
        expected = np.ones((4, 4))
        expected[:, best] = losses[best]
        expected[best] = np.eye(4)[best]
        assert (episode.graphs.graph(t).to_numpy() == expected).all()


def test_the_gate_against_a_plain_transcription():
    horizon, k = 1500, 3
    game = gym.make(TRAP, n_arms=k, horizon=horizon).unwrapped.game
    agent = as_player("bias-gated-ucb").fresh(game, 0)
    episode = game.run(0)
    log = math.log(2 * k**2 * horizon**2)
    graphs = np.zeros((horizon, k, k))
    samples = [[] for _ in range(k)]
    biases = np.zeros(k)
    refused = 0
    for t in range(1, horizon + 1):
        index = [
            np.mean(taken) - math.sqrt(log / (2 * len(taken))) - bias / len(taken)
            if taken
            else -9e9
            for taken, bias in zip(samples, biases, strict=True)
        ]
        u = agent.choose(episode.context())
        assert index[u] == pytest.approx(min(index), abs=1e-9)
        feedback, _ = episode.play(u)
        agent.update(feedback)
        for v, loss in zip(feedback.arms, feedback.losses.tolist(), strict=True):
            q = float(v != u)
            if v != u and t > 1:
                f = 1 - graphs[: t - 1, u, v].mean()
                q = min(1, f + math.sqrt(2 * f * log / (t - 1)) + 2 * log / (t - 1))
            if q <= math.sqrt(log / (2 * (len(samples[v]) + 1))):
                samples[v].append(loss)
                biases[v] += q
            else:
                refused += 1
        graphs[t - 1] = feedback.graph.to_numpy()
    assert agent.n.tolist() == [len(taken) for taken in samples]
    assert refused > 0
    assert agent.n.sum() > horizon


def test_showing_the_graph_first_is_refused():
    with pytest.raises(ValueError, match="give this problem's losses away"):
        gym.make(TRAP, reveal="informed")
