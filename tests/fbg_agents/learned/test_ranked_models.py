"""A model from a ranked id plays any standard problem, with nothing to declare."""

import functools
import runpy
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import torch
from stable_baselines3 import A2C, DQN
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

import fbg_agents
from fbg_agents import compare, from_policy, from_sb3, learned
from fbg_agents.cli import main
from fbg_agents.learned import make_vec_env
from fbg_gym import InputError
from fbg_gym.envs.registry import ranked_id
from fbg_gym.wrappers import RankedArms

T = 15
SEEDS = [5, 6, 7]
HIDDEN_RANKED = ranked_id("hidden")
INFORMED_RANKED = ranked_id("informed")


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SB3_LOGDIR", str(tmp_path))
    torch.manual_seed(0)


def opinionated(model):
    for parameter in model.policy.parameters():
        parameter.data.normal_()
    return model


def regrets(agent, env="hidden", **options):
    results = compare(
        env, {"it": agent}, seeds=SEEDS, workers=1, env_kwargs={"horizon": T, **options}
    )
    assert results.notes == ()
    return results.final_regret("it").tolist()


def by_hand(choose, env):
    found = []
    for seed in SEEDS:
        obs = env.reset(seed=seed)[0]
        for _ in range(T):
            obs, *_, info = env.step(choose(obs))
        found.append(info["regret"])
    return pytest.approx(found)


def greedily(model):
    return lambda obs: model.predict(obs, deterministic=True)[0]


@pytest.mark.parametrize(
    ("problem", "options"),
    [
        ("Hidden", {"n_arms": 50}),
        ("Uninformed", {"graph": "cycle:3"}),
        ("Informed", {"graph": "star:300"}),
        ("RevealingAction", {}),
        ("Informed", {"switching_cost": 0.25}),
    ],
)
def test_a_model_plays_any_problem_live_and_from_its_file(problem, options):
    model = opinionated(DQN("MlpPolicy", HIDDEN_RANKED, buffer_size=10))
    model.save("m.zip")
    env_id = f"FeedbackGraph-{problem}-v0"
    expected = by_hand(greedily(model), RankedArms(gym.make(env_id, horizon=T, **options)))
    for agent in (model, "m.zip", from_policy(model.q_net, output="logits", deterministic=True)):
        assert regrets(agent, env_id, **options) == expected


@pytest.mark.parametrize("options", [{"slots": 4}, {"graph_in_obs": False}])
def test_a_model_keeps_its_slots_and_its_blindness_to_the_graph(options):
    env = gym.make(INFORMED_RANKED, graph="star", horizon=T, **options)
    model = opinionated(A2C("MlpPolicy", VecNormalize(DummyVecEnv([lambda: env]))).learn(20))
    model.save("m.zip")
    model.env.save("scale.pkl")
    expected = by_hand(lambda obs: greedily(model)(model.env.normalize_obs(obs)), env)
    entry = "m.zip:normalize=scale.pkl,deterministic=true"
    assert regrets(entry, "informed", graph="star") == expected


def test_ranked_arms_may_also_be_declared():
    model = opinionated(A2C("MlpPolicy", gym.make(HIDDEN_RANKED, slots=4)))
    for wrapper in (functools.partial(RankedArms, slots=4), lambda env: RankedArms(env, 4)):
        assert regrets(from_sb3(model, wrappers=wrapper)) == regrets(model)


def test_a_ranked_id_is_its_problem_to_every_other_agent():
    stats = opinionated(
        A2C("MlpPolicy", gym.make("FeedbackGraph-Informed-v0", observation="stats"))
    )
    for agent in ("ucb-n", "ppo-informed", stats):
        expected = regrets(agent, "informed")
        assert regrets(agent, "informed-ranked", slots=3) == expected
        assert regrets(agent, gym.make(INFORMED_RANKED)) == expected


def test_a_function_that_fits_any_box_gets_the_slots_only_if_it_is_told_or_on_a_ranked_id():
    def second(obs):
        return np.ones(len(obs[:, 0]), int)

    expected = by_hand(lambda obs: 1, gym.make(HIDDEN_RANKED, horizon=T))
    assert regrets(from_policy(second), "hidden-ranked") == expected
    assert regrets(from_policy(second, observation="ranked")) == expected
    assert regrets(from_policy(second, wrappers=RankedArms)) == expected
    with pytest.raises(InputError, match="observation='ranked', 'stats'"):
        regrets(from_policy(second))


def test_make_replays_a_run_and_probabilities_are_those_of_arms():
    model = A2C("MlpPolicy", HIDDEN_RANKED)
    results = compare(
        "hidden", model, seeds=[5], n_arms=30, horizon=T, metrics=["actions", "probabilities"]
    )
    env = gym.make(HIDDEN_RANKED, n_arms=30, horizon=T)
    policy = fbg_agents.make(model, env, seed=5)
    obs = env.reset(seed=5)[0]
    for t in range(T):
        listed = env.get_wrapper_attr("slot_arms")
        slot = policy.predict(obs)[0]
        obs = env.step(slot)[0]
        assert results.metric("actions", "A2C")[0, t] == listed[slot]
        assert results.metric("probabilities", "A2C")[0, t].nonzero()[0].tolist() == sorted(listed)


def test_what_a_ranked_model_cannot_play_is_named():
    model = A2C("MlpPolicy", HIDDEN_RANKED)
    with pytest.raises(InputError, match="not the sleeping one"):
        regrets(model, "sleeping")
    with pytest.raises(InputError, match="a ranked id"):
        fbg_agents.make(model, gym.make("FeedbackGraph-Hidden-v0"))


@pytest.mark.parametrize("out", ["p.npz", "p.zip"])
def test_fbg_train_takes_a_ranked_id(out):
    options = {"horizon": 10, "slots": 4, "graph_in_obs": False}
    model = learned.train("informed-ranked", out=out, steps=80, n_envs=4, env_kwargs=options)
    assert regrets(out, "meta-star", n_arms=20) == regrets(model, "meta-star", n_arms=20)
    if out == "p.npz":
        loaded = learned.load(out, gym.make(INFORMED_RANKED, **options))
        assert regrets(loaded, "meta-star") == regrets(model, "meta-star")


def test_fbg_train_takes_an_instance_function_from_a_file(tmp_path):
    (tmp_path / "mine.py").write_text("def instance(rng):\n    return {'graph': 'star:4'}\n")
    command = ["train", "hidden-ranked", "--instance", "mine.py:instance", "--horizon", "10"]
    assert main([*command, "--steps", "40"]) == 0
    assert len(regrets("policy.npz")) == len(SEEDS)


def test_a_script_that_is_given_only_the_id_trains_an_actor_that_can_be_scored():
    script = runpy.run_path(str(Path(__file__).parents[3] / "scripts" / "single_file_ppo.py"))
    actor = script["train"](f"fbg_gym:{HIDDEN_RANKED}", steps=1, seed=1).actor
    expected = by_hand(
        lambda obs: int(actor(torch.as_tensor(obs)).argmax()), gym.make(HIDDEN_RANKED, horizon=T)
    )
    assert regrets(from_policy(actor, output="logits", deterministic=True)) == expected


MIXTURE = [
    "hidden-ranked",
    ("informed-ranked", {"graph": "random-star:30", "horizon": 3}),
    ["uninformed-ranked", {"losses": np.random.default_rng(0).random((4, 3))}],
]


def test_a_mixture_plays_as_its_single_envs_do():
    def play(envs):
        rng = np.random.default_rng(0)
        seen = [envs.reset(), [game.n_arms for game in envs.get_attr("game")]]
        for _ in range(9):
            *step, infos = envs.step(rng.integers(10, size=5))
            for info in infos:
                info.get("episode", {}).pop("t", None)
            seen += [step, infos]
        return seen

    native = make_vec_env(MIXTURE, 5, seed=1, horizon=4)
    single = make_vec_env(MIXTURE, 5, seed=1, horizon=4, vec_env_cls=DummyVecEnv)
    assert not isinstance(native, DummyVecEnv)
    played = play(native)
    assert played[1] == [10, 30, 3, 10, 30]
    np.testing.assert_equal(played, play(single))


def test_every_table_of_a_mixture_counts_as_trained_on():
    A2C("MlpPolicy", make_vec_env(MIXTURE, 3)).learn(5).save("m.zip")
    with pytest.raises(InputError, match="this very table"):
        compare("hidden", "m.zip", **MIXTURE[2][1])


@pytest.mark.parametrize("cls", [None, DummyVecEnv])
@pytest.mark.parametrize(
    ("mixture", "message"),
    [
        (["hidden", ("hidden", {"n_arms": 5})], r"item 0 \(hidden\) has .* item 1 .*Discrete\(5\)"),
        (["hidden-ranked", "meta-star"], r"item 1 \(meta-star\).*ranked ids"),
        (["hidden"] * 3, "3 items"),
        (["hidden", 4], "Item 1 of the mixture is 4"),
        ([], "a list of ids"),
        (["hidden", "hiden"], "Unknown env 'hiden'"),
        (("hidden", {"observation": "graph"}), "SB3 cannot read"),
    ],
)
def test_a_bad_mixture_is_refused_by_name(mixture, message, cls):
    with pytest.raises(InputError, match=message):
        make_vec_env(mixture, 2, vec_env_cls=cls)
