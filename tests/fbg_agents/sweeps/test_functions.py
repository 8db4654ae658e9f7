"""A user's instance and adversary, named as file.py:function in Python, commands and sweeps."""

import itertools
import json

import numpy as np
import pytest

from fbg_agents import compare, load_results, run_experiment, tune
from fbg_agents.cli import main
from fbg_gym import InputError
from fbg_gym.game import Episode

FUNCTIONS = """
import numpy as np
from fbg_gym.losses import Bernoulli
from fbg_agents import Agent
from beside import GAP

def instance(rng):
    means = np.array([0.5, 0.5 - GAP * rng.random(), 0.5])
    return {"losses": Bernoulli(means), "graph": np.eye(3) + (rng.random((3, 3)) < 0.5) > 0}

def adversary(t, actions, rng):
    losses = np.array([GAP + rng.random() / 2, 0.0, 1.0 * (t > 1 and actions[-1] == 2)])
    return losses, np.eye(3)

class Fixed(Agent):
    def __init__(self, arm=0):
        self.arm = arm

    def choose(self, context):
        return self.arm
"""
AGENTS = ["mine.py:Fixed", "ucb-n"]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text(FUNCTIONS)
    (tmp_path / "beside.py").write_text("GAP = 0.25")


def problem(option):
    return {option: f"mine.py:{option}", "n_arms": 3, "horizon": 4}


def sweep_of(option, workers=1):
    experiment = {"seeds": 4, "agents": AGENTS, "problems": [{"env": "hidden", **problem(option)}]}
    return run_experiment(experiment, folder=f"on-{workers}", workers=workers)


@pytest.mark.slow
@pytest.mark.parametrize("option", ["instance", "adversary"])
def test_every_way_in_gives_the_same_runs(option, capsys):
    alone = compare("hidden", AGENTS, seeds=4, workers=1, **problem(option))
    assert len(set(alone.final_regret("Fixed"))) == 4
    spread = compare("hidden", AGENTS, seeds=4, workers=2, **problem(option))
    for results in spread, sweep_of(option)["hidden"], sweep_of(option, workers=2)["hidden"]:
        np.testing.assert_array_equal(results.regret, alone.regret)
    flags = [f"--{key.replace('_', '-')}={value}" for key, value in problem(option).items()]
    words = ["hidden", *flags, "--seeds=4", "--workers=1", "--json"]
    assert main(["compare", *words, "--agents", ",".join(AGENTS), "--no-files"]) == 0
    printed = json.loads(capsys.readouterr().out)["agents"]
    assert [agent["final_regret"] for agent in printed] == alone.regret[:, :, -1].tolist()
    assert main(["tune", *words, "--agent=mine.py:Fixed", "--grid=arm=0,1"]) == 0
    assert json.loads(capsys.readouterr().out)["options"] == {"arm": 1}


def test_tuning_on_drawn_instances_leaves_the_scored_ones_unseen():
    options = {"seeds": 2, "workers": 1, **problem("instance")}
    best = tune("hidden", "mine.py:Fixed", {"arm": [0, 1]}, **options).best
    assert not compare("hidden", best, **options).regret.any()


@pytest.mark.parametrize("option", ["instance", "adversary"])
@pytest.mark.parametrize(
    ("file", "old", "new"),
    [("mine.py", "rng.random()", "rng.random() / 2"), ("beside.py", "25", "5")],
)
def test_a_sweep_notices_an_edited_function(tmp_path, caplog, option, file, old, new):
    before = sweep_of(option)
    assert sweep_of(option).played == 0
    (tmp_path / file).write_text((tmp_path / file).read_text().replace(old, new))
    after = sweep_of(option)
    assert after.played == 8
    assert not np.array_equal(before["hidden"].regret[0], after["hidden"].regret[0])
    assert "no longer plays as" not in caplog.text  # The key saw it, and not only the replay.


def test_a_function_lies_beside_its_experiment_and_is_not_run_from_a_folder(tmp_path, monkeypatch):
    text = 'seeds = 2\nagents = ["ucb-n"]\n[[problems]]\ninstance = "mine.py:instance"\nhorizon = 4'
    (tmp_path / "e.toml").write_text(text)
    monkeypatch.chdir(tmp_path.parent)
    sweep = run_experiment(tmp_path / "e.toml", workers=1)
    assert set(sweep.provenance["inputs"]) == {"mine.py", "beside.py"}
    assert sweep.plot(tmp_path / "alpha.png", x="alpha").axes[0].lines
    (tmp_path / "mine.py").write_text("raise SystemExit")
    with pytest.raises(InputError, match="made by Python code"):
        load_results(sweep.folder).plot(x="alpha")


def test_agents_that_met_different_losses_are_not_compared(monkeypatch):
    """As if each run had been played in a process of its own, by a function that is not pure."""
    checksums = itertools.count()
    monkeypatch.setattr(Episode, "digest", lambda self: next(checksums))
    with pytest.raises(InputError, match="For Fixed and ucb-n on seed 0"):
        compare("hidden", AGENTS, seeds=1, workers=1, **problem("instance"))
    with pytest.raises(InputError, match="hidden: For Fixed and ucb-n on seed 0"):
        sweep_of("instance")
    assert "on seed 0" in load_results("on-1").notes[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("mine.py", "Name the function too"),
        ("mine.py:instanc", "Did you mean 'instance'"),
        ("nine.py:instance", "mine.py"),
        ("mine.py:adversary", r"must take \(rng\)"),
    ],
)
def test_a_wrong_name_is_explained(text, message):
    with pytest.raises(InputError, match=message):
        compare("hidden", "ucb-n", instance=text)
    with pytest.raises(InputError, match=rf"problems\[0\].instance: .*{message}"):
        run_experiment({"agents": ["ucb-n"], "problems": [{"instance": text}]}, folder="out")
