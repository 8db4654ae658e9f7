"""The contextual envs are the problems that their pages describe."""

import gymnasium as gym
import numpy as np
import pytest
from stable_baselines3 import PPO

import fbg_agents
from fbg_gym import InputError
from support import rounds

IDS = [f"FeedbackGraph-{name}-v0" for name in ("Contextual", "ContextualInventory", "FirstPrice")]
LINEAR, STOCK, AUCTION = IDS


def drawn(env_id, count):
    losses = gym.make(env_id, horizon=count).unwrapped.game.run(0).losses
    return losses, losses.features(1, count).astype(float), losses.rows(1, count)


def gaps(losses, arm, count):
    return np.diff(losses.ledger().add(np.full(count, arm)), prepend=0)


def test_the_linear_model():
    losses, x, rows = drawn(LINEAR, 50_000)
    weights = np.linalg.lstsq(x, rows - 0.5)[0]
    assert np.linalg.norm(x, axis=1) == pytest.approx(1)
    assert pytest.approx(losses.params, abs=0.02) == weights.T
    assert np.linalg.norm(losses.params, axis=1) == pytest.approx(0.5)
    means = x[:100] @ losses.params.T
    assert gaps(losses, 3, 100) == pytest.approx(means[:, 3] - means.min(axis=1), abs=1e-6)


def test_regret_in_the_inventory_is_by_each_kinds_mean_losses():
    losses, x, rows = drawn(STOCK, 40_000)
    means = x.T @ rows / x.sum(axis=0)[:, None]
    assert x.mean(axis=0) == pytest.approx([0.25] * 4, abs=0.01)
    assert means[:, -1] == pytest.approx([0.8, 0.6, 0.4, 0.2], abs=0.005)
    for arm in range(11):
        expected = x[:50] @ (means[:, arm] - means.min(axis=1))
        assert gaps(losses, arm, 50) == pytest.approx(expected, abs=0.005)


def test_regret_in_the_auction_is_by_the_mean_losses_given_the_features():
    (losses, x, rows) = drawn(AUCTION, 20_000)
    rng = np.random.default_rng(0)
    bids = np.arange(11) / 10
    prices = 0.4 + 0.2 * x[:10, :1] + 0.05 * rng.standard_normal(20_000)
    means = (1 - (bids >= prices[..., None]).mean(axis=1) * (0.6 + 0.3 * x[:10, 1:2] - bids)) / 2
    assert gaps(losses, 4, 10) == pytest.approx(means[:, 4] - means.min(axis=1), abs=0.004)
    difference = gaps(losses, 4, 20_000) - gaps(losses, 7, 20_000)
    assert difference.mean() == pytest.approx(np.mean(rows[:, 4] - rows[:, 7]), abs=0.002)


def test_what_a_bid_pays_and_reveals():
    bids, wins = np.arange(11) / 10, 0
    for arm, obs, reward, _ in rounds(gym.make(AUCTION, horizon=100), 0):
        price, value = obs["readings"]
        won = bids[arm] >= price
        assert obs["read"].tolist() == [1, won] and (won or value == 0)
        assert reward == pytest.approx(-(1 - won * (value - bids[arm])) / 2, abs=1e-6)
        assert (obs["observed"] == (bids >= bids[arm] if won else bids < price)).all()
        wins += won
    assert 30 < wins < 90
    with pytest.raises(InputError, match="give this problem's losses away"):
        gym.make(AUCTION, reveal="informed")


@pytest.mark.parametrize("env_id", IDS)
def test_metrics_agree_with_stepping_the_env(env_id):
    names = ["loss", "pulls", "observations", "dynamic-regret", "actions"]
    results = fbg_agents.compare(env_id, ["lin-ts-n"], seeds=1, horizon=80, metrics=names)
    loss, pulls, seen, dynamic, actions = (results.metric(name, "lin-ts-n")[0] for name in names)
    played = list(rounds(gym.make(env_id, horizon=80), 0, lambda t: actions[t - 1]))
    assert loss[-1] == pytest.approx(-sum(reward for _, _, reward, _ in played))
    assert (pulls == sum(obs["played"] for _, obs, _, _ in played)).all()
    assert (seen == sum(obs["observed"].astype(int) for _, obs, _, _ in played)).all()
    assert dynamic[-1] == played[-1][3]["regret"]
    with pytest.raises(InputError, match="no constant means"):
        fbg_agents.compare(env_id, ["lin-ts-n"], metrics=["means"])


@pytest.mark.parametrize("env_id", IDS)
@pytest.mark.parametrize("view", ["learner", "teacher"])
def test_it_renders_to_the_last_round(env_id, view):
    text, picture = (
        gym.make(env_id, horizon=2, render_mode=m, view=view) for m in ("ansi", "rgb_array")
    )
    for env in (text, picture):
        env.reset(seed=0)
        env.step(1)
    assert "Next features:" in text.render()
    picture.step(0)
    assert picture.render().std() > 0


def test_ppo_learns_to_read_the_features():
    x = np.random.default_rng(0).integers(2, size=64)
    env = gym.make(LINEAR, data=x[:, None], target=1 - x, observation="stats", graph_in_obs=False)
    model = PPO("MlpPolicy", env, n_steps=256, learning_rate=3e-3, gamma=0, seed=0).learn(1024)
    (obs, _), over = env.reset(seed=99), False
    while not over:
        obs, _, over, _, info = env.step(model.predict(obs, deterministic=True)[0])
    assert info["regret"] < 5  # Without the features, about 32.
