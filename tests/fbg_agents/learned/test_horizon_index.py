"""``horizon-index-n`` against its formula, written out in NumPy."""

import gymnasium as gym
import numpy as np
import pytest

import fbg_agents


@pytest.mark.parametrize("reveal", ["informed", "uninformed", "hidden"])
def test_each_arm_played_has_the_least_index(reveal):
    k = 6
    horizon = 150
    options = {"graph": f"erdos-renyi:{k},p=0.15", "losses": "beta", "horizon": horizon}
    env = gym.make(f"FeedbackGraph-{reveal.title()}-v0", **options)
    policy = fbg_agents.make("horizon-index-n", env, seed=1)
    obs, _ = env.reset(seed=1)
    n, total = np.zeros((2, k))
    mattered = False
    for t in range(horizon):
        m = (total + 1) / (n + 2)
        c = np.sqrt(0.7 * np.maximum(0, np.log((horizon - t + 1) / (n + 2)) - 1))
        bonus = c * np.sqrt(m * (1 - m) / (n + 3))
        index = alone = m - bonus
        if reveal == "informed":
            others = obs["graph"].reshape(k, k) * (1 - np.eye(k))
            index = alone - others @ np.maximum(0, bonus - (m - m.min()))
        arm = policy.predict(obs)[0]
        assert index[arm] == pytest.approx(index.min(), abs=1e-12)
        mattered |= alone[arm] > alone.min() + 1e-9
        obs = env.step(arm)[0]
        n += obs["observed"]
        total += obs["losses"]
    assert mattered == (reveal == "informed")
