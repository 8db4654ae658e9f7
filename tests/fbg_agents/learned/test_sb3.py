"""SB3's algorithms train on our envs, and the trained models enter comparisons."""

import gymnasium as gym
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO, RecurrentPPO
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common import env_util
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import (
    SubprocVecEnv,
    VecExtractDictObs,
    VecFrameStack,
    VecNormalize,
)

import fbg_agents
from fbg_agents import compare, from_sb3
from fbg_agents.cli import main
from fbg_agents.learned import SharedArmPolicy, make_vec_env
from fbg_agents.learned.scoring.sampling import pick
from fbg_agents.learned.scoring.sb3_probabilities import SB3Probabilities
from fbg_gym import InputError
from fbg_gym.wrappers import FlatObservation, RegretReward

IDS = [f"FeedbackGraph-{mode}-v0" for mode in ("Informed", "Uninformed", "Hidden")]
T = 25
SMALL_LSTM = {"lstm_hidden_size": 8}
ALGORITHMS = {
    "PPO": lambda env: PPO("MultiInputPolicy", env, n_steps=16, batch_size=16, n_epochs=1),
    "A2C": lambda env: A2C("MultiInputPolicy", env),
    "DQN": lambda env: DQN("MultiInputPolicy", env, buffer_size=100, learning_starts=8),
    "RecurrentPPO": lambda env: RecurrentPPO(
        "MultiInputLstmPolicy", env, n_steps=16, batch_size=16, n_epochs=1, policy_kwargs=SMALL_LSTM
    ),
}


@pytest.fixture(autouse=True)
def seeded_torch(tmp_path, monkeypatch):
    monkeypatch.setenv("SB3_LOGDIR", str(tmp_path))
    torch.manual_seed(0)


def assert_learns(model):
    before = torch.nn.utils.parameters_to_vector(model.policy.parameters()).detach()
    after = torch.nn.utils.parameters_to_vector(model.learn(32).policy.parameters())
    assert after.isfinite().all() and (after != before).any()


def opinionated(model):
    """Large weights, so that the model's play depends on all that it sees."""
    with torch.no_grad():
        for parameter in model.policy.parameters():
            parameter.normal_(0, 0.5)
    return model


def replay(policy, env, seed):
    obs, over = env.reset(seed=seed)[0], False
    while not over:
        obs, _, over, _, info = env.step(policy.predict(obs)[0])
    return info["regret"]


def by_sb3s_predict(model, envs):
    """Each env's first regret under the model's own greedy ``predict``."""
    envs.seed(0)
    obs = envs.reset()
    state = None
    starts = np.ones(envs.num_envs, bool)
    for _ in range(T):
        actions, state = model.predict(obs, state, starts, deterministic=True)
        obs, _, starts, infos = envs.step(actions)
    return [info["regret"] for info in infos]


def regrets(agent, env_id=IDS[2], seeds=3, **options):
    return compare(env_id, {"it": agent}, seeds=seeds, horizon=T, **options).final_regret("it")


@pytest.mark.parametrize("env_id", IDS)
@pytest.mark.parametrize("name", ALGORITHMS)
@pytest.mark.slow
def test_algorithms_train_on_the_ids_as_they_come(env_id, name):
    for env in (env_id, env_util.make_vec_env(env_id, 2), make_vec_env(env_id, 2, horizon=5)):
        assert_learns(ALGORITHMS[name](env))


@pytest.mark.parametrize("env_id", IDS)
@pytest.mark.slow
def test_algorithms_train_through_subprocesses(env_id):
    # The workers of SB3's default start method have not imported fbg_gym.
    envs = env_util.make_vec_env(f"fbg_gym:{env_id}", 1, vec_env_cls=SubprocVecEnv)
    try:
        for build in ALGORITHMS.values():
            assert_learns(build(envs))
    finally:
        envs.close()


@pytest.mark.parametrize("name", ALGORITHMS)
def test_a_model_plays_in_compare_as_it_does_in_sb3(name):
    model = opinionated(ALGORITHMS[name](IDS[0]).learn(16))
    expected = by_sb3s_predict(model, env_util.make_vec_env(IDS[0], 3, env_kwargs={"horizon": T}))
    assert regrets(from_sb3(model, deterministic=True), IDS[0]).tolist() == expected


@pytest.mark.parametrize("name", ALGORITHMS)
def test_runs_depend_on_the_seed_alone_and_make_replays_them(name):
    model = opinionated(ALGORITHMS[name](IDS[2]))
    state = torch.get_rng_state()
    many = regrets(model, seeds=70, workers=2)
    assert torch.equal(state, torch.get_rng_state())
    assert regrets(model, seeds=[69, 5], workers=1).tolist() == [many[69], many[5]]
    env = gym.make(IDS[2], horizon=T)
    assert replay(fbg_agents.make(model, env, seed=69), env, 69) == many[69]


def test_probabilities_do_not_depend_on_the_rest_of_the_batch():
    policy = opinionated(PPO("MlpPolicy", gym.make(IDS[2], observation="stats"))).policy
    stats = np.random.default_rng(0).random((300, 31), np.float32)
    starts = np.ones(300, bool)
    alone = [SB3Probabilities(policy, False)(row[None], starts[:1])[0] for row in stats]
    np.testing.assert_array_equal(SB3Probabilities(policy, False)(stats, starts), alone)


def test_sampling_inverts_the_cumulative_weights():
    weights = np.tile([0, 1.0, 0, 3.0, 0], (4, 1))
    assert pick(weights, np.array([0, 0.24, 0.25, 0.999])).tolist() == [1, 1, 3, 3]


def test_normalisation_and_frame_stacks_are_copied_from_the_model():
    envs = VecNormalize(
        VecFrameStack(make_vec_env("hidden", 3, horizon=T, training=False, observation="stats"), 2)
    )
    model = opinionated(A2C("MlpPolicy", envs).learn(60))
    agent = from_sb3(model, deterministic=True)
    envs.training = False
    assert regrets(agent).tolist() == by_sb3s_predict(model, envs)


def test_a_models_own_wrappers_are_applied_and_scored_by_the_arms_played():
    def first_arm(env):
        return gym.wrappers.TransformAction(env, lambda arm: 0, env.action_space)

    model = A2C("MlpPolicy", FlatObservation(gym.make(IDS[2])))
    agent = from_sb3(model, wrappers=[FlatObservation, RegretReward, first_arm])
    table = np.tile([0.75] + [0.25] * 9, (T, 1))
    results = compare(IDS[2], agent, losses=table, seeds=2, checkpoints=[10])
    assert results.curves("A2C").tolist() == [[5, 12.5]] * 2


@pytest.mark.parametrize("options", [{"observation": "stats"}, {"wrappers": [FlatObservation]}])
def test_flat_rounds_and_statistics_of_one_size_are_told_apart(options):
    envs = make_vec_env("hidden", 3, horizon=T, training=False, **options)
    model = opinionated(A2C("MlpPolicy", envs))
    assert regrets(from_sb3(model, deterministic=True)).tolist() == by_sb3s_predict(model, envs)


class OnlyArmThree(gym.Wrapper):
    def action_masks(self):
        return np.arange(10) == 3


def test_a_maskable_model_gets_the_envs_masks():
    env = OnlyArmThree(gym.make(IDS[2]))
    model = MaskablePPO("MultiInputPolicy", env, n_steps=16, batch_size=16).learn(16)
    table = np.tile(np.arange(10) / 12, (T, 1))
    assert regrets(from_sb3(model, wrappers=OnlyArmThree), losses=table).tolist() == [T / 4] * 3
    policy = fbg_agents.make(model, env)
    assert policy.predict(env.reset()[0], action_masks=env.action_masks())[0] == 3


def test_models_play_with_a_switching_cost():
    envs = make_vec_env(
        "hidden", 3, horizon=T, training=False, switching_cost=0.5, observation="stats"
    )
    model = opinionated(A2C("MlpPolicy", envs))
    found = regrets(from_sb3(model, deterministic=True), env_kwargs={"switching_cost": 0.5})
    assert found.tolist() == by_sb3s_predict(model, envs)


def test_an_agent_keeps_the_weights_that_it_was_made_with():
    model = ALGORITHMS["A2C"](IDS[2]).learn(10)
    agent = from_sb3(model)
    before = regrets(agent)
    opinionated(model)
    assert regrets(agent).tolist() == before.tolist() != regrets(model).tolist()


def test_a_model_that_does_not_fit_is_refused_with_the_reason():
    model = ALGORITHMS["A2C"](IDS[0])
    with pytest.raises(InputError, match="trained on 10 arms, not 5"):
        regrets(model, IDS[0], n_arms=5)
    with pytest.raises(InputError, match="no observation of this hidden problem"):
        regrets(model)
    with pytest.raises(InputError, match="for training only"):
        regrets(from_sb3(model, wrappers=lambda env: RegretReward(env)), IDS[0])
    with pytest.raises(InputError, match="observation= and the wrappers"):
        fbg_agents.make(model, gym.make(IDS[0], observation="stats"))
    with pytest.raises(InputError, match="VecExtractDictObs"):
        from_sb3(A2C("MlpPolicy", VecExtractDictObs(make_vec_env("hidden"), "losses")))
    with pytest.raises(InputError, match="observation='stats'"):
        PPO(SharedArmPolicy, FlatObservation(gym.make(IDS[2])))


def test_a_saved_model_enters_the_command_line(tmp_path, capsys):
    envs = VecNormalize(make_vec_env("hidden", observation="stats"))
    model = opinionated(A2C("MlpPolicy", envs).learn(20))
    model.save(tmp_path / "model.zip")
    envs.save(tmp_path / "scale.pkl")
    entry = f"{tmp_path}/model.zip:normalize={tmp_path}/scale.pkl"
    assert regrets(entry).tolist() == regrets(model).tolist()
    command = ["compare", "hidden", "--horizon", "5", "--no-files", "--agents"]
    assert main([*command, entry]) == 0
    assert main([*command, f"{tmp_path}/model.zip"]) == 2
    assert "rescaled observations" in capsys.readouterr().err


def test_the_shared_policy_treats_arms_alike_and_reads_edges_forwards():
    env = gym.make(IDS[0], observation="stats", graph="erdos-renyi:p=0.3")
    policy = PPO(SharedArmPolicy, env).policy
    env.reset(seed=0)
    obs = [env.step(arm)[0] for arm in range(8)][-1]

    def outputs(arms, graph):
        stats = torch.tensor(np.concatenate([arms.ravel(), obs[30:31], graph.ravel()]))[None]
        with torch.no_grad():
            return policy.mlp_extractor.forward_actor(stats)[0], policy.predict_values(stats)

    arms = obs[:30].reshape(3, 10)
    graph = obs[31:].reshape(10, 10)
    order = np.roll(range(10), 3)
    logits, value = outputs(arms, graph)
    relabelled = outputs(arms[:, order], graph[np.ix_(order, order)])
    torch.testing.assert_close(relabelled, (logits[order], value))
    graph[2, 7] = 1 - graph[2, 7]
    assert (outputs(arms, graph)[0] != logits).nonzero().ravel().tolist() == [2]


@pytest.mark.parametrize("env_id", IDS)
def test_a_shared_policy_trained_at_ten_arms_plays_fifty(env_id, tmp_path):
    small, large = (make_vec_env(env_id, 3, n_arms=k, observation="stats") for k in (10, 50))
    model = A2C(SharedArmPolicy, small, policy_kwargs={"width": 8})
    assert_learns(model)
    model.save(tmp_path / "model.zip")
    many = regrets(A2C.load(tmp_path / "model.zip"), env_id, n_arms=50)
    for observation in ("round", "stats"):
        env = gym.make(env_id, n_arms=50, horizon=T, observation=observation)
        assert replay(fbg_agents.make(model, env, seed=2), env, 2) == many[2]
    wider = A2C(SharedArmPolicy, large, policy_kwargs={"width": 8})
    wider.policy.load_state_dict(model.policy.state_dict())
    assert_learns(wider)


def test_a_learned_agent_works_in_evaluate_policy():
    envs = make_vec_env("meta-hidden", 3, seed=0, training=False, observation="stats", horizon=T)
    found = []

    def keep(variables, _):
        found.extend([variables["info"]["regret"]] if variables["done"] else [])

    evaluate_policy(fbg_agents.make("ppo-hidden", envs, seed=0), envs, 3, callback=keep)
    assert found == regrets("ppo-hidden", "meta-hidden").tolist()
