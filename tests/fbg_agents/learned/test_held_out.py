"""No model is scored on what it trained on, and none reads a hidden loss while it is scored."""

import pickle
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from stable_baselines3 import A2C
from stable_baselines3.common import env_util
from stable_baselines3.common.vec_env import VecEnvWrapper

from fbg_agents import compare, from_policy, from_sb3, run_experiment
from fbg_agents.learned import load, make_vec_env, train
from fbg_agents.learned.training import stages
from fbg_gym import InputError
from fbg_gym.envs.fingerprints import data_of
from fbg_gym.losses import Table
from fbg_gym.losses.table import Log

HIDDEN = "FeedbackGraph-Hidden-v0"
STATS = {"observation": "stats", "horizon": 8}
TABLE = np.random.default_rng(0).random((8, 3))


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SB3_LOGDIR", str(tmp_path))


def trained(env, **options):
    return A2C("MlpPolicy", env, **options).learn(5)


def scored(agent, env=HIDDEN, seeds=4, **options):
    return compare(env, {"it": agent}, seeds=seeds, workers=1, **{"horizon": 8, **options})


def live_and_saved(model):
    model.save("m.zip")
    return model, "m.zip", A2C.load("m.zip")


@pytest.mark.parametrize(
    ("make", "seed", "expected"),
    [
        (lambda: gym.make(HIDDEN, **STATS), 1, (0, 2, 3, 4)),
        (lambda: env_util.make_vec_env(HIDDEN, 3, env_kwargs=STATS), 0, (3, 4, 5, 6)),
        (lambda: make_vec_env(HIDDEN, 2, seed=2, training=False, **STATS), None, (0, 1, 4, 5)),
        (lambda: make_vec_env(HIDDEN, 2, **STATS), 0, (0, 1, 2, 3)),
        (lambda: env_util.make_vec_env(HIDDEN, 2, seed=1, env_kwargs=STATS), None, (0, 3, 4, 5)),
        (lambda: make_vec_env(HIDDEN, 2, instance_seed=1, **STATS), 0, (0, 2, 3, 4)),
    ],
)
def test_a_count_passes_over_the_seeds_of_training_and_no_others(make, seed, expected):
    for agent in live_and_saved(trained(make(), seed=seed)):
        results = scored(agent)
        assert results.seeds == expected
        skipped = expected != (0, 1, 2, 3)
        assert ["skipped" in note for note in results.notes] == ([True] if skipped else [])
        assert scored(agent, seeds=list(expected)).seeds == expected


def test_a_pinned_instance_is_that_of_the_run_with_its_seed():
    pinned, free = (scored("ucb1", metrics="means", instance_seed=seed) for seed in (1, None))
    assert (pinned.metric("means", "it")[3] == free.metric("means", "it")[1]).all()


def test_a_list_that_overlaps_is_refused_unless_the_user_asks():
    model = trained(gym.make(HIDDEN, **STATS), seed=2)
    with pytest.raises(InputError, match=r"trained on seed 2 .*in_sample"):
        scored(model, seeds=range(4))
    results = scored(from_sb3(model, in_sample=True))
    assert results.seeds == (0, 1, 2, 3) and "in sample" in results.notes[0]


def test_a_sweep_holds_seeds_out_too():
    trained(gym.make(HIDDEN, **STATS), seed=1).save("m.zip")
    experiment = {"agents": ["m.zip", "ucb-n"], "problems": [{"env": HIDDEN, "horizon": 8}]}
    sweep = run_experiment({"seeds": 3, **experiment}, folder="counted", workers=1)
    assert list(sweep.seeds) == [0, 2, 3]
    with pytest.raises(InputError, match="trained on seed 1"):
        run_experiment({"seeds": [0, 1], **experiment}, folder="listed", workers=1)


def test_the_table_of_training_is_refused_in_any_form():
    np.savetxt("t.csv", TABLE, delimiter=",", header="a,b,c", comments="")
    for agent in live_and_saved(trained(make_vec_env(HIDDEN, losses="t.csv", **STATS))):
        for losses in ("t.csv", TABLE, TABLE[:, ::-1], TABLE[::-1], Table(TABLE, order="iid")):
            with pytest.raises(InputError, match="this very table"):
                scored(agent, losses=losses, graph="complete")
        assert scored(agent, losses=1 - TABLE).notes == ()
    assert "in sample" in scored("m.zip:in_sample=true", losses=TABLE).notes[0]


@pytest.mark.parametrize("env_id", [HIDDEN, "FeedbackGraph-HiddenRanked-v0"])
@pytest.mark.parametrize("problem", [{"losses": TABLE}, {"instance_seed": 3}])
def test_a_file_knows_the_data_of_a_plain_env(env_id, problem):
    for agent in live_and_saved(trained(gym.make(env_id, **problem, **STATS))):
        with pytest.raises(InputError, match="this very"):
            scored(agent, **problem)


def test_the_tag_on_an_action_space_unpickles_without_this_package():
    space = gym.make(HIDDEN, losses=TABLE).action_space
    assert b"table:" in pickle.dumps(space) and b"fbg_gym" not in pickle.dumps(space)


def test_other_rows_with_the_same_totals_are_other_data():
    def data(losses):
        return data_of(gym.make(HIDDEN, losses=losses).unwrapped.game)

    assert data([[0, 0], [1, 1]]) != data([[0, 1], [1, 0]]) != data([[0, 1], [0, 1]])
    assert data(Log("aab", [0, 0, 1])) == data(Log("baa", [1, 0, 0])) != data(Log("aab", [0, 1, 0]))


def test_each_table_that_a_function_makes_is_trained_on_and_known():
    tables = iter([TABLE, TABLE / 2])
    envs = make_vec_env(lambda: gym.make(HIDDEN, losses=next(tables), **STATS), 2)
    envs.reset()
    assert envs.step([0, 0])[1] == pytest.approx([-TABLE[0, 0], -TABLE[0, 0] / 2])
    trained(envs).save("m.zip")
    with pytest.raises(InputError, match="this very table"):
        scored("m.zip", losses=TABLE / 2)


def test_a_table_behind_a_named_problem_or_a_setting_is_known_too():
    for env_id, options in [
        ("FeedbackGraph-Pricing-v0", {"valuations": TABLE[:, 0]}),
        ("FeedbackGraph-Sleeping-v0", {"losses": Table(TABLE, order="iid")}),
    ]:
        model = trained(gym.make(env_id, **options, **STATS))
        with pytest.raises(InputError, match="this very table"):
            scored(model, env_id, env_kwargs=options)


def test_a_pinned_instance_is_refused_and_another_is_not():
    model = trained(gym.make(HIDDEN, instance_seed=3, **STATS))
    with pytest.raises(InputError, match="this very instance"):
        scored(model, instance_seed=3, horizon=20)
    assert scored(model, instance_seed=4).seeds == scored(model).seeds == (0, 1, 2, 4)


@pytest.mark.parametrize("out", ["p.npz", "p.zip"])
def test_what_fbg_train_saves_names_its_table(out):
    problem = {"losses": TABLE, "graph": "bandit:3"}
    agents = [train(HIDDEN, out=out, steps=16, n_envs=2, env_kwargs=problem), out]
    if out.endswith(".npz"):
        agents.append(load(out, gym.make(HIDDEN, n_arms=3, **STATS)))
    for agent in agents:
        with pytest.raises(InputError, match="this very table"):
            scored(agent, **problem)
    assert "in sample" in scored(f"{out}:in_sample=true", **problem).notes[0]


MEANS = [0.2, 0.5, 0.8]


def coins(t, rng):
    return 1.0 * (rng.random(3) < MEANS)


@pytest.mark.parametrize("changed", ["table", "graph", "function", "code"])
def test_a_checkpoint_is_not_resumed_after_its_inputs_or_code_changed(changed, monkeypatch):
    np.savetxt("t.csv", TABLE, delimiter=",", header="a,b,c", comments="")
    Path("g.csv").write_text("source,target\na,b\nb,a\nb,c\n")
    problem = {"losses": coins if changed == "function" else "t.csv", "horizon": 8}
    problem["graph"] = "g.csv:directed=true"

    def stop(progress):
        if progress.steps:
            raise KeyboardInterrupt

    def run():
        train(HIDDEN, out="p.npz", steps=64, n_envs=2, env_kwargs=problem, on_progress=stop)

    for _ in range(2):  # Unchanged, it resumes.
        with pytest.raises(KeyboardInterrupt):
            run()
    if changed == "table":
        np.savetxt("t.csv", TABLE[::-1], delimiter=",", header="a,b,c", comments="")
    elif changed == "graph":
        Path("g.csv").write_text("source,target\na,b\nb,a\nc,b\n")
    elif changed == "function":
        monkeypatch.setitem(globals(), "MEANS", MEANS[::-1])
    else:
        monkeypatch.setattr(stages, "code_digest", lambda: "edited")
    with pytest.raises(InputError, match="other code" if changed == "code" else "other data"):
        run()


class KeepsRewards(gym.Wrapper):
    def __init__(self, env, kept):
        super().__init__(env)
        self.kept = kept

    def step(self, action):
        step = self.env.step(action)
        self.kept.append((step[1], step[4]))
        return step


@pytest.mark.parametrize(("arm", "reward"), [(0, -1), (1, 0)])
def test_a_wrapper_gets_the_reward_only_if_the_graph_shows_the_loss(arm, reward):
    kept = []
    agent = from_policy(lambda obs: np.full(2, arm), wrappers=lambda env: KeepsRewards(env, kept))
    results = scored(agent, seeds=2, graph="revealing-action:3", losses=np.ones((8, 3)))
    assert kept == [(reward, {})] * 16
    assert any("got the reward 0" in note for note in results.notes) == (reward == 0)


def test_the_wrapper_of_a_vec_env_gets_no_hidden_loss_either():
    kept = []

    class Keeps(VecEnvWrapper):
        def reset(self):
            return self.venv.reset()

        def step_wait(self):
            step = self.venv.step_wait()
            kept.extend(step[1])
            return step

    agent = from_sb3(A2C("MlpPolicy", gym.make(HIDDEN, **STATS)), vec_wrappers=Keeps)
    scored(agent, graph="loopless-clique", losses=np.ones((8, 10)))
    scored(agent, graph="bandit", losses=np.ones((8, 10)))
    assert kept == [0] * 32 + [-1] * 32
