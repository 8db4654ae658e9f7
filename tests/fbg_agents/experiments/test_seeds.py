"""Which seeds compare plays: more where one run dominates, and none that an agent has met."""

import json

import gymnasium as gym
import numpy as np
import pytest

import fbg_agents
from fbg_agents.cli import main
from fbg_agents.engine.held_out import Training
from fbg_agents.experiments import comparison
from fbg_agents.experiments.resolve_agents import as_player
from fbg_gym import InputError
from fbg_gym.envs.fingerprints import data_of, instance_key

PROBLEM = {"graph": "bandit", "losses": "bernoulli:0,0.01,1", "horizon": 1, "workers": 1}


class Unlucky(fbg_agents.Agent):
    """Has regret 1 with the given chance, and else 0.01."""

    def __init__(self, chance):
        self.chance = chance

    def choose(self, context):
        return 2 if self.rng.random() < self.chance else 1


def largest_share(regrets):
    return regrets.max() / regrets.sum()


def test_seeds_are_doubled_until_no_run_makes_a_tenth():
    agents = {"rare": Unlucky(0.02), "steady": Unlucky(0)}
    results = fbg_agents.compare("hidden", agents, metrics="pulls", **PROBLEM)
    count = len(results.seeds)
    regrets = results.final_regret("rare")
    assert count in (200, 400, 800) and results.seeds == tuple(range(count))
    assert largest_share(regrets) <= 0.1 < largest_share(regrets[: count // 2])
    assert f"{count} seeds were played" in results.notes[0] and "steady" not in results.notes[0]
    at_once = fbg_agents.compare("hidden", agents, metrics="pulls", seeds=count, **PROBLEM)
    assert at_once.to_frame("pulls").equals(results.to_frame("pulls"))


def test_a_steady_agent_or_a_given_number_gets_no_more_seeds():
    assert len(fbg_agents.compare("hidden", Unlucky(0), **PROBLEM).seeds) == 100
    given = fbg_agents.compare("hidden", Unlucky(0.02), seeds=100, **PROBLEM)
    assert len(given.seeds) == 100
    assert "One run makes over a tenth of the total of Unlucky" in str(given)


def test_the_doubling_stops_at_its_cap_and_the_table_says_so(monkeypatch):
    monkeypatch.setattr(comparison, "MAX_DEFAULT_SEEDS", 200)
    results = fbg_agents.compare("hidden", Unlucky(0.02), **PROBLEM)
    assert len(results.seeds) == 200
    assert "use more seeds" in str(results)


def test_the_command_plays_more_seeds_too(capsys):
    words = ["compare", "hidden", "--agents", f"{__file__}:Unlucky:chance=0.02", "--no-files"]
    words += [f"--{key}={value}" for key, value in PROBLEM.items()]
    for more, extended in ([], True), (["--seeds", "100"], False):
        assert main([*words, *more, "--json"]) == 0
        assert (len(json.loads(capsys.readouterr().out)["seeds"]) > 100) == extended


def trained(**fields):
    player = as_player(Unlucky(0))
    player.trained_on = Training(**{name: frozenset(value) for name, value in fields.items()})
    return player


def test_skipped_seeds_are_reported(tmp_path):
    agents = {"model": trained(seeds=[0, 1, 3, 50]), "other": Unlucky(0)}
    note = "Every agent skipped 3 seeds between 0 and 3, on which model was trained."
    results = fbg_agents.compare("hidden", agents, seeds=3, **PROBLEM)
    assert (results.seeds, results.notes) == ((2, 4, 5), (note,))
    assert fbg_agents.compare("hidden", agents, seeds=[2, 5], **PROBLEM).notes == ()
    experiment = {"seeds": 3, "agents": agents, "problems": [{"horizon": 1}]}
    assert note in str(fbg_agents.run_experiment(experiment, folder=tmp_path, workers=1))


@pytest.mark.parametrize(
    ("options", "is_the_same"),
    [
        ({"graph": "star:10", "horizon": 7}, True),
        ({"losses": "bernoulli:gap=0.2"}, False),
        ({"losses": "bernoulli:" + ",".join(map(str, np.arange(10) / 10))}, False),
        ({"losses": "piecewise"}, False),
    ],
)
def test_a_pinned_instance_is_known_by_its_means(options, is_the_same):
    def refuses(data):
        try:
            fbg_agents.compare("hidden", trained(data=data), seeds=1, instance_seed=3, **options)
        except InputError as error:
            return "this very instance" in str(error)
        return False

    game = gym.make("FeedbackGraph-Hidden-v0", instance_seed=3).unwrapped.game
    assert refuses(data_of(game)) == is_the_same
    assert refuses([instance_key(3, 10)])  # As older model files name it.
