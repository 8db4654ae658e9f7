"""The generalist, its simulator and its trainer."""

import gymnasium as gym
import numpy as np
import pytest

from fbg_agents import compare, learned, make, online
from fbg_agents.learned import policy_file
from fbg_agents.learned.generalist import evolution, mixture, rule
from fbg_agents.learned.pretrained import FILES
from fbg_agents.results.statistics import estimate
from fbg_gym import InputError
from fbg_gym.graphs import families
from fbg_gym.kernels.random import fold, unit

NETWORK = learned.Generalist().network
QUICK = {"checkpoints": 1, "workers": 1}


def test_the_shipped_file_is_small_and_from_the_default_command():
    training = policy_file.read(FILES["generalist"]).header["training"]
    assert FILES["generalist"].stat().st_size < 300_000
    default = evolution.Evolution(evolution.EPISODES, 0, evolution.LEARNING_RATE)
    assert default.plan.items() <= training.items() and training["stage"] == default.n_stages


@pytest.mark.parametrize(
    ("env", "options"),
    [
        ("meta-hidden", {}),
        ("meta-star", {"n_arms": 50}),
        ("informed", {"graph": "erdos-renyi:15,p=0.1", "horizon": 200}),
        ("uninformed", {"graph": "les-miserables", "horizon": 500}),
        ("hidden", {"graph": "les-miserables", "horizon": 2000}),
        ("bandit", {"losses": "beta:concentration=30"}),
    ],
)
def test_it_is_clearly_better_than_thompson_sampling(env, options):
    mine, theirs = compare(env, ["generalist", "ts-n"], seeds=100, **QUICK, **options).regret
    assert estimate(mine - 0.8 * theirs).high < 0


def test_it_reads_a_fixed_graph_once_that_has_been_shown():
    informed, uninformed, hidden = (
        compare(
            "meta-star", "generalist", seeds=100, n_arms=50, reveal=reveal, **QUICK
        ).regret.mean()
        for reveal in ("informed", "uninformed", "hidden")
    )
    assert informed < uninformed + 1 < 0.8 * hidden


@pytest.mark.parametrize("reveal", ["informed", "uninformed", "hidden"])
def test_it_plays_one_arm_and_thousands(reveal):
    assert not compare(reveal, "generalist", n_arms=1, horizon=5, seeds=2, **QUICK).regret.any()
    many = {"graph": "star:2000", "horizon": 300, "seeds": 2}
    mine, theirs = compare(reveal, ["generalist", "ts-n"], **many, **QUICK).regret
    assert (mine < theirs).all()


@pytest.mark.parametrize("reveal", ["informed", "uninformed", "hidden"])
def test_make_and_online_replay_a_run(reveal):
    graph, known = families.star(6), {"horizon": 40, "reveal": reveal}
    env = gym.make("FeedbackGraph-Hidden-v0", graph=graph, **known)
    policy, obs = make("generalist", env, seed=3), env.reset(seed=3)[0]
    learner = online("generalist", graph=graph, seed=3, **known)
    for _ in range(40):
        arm = learner.choose()
        assert arm == policy.predict(obs)[0]
        obs, *_, info = env.step(arm)
        learner.observe({i: obs["losses"][i] for i in np.flatnonzero(obs["observed"])})
    assert info["regret"] == compare(env, "generalist", seeds=[3], **QUICK).regret.item()
    with pytest.raises(InputError, match="needs the horizon"):
        online("generalist", n_arms=6)


@pytest.mark.parametrize("loss", [0.0, 0.3, 1.0])
def test_constant_losses_leave_its_scores_finite(loss):
    beliefs, stream = rule.new_beliefs(3, 3000), np.zeros(2, np.int64)
    for _ in range(3000):
        arm = rule.decide(NETWORK, beliefs, families.bandit(3).rows, True, stream)
        rule.observe(NETWORK, beliefs, arm, loss)
        rule.end_round(beliefs, arm, 1, True)
        assert np.isfinite(beliefs.scores).all()
    assert beliefs.arms["mean"][arm] == pytest.approx(loss, abs=0.01)


@pytest.mark.parametrize(
    ("reveal", "graph", "p", "known_from"),
    [
        ("hidden", "erdos-renyi:10,p=0.1", 0.1, mixture.NEVER),
        ("informed", "erdos-renyi:10,p=0.1", 0.1, 1),
        ("uninformed", "star:10", 0.0, 2),
    ],
)
def test_the_simulator_gives_the_regret_of_the_envs(reveal, graph, p, known_from):
    family = mixture.Family(10, 60, families.star(10).rows, p, known_from, 1.0, 1.0, 0.0)
    rng, weights = np.random.default_rng(0), np.concatenate([part.ravel() for part in NETWORK])
    simulated = np.array([evolution.regrets(family, [weights], rng)[0] for _ in range(1600)])
    played = compare(reveal, "generalist", graph=graph, horizon=60, seeds=1600, **QUICK)
    difference = simulated - played.final_regret("generalist")
    assert abs(difference.mean()) < 3 * difference.std() / np.sqrt(1600) < 0.1 * simulated.mean()


@pytest.mark.parametrize("coins", [True, False])
def test_simulated_losses_have_the_means_that_are_scored(coins):
    family = mixture.Family(2, 1, families.bandit(2).rows, 0.0, 1, 1.0, 1.0, 0.0, coins, 0.5, 0.4)
    losses = [mixture._loss(family, 0.2, unit(fold(7, n))) for n in range(4000)]
    assert np.mean(losses) == pytest.approx(0.5 + 0.4 * (0.2 - 0.5), abs=0.004)


def test_training_resumes_to_the_same_weights_and_its_file_plays(tmp_path):
    def stop(now):
        if now.steps >= 20:
            raise KeyboardInterrupt

    straight, resumed = tmp_path / "a.npz", tmp_path / "b.npz"
    learned.train_generalist(straight, steps=40)
    with pytest.raises(KeyboardInterrupt):
        learned.train_generalist(resumed, steps=40, on_progress=stop)
    learned.train_generalist(resumed, steps=40)
    np.testing.assert_equal(policy_file.read(straight).arrays, policy_file.read(resumed).arrays)
    assert policy_file.read(straight).arrays["output"].any()  # It starts at zero.
    entries = [str(straight), learned.Generalist(weights=straight), "generalist"]
    regret = compare("meta-star", entries, seeds=5, **QUICK).regret
    assert (regret[0] == regret[1]).all() and (regret[0] != regret[2]).any()


def test_another_policys_file_is_refused():
    with pytest.raises(InputError, match="--policy generalist"):
        learned.Generalist(weights=FILES["ppo-hidden"])
