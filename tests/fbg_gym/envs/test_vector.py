"""Both native vector envs against the ecosystem's own, which step single envs."""

import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from stable_baselines3.common import env_util
from stable_baselines3.common.vec_env import DummyVecEnv

import fbg_gym
from fbg_agents.learned import make_vec_env
from fbg_gym import InputError, wrappers
from fbg_gym.envs.vector import FeedbackGraphVectorEnv, setting_rounds
from fbg_gym.losses import Bernoulli, Normal
from fbg_gym.losses.process import KernelLosses, LossProcess
from fbg_gym.losses.table import Table

HIDDEN, INFORMED = "FeedbackGraph-Hidden-v0", "FeedbackGraph-Informed-v0"
N = 3


def random_losses(t, rng):
    return rng.random(4)


def random_graph(t, rng):
    return rng.random((4, 4)) < 0.3


def random_instance(rng):
    return {
        "losses": Bernoulli(rng.random(4)),
        "graph": random_graph(0, rng) | np.eye(4, dtype=bool),
    }


def follower(t, actions, rng):
    losses = rng.random(4) / 2
    losses[actions[-1:]] = 1
    return losses, random_graph(t, rng) | np.eye(4, dtype=bool)


class TablesOfAnyLength(LossProcess):
    """Its compiled parameters change shape between episodes, so only some can be stacked."""

    n_arms = 4

    def start(self, setup) -> KernelLosses:
        rng = setup.instance_rng()
        return Table(rng.random((rng.integers(2, 4), 4)), order="iid").start(setup)


PROBLEMS = {
    "default": {"horizon": 5},
    "fixed graph": {"graph": "star:4", "horizon": 5, "oracle_info": True},
    "graph per episode": {"graph": "erdos-renyi:6,p=0.4,redraw=episode", "horizon": 3},
    "no self-loops": {"graph": "loopless-clique:3", "horizon": 4, "instance_seed": 1},
    "sequence and table": {
        "graph": [np.eye(4), np.ones((4, 4)), np.tri(4)],
        "losses": np.random.default_rng(0).random((3, 4)),
    },
    "python": {"graph": random_graph, "losses": random_losses, "n_arms": 4, "horizon": 4},
    "partly compiled": {"losses": TablesOfAnyLength(), "horizon": 3},
    "switching cost": {"graph": "cycle:4", "horizon": 5, "switching_cost": 0.3},
    "switching cost in python": {
        "losses": random_losses,
        "n_arms": 4,
        "horizon": 4,
        "switching_cost": 0.7,
        "oracle_info": True,
    },
    "instance": {"instance": random_instance, "horizon": 3},
    "adversary": {"adversary": follower, "n_arms": 4, "horizon": 4},
    "normal": {"losses": Normal([-3, 0, 2, 40], sigma=2), "horizon": 4},
    "one arm, one round": {"n_arms": 1, "horizon": 1},
}


def assert_same(ours, theirs):
    assert data_equivalence(ours, theirs, exact=True), f"{ours}\n!=\n{theirs}"


def assert_same_play(ours, theirs, steps=14):
    assert ours.observation_space == theirs.observation_space
    assert ours.action_space == theirs.action_space
    assert_same(ours.reset(seed=7), theirs.reset(seed=7))
    ours.action_space.seed(0)
    disabled = ours.metadata["autoreset_mode"] is AutoresetMode.DISABLED
    for step in range(steps):
        actions = ours.action_space.sample()
        result = ours.step(actions)
        assert_same(result, theirs.step(actions))
        mask = result[2] if disabled else np.arange(N) == step - 1  # Puts the envs out of step.
        if mask.any():
            assert_same(*(envs.reset(options={"reset_mask": mask}) for envs in (ours, theirs)))


def pair(env_id, mode=AutoresetMode.NEXT_STEP, single=(), **options):
    theirs = gym.make_vec(env_id, N, "sync", {"autoreset_mode": mode}, single, **options)
    return gym.make_vec(env_id, N, autoreset_mode=mode, **options), theirs


@pytest.mark.parametrize("problem", PROBLEMS)
@pytest.mark.parametrize("observation", ["round", "stats", "graph"])
@pytest.mark.parametrize("reveal", ["informed", "uninformed", "hidden"])
def test_the_episodes_are_those_of_single_envs(problem, observation, reveal):
    for mode in AutoresetMode:
        options = {"reveal": reveal, "observation": observation, **PROBLEMS[problem]}
        ours, theirs = pair(HIDDEN, mode, **options)
        assert isinstance(ours, FeedbackGraphVectorEnv)
        assert_same_play(ours, theirs)


@pytest.mark.parametrize("env_id", fbg_gym.env_ids())
def test_every_id_vectorises(env_id):
    assert_same_play(*pair(env_id), steps=4)


@pytest.mark.parametrize("observation", ["round", "stats"])
def test_long_masks_with_few_ones(observation):
    graph = "erdos-renyi:600,p=0.003,seed=0"
    assert_same_play(*pair(HIDDEN, graph=graph, losses="beta", observation=observation))


def test_regret_in_hindsight_over_more_rounds_than_are_logged():
    table = np.random.default_rng(0).random((600, 3))
    assert_same_play(*pair(HIDDEN, losses=table), steps=610)


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("native", [True, False])
def test_batched_wrappers_equal_single_ones(mode, native):
    single = [wrappers.FlatObservation, wrappers.RegretReward]
    theirs = pair(INFORMED, mode, single, horizon=4)[1]
    ours = pair(INFORMED, mode, horizon=4)[not native]
    assert_same_play(wrappers.vector.RegretReward(wrappers.vector.FlatObservation(ours)), theirs)


@pytest.mark.parametrize("options", [{"render_mode": "rgb_array"}, {"max_episode_steps": 3}])
def test_what_the_core_cannot_do_falls_back_to_single_envs(options):
    ours, theirs = pair(HIDDEN, **options)
    assert isinstance(ours, SyncVectorEnv)
    assert_same_play(ours, theirs)


@pytest.mark.parametrize("actions", [[0, -1, 0], [0, 10, 0], [0, 1.5, 0], [0, 1], [[0], [1], [2]]])
def test_bad_actions_are_refused_and_change_nothing(actions):
    ours, theirs = pair(HIDDEN)
    ours.reset(seed=0), theirs.reset(seed=0)
    with pytest.raises(InputError, match=r"action of env|one per env"):
        ours.step(actions)
    assert_same(ours.step([1, 2, 3]), theirs.step([1, 2, 3]))


def test_too_many_large_observations_are_refused_before_they_are_made():
    with pytest.raises(InputError, match="observation='graph'"):
        gym.make_vec(INFORMED, 2000, graph="cycle:1000")
    with pytest.raises(InputError, match="fewer envs"):
        gym.make_vec("FeedbackGraph-Sleeping-v0", 10**9)


def test_stepping_without_an_episode_is_refused():
    envs = gym.make_vec(HIDDEN, 2, horizon=1, autoreset_mode="Disabled")
    with pytest.raises(gym.error.ResetNeeded):
        envs.step([0, 0])
    envs.reset(seed=[4, None])
    envs.step([0, 0])
    with pytest.raises(gym.error.ResetNeeded):
        envs.step([0, 0])


def test_only_shared_attributes_can_be_read():
    for envs in (gym.make_vec(HIDDEN, 2), make_vec_env(HIDDEN, 2)):
        assert [game.n_arms for game in envs.get_attr("game")] == [10, 10]
        with pytest.raises(AttributeError, match="no single envs"):
            envs.get_attr("disclosed_graph")


def test_a_pickled_vector_env_goes_on():
    envs = gym.make_vec("FeedbackGraph-MetaStar-v0", N, horizon=3, observation="stats")
    envs.reset(seed=0)
    envs.step([1, 2, 3])
    copied = pickle.loads(pickle.dumps(envs))
    for _ in range(6):
        assert_same(envs.step([4, 5, 6]), copied.step([4, 5, 6]))


def without_times(step):
    for info in step[3]:
        info.get("episode", {}).pop("t", None)
    return [dict(step[0]) if isinstance(step[0], dict) else step[0], *step[1:]]


@pytest.mark.parametrize(
    "problem", ["default", "fixed graph", "sequence and table", "python", "switching cost"]
)
@pytest.mark.parametrize("observation", ["round", "stats"])
@pytest.mark.parametrize("kind", ["bare", "shaped", "foreign"])
def test_the_sb3_vec_env_is_sb3s_own(problem, observation, kind):
    options = {"observation": observation, **PROBLEMS[problem]}
    used = [wrappers.FlatObservation, wrappers.RegretReward] if kind != "bare" else []
    if kind == "foreign":
        used.append(gym.Wrapper)
    ours = make_vec_env("informed", N, seed=5, wrappers=used, training=False, **options)
    assert isinstance(ours, DummyVecEnv) == (kind == "foreign")
    wrap = (lambda env: used[1](used[0](env))) if used else None
    theirs = env_util.make_vec_env(INFORMED, N, 5, env_kwargs=options, wrapper_class=wrap)
    assert ours.observation_space == theirs.observation_space
    assert_same(*(without_times([envs.reset(), 0, 0, []]) for envs in (ours, theirs)))
    for actions in np.random.default_rng(0).integers(4, size=(12, N)):
        expected = without_times(theirs.step(actions))
        for info in expected[3]:
            info.get("episode", {}).update(regret=info.get("regret"))
        assert_same(without_times(ours.step(actions)), expected)


@pytest.mark.parametrize("used", [[], [gym.Wrapper]])
def test_training_envs_shift_every_seed_out_of_the_evaluation_range(used):
    envs = make_vec_env("hidden", 2, wrappers=used, horizon=1)
    assert envs.seed(0) == [2**31, 2**31 + 1]
    envs.reset()
    single = gym.make(HIDDEN, horizon=1)
    single.reset(seed=2**31 + 1)
    assert envs.step(np.array([0, 0]))[3][1]["regret"] == single.step(0)[4]["regret"] > 0


@pytest.mark.parametrize("observation", ["round", "stats", "graph"])
def test_the_options_of_reset_hold_for_one_episode_of_the_copies_that_it_resets(observation):
    ours, theirs = pair(INFORMED, graph="star:4", horizon=3, observation=observation)
    own = {"graph": np.tri(4), "losses": Bernoulli([0, 1, 1, 0.5])}
    assert_same(*(envs.reset(seed=0, options=dict(own)) for envs in (ours, theirs)))
    for step in range(9):
        assert_same(ours.step([1, 2, 3]), theirs.step([1, 2, 3]))
        if step == 4:
            own["reset_mask"] = np.array([False, True, False])
            assert_same(*(envs.reset(options=dict(own)) for envs in (ours, theirs)))
    with pytest.raises(InputError, match="reset cannot set 'means'"):
        ours.reset(options={"means": [0, 1, 1, 0.5]})


SETTINGS = {
    "Sleeping": {},
    "Sleeping, informed": {"graph": "erdos-renyi:6,p=0.5", "reveal": "informed"},
    "Sleeping, in Python": {"graph": random_graph, "n_arms": 4, "reveal": "uninformed"},
    "Sleeping, switching": {"switching_cost": 0.5, "observation": "stats", "oracle_info": True},
    "Sleeping, as a graph": {"observation": "graph", "reveal": "uninformed"},
    "DependentSleeping": {},
    "Contextual": {"graph": "erdos-renyi:p=0.3", "reveal": "uninformed"},
    "Contextual, stats": {"observation": "stats"},
    "ContextualInventory": {},
    "FirstPrice": {},
    "FirstPrice, stats": {"observation": "stats"},
    "Noisy": {},
    "Noisy, in Python": {"losses": random_losses, "weights": np.tri(4) / 2 + np.eye(4) / 2},
    "Gaussian": {},
    "Combinations": {},
    "Routing": {"switching_cost": 1},
}


@pytest.mark.slow
@pytest.mark.parametrize("case", SETTINGS)
def test_settings_play_the_episodes_of_single_envs_across_blocks(case, monkeypatch):
    monkeypatch.setattr(setting_rounds, "_MOST_ROUNDS", 3)
    env_id = f"FeedbackGraph-{case.partition(',')[0]}-v0"
    for mode in AutoresetMode:
        ours, theirs = pair(env_id, mode, horizon=7, **SETTINGS[case])
        assert isinstance(ours, FeedbackGraphVectorEnv)
        assert_same_play(ours, theirs, steps=18)
    ours = pickle.loads(pickle.dumps(ours))
    ours.reset(seed=1), theirs.reset(seed=1)
    for arm in (0, 1, 0, 1, 1):
        assert_same(ours.step([arm] * N), theirs.step([arm] * N))
        ours = pickle.loads(pickle.dumps(ours))


def test_a_sleeping_vector_env_gives_its_action_masks():
    ours, theirs = pair("FeedbackGraph-Sleeping-v0")
    ours.reset(seed=0), theirs.reset(seed=0)
    assert_same(ours.call("action_masks"), theirs.call("action_masks"))


def test_a_setting_in_which_an_arm_does_not_see_its_loss_falls_back_to_single_envs():
    ours, theirs = pair("FeedbackGraph-Gaussian-v0", sigma=[[np.inf, 1], [1, 1]])
    assert isinstance(ours, SyncVectorEnv)
    assert_same_play(ours, theirs)
