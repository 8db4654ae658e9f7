"""collect: histories are the agent's own runs, and replay exactly."""

import gymnasium as gym
import numpy as np
import pytest

import fbg_agents
from fbg_agents import collect, from_policy
from fbg_agents.experiments import histories as module
from fbg_gym import InputError
from fbg_gym.envs.registry import resolve_id
from fbg_gym.wrappers import FlatObservation, RankedArms, RegretReward
from support import FollowTheLeader

TABLE = np.array([[0.0, 1, 0.5], [1, 0, 0.25], [1, 1, 0.25], [0, 0, 0]])


def assert_replays(histories, env, agent=None):
    """Step the env by hand. If ``agent`` is given, it must choose the same actions."""
    stored = histories["observations"]
    for e, seed in enumerate(histories["seeds"].tolist()):
        policy = agent and fbg_agents.make(agent, env, seed=seed)
        obs = env.reset(seed=seed)[0]
        for t, action in enumerate(histories["actions"][e]):
            is_dict = isinstance(stored, dict)
            kept = {key: stored[key][e, t] for key in stored} if is_dict else stored[e, t]
            np.testing.assert_equal(kept, obs)
            assert policy is None or policy.predict(obs)[0] == action
            obs, reward, over, _, _ = env.step(action)
            assert histories["rewards"][e, t] == np.float32(reward)
            if over:
                break
        assert over
        assert (histories["actions"][e, t + 1 :] == -1).all()


@pytest.mark.parametrize(
    ("name", "agent", "options"),
    [
        ("informed", "ts-n", {"horizon": 9}),
        ("uninformed", FollowTheLeader, {"horizon": 9, "switching_cost": 0.5}),
        ("hidden", FollowTheLeader, {"horizon": 9, "losses": lambda t, rng: rng.random(10)}),
        ("sleeping", FollowTheLeader, {"horizon": 9}),
        ("identification", "dominating-elimination", {"horizon": 400, "losses": "bernoulli:0,1"}),
        ("inventory", "optimistic-vi", {"horizon": 40}),
    ],
)
@pytest.mark.slow
def test_histories_are_the_agents_runs_and_replay_exactly(name, agent, options):
    histories = collect(name, agent, episodes=3, env_kwargs=options)
    assert_replays(histories, gym.make(resolve_id(name), **options), agent)


@pytest.mark.parametrize(
    ("name", "observation", "replayed_in"),
    [
        ("informed", "stats", ("informed", {"observation": "stats"})),
        ("informed", "ranked", ("informed-ranked", {})),
        ("informed-ranked", None, ("informed-ranked", {})),
        ("informed-ranked", "round", ("informed", {})),
    ],
)
def test_any_observation_records_the_same_play(name, observation, replayed_in):
    options = {"graph": "random-star:6", "horizon": 9}
    histories = collect(name, "ts-n", 3, observation=observation, **options)
    env = gym.make(resolve_id(replayed_in[0]), **replayed_in[1], **options)
    assert_replays(histories, env)
    assert env.unwrapped.feedback.arm == collect("informed", "ts-n", 3, **options)["actions"][2, -1]


@pytest.mark.parametrize(
    "wrap", [FlatObservation, RegretReward, lambda env: RankedArms(env, 7, reads_graph=False)]
)
def test_histories_replay_in_the_wrapped_env_that_was_given(wrap):
    env = wrap(gym.make("FeedbackGraph-Informed-v0", graph="star:6", horizon=9))
    assert_replays(collect(env, "ts-n", 3), env)


def test_a_model_is_recorded_by_the_arms_that_it_played():
    slot_0 = from_policy(lambda obs: np.zeros(len(obs), int), observation="ranked")
    histories = collect("hidden", slot_0, 2, n_arms=30, horizon=20, observation="stats")
    means = histories["observations"][..., :30]
    chosen = np.take_along_axis(means, histories["actions"][..., None], axis=2)
    assert (chosen[..., 0] == means.min(axis=2)).all()


def test_each_episode_comes_with_its_truth():
    histories = collect("hidden", "ts-n", 4, horizon=3)
    env = gym.make("FeedbackGraph-Hidden-v0").unwrapped
    means = [env.game.run(seed).losses.means for seed in histories["seeds"].tolist()]
    np.testing.assert_equal(histories["means"], means)
    np.testing.assert_equal(histories["best_arm"], np.argmin(means, axis=1))
    replayed = collect("hidden", "ts-n", 2, losses=TABLE)
    assert "means" not in replayed
    assert replayed["best_arm"].tolist() == [2, 2]


def test_seeds_are_for_training_and_alone_decide_a_history(monkeypatch):
    whole = collect("hidden", "ts-n", 7, horizon=5, seed=1)
    assert whole["seeds"].tolist() == list(range(2**31 + 2**32, 2**31 + 2**32 + 7))
    monkeypatch.setattr(module, "_EPISODES_AT_ONCE", 3)
    np.testing.assert_equal(collect("hidden", "ts-n", 7, horizon=5, seed=1, workers=2), whole)


def test_it_shows_a_progress_bar(capsys):
    collect("hidden", "ts-n", 2, horizon=5, progress=True)
    shown = capsys.readouterr().err
    assert "Collecting" in shown and "100%" in shown


class NeverPlayed(fbg_agents.Agent):
    def choose(self, context):
        raise AssertionError("it was played")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"episodes": 10**9}, "episodes=1,000,000,000 of 1,000 rounds would take .* GB"),
        ({"episodes": 0}, "episodes must be"),
        ({"observation": "graph"}, "number of edges varies"),
        ({"observation": "stat"}, "Did you mean 'stats'"),
        ({"observation": "ranked", "n_arms": 11}, "slots=11"),
        ({"horizn": 5}, "Did you mean 'horizon'"),
    ],
)
def test_it_refuses_before_any_work(options, message):
    with pytest.raises(InputError, match=message):
        collect("hidden", NeverPlayed, **options)


def test_an_agent_that_cannot_play_is_refused():
    with pytest.raises(InputError, match="hedge cannot play"):
        collect("hidden", "hedge")
