"""Noisy side observations, bounded and Gaussian."""

import itertools
import math

import gymnasium as gym
import networkx as nx
import numpy as np
import pytest

import fbg_agents
from fbg_agents.experiments.resolve_agents import as_player
from fbg_agents.extensions.lp_tracking import allocation
from fbg_gym.records import Feedback, Readings
from fbg_gym.settings import effective_independence_number
from support import FollowTheLeader, by_engine, by_hand, play_out, rounds

NOISY, GAUSSIAN = "FeedbackGraph-Noisy-v0", "FeedbackGraph-Gaussian-v0"
WEIGHTS = [[1, 0.25, 0], [0.5, 1, 1], [0, 0, 1]]
INF = math.inf


def test_readings_mix_loss_and_noise_and_are_not_clipped():
    env = gym.make(NOISY, weights=WEIGHTS, noise=2, losses=np.tile([0.25, 0.5, 1], (3000, 1)))
    seen = [obs for _, obs, *_ in rounds(env, 0, lambda t: 0)]
    assert all(obs in env.observation_space for obs in seen[:200])
    assert (seen[0]["read"].tolist(), seen[0]["observed"].tolist()) == ([1, 1, 0], [1, 0, 0])
    own, side, unseen = np.array([obs["readings"] for obs in seen]).T
    assert (set(own), set(unseen)) == ({0.25}, {0})
    assert (side.min(), side.max()) == pytest.approx((0.125 - 1.5, 0.125 + 1.5), abs=0.01)
    assert side.mean() == pytest.approx(0.125, abs=0.06)


def test_a_python_adversary_gives_the_run_of_its_table():
    def losses(t, rng):
        return [t % 2, t % 3 / 2, 0.25]

    table = [losses(t, None) for t in range(1, 101)]
    called, stored = (
        gym.make(NOISY, weights=WEIGHTS, losses=given, horizon=100) for given in (losses, table)
    )
    assert by_engine("exp3-wix", called, 1) == by_engine("exp3-wix", stored, 1)


def test_an_update_of_exp3_wix_by_hand():
    agent = as_player("exp3-wix").fresh(gym.make(NOISY, weights=WEIGHTS).unwrapped.game, 0)
    agent.update(Feedback(1, 0, [0], [1], readings=Readings([0, 1], [1.0, -0.5])))
    d = np.array([1.25, 1.0625, 2]) / 3 + math.sqrt(math.log(3) / 18)
    eta = math.sqrt(math.log(3) / (6 * (3 + sum(1 / (3 * d)))))
    weights = np.exp(-eta * np.array([1, -0.125, 0]) / d)
    assert agent.probabilities == pytest.approx(weights / weights.sum(), abs=1e-12)


def test_exact_weights_give_the_estimates_of_exp3_set():
    game = gym.make(NOISY, graph="star:4", weights=1, noise=0, losses="beta").unwrapped.game
    agents = [as_player(name).fresh(game, 0) for name in ("exp3-wix", "exp3-set")]
    feedback, _ = game.run(0).play(0)
    for agent in agents:
        agent.update(feedback)
    assert pytest.approx(agents[1].weights.totals, abs=1e-12) == agents[0].L


def test_weights_come_from_networkx_and_alpha_star_of_the_grid_is_nine():
    graph = nx.Graph([("a", "b", {"weight": 0.5}), ("b", "c", {"weight": 1})])
    game = gym.make(NOISY, weights=graph).unwrapped.game
    assert game.problem.weights.tolist() == [[1, 0.5, 0], [0.5, 1, 1], [0, 1, 1]]
    assert list(game.labels) == ["a", "b", "c"]
    alpha = effective_independence_number(gym.make(NOISY).unwrapped.game.problem.weights)
    assert (alpha.lower, alpha.upper) == (9, 9)


@pytest.mark.parametrize("seed", range(6))
def test_alpha_star_against_brute_force(seed):
    weights = np.random.default_rng(seed).random((7, 7)) ** (seed / 2 + 0.5)
    np.fill_diagonal(weights, 1)
    subsets = [s for n in range(1, 8) for s in itertools.combinations(range(7), n)]

    def alpha(eps):
        return max(len(s) for s in subsets if (weights[np.ix_(s, s)] >= eps).sum() == len(s))

    truth = min(alpha(eps) / eps**2 for eps in weights.ravel())
    greedy, full = (effective_independence_number(weights, time_limit=t) for t in (0, 30))
    assert greedy.lower - 1e-12 <= truth <= greedy.upper + 1e-12
    assert full.exact
    assert full.upper == pytest.approx(truth) == alpha(full.threshold) / full.threshold**2


def test_gaussian_draws_have_the_stated_law_and_are_not_clipped():
    sigma = [[0.5, 3, INF], [INF, INF, 1], [INF, 1, INF]]
    env = gym.make(GAUSSIAN, sigma=sigma, means=[0.2, 0.9, 0.5], horizon=3000)
    steps = list(rounds(env, 0, lambda t: 0))
    draws = np.array([obs["losses"] for _, obs, *_ in steps])
    assert all(obs in env.observation_space for _, obs, *_ in steps[:200])
    assert draws.mean(axis=0) == pytest.approx([0.2, 0.9, 0], abs=0.15)
    assert draws.std(axis=0) == pytest.approx([0.5, 3, 0], rel=0.05)
    assert abs(np.corrcoef(draws[:, :2].T)[0, 1]) < 0.06
    assert [reward for _, _, reward, _ in steps] == (-draws[:, 0]).tolist()
    env.reset()
    assert env.step(1)[1] == -0.9


def test_the_program_of_a_bandit_costs_two_sigma_squared_over_each_gap():
    gaps = np.array([0.1, 0, 0.4])
    assert gaps @ allocation(np.eye(3) / 0.25, 0.3 + gaps) == pytest.approx(5 + 1.25, rel=1e-4)


def test_lp_tracking_spends_about_4a_times_the_lower_bound():
    options = {"sigma": 0.5, "graph": "bandit", "means": [0.1, 0.5, 0.5]}
    game = gym.make(GAUSSIAN, horizon=30_000, **options).unwrapped.game
    _, regret = play_out(as_player("lp-tracking").fresh(game, 0), game.run(0))
    assert regret / (2.5 * math.log(30_000)) == pytest.approx(8.4, rel=0.35)


def test_stats_weigh_each_reading_by_its_precision():
    options = {"sigma": [[1, 0.5], [2, 1]], "horizon": 2}
    first, second = (
        o["losses"] for _, o, *_ in rounds(gym.make(GAUSSIAN, **options), 0, lambda t: t - 1)
    )
    env = gym.make(GAUSSIAN, observation="stats", **options)
    *_, (_, stats, _, _) = rounds(env, 0, lambda t: t - 1)
    mass = np.array([2.25, 6])
    means = (0.5 + first * [1, 4] + second * [0.25, 1]) / mass
    assert stats == pytest.approx([*means, *mass**-0.5, 1], abs=1e-6)


def test_standard_agents_play_with_a_note_if_they_can():
    for env_id, words in (NOISY, "ignores the noisy"), (GAUSSIAN, "exact losses in [0, 1]"):
        env = gym.make(env_id, horizon=30)
        assert by_engine(FollowTheLeader, env, 0) == by_hand(FollowTheLeader, env, 0)
        assert words in fbg_agents.compare(env, [FollowTheLeader], seeds=1, workers=1).notes[0]
    with pytest.raises(ValueError, match=r"needs losses in \[0, 1\].*lp-tracking"):
        fbg_agents.compare(GAUSSIAN, ["ts-n"])
    with pytest.raises(ValueError, match="plays the noisy setting, not the gaussian one"):
        fbg_agents.compare(GAUSSIAN, ["exp3-wix"])


@pytest.mark.parametrize(
    ("env_id", "options", "message"),
    [
        (NOISY, {"weights": [[1, 2], [0, 1]]}, "got 2 at row 0, column 1"),
        (NOISY, {"weights": [[1, math.nan], [0, 1]]}, "got nan at row 0"),
        (NOISY, {"weights": [[0.5, 1], [0, 1]]}, "diagonal"),
        (NOISY, {"weights": [0.5, 1]}, "K x K"),
        (NOISY, {"weights": nx.path_graph(3)}, r"edge \(0, 1\) needs"),
        (NOISY, {"weights": WEIGHTS, "graph": "star"}, "leave graph= out"),
        (NOISY, {"weights": WEIGHTS, "n_arms": 4}, "disagree"),
        (NOISY, {"graph": "star"}, "give weights="),
        (NOISY, {"graph": "erdos-renyi:p=0.1", "weights": 0.5}, "one fixed graph"),
        (NOISY, {"reveal": "hidden"}, "public from the start"),
        (GAUSSIAN, {"sigma": 0}, "got 0 at row 0"),
        (GAUSSIAN, {"sigma": [[1, INF], [1, INF]]}, "No arm sees arm 1"),
        (GAUSSIAN, {"losses": "beta"}, "means="),
    ],
)
def test_bad_options(env_id, options, message):
    with pytest.raises(ValueError, match=message):
        gym.make(env_id, **options)
