"""A model plays alike live, compiled and from its file, with all that it trained with."""

import shutil
import sys
import types

import gymnasium as gym
import numpy as np
import pytest
import torch
from sb3_contrib import ARS, QRDQN, TRPO, MaskablePPO, RecurrentPPO
from sb3_contrib.common.wrappers import ActionMasker
from stable_baselines3 import A2C
from stable_baselines3.common.vec_env import VecFrameStack, VecNormalize

import fbg_agents
from fbg_agents import compare, from_policy, from_sb3
from fbg_agents.learned import SharedArmPolicy, make_vec_env
from fbg_gym import InputError
from fbg_gym.wrappers import FlatObservation

HIDDEN = "FeedbackGraph-Hidden-v0"
T = 12
LSTM = {"policy_kwargs": {"lstm_hidden_size": 8}}
BUILDERS = {
    "ARS": lambda env: ARS("LinearPolicy", env),
    "QRDQN": lambda env: QRDQN("MlpPolicy", env, buffer_size=10),
    "TRPO": lambda env: TRPO("MlpPolicy", env),
    "RecurrentPPO": lambda env: RecurrentPPO("MlpLstmPolicy", env, **LSTM),
    "shared": lambda env: A2C(SharedArmPolicy, env),
}


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SB3_LOGDIR", str(tmp_path))
    torch.manual_seed(0)


def stats_env():
    return gym.make(HIDDEN, observation="stats", horizon=T)


def opinionated(model):
    for parameter in model.policy.parameters():
        parameter.data.normal_()
    return model


def scored(agent, env=HIDDEN, **options):
    return compare(env, {"it": agent}, seeds=3, horizon=T, workers=1, **options)


def regrets(agent, env=HIDDEN):
    return scored(agent, env).final_regret("it").tolist()


@pytest.mark.parametrize("name", BUILDERS)
def test_a_model_plays_alike_live_compiled_and_from_any_file(name):
    model = opinionated(BUILDERS[name](stats_env()))
    live = regrets(model)
    assert regrets(from_policy(model.predict)) == regrets(from_policy(model)) == live
    assert regrets(from_policy(model.policy)) == live
    model.save("run_0.5")
    model.policy = torch.compile(model.policy, backend="eager")
    model.save("BEST.ZIP")
    assert regrets(model) == regrets("run_0.5") == regrets("BEST.ZIP") == live


def test_a_file_plays_without_the_module_of_its_schedule(monkeypatch):
    module = types.ModuleType("trainer_elsewhere")
    exec("def schedule(left): return 0.001 * left", vars(module))
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, module.__name__, module)
        model = A2C("MlpPolicy", stats_env(), learning_rate=module.schedule)
        model.save("m.zip")
    assert regrets("m.zip") == regrets(model)


def test_a_file_that_is_not_what_its_name_says_is_never_unpickled(tmp_path):
    A2C("MlpPolicy", stats_env()).save("m.zip")
    shutil.copy("m.zip", "m.npz")
    (tmp_path / "cut.zip").write_bytes((tmp_path / "m.zip").read_bytes()[:999])
    with pytest.raises(InputError, match="rename it"):
        regrets("m.npz")
    with pytest.raises(InputError, match="not a whole model"):
        regrets("cut.zip")
    with pytest.raises(InputError, match="not a file from VecNormalize"):
        regrets("m.zip:normalize=m.zip")
    shutil.copy(fbg_agents.learned.pretrained.FILES["ppo-hidden"], "weights")
    assert regrets("weights") == regrets("ppo-hidden")


def test_statistics_that_a_model_has_lost_are_asked_for():
    envs = VecNormalize(make_vec_env(stats_env))
    model = opinionated(A2C("MlpPolicy", envs).learn(20))
    model.save("m.zip")
    envs.save("scale.pkl")
    for env in (None, stats_env(), VecNormalize(make_vec_env(stats_env))):
        with pytest.raises(InputError, match="rescaled observations"):
            regrets(A2C.load("m.zip", env))
    restored = A2C.load("m.zip", VecNormalize.load("scale.pkl", make_vec_env(stats_env)))
    assert regrets(restored) == regrets(model) != regrets(from_sb3(model, vec_wrappers=[]))


@pytest.mark.parametrize("norm_obs", [True, False])
@pytest.mark.parametrize("name", ["A2C", "ARS", "QRDQN"])
def test_a_file_needs_statistics_only_if_its_observations_were_rescaled(name, norm_obs):
    envs = VecNormalize(make_vec_env(stats_env, 2), norm_obs=norm_obs)
    model = opinionated(BUILDERS.get(name, lambda env: A2C("MlpPolicy", env))(envs).learn(20))
    model.save("m.zip")
    envs.save("scale.pkl")
    assert regrets("m.zip:normalize=scale.pkl") == regrets(model)
    if norm_obs:
        with pytest.raises(InputError, match="rescaled observations"):
            regrets("m.zip")
        with pytest.raises(InputError, match="no statistics"):
            regrets(from_sb3(model, vec_wrappers=VecNormalize))
    else:
        assert regrets("m.zip") == regrets(model)


def test_a_value_based_model_that_is_loaded_into_an_env_plays_as_before():
    model = opinionated(BUILDERS["QRDQN"](stats_env()).learn(20))
    model.save("m.zip")
    assert regrets(QRDQN.load("m.zip", stats_env())) == regrets(model)
    with pytest.raises(InputError, match="rescaled observations"):
        regrets(QRDQN.load("m.zip", VecNormalize(make_vec_env(stats_env))))


def test_stacked_statistics_are_not_taken_for_rescaled_ones():
    def stacked(envs):
        return VecFrameStack(envs, 3)

    model = opinionated(A2C("MlpPolicy", stacked(make_vec_env(stats_env))).learn(5))
    model.save("m.zip")
    assert regrets(model) == regrets(from_sb3(A2C.load("m.zip"), vec_wrappers=stacked))
    with pytest.raises(InputError, match="frame stack"):
        regrets("m.zip")


def test_a_training_wrapper_that_keeps_the_spaces_is_asked_for():
    def flipped(env):
        return gym.wrappers.TransformAction(env, lambda arm: 9 - arm, env.action_space)

    model = A2C("MlpPolicy", make_vec_env(stats_env, wrappers=flipped))
    model.save("m.zip")
    for agent in (model, "m.zip", A2C(SharedArmPolicy, flipped(stats_env()))):
        with pytest.raises(InputError, match="wrapped in TransformAction"):
            regrets(agent)
    assert regrets(from_sb3(model, wrappers=flipped)) != regrets(from_sb3(model, wrappers=[]))
    assert regrets(A2C("MlpPolicy", gym.wrappers.ClipReward(stats_env(), -0.5)))
    with pytest.raises(InputError, match="no statistics"):
        regrets(from_sb3(model, wrappers=gym.wrappers.NormalizeObservation))


def test_masks_are_used_from_a_file_or_asked_for():
    small = {"n_steps": 8, "batch_size": 8, "n_epochs": 1}
    sleeping = "FeedbackGraph-Sleeping-v0"
    model = MaskablePPO("MultiInputPolicy", gym.make(sleeping), **small).learn(8)
    model.save("sleeping.zip")
    assert regrets("sleeping.zip", sleeping) == regrets(model, sleeping)
    masked = ActionMasker(stats_env(), lambda env: np.arange(10) < 3)
    MaskablePPO("MlpPolicy", masked, **small).learn(8).save("masked.zip")
    with pytest.raises(InputError, match="trained with action masks"):
        regrets("masked.zip")


def test_a_recurrent_state_is_handed_out_and_taken_back_as_in_sb3():
    env = gym.make(HIDDEN, horizon=T)
    model = opinionated(RecurrentPPO("MultiInputLstmPolicy", env, **LSTM))
    policy = fbg_agents.make(from_sb3(model, deterministic=True), env)

    def episode(player, threaded=True):
        obs = env.reset(seed=0)[0]
        state = None
        arms = []
        for _ in range(T):
            arm, state = player.predict(obs, *[state] * threaded, deterministic=True)
            arms.append(int(arm))
            obs = env.step(arm)[0]
        return arms, np.round(state, 3).tolist()

    expected = episode(model)
    assert [episode(policy), episode(policy)] == [expected] * 2
    fresh = fbg_agents.make(from_sb3(model, deterministic=True), env)
    assert [episode(fresh, threaded=False), episode(fresh, threaded=False)] == [expected] * 2


def test_the_results_say_when_a_model_cannot_explore():
    def says(model):
        advice = "Train it on FeedbackGraph-HiddenRanked-v0, or on observation='stats'"
        return any("cannot explore" in note and advice in note for note in scored(model).notes)

    raw = gym.make(HIDDEN)
    assert says(A2C("MultiInputPolicy", raw)) and says(A2C("MlpPolicy", FlatObservation(raw)))
    assert says(A2C("MlpPolicy", VecNormalize(make_vec_env(HIDDEN, wrappers=FlatObservation))))
    flatten = gym.wrappers.FlattenObservation
    assert says(from_sb3(A2C("MlpPolicy", flatten(raw)), wrappers=flatten))
    assert not says(A2C("MlpPolicy", stats_env()))
    assert not says(RecurrentPPO("MultiInputLstmPolicy", raw, **LSTM))
    assert not says(A2C("MultiInputPolicy", VecFrameStack(make_vec_env(HIDDEN), 4)))


@pytest.mark.parametrize(
    ("name", "observation", "said", "unsaid"),
    [
        ("Contextual", "round", "depend on the features", "'stats'"),
        ("Contextual", "stats", "depend on the features", "'stats'"),
        ("Sleeping", "round", "observation='stats'", "Ranked"),
    ],
)
def test_the_advice_suits_the_setting(name, observation, said, unsaid):
    env = gym.make(f"FeedbackGraph-{name}-v0", observation=observation, horizon=T)
    model = A2C("MlpPolicy" if observation == "stats" else "MultiInputPolicy", env)
    (note,) = scored(model, env).notes
    assert said in note and unsaid not in note


def test_the_shared_policy_says_that_it_is_for_the_standard_setting():
    with pytest.raises(InputError, match="of the standard setting"):
        A2C(SharedArmPolicy, gym.make("FeedbackGraph-Sleeping-v0", observation="stats"))


def test_a_normalised_model_of_another_size_is_refused_for_its_size():
    model = A2C("MlpPolicy", VecNormalize(make_vec_env(stats_env))).learn(5)
    with pytest.raises(InputError, match=r"on 10 arms, not 50; .*HiddenRanked-v0 plays any number"):
        scored(model, n_arms=50)


@pytest.mark.parametrize("name", ["actor.pt", "actor.zip", "actor.checkpoint", "actor.onnx"])
def test_another_librarys_file_points_to_from_policy(name, tmp_path):
    torch.save(torch.nn.Linear(31, 10).state_dict(), name)
    (tmp_path / "actor.onnx").write_bytes(b"no archive")
    with pytest.raises(InputError, match="from_policy"):
        regrets(name)


@pytest.mark.parametrize("name", ["TRPO", "RecurrentPPO", "shared", "QRDQN"])
def test_metrics_are_recorded_for_models(name):
    model = opinionated(BUILDERS[name](stats_env()))
    draws = name != "QRDQN"
    results = scored(model, metrics=["pulls", "means", "actions", *["probabilities"] * draws])
    means = results.metric("means", "it")
    gaps = means - means.min(axis=1, keepdims=True)
    paid = (results.metric("pulls", "it") * gaps).sum(axis=1)
    np.testing.assert_allclose(paid, results.final_regret("it"))
    if draws:
        chances = results.metric("probabilities", "it")
        np.testing.assert_allclose(chances.sum(axis=2), np.ones((3, T)))
        played = results.metric("actions", "it")[..., None]
        assert np.take_along_axis(chances, played, axis=2).min() > 0
