"""``fbg play``, with a person's typing on standard input."""

import io
import re

import gymnasium as gym
import pytest

import fbg_agents
from fbg_agents.cli import main
from fbg_agents.engine.task import Task
from fbg_agents.teaching.rivals import usual_rivals

FIRST = """
from fbg_agents import Agent

class First(Agent):
    def choose(self, context):
        return 0

class Cycle(Agent):
    def choose(self, context):
        return context.t % 10
"""


@pytest.fixture
def play(monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text(FIRST)
    (tmp_path / "losses.csv").write_text("tea,coffee\n" + "0.25,0.75\n" * 30)

    def run(typed, arguments, status=0):
        monkeypatch.setattr("sys.stdin", io.StringIO(typed))
        assert main(["play", *arguments.split()]) == status
        return "".join(capsys.readouterr())

    return run


def scores(output):
    table = output.partition("\n---")[2]
    return {name: float(x) for name, x in re.findall(r"^(\S+) +(-?[\d.]+)$", table, re.MULTILINE)}


@pytest.mark.parametrize("mode", ["informed", "uninformed", "hidden"])
def test_the_same_play_gets_the_same_regret(play, mode):
    typed = "".join(f"{t % 10}\n" for t in range(1, 30))
    output = play(typed, f"{mode} --seed 5 --agents mine.py:Cycle")
    assert "after round 20" in output and "Round 21" not in output
    assert scores(output)["You"] == scores(output)["Cycle"] > 0
    assert ("played  reveal" in output) == (mode != "hidden")


@pytest.mark.parametrize("stop", ["q\n0\n", ""])
def test_stopping_early_scores_the_rounds_played(play, stop):
    output = play(f"Coffee\n\ntea\n{stop}", "--losses losses.csv --agents mine.py:First")
    assert "the first 20 rounds" in output and "regret in hindsight after round 3" in output
    assert list(scores(output).items()) == [("First", 0), ("You", 1)]


def test_bad_input_is_asked_again(play):
    output = play("\n2\n-1\n0.5\n²\ncofee\n1\n", "--losses losses.csv --agents mine.py:First")
    assert output.count("Round 1, your arm") == 7 and "Did you mean 'coffee'" in output
    assert scores(output)["You"] == 0.5


def test_no_round_gives_no_table(play):
    assert "nothing to compare" in play("", "star")


def test_the_printed_seed_replays_the_game(play):
    output = play("3\n4\n", "bandit --agents mine.py:First")
    seed = re.search(r"--seed (\d+)", output)[1]
    assert play("3\n4\n", f"bandit --agents mine.py:First --seed {seed}") == output


def test_default_rivals_fit_the_problem():
    rivals = set(usual_rivals(Task.create("hidden", {})))
    assert {"uniform", "ucb-n"} <= rivals and "exp3-set" not in rivals


def test_an_unfit_rival_is_refused_before_the_game(play):
    output = play("0\n", "hidden --agents exp3-set", status=2)
    assert "cannot play" in output and "Round" not in output


def test_an_mdp_scores_everyone_by_the_same_regret(play):
    env = gym.make("FeedbackGraph-Inventory-v0", horizon=20)
    policy = fbg_agents.make("optimistic-vi", env, seed=1)
    obs, _ = env.reset(seed=1)
    typed = ""
    for _ in range(7):
        action = policy.predict(obs)[0]
        obs, typed = env.step(action)[0], f"{typed}{action}\n"
    output = play(typed, "inventory --seed 1 --agents optimistic-vi")
    assert scores(output)["You"] == scores(output)["optimistic-vi"] > 0
