"""``fbg train``, its files, and the policies that ship."""

import json
import subprocess
import sys
import zipfile

import gymnasium as gym
import numpy as np
import pytest
import torch
from stable_baselines3 import PPO

import fbg_agents
from fbg_agents import Context, Feedback, Problem, compare, learned
from fbg_agents.cli import main
from fbg_agents.learned import policy_file
from fbg_agents.learned.pretrained import FILES
from fbg_agents.learned.training.progress import TrainingDisplay
from fbg_agents.results.statistics import estimate
from fbg_gym import InputError
from fbg_gym.envs.vector.batch import Batch, row_of

TINY = ["train", "meta-star", "--steps", "400", "--horizon", "10", "--n-envs", "8"]


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def stop_at(steps):
    def on_progress(now):
        if now.steps >= steps:
            raise KeyboardInterrupt

    return on_progress


def upper_end(results, agent, rival, factor=1.0):
    """The top of the paired 95% interval of the agent's regret minus factor times the rival's."""
    return estimate(results.final_regret(agent) - factor * results.final_regret(rival)).high


@pytest.mark.slow
def test_a_short_run_ends_clearly_better_than_ucb_n():
    assert main(["train", "--steps", "4e5", "--horizon", "100"]) == 0
    results = compare("meta-hidden", ["policy.npz", "ucb-n"], seeds=200, horizon=100)
    assert upper_end(results, "policy.npz", "ucb-n", 0.6) < 0


def test_a_run_resumes_after_ctrl_c_to_the_same_weights(monkeypatch, tmp_path, capsys):
    assert main([*TINY, "--out", "straight.npz"]) == 0
    step, calls = Batch.step, iter(range(10**6))

    def interrupted(batch, actions):
        if next(calls) == 29:  # In the middle of the third stage.
            raise KeyboardInterrupt
        return step(batch, actions)

    monkeypatch.setattr(Batch, "step", interrupted)
    assert main(TINY) == 130
    assert not (tmp_path / "policy.npz").exists()
    assert main([*TINY, "--seed", "1"]) == 2
    assert "seed=0, not 1" in capsys.readouterr().err
    assert main([*TINY, "--json"]) == 0
    output = capsys.readouterr()
    assert "Resuming at step 160." in output.err and json.loads(output.out)["steps"] == 400
    np.testing.assert_equal(
        policy_file.read("policy.npz").arrays, policy_file.read("straight.npz").arrays
    )
    assert sorted(path.name for path in tmp_path.iterdir()) == ["policy.npz", "straight.npz"]


@pytest.mark.parametrize("algo", ["a2c", "dqn", "recurrent-ppo"])
def test_every_algorithm_resumes_to_the_same_weights(algo):
    options = {"algo": algo, "steps": 400, "n_envs": 8, "env_kwargs": {"horizon": 10}}
    learned.train(out="straight.npz", **options)
    with pytest.raises(KeyboardInterrupt):
        learned.train(out="resumed.npz", on_progress=stop_at(240), **options)
    halfway = policy_file.read("resumed.npz.checkpoint").arrays
    learned.train(out="resumed.npz", **options)
    resumed = policy_file.read("resumed.npz").arrays
    np.testing.assert_equal(resumed, policy_file.read("straight.npz").arrays)
    assert any((halfway[name] != weights).any() for name, weights in resumed.items())


def test_a_stopped_run_replaces_only_the_file_that_it_was_allowed_to(tmp_path):
    out, options = tmp_path / "p.npz", {"out": "p.npz", "steps": 40, "env_kwargs": {"horizon": 10}}
    out.write_text("old")
    with pytest.raises(KeyboardInterrupt):
        learned.train(overwrite=True, on_progress=stop_at(20), **options)
    assert out.read_text() == "old"
    out.write_text("newer")
    with pytest.raises(InputError, match="Move it away"):
        learned.train(**options)
    out.write_text("old")
    learned.train(**options)
    assert policy_file.read(out).header["training"]["stage"] == 4


def test_a_file_that_appears_during_training_is_kept_and_so_is_the_run(tmp_path):
    out, options = tmp_path / "p.npz", {"out": "p.npz", "steps": 40, "env_kwargs": {"horizon": 10}}
    with pytest.raises(InputError, match="written by something else"):
        learned.train(on_progress=lambda now: out.write_text("theirs"), **options)
    assert out.rename("theirs.npz").read_text() == "theirs"
    seen = []
    learned.train(on_progress=seen.append, **options)
    assert [now.steps for now in seen] == [40] and out.exists()


def test_an_input_is_never_replaced(tmp_path, capsys):
    with zipfile.ZipFile("losses.zip", "w") as archive:
        archive.writestr("losses.csv", "a,b\n" + "0,1\n" * 10)
    before = (tmp_path / "losses.zip").read_bytes()
    assert main(["train", "--losses", "losses.zip", "--out", "losses.zip", "--overwrite"]) == 2
    assert "is an input" in capsys.readouterr().err
    assert (tmp_path / "losses.zip").read_bytes() == before


def test_training_meets_no_evaluation_seed_and_leaves_global_generators_alone(monkeypatch):
    reset, seeds = Batch.reset, []

    def recorded(batch, envs, given=None):
        seeds.extend(seed for seed in given if seed is not None)
        reset(batch, envs, given)

    monkeypatch.setattr(Batch, "reset", recorded)
    before = torch.get_rng_state()
    learned.train(steps=400, n_envs=8, env_kwargs={"horizon": 10})
    assert seeds == list(range(2**31, 2**31 + 40))
    assert torch.equal(before, torch.get_rng_state())


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"policy": "mlp"},
        {"observation": "round", "reward": "loss"},
        {"algo": "a2c", "policy": "shared"},
        {"algo": "dqn", "observation": "round"},
        {"algo": "recurrent-ppo"},
    ],
)
def test_a_file_plays_as_the_model_that_it_came_from(options):
    small = {"horizon": 10}
    model = learned.train("meta-star", out="a/b.npz", steps=200, env_kwargs=small, **options)
    loaded = learned.load("a/b.npz", model.get_env())
    results = compare("meta-star", ["a/b.npz", model, {"loaded": loaded}], seeds=5, **small)
    assert (results.regret == results.regret[0]).all()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--out", "policy.pt"], "ends in .npz or .zip"),
        (["--algo", "sac"], "dqn, recurrent-ppo"),
        (["--algo", "dqn", "--policy", "shared"], "dqn trains the mlp policy"),
        (["--policy", "generalist"], "takes no env or n_envs or horizon"),
        (["--out", "taken.npz"], "exists"),
        (["--out", "taken.npz/policy.npz"], "Cannot write"),
        (["--policy", "shard"], "Did you mean 'shared'"),
        (["--policy", "shared", "--observation", "round"], "observation='stats'"),
        (["-o", "switching_cost=1"], "SB3 directly"),
        (["--steps", "0"], "steps must be"),
        (["--n-arms", "1000", "--horizon", "300"], "fewer arms"),
    ],
)
def test_bad_options_get_one_line(arguments, message, tmp_path, capsys):
    (tmp_path / "taken.npz").write_text("mine")
    assert main([*TINY, *arguments]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert (tmp_path / "taken.npz").read_text() == "mine"


def test_a_terminal_gets_a_bar(monkeypatch, capsys):
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("TERM", "xterm")
    display = TrainingDisplay()
    with display:
        learned.train(steps=40, env_kwargs={"horizon": 10}, on_progress=display.show)
    assert "━" in capsys.readouterr().err


def test_damaged_files_are_refused_and_nothing_is_unpickled(tmp_path):
    header, arrays = policy_file.read(FILES["ppo-hidden"])
    (tmp_path / "cut.npz").write_bytes(FILES["ppo-hidden"].read_bytes()[:5000])
    np.savez("pickled.npz", header=np.array([{}], object))
    np.savez("other.npz", regret=np.zeros(3))
    policy_file.write(tmp_path / "later.npz", policy_file.Saved(header | {"version": 99}, arrays))
    policy_file.write(tmp_path / "empty.npz", policy_file.Saved(header, {}))
    (tmp_path / "text.zip").write_text("no")
    for name, message in {
        "cut.npz": "not a policy file",
        "pickled.npz": "allow_pickle=False",
        "other.npz": "not a policy file",
        "later.npz": "version 99",
        "empty.npz": "has no",
        "absent.npz": "There is no file",
        "text.zip": "not a whole model",
    }.items():
        with pytest.raises(InputError, match=message):
            compare("meta-hidden", name, seeds=1)


@pytest.mark.parametrize("name", ["ppo-hidden", "ppo-informed"])
def test_a_shipped_file_is_small_and_matches_the_command_in_its_docstring(name):
    training = policy_file.read(FILES[name]).header["training"]
    assert FILES[name].stat().st_size < 300_000
    env = training["env"].split("-")[1].replace("Meta", "meta-").lower()
    assert f"fbg train {env} --steps {training['steps']}``" in learned.NAMES[name].__doc__


def test_a_file_of_version_1_plays_as_its_model_and_knows_its_instance(tmp_path):
    model = PPO("MlpPolicy", gym.make("FeedbackGraph-Hidden-v0", observation="stats"))
    arrays = {name: part.normal_().numpy() for name, part in model.policy.state_dict().items()}
    header = {"version": 1, "policy": "mlp", "observation": "stats", "n_arms": 10}
    header |= {"reads_graph": False, "training": {"env_kwargs": {"instance_seed": 7}}}
    policy_file.write(tmp_path / "old.npz", policy_file.Saved(header, arrays))
    regret = compare("hidden", ["old.npz", model], seeds=3, horizon=10, workers=1).regret
    np.testing.assert_array_equal(*regret)
    with pytest.raises(InputError, match="this very instance"):
        compare("hidden", "old.npz", instance_seed=7)


@pytest.mark.slow
def test_ppo_hidden_meets_its_targets():
    results = compare("meta-hidden", ["ppo-hidden", "ts-n", "index-n"], seeds=2000, checkpoints=1)
    mean = results.summary()["mean"]
    assert mean["ppo-hidden"] <= min(0.65 * mean["ts-n"], 1.05 * mean["index-n"])
    assert upper_end(compare("hidden", ["ppo-hidden", "ts-n"], seeds=256), "ppo-hidden", "ts-n") < 0


@pytest.mark.slow
def test_ppo_informed_gains_from_the_graph():
    rivals = ["ts-n", "greedy-n", "index-n:c=1.5", "ppo-informed:graph=false"]
    results = compare("meta-star", ["ppo-informed", *rivals], seeds=512, checkpoints=1)
    assert max(upper_end(results, "ppo-informed", rival) for rival in rivals) < 0


@pytest.mark.parametrize("name", ["ppo-hidden", "ppo-informed", "ppo-informed:graph=false"])
@pytest.mark.parametrize("observation", ["round", "stats"])
def test_make_replays_a_shipped_policy(name, observation):
    expected = compare("meta-star", name, seeds=9, horizon=80).final_regret(name)[8]
    env = gym.make("FeedbackGraph-MetaStar-v0", horizon=80, observation=observation)
    policy = fbg_agents.make(name, env, seed=8)
    obs = env.reset(seed=8)[0]
    for _ in range(80):
        obs, *_, info = env.step(policy.predict(obs)[0])
    assert info["regret"] == expected


@pytest.mark.parametrize("mode", gym.vector.AutoresetMode)
@pytest.mark.parametrize("name", ["ppo-hidden", "ppo-informed"])
def test_a_shipped_policy_plays_a_vector_env_as_single_policies_do(name, mode):
    envs = gym.make_vec("FeedbackGraph-MetaStar-v0", 3, horizon=6, autoreset_mode=mode)
    batched = fbg_agents.make(name, envs, seed=4)
    singles = [
        fbg_agents.make(name, gym.make("FeedbackGraph-MetaStar-v0", horizon=6), seed=4 + e)
        for e in range(3)
    ]
    obs = envs.reset(seed=4)[0]
    for t in range(16):
        arms = batched.predict(obs)[0]
        assert arms.tolist() == [one.predict(row_of(obs, e))[0] for e, one in enumerate(singles)]
        assert (batched.predict(obs)[0] == arms).all()
        obs, _, over, _, _ = envs.step(arms)
        mask = over & (mode is gym.vector.AutoresetMode.DISABLED)
        mask[1] |= t == 2
        if mask.any():
            obs = envs.reset(options={"reset_mask": mask})[0]
    with pytest.raises(InputError, match="every observation"):
        batched.predict(obs | {"progress": obs["progress"] + 0.01})


def test_ppo_informed_is_refused_where_it_cannot_read_the_graph():
    with pytest.raises(InputError, match="needs the graph before each round"):
        compare("hidden", "ppo-informed")
    with pytest.raises(InputError, match="up to 1,000 arms"):
        compare("informed", "ppo-informed", graph="star:1001")


@pytest.mark.parametrize(("c", "arm"), [(0, 0), (1.5, 0), (1.6, 1)])
def test_index_n_by_hand(c, arm):
    # Arm 0 has Beta(1.75, 3.25): mean 0.35, deviation 0.1947. Arm 1 has Beta(1, 1): 0.5 and
    # 0.2887. They tie at c = 1.596.
    agent = learned.IndexN(c=c)
    agent.reset(Problem(n_arms=2, horizon=9), np.random.default_rng(0))
    for t, loss in enumerate([0, 0.5, 0.25], 1):
        agent.update(Feedback(t, 0, np.array([0]), np.array([loss])))
    assert agent.choose(Context(4)) == arm


def test_index_n_without_deviations_is_greedy_n():
    results = compare("meta-hidden", ["index-n:c=0", "greedy-n"], seeds=20)
    np.testing.assert_array_equal(*results.regret)


@pytest.mark.slow
def test_without_the_extra_the_rest_works_and_learned_parts_name_it():
    script = """
import sys, zipfile
import fbg_agents
from fbg_agents.cli import main
assert main(["list", "meta-star"]) == 0 and "torch" not in sys.modules
from importlib.machinery import PathFinder
find = PathFinder.find_spec
absent = ("torch", "stable_baselines3")
PathFinder.find_spec = lambda name, *where: None if name in absent else find(name, *where)
compare = ["compare", "meta-hidden", "--no-files", "--seeds", "2", "--agents"]
assert main([*compare, "index-n,horizon-index-n,generalist"]) == 0
assert main(["train", "--policy", "generalist", "--steps", "4", "--out", "g.npz"]) == 0
assert main([*compare, "g.npz"]) == 0
with zipfile.ZipFile("a.zip", "w") as model:
    model.writestr("data", ""), model.writestr("policy.pth", "")
assert main([*compare, "ppo-hidden"]) == main([*compare, "a.zip"]) == main(["train"]) == 2
from fbg_agents import *
print("imported")
from_sb3(None)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stderr.count('pip install ".[rl]"') == 4, done.stderr
    assert done.stdout.endswith("imported\n")
