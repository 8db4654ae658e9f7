"""Each named problem is the one that its page describes."""

from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import fbg_agents
from fbg_gym.envs.registry import ENTRY_POINTS, RANKED_IDS
from support import rounds


def make(name, **options):
    return gym.make(f"FeedbackGraph-{name}-v0", **options)


def table(env, seed=0, policy=None):
    """The actions, the revealed losses (NaN where unseen) and the losses paid."""
    played = list(rounds(env, seed, policy))
    seen = [np.where(obs["observed"], obs["losses"], np.nan) for _, obs, _, _ in played]
    return np.array([p[0] for p in played]), np.array(seen), -np.array([p[2] for p in played])


def test_pricing_biases_its_side_observations():
    actions, seen, paid = table(make("Pricing", horizon=30_000))
    assert paid[actions == 7].mean() == pytest.approx(0.84, abs=0.02)
    assert np.nanmean(seen[:, 7]) == pytest.approx(0.94, abs=0.01)


def test_pricing_by_hand():
    env = make("Pricing", prices=[0.25, 0.5, 0.75], valuations=[0.5, 0.3])
    _, seen, paid = table(env, policy=lambda t: 1)
    np.testing.assert_array_equal(seen, [[0.75, 0.5, np.nan], [np.nan, 1, 1]])
    assert paid.tolist() == [0.5, 1]


def test_auction_by_hand():
    env = make("Auction", reserves=[0, 0.25, 0.5, 0.875], bids=[[0.375, 0, 0.75], [0.5, 0, 0]])
    _, seen, _ = table(env, policy=lambda t: t - 1)
    np.testing.assert_array_equal(seen, [[0.625, 0.625, 0.5, 1], [np.nan, 0.75, 0.5, 1]])


@pytest.mark.parametrize("bidders", [1, 2, 5])
def test_auction_losses_and_means_equal_those_of_simulated_bids(bidders):
    env = make("Auction", bidders=bidders, horizon=5000)
    _, seen, _ = table(env, policy=lambda t: 0)
    bids = np.random.default_rng(0).random((5000, bidders))
    _, simulated, _ = table(make("Auction", bids=bids), policy=lambda t: 0)
    assert seen.mean(axis=0) == pytest.approx(simulated.mean(axis=0), abs=0.03)
    assert seen.mean(axis=0) == pytest.approx(env.unwrapped.episode.losses.means, abs=0.02)


def test_the_lower_bound_hides_the_best_arm_from_all_others():
    env = make("HiddenLowerBound", n_arms=4, eps=0.2, horizon=20_000)
    actions, seen, paid = table(env)
    best = int(np.argmin([paid[actions == arm].mean() for arm in range(4)]))
    assert paid[actions == best].mean() == pytest.approx(0.3, abs=0.03)
    for arm in range(4):
        from_others = seen[actions != arm, arm]
        assert np.nanmean(from_others) == pytest.approx(0.5, abs=0.025)
        assert np.isnan(from_others).mean() == pytest.approx(0.4, abs=0.02)


def test_disclosing_the_lower_bounds_graphs_gives_the_reference_gain():
    options = {"seeds": 10, "n_arms": 50, "horizon": 5000, "env_kwargs": {"eps": 0.1}}
    shown = fbg_agents.compare("HiddenLowerBound", ["exp3-set"], reveal="uninformed", **options)
    hidden = fbg_agents.compare("HiddenLowerBound", ["exp3"], **options)
    assert shown.final_regret("exp3-set").mean() == pytest.approx(86, abs=20)
    assert hidden.final_regret("exp3").mean() == pytest.approx(474, abs=25)


@pytest.mark.parametrize(
    ("paper", "means", "chances"),
    [(False, {1 / 3, 2 / 3}, [1 / 3] * 3), (True, {3 / 8, 5 / 8}, [3 / 8, 3 / 8, 1 / 4])],
)
def test_both_worlds_of_the_unlearnable_problem_look_alike(paper, means, chances):
    env = make("Unlearnable", horizon=4000, paper=paper)
    worlds = set()
    for seed in range(5):
        actions, seen, paid = table(env, seed)
        worlds.add(mean := env.unwrapped.episode.losses.means[1])
        assert paid[actions == 1].mean() == pytest.approx(mean, abs=0.04)
        assert np.isnan(seen[actions == 1, 0]).all()
        for arm in (0, 1):
            views = seen[actions == arm, 1]
            shares = [(views == 0).mean(), (views == 1).mean(), np.isnan(views).mean()]
            assert shares == pytest.approx(chances, abs=0.045)
    assert worlds == means


def test_apple_tasting():
    actions, seen, paid = table(make("AppleTasting", rotten=0.2, horizon=3000))
    assert np.isnan(seen[actions == 1]).all()
    assert (seen[actions == 0].sum(axis=1) == 1).all()
    assert paid[actions == 1].mean() == pytest.approx(0.2, abs=0.04)


def test_the_revealing_action_always_costs_one():
    actions, seen, paid = table(make("RevealingAction"))
    assert (paid[actions == 0] == 1).all()
    assert np.isnan(seen[actions != 0]).all()
    assert not np.isnan(seen[actions == 0]).any()


@pytest.mark.parametrize("name", ["Pricing", "HiddenLowerBound", "Unlearnable"])
def test_a_mode_that_gives_the_losses_away_is_refused(name):
    with pytest.raises(ValueError, match=r"give .* away"):
        make(name, reveal="informed")


def test_the_manual_lists_every_id():
    page = (Path(__file__).parents[3] / "docs" / "envs.md").read_text(encoding="utf-8")
    names = [*ENTRY_POINTS, *(env_id.split("-")[1] for env_id in RANKED_IDS)]
    assert [name for name in names if f"`{name}`" not in page] == []
