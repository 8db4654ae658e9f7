"""Grids, paths, and the messages for mistakes."""

import hashlib
import json
import threading
from pathlib import Path

import numpy as np
import pytest

import fbg_agents
from fbg_agents import Agent, compare
from fbg_agents.cli import main
from fbg_agents.learned.optional_imports import has_rl
from fbg_agents.sweeps import run_experiment
from fbg_agents.sweeps.experiment import read_experiment
from fbg_agents.sweeps.plan import make_plan
from fbg_gym import InputError

AGENTS = 'agents = ["uniform"]\n'
PROBLEM = "[[problems]]\nhorizon = 5\n"
BOTH = AGENTS + PROBLEM


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("seeds = ", "not valid TOML"),
        ("version = 4\nnew = 1\n" + BOTH, "version: this fbg-gym reads experiments up to"),
        ("seed = 3\n" + BOTH, "Unknown key 'seed'. Did you mean 'seeds'"),
        ("seeds = [1, 1]\n" + BOTH, "seeds: Seed 1 is repeated"),
        ("checkpoints = 0\n" + BOTH, "checkpoints must be"),
        ("checkpoints = [9]\n" + BOTH, "checkpoints: "),
        ("folder = 3\n" + BOTH, "folder: expected text"),
        ('baseline = "unifrom"\n' + BOTH, "baseline: Unknown agent 'unifrom'. Did you mean"),
        (AGENTS, "problems: give at least one"),
        (PROBLEM, "agents: problems[0] has none"),
        (BOTH + "seeds = 3", "problems[0].seeds: it belongs at the top"),
        (BOTH + PROBLEM, "problems[1].label: problems[0] has the label"),
        (BOTH + 'label = "a\\nb"', "problems[0].label: 'a\\nb' holds a line break"),
        (BOTH + 'env = "starr"', "problems[0].env: Unknown env"),
        (BOTH + "n_arm = 3", "problems[0].n_arm: Unknown env option 'n_arm'. Did you mean"),
        (BOTH + 'graph = "starr:5"', "problems[0].graph: Unknown graph 'starr'"),
        (BOTH + 'graph = "erdos-renyi:5,p=7"', "problems[0].graph: p must be"),
        (BOTH + 'graph = "data/rng.txt"', "problems[0].graph: There is no file"),
        (BOTH + 'graph = "star:{k}"', "problems[0].graph: Unknown grid parameter 'k'"),
        (BOTH + "grid.horizon = [5]", "problems[0].grid.horizon: problems[0].horizon fixes it"),
        (BOTH + "grid.n_arms = 3", "problems[0].grid.n_arms: expected a list"),
        (BOTH + "grid.n_arms = [3, 3.0]", "problems[0].grid.n_arms: 3.0 is repeated"),
        (BOTH + "grid.n_arms = [nan]", "problems[0].grid.n_arms: a grid takes finite"),
        (BOTH + "grid.n_arms = [3, -1]", "problems[0].grid.n_arms (n_arms=-1): n_arms must"),
        (BOTH + "grid.p = [0.1]", "problems[0].grid.p (p=0.1): Unknown env option 'p'"),
        ('agents = "ucb1"\n' + PROBLEM, "agents: expected a list"),
        ('agents = ["ucb1", "ucb1"]\n' + PROBLEM, "agents[1].label: agents[0] has the label"),
        ('agents = ["ucb1", "ucb11"]\n' + PROBLEM, "agents[1]: Unknown agent 'ucb11'. Did you"),
        ("agents = [3]\n" + PROBLEM, "agents[0]: An agent cannot be 3"),
        ('agents = [{name = "ucb1"}]\n' + PROBLEM, "agents[0].agent: it is missing"),
        ('agents = [{agent = "exp3", etta = 1}]\n' + PROBLEM, "agents[0]: Unknown option of exp3"),
        ('agents = [{agent = "exp3", grid.eta = [1, -1]}]\n' + PROBLEM, "agents[0] (eta=-1): eta"),
        ('agents = [{agent = "exp3:eta=1", eta = 2}]\n' + PROBLEM, "eta is given twice"),
        ('agents = ["hedge"]\n' + PROBLEM, "agents[0] on problems[0]: hedge cannot play"),
        ('agents = ["mine.py"]\n' + PROBLEM, "agents[0]: Name the agent's class"),
        ('agents = ["mine.py:Gredy"]\n' + PROBLEM, "Did you mean 'Greedy'"),
        ('agents = ["none.py:Greedy"]\n' + PROBLEM, "agents[0]: There is no file"),
        ('agents = ["none.npz"]\n' + PROBLEM, "agents[0]: There is no file"),
        ('agents = ["bad.py:Any"]\n' + PROBLEM, "bad.py, line 2 raised ZeroDivisionError"),
    ],
)
def test_a_mistake_names_its_key_and_nothing_is_written(study, text, message):
    study.write_text(text)
    study.with_name("bad.py").write_text("\n1 / 0")
    with pytest.raises(InputError) as caught:
        run_experiment(study, workers=1)
    assert str(caught.value).startswith("study.toml: ")
    assert message in str(caught.value)
    assert not study.with_name("study-results").exists()


class Fixed(Agent):
    def __init__(self, arm=0):
        self.arm = arm

    def choose(self, context):
        return self.arm


def test_grids_set_options_and_fill_placeholders(tmp_path):
    problem = {
        "label": "two",
        "losses": "bernoulli:0,{gap},1",
        "grid": {"gap": [0.25, 0.5], "horizon": [4, 8], "mean": [1]},
    }
    agents = {
        "swept": {"agent": Fixed, "grid": {"arm": [0, 2]}},
        "tied": {"agent": Fixed, "arm": "{mean}"},
    }
    experiment = {"seeds": 1, "agents": agents, "problems": [problem]}
    table = run_experiment(experiment, folder=tmp_path, workers=1).summary()
    assert list(table)[:6] == ["problem", "agent", "gap", "horizon", "grid.mean", "arm"]
    assert len(table) == 4 * 3
    per_round = np.where(table["agent"] == "tied", table["gap"], table["arm"] / 2)
    np.testing.assert_allclose(table["mean"], per_round * table["horizon"])


def test_paths_are_relative_to_the_file_and_hashed(study, tmp_path, monkeypatch):
    values = study.with_name("values.csv")
    values.write_text("value\n0.2\n0.9\n0.5\n")
    (tmp_path / "values.csv").write_text("value\n0.1\n")
    monkeypatch.chdir(tmp_path)
    study.write_text(AGENTS + 'seeds = 2\n[[problems]]\nenv = "pricing"\nvaluations = "values.csv"')
    sweep = run_experiment(study, workers=1)
    alone = compare("pricing", ["uniform"], seeds=2, env_kwargs={"valuations": values})
    np.testing.assert_array_equal(sweep["pricing"].regret, alone.regret)
    digest = hashlib.sha256(values.read_bytes()).hexdigest()
    assert sweep.provenance["inputs"] == {"values.csv": digest}
    values.unlink()  # Its namesake in the working directory must not stand in.
    with pytest.raises(InputError, match=r"problems\[0\].valuations: There is no file"):
        run_experiment(study)


def test_an_agent_that_cannot_travel_is_refused(tmp_path):
    experiment = {"agents": [Fixed(threading.Lock())], "problems": [{}]}
    with pytest.raises(InputError, match=r"agents\[0\]: It cannot be sent to a worker"):
        run_experiment(experiment, folder=tmp_path)
    with pytest.raises(InputError, match="folder="):
        run_experiment(experiment)


@pytest.mark.slow
def test_the_command(study, capsys):
    assert main(["run", str(study), "--dry-run"]) == 0
    assert "study-results: 24." in capsys.readouterr().out
    assert not study.with_name("study-results").exists()
    assert main(["run", str(study), "--workers", "1", "--json"]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert (printed["played"], printed["missing"], len(printed["summary"])) == (24, [], 4)
    assert main(["run", str(study)]) == 0
    output = capsys.readouterr()
    assert "24 of 24 runs" in output.err
    assert "ring (horizon=40)\nagent" in output.out
    assert main(["run", str(study.with_name("stud.toml"))]) == 2
    assert "Did you mean" in capsys.readouterr().err


def test_the_example_in_the_manual_is_valid(tmp_path):
    page = (Path(__file__).parents[3] / "docs" / "sweeps.md").read_text(encoding="utf-8")
    file = tmp_path / "density.toml"
    file.write_text(page.partition("```toml")[2].partition("```")[0])
    sweep = run_experiment(file, dry_run=True)
    assert (sweep.labels[1], len(sweep.missing)) == ("Random graph (p=0.2)", 3 * 5)


@pytest.mark.skipif(not has_rl(), reason="needs the rl extra")
def test_a_model_file_is_hashed_with_its_options(study):
    weights = Path(fbg_agents.__file__).parent / "learned" / "weights" / "ppo-hidden-v1.npz"
    study.with_name("model.npz").write_bytes(weights.read_bytes())
    study.write_text('agents = ["model.npz", "model.npz:deterministic=true"]\n' + PROBLEM)
    plan = make_plan(read_experiment(study))
    assert len({slot.agent["key"] for slot in plan.slots}) == 2
    assert plan.manifest["inputs"] == {
        "model.npz": hashlib.sha256(weights.read_bytes()).hexdigest()
    }


def test_a_file_may_hold_a_built_agent(study, uninterrupted):
    with study.with_name("mine.py").open("a") as file:
        file.write("\nbuilt = Greedy(0.3)\n")
    text = study.read_text().replace("mine.py:Greedy", "mine.py:built")
    study.write_text(text.replace(", explore = 0.3", ""))
    assert run_experiment(study, workers=1).to_frame().equals(uninterrupted)
    assert run_experiment(study, workers=1).played == 0
