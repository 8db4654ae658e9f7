"""``tracking-index-n`` against its rule, written out in NumPy."""

import gymnasium as gym
import numpy as np
import pytest
from scipy.special import rel_entr

import fbg_agents
from fbg_agents.learned import TrackingIndexN
from fbg_gym.losses import Piecewise

RATES = np.array([[1 / 8], [1 / 32], [1 / 128]])


@pytest.mark.parametrize("reveal", ["informed", "hidden"])
def test_each_arm_played_has_the_least_index(reveal):
    K, T = 4, 400
    graph = np.array([[1, 1, 0, 0], [0, 0, 1, 1], [1, 0, 1, 0], [0, 1, 0, 1]])  # 1 has no loop.
    means = [[0.05, 0.5, 0.9, 0.7], [0.95, 0.5, 0.1, 0.7], [0.95, 0.1, 0.9, 0.6]]
    options = {"graph": graph, "self_loops": "as-given", "losses": Piecewise(means), "horizon": T}
    env = gym.make(f"FeedbackGraph-{reveal.title()}-v0", **options)
    policy = fbg_agents.make(TrackingIndexN(c=0.8, threshold=5), env, seed=1)
    obs, _ = env.reset(seed=1)
    n, S = np.zeros((2, K))
    recent_n, recent_S = np.zeros((2, 3, K))
    loops = np.diag(graph) if reveal == "informed" else np.ones(K)
    C = 0
    for t in range(T):
        m = (S + 1) / (n + 2)
        L = min(T - t + 1, 2 * t / C) if C else T - t + 1
        b = np.sqrt(m * (1 - m) / (n + 3) * 0.8 * np.maximum(0, np.log(L / (n + 2)) - 1))
        index = m - loops * b
        if reveal == "informed":
            index -= (graph * (1 - np.eye(K))) @ np.maximum(0, b - (m - m.min()))
        arm = policy.predict(obs)[0]
        assert index[arm] == pytest.approx(index.min(), abs=1e-9)

        obs = env.step(arm)[0]
        seen = obs["observed"].astype(bool)
        if reveal == "hidden":
            loops[arm] = seen[arm]
        n += seen
        S += obs["losses"]
        recent_n[:, seen] = (1 - RATES) * recent_n[:, seen] + 1
        recent_S[:, seen] = (1 - RATES) * recent_S[:, seen] + obs["losses"][seen]
        p = recent_S[:, seen] / recent_n[:, seen]
        q = (S[seen] + 1) / (n[seen] + 2)
        evidence = recent_n[:, seen] * (rel_entr(p, q) + rel_entr(1 - p, 1 - q))
        kept = np.ones(K)
        if ((n[seen] > 2 * recent_n[:, seen]) & (evidence > 5)).any():
            C += 1
            kept = 2 / np.maximum(n, 2)
            recent_n[:] = recent_S[:] = 0
        n *= kept * (1 - C / (t + 1))
        S *= kept * (1 - C / (t + 1))
    assert C >= 2


def test_it_follows_changes_that_the_horizon_index_misses():
    options = {"losses": "piecewise:segments=4", "horizon": 4000, "seeds": 20, "workers": 1}
    agents = ["tracking-index-n", "horizon-index-n"]
    results = fbg_agents.compare("hidden", agents, metrics="dynamic-regret", **options)
    tracking, plain = (results.metric("dynamic-regret", label)[:, -1].mean() for label in agents)
    assert tracking < 0.4 * plain
