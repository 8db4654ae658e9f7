"""The generalist, its simulator and its trainer."""

import gymnasium as gym
import numpy as np
import pytest
from scipy.special import expit, logit

from fbg_agents import compare, learned, make, online
from fbg_agents.learned import policy_file
from fbg_agents.learned.generalist import evolution, mixture, rule
from fbg_agents.learned.generalist.beliefs import new_beliefs
from fbg_agents.learned.generalist.simulator import (
    NEVER,
    Episode,
    Graphs,
    Noise,
    noisy_loss,
    simulate,
)
from fbg_agents.learned.pretrained import FILES, STATIONARY_GENERALIST
from fbg_agents.results.statistics import estimate
from fbg_gym import InputError
from fbg_gym.graphs import FeedbackGraph, families
from fbg_gym.kernels.random import fold, unit

NETWORK = learned.Generalist().network
BANDIT_2 = families.bandit(2).rows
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


@pytest.mark.parametrize(
    ("env", "options"),
    [
        ("informed", {"graph": "cycle:8", "losses": "piecewise:segments=5", "horizon": 4000}),
        ("hidden", {"graph": "bandit:4", "losses": "piecewise:segments=8", "horizon": 4000}),
        ("revealing-action", {"n_arms": 6, "horizon": 2000}),
        ("revealing-action", {"n_arms": 15, "horizon": 2000, "reveal": "hidden"}),
        ("pricing", {"n_arms": 20, "horizon": 5000}),
    ],
)
def test_it_is_far_better_where_the_usual_assumptions_fail(env, options):
    agents = ["generalist", "ts-n"]
    results = compare(env, agents, seeds=30, metrics="dynamic-regret", **QUICK, **options)
    mine, theirs = (results.metric("dynamic-regret", agent) for agent in agents)
    assert estimate(mine - 0.6 * theirs).high < 0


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
    graph = families.star(6)
    known = {"horizon": 40, "reveal": reveal}
    env = gym.make("FeedbackGraph-Hidden-v0", graph=graph, **known)
    policy = make("generalist", env, seed=3)
    obs, _ = env.reset(seed=3)
    learner = online("generalist", graph=graph, seed=3, **known)
    for _ in range(40):
        arm = learner.choose()
        assert arm == policy.predict(obs)[0]
        obs, *_, info = env.step(arm)
        learner.observe({i: obs["losses"][i] for i in np.flatnonzero(obs["observed"])})
    assert info["regret"] == compare(env, "generalist", seeds=[3], **QUICK).regret.item()
    with pytest.raises(InputError, match="needs the horizon"):
        online("generalist", n_arms=6)


def feed(losses, network=NETWORK):
    """The beliefs after one arm of two has shown these losses, and the round of the first alarm."""
    beliefs = new_beliefs(2, len(losses))
    stream = np.zeros(2, np.int64)
    first = None
    for t, loss in enumerate(losses):
        rule.decide(network, beliefs, BANDIT_2, True, stream)
        rule.observe(network, beliefs, 0, 0, float(loss))
        rule.end_round(network, beliefs, 0, 1, True)
        assert np.isfinite(beliefs.indices).all()
        if first is None and beliefs.shared["C"][0]:
            first = t
    return beliefs, first


@pytest.mark.parametrize("loss", [0.0, 0.3, 1.0])
def test_constant_losses_raise_no_alarm_and_leave_its_indices_finite(loss):
    beliefs, alarm = feed([loss] * 1000)
    assert alarm is None
    assert beliefs.arms["m"][0] == pytest.approx(loss, abs=0.01)


@pytest.mark.parametrize(("before", "after"), [(0.1, 0.6), (0.9, 0.4), (0.01, 0.3)])
def test_a_change_of_a_coin_is_noticed_and_the_old_mean_forgotten(before, after):
    losses = np.random.default_rng(0).random(1000) < np.repeat([before, after], 500)
    beliefs, alarm = feed(losses)
    assert 500 <= alarm < 600
    assert beliefs.arms["m"][0] == pytest.approx(after, abs=0.1)


def test_a_small_change_is_noticed_at_once_where_losses_hardly_vary():
    assert 300 <= feed([0.5] * 300 + [0.52] * 300)[1] < 315


def test_on_coins_the_bets_are_likelihood_ratios_of_a_shift_in_the_odds():
    beliefs, _ = feed([1, 0, 0, 0] * 4)
    arm = beliefs.arms[0]
    small, large = beliefs.shared[0]["odds"]
    shifted = expit(logit(0.25) + np.log([small, 1 / small, large, 1 / large]))
    assert arm["p"] == 0.25
    np.testing.assert_allclose(1 + arm["stakes"] * 0.75, shifted / 0.25, rtol=1e-6)
    np.testing.assert_allclose(1 - arm["stakes"] * 0.25, (1 - shifted) / 0.75, rtol=1e-6)


def test_each_arm_played_has_the_least_index_of_the_documented_rule():
    rng = np.random.default_rng(0)
    edges = rng.random((6, 6)) < 0.5
    graph = FeedbackGraph(edges, self_loops="as-given")
    means = rng.random(6)
    beliefs = new_beliefs(6, 200)
    stream = np.zeros(2, np.int64)
    arms = beliefs.arms
    shared = beliefs.shared[0]
    for _ in range(200):
        played = rule.decide(NETWORK, beliefs, graph.rows, True, stream)
        best, second = np.sort(arms["m"])[:2]
        gap = np.where(arms["m"] == best, shared["lead"] * (second - best), arms["m"] - best)
        V = (edges & ~np.eye(6, dtype=bool)) @ (arms["g"] * np.maximum(0, arms["b_side"] - gap))
        index = arms["m"] - np.diag(edges) * arms["b"] - V / (1 + V / shared["V_max"])
        assert index[played] == pytest.approx(index.min(), abs=1e-12)
        for v in np.flatnonzero(edges[played]).tolist():
            rule.observe(NETWORK, beliefs, played, v, float(rng.random() < means[v]))
        rule.end_round(
            NETWORK, beliefs, played, int(edges[played].sum()), bool(edges[played, played])
        )


@pytest.mark.parametrize(
    ("env", "options", "regret"),
    [
        ("meta-star", {}, 47.427927),
        ("uninformed", {"graph": "karate", "losses": "beta"}, 10.877948),
        ("hidden", {"losses": "piecewise:segments=3", "horizon": 6000}, -203.987797),
        ("loopless-clique", {}, 188.974322),
        ("revealing-action", {"reveal": "hidden"}, 593.659577),
        ("pricing", {}, 326.43),
    ],
)
def test_a_file_of_version_2_plays_as_it_did(env, options, regret):
    """The figures are those of release 0.2.0, with this very file."""
    with np.load(STATIONARY_GENERALIST) as stored:
        assert "survey" in stored
    results = compare(env, str(STATIONARY_GENERALIST), seeds=5, env_kwargs=options, **QUICK)
    assert results.regret.sum() == pytest.approx(regret, abs=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("reveal", "graph", "losses", "p", "known_from"),
    [
        ("hidden", "erdos-renyi:10,p=0.1", "bernoulli", 0.1, NEVER),
        ("informed", "erdos-renyi:10,p=0.1", "bernoulli", 0.1, 1),
        ("uninformed", "star:10", "bernoulli", 0.0, 2),
        ("hidden", "loopless-clique:10", "piecewise:segments=2", 0.0, NEVER),
    ],
)
def test_the_simulator_gives_the_regret_of_the_envs(reveal, graph, losses, p, known_from):
    fixed = families.star(10) if losses == "bernoulli" else families.loopless_clique(10)
    ends = np.array([60] if losses == "bernoulli" else [30, 60])
    graphs = Graphs(fixed.rows, p, known_from)
    rng = np.random.default_rng(0)
    episodes = (
        Episode(graphs, Noise(), rng.random((len(ends), 10)), ends, np.zeros(0), key)
        for key in range(1600)
    )
    simulated = np.array([simulate(NETWORK, episode) for episode in episodes])
    options = {"graph": graph, "losses": losses, "horizon": 60, "metrics": "dynamic-regret"}
    played = compare(reveal, "generalist", seeds=1600, **options, **QUICK)
    difference = simulated - played.metric("dynamic-regret", "generalist")[:, -1]
    assert abs(difference.mean()) < 3 * difference.std() / np.sqrt(1600) < 0.1 * simulated.mean()


@pytest.mark.parametrize("coins", [True, False])
def test_simulated_losses_have_the_means_that_are_scored(coins):
    losses = [noisy_loss(Noise(coins, 0.5, 0.4), 0.2, unit(fold(7, n))) for n in range(4000)]
    assert np.mean(losses) == pytest.approx(0.5 + 0.4 * (0.2 - 0.5), abs=0.004)


@pytest.mark.slow
def test_the_mixture_draws_games_that_can_be_learned():
    rng = np.random.default_rng(0)
    drawn = [mixture.draw_family(rng) for _ in range(200)]
    assert {family.kind for family in drawn} == set(mixture.KINDS)
    assert {family.change for family in drawn} == {"", *mixture.CHANGES}
    for family in drawn:
        episode = family.draw_episode(rng)
        assert episode.ends[-1] == family.horizon and (np.diff(episode.ends) >= 0).all()
        assert episode.means.min() >= 0 and episode.means.max() <= 1
        assert set(family.graphs.rows.indices.tolist()) == set(range(family.n_arms))
        assert (len(episode.biases) > 0) == (family.kind == "dependent")


@pytest.mark.slow
def test_training_resumes_to_the_same_weights_and_its_file_plays(tmp_path):
    def stop(now):
        if now.steps >= 20:
            raise KeyboardInterrupt

    straight = tmp_path / "a.npz"
    resumed = tmp_path / "b.npz"
    learned.train_generalist(straight, steps=40)
    with pytest.raises(KeyboardInterrupt):
        learned.train_generalist(resumed, steps=40, on_progress=stop)
    learned.train_generalist(resumed, steps=40)
    np.testing.assert_equal(policy_file.read(straight).arrays, policy_file.read(resumed).arrays)
    assert (policy_file.read(straight).arrays["shared"] != evolution.initial_network().shared).any()
    entries = [str(straight), learned.Generalist(weights=straight), "generalist"]
    regret = compare("meta-star", entries, seeds=20, **QUICK).regret
    assert (regret[0] == regret[1]).all() and (regret[0] != regret[2]).any()


def test_another_policys_file_is_refused():
    with pytest.raises(InputError, match="--policy generalist"):
        learned.Generalist(weights=FILES["ppo-hidden"])
