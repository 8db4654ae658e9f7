"""Every form of entry means the same in Python, in a command and in an experiment file."""

from pathlib import Path

import gymnasium as gym
import pytest

import fbg_agents
from fbg_agents.cli import main, options
from fbg_agents.experiments.resolve_agents import as_player, as_players, resolve
from fbg_gym import InputError

AGENT = """
import fbg_agents
import helper

class Fixed(fbg_agents.Agent):
    def __init__(self, arm=helper.ARM):
        self.arm = arm

    def choose(self, context):
        return self.arm

built = Fixed(1)
"""
GAME = {"losses": [[0, 0.25, 0.5]] * 4}


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for arm, name in (1, "ann"), (2, "bob"):
        Path(name).mkdir()
        Path(name, "mine.py").write_text(AGENT)
        Path(name, "helper.py").write_text(f"ARM = {arm}")


def finals(results):
    return {label: float(results.final_regret(label).mean()) for label in results.labels}


def test_classes_of_one_name_from_two_files_are_told_apart_everywhere(capsys):
    agents = ["ann/mine.py:Fixed", "bob/mine.py:Fixed", "bob/mine.py:Fixed:arm=0"]
    expected = {"ann/mine.py:Fixed": 1.0, "bob/mine.py:Fixed": 2.0, "Fixed:arm=0": 0.0}
    assert finals(fbg_agents.compare("bandit", agents, seeds=2, workers=1, **GAME)) == expected

    experiment = {"seeds": 2, "agents": agents, "problems": [{"env": "bandit", **GAME}]}
    assert (
        finals(fbg_agents.run_experiment(experiment, folder="r", workers=1)["bandit"]) == expected
    )

    Path("t.csv").write_text("a,b,c\n" + "0,0.25,0.5\n" * 4)
    words = "compare bandit --losses t.csv --seeds 2 --workers 1 --no-files --save r.npz --agents"
    assert main([*words.split(), ",".join(agents)]) == 0
    assert finals(fbg_agents.load_results("r.npz")) == expected


def test_make_takes_a_file_and_gives_options_to_a_class():
    env = gym.make("FeedbackGraph-Bandit-v0", **GAME)
    observation, _ = env.reset(seed=0)
    assert fbg_agents.make("bob/mine.py:Fixed", env).predict(observation)[0] == 2
    kind = resolve("bob/mine.py:Fixed").source
    assert fbg_agents.make(kind, env, arm=1).predict(observation)[0] == 1


def test_a_file_is_run_once_for_all_its_entries_and_anew_after_an_edit():
    first, second = as_players(["ann/mine.py:Fixed", "ann/mine.py:built"]).values()
    assert type(first.agent) is type(second.agent)
    Path("ann/helper.py").write_text("ARM = 0")
    assert as_player("ann/mine.py:Fixed").agent.arm == 0


@pytest.mark.parametrize(
    ("entry", "more", "message"),
    [
        ("ann/mine.py", {}, "Name the agent's class"),
        ("ann/mine.py:Fixd", {}, "Did you mean 'Fixed'"),
        ("ann/mine.py:built:arm=1", {}, "already built"),
        ("ann/mine.py:Fixed:arm=1", {"arm": 2}, "arm is given twice"),
        ("ann/mine.py:Fixed:1", {}, "key=value"),
        ("ann/yours.py:Fixed", {}, "no file"),
        ("ucb-m", {}, "Did you mean"),
    ],
)
def test_a_wrong_entry_is_named(entry, more, message):
    with pytest.raises(InputError, match=message):
        as_player(entry, more)


def test_a_drive_letter_starts_no_options():
    words = [r"C:\runs\policy.npz,deterministic=true,D:/code/a.py:A,c=1,d=2"]
    expected = [r"C:\runs\policy.npz:deterministic=true", "D:/code/a.py:A:c=1,d=2"]
    assert options.split_agents(words) == expected
    given = options.env_options(None, True, graph=r"C:\data\edges.csv")
    assert given == {"graph": r"C:\data\edges.csv:directed=True"}
