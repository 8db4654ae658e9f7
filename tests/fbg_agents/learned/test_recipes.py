"""The recipes, and the callback that watches a model learn."""

from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import torch
import yaml
from sb3_contrib import RecurrentPPO
from stable_baselines3 import A2C, DQN, PPO
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from fbg_agents import compare, learned
from fbg_agents.cli import main
from fbg_agents.learned import RegretCallback, recipe
from fbg_gym import InputError
from fbg_gym.envs.registry import RANKED_IDS

HELD_OUT = range(2**30, 2**30 + 6)


@pytest.mark.parametrize(
    ("algo", "algorithm"),
    {"ppo": PPO, "a2c": A2C, "dqn": DQN, "recurrent-ppo": RecurrentPPO}.items(),
)
def test_a_zip_is_sb3s_own_model_with_the_recipes_settings(algo, algorithm, tmp_path):
    out, tuned = tmp_path / "model.zip", recipe(algo)
    assert (
        main(["train", "--algo", algo, "--steps", "40", "--horizon", "10", "--out", str(out)]) == 0
    )
    model = algorithm.load(out)
    assert type(model.policy).__module__.startswith(("stable_baselines3", "sb3_contrib"))
    assert model.gamma == tuned.options["gamma"]
    observation = "round" if algo == "recurrent-ppo" else "stats"
    env = gym.make("FeedbackGraph-MetaHidden-v0", observation=observation)
    assert env.action_space.contains(int(model.predict(env.reset(seed=0)[0])[0]))
    assert compare("meta-hidden", str(out), seeds=2, horizon=10).seeds == (0, 1)


@pytest.mark.parametrize("name", ["ppo", "a2c", "dqn", "recurrent-ppo", "shared", "ranked"])
def test_a_recipe_builds_its_model_and_stays_as_it_was(name):
    tuned = recipe(name)
    model = tuned.model("meta-hidden", gamma=0.25)
    assert model.gamma == 0.25 and model.lr_schedule(0.5) == tuned.learning_rate / 2
    assert tuned == recipe(name)


def test_the_mixture_recipe_trains_stock_ppo_on_sizes_horizons_and_modes():
    tuned = recipe("mixture")
    model = tuned.model(tuned.make_env(n_envs=len(tuned.mixture)), batch_size=16).learn(1)
    assert type(model) is PPO and type(model.policy) is PPO.policy_aliases["MlpPolicy"]
    games = model.env.get_attr("game")
    for name in ("n_arms", "horizon", "reveal"):
        assert len({getattr(game, name) for game in games}) >= 3
    with pytest.raises(InputError, match="no mixture"):
        recipe("ppo").model()
    with pytest.raises(InputError, match=r"recipe\('ranked'\)"):
        tuned.model("hidden-ranked")


def test_the_zoo_file_holds_the_ranked_recipe():
    tuned = recipe("ranked")
    entries = yaml.safe_load(Path(learned.__file__).with_name("rl_zoo_ppo.yml").read_text())
    assert entries.keys() == RANKED_IDS.keys()
    for entry in entries.values():
        assert entry == {
            **tuned.options,
            "n_envs": tuned.n_envs,
            "n_timesteps": tuned.steps,
            "policy": "MlpPolicy",
            "learning_rate": f"lin_{tuned.learning_rate}",
            "policy_kwargs": tuned.network,
        }
    mixed = recipe("mixture")
    assert mixed.options | {"n_steps": tuned.options["n_steps"]} == tuned.options
    assert (mixed.network, mixed.learning_rate) == (tuned.network, tuned.learning_rate)


def test_a_loaded_policy_trains_on_with_its_recipe():
    tuned = recipe("shared")
    model = learned.load("ppo-hidden", tuned.make_env("meta-hidden"), gamma=0.5)
    assert {key: getattr(model, key) for key in tuned.options} == tuned.options | {"gamma": 0.5}
    alone = learned.load("ppo-hidden", gym.make("FeedbackGraph-Hidden-v0", observation="stats"))
    assert alone.gamma == tuned.options["gamma"] and alone.n_steps % alone.batch_size == 0


def test_an_unknown_recipe_names_the_others():
    with pytest.raises(InputError, match="'ppo'"):
        recipe("pop")


def trained(callback, **changes):
    tuned = recipe("a2c")
    model = tuned.model(tuned.make_env("meta-star", n_envs=4, horizon=20), seed=0, **changes)
    return model.learn(80, callback=callback)


def test_the_callback_logs_what_compare_gives_and_leaves_training_alone(tmp_path):
    callback = RegretCallback(eval_freq=40, seeds=6)
    model = trained(callback, tensorboard_log=str(tmp_path))
    model.logger.close()
    means = compare("meta-star", [model, "ts-n"], seeds=HELD_OUT, horizon=20).summary()["mean"]
    assert [step for step, _ in callback.history] == [0, 40, 80]
    assert (callback.history[-1][1], callback.level) == pytest.approx(tuple(means))
    events = EventAccumulator(str(tmp_path / "A2C_1")).Reload()
    for key, mean in zip(["eval/regret", "eval/regret_ts-n"], means, strict=True):
        assert events.Scalars(key)[-1].value == pytest.approx(mean)
    pairs = zip(model.policy.parameters(), trained(None).policy.parameters(), strict=True)
    assert all(torch.equal(*pair) for pair in pairs)


def test_the_callback_takes_another_problem_and_a_plain_env():
    env = gym.make("FeedbackGraph-MetaHidden-v0", horizon=10, observation="stats")
    own = RegretCallback(seeds=6, versus="uniform", eval_freq=100)
    other = RegretCallback("hidden", seeds=[1, 2], versus=None, env_kwargs={"horizon": 5})
    A2C("MlpPolicy", env, seed=0).learn(5, callback=[own, other])
    expected = compare(env, "uniform", seeds=HELD_OUT).final_regret("uniform")
    assert own.level == np.mean(expected) and other.level is None
    assert 0 < other.history[-1][1] < 5


def test_the_callback_refuses_a_rival_that_cannot_play():
    with pytest.raises(InputError, match="hedge cannot play"):
        trained(RegretCallback(versus="hedge"))
