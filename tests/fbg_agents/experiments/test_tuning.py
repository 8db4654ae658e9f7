"""tune, and fbg tune."""

import json
import pickle

import numpy as np
import pytest

import fbg_agents
from fbg_agents.cli import main
from fbg_gym import InputError

PROBLEM = {"graph": "bandit:5", "losses": "bernoulli:0.9,0.5,0.1,0.4,0.8", "horizon": 10}


class Fixed(fbg_agents.Agent):
    def __init__(self, arm=0, shift=0, unused=None):
        self.arm = arm + shift

    def choose(self, context):
        return self.arm


def tune(grid, agent=Fixed, **options):
    return fbg_agents.tune(
        "informed", agent, grid, **{"seeds": 3, "workers": 1} | PROBLEM | options
    )


def test_it_finds_the_best_and_hands_it_to_compare():
    tuned = tune({"arm": np.arange(5)})
    assert (tuned.options, tuned.edges, tuned.notes) == ({"arm": 2}, (), ())
    assert tuned.summary()["mean"].tolist() == pytest.approx([8, 4, 0, 3, 7])
    assert tuned.results.seeds == (2**31, 2**31 + 1, 2**31 + 2)
    results = fbg_agents.compare("informed", [tuned.best, {"b": tuned.best}], seeds=1, **PROBLEM)
    assert results.labels == (tuned.label, "b") == ("Fixed:arm=2", "b")
    assert not results.regret.any()


def test_it_says_where_to_widen_the_grid(tmp_path):
    tuned = tune({"arm": [1, 0], "shift": [3, 1, 0], "unused": [1, (2, 3)]})
    assert tuned.edges == ("arm",)
    assert tuned.notes == (
        "The best arm, 1, is on the grid's edge; try larger ones.",
        "The values of unused made no difference.",
    )
    axes = tuned.plot(tmp_path / "tuned.png").axes
    assert [ax.get_xlabel() for ax in axes] == ["arm", "shift", "unused"]
    assert axes[1].lines[0].get_ydata() == pytest.approx([4, 0, 7])


def test_a_name_gives_text_that_keeps_its_other_options():
    tuned = tune({"c": [1e-5, 0.5]}, "epsilon-greedy-lp:d=0.2", horizon=300)
    assert tuned.best == f"epsilon-greedy-lp:d=0.2,c={tuned.options['c']}"


def test_it_says_when_training_seeds_are_no_fresh_data():
    assert "same table" in str(tune({"arm": [0, 1]}, losses=np.eye(5), horizon=5))
    assert "pins the instance" in str(tune({"arm": [0, 1]}, instance_seed=0))
    assert "same table" not in str(tune({"arm": [0, 1]}, losses="piecewise"))


@pytest.mark.parametrize(("agent", "option"), [(Fixed, "arm"), ("ucb1", "c")])
@pytest.mark.parametrize(
    ("fitted", "other", "message"),
    [
        ({"losses": np.eye(5)}, {"losses": 1 - np.eye(5)}, "tuned on this very table"),
        ({"instance_seed": 0}, {"instance_seed": 1}, "tuned on this very instance"),
    ],
)
def test_a_choice_is_not_scored_on_the_data_that_made_it(agent, option, fitted, other, message):
    def scored(entry, data):
        options = PROBLEM | {"horizon": 5} | data
        return fbg_agents.compare("informed", {"it": entry}, seeds=[5], workers=1, **options)

    best = tune({option: [1, 2]}, agent, horizon=5, **fitted).best
    for entry in best, pickle.loads(pickle.dumps(best)):
        with pytest.raises(InputError, match=f"it was {message}.*in_sample=True"):
            scored(entry, fitted)
    assert "in sample" not in str(scored(best, other))
    asked = tune({option: [1, 2]}, agent, horizon=5, in_sample=True, **fitted).best
    assert "it: it is scored in sample, on what it was tuned on." in scored(asked, fitted).notes


def test_a_second_tuning_keeps_the_data_of_the_first():
    table = {"losses": np.eye(5), "horizon": 5}
    first = tune({"arm": [0, 1]}, **table).best
    assert tune({"shift": [0, 1]}, first, **table).options == {"shift": 0}
    second = tune({"shift": [0, 1]}, first).best
    with pytest.raises(InputError, match="tuned on this very table"):
        fbg_agents.compare("informed", second, **table)


class Scoring(Fixed):
    more_is_better = ("hits",)

    def reset(self, problem, rng):
        super().reset(problem, rng)
        self.value = self.arm + rng.random() / 2

    def metrics(self):
        return {"hits": self.value, "misses": self.value}


@pytest.mark.parametrize(("metric", "best", "worst_of"), [("hits", 3, min), ("misses", 1, max)])
def test_the_choice_and_the_tables_follow_the_metrics_direction(metric, best, worst_of, tmp_path):
    tuned = tune({"arm": [1, 2, 3]}, Scoring, metric=metric)
    assert tuned.options == {"arm": best}
    tuned.results.save(tmp_path / "r.npz")
    results = fbg_agents.load_results(tmp_path / "r.npz")
    finals = results.metric(metric, tuned.label)[:, -1]
    assert results.summary(metric=metric).loc[tuned.label, "worst"] == worst_of(finals)
    table = fbg_agents.paper_table(results, metric=metric).splitlines()
    assert [line.split()[0] for line in table if "textbf" in line] == [tuned.label]


class Answering(fbg_agents.Agent):
    """Names an arm at once or, given None, never."""

    settings = ("identification",)

    def __init__(self, arm):
        self.arm = arm

    def choose(self, context):
        return 0

    def answer(self):
        return self.arm


@pytest.mark.parametrize(("metric", "best"), [("correct", 1), ("wrong", 1), ("capped", 0)])
def test_a_frequency_of_failures_is_minimised(metric, best):
    grid = {"arm": [None, 0] if metric == "capped" else [0, 1]}
    problem = {"graph": np.eye(2), "means": [0.9, 0.1], "horizon": 5}
    tuned = fbg_agents.tune("identification", Answering, grid, metric=metric, workers=1, **problem)
    assert tuned.options == {"arm": best}


@pytest.mark.parametrize(
    ("grid", "options", "message"),
    [
        ({}, {}, "must be a dict"),
        ({"arm": 1}, {}, "give arm a list"),
        ({"arm": [1, 1]}, {}, "a value twice"),
        ({"arn": [1]}, {}, "Did you mean 'arm'"),
        ({"arm": range(10**12)}, {}, "more than 10,000 points"),
        ({"arm": [1]}, {"seeds": [0, 1]}, "training seed must be .* got 0"),
        ({"arm": [1]}, {"horizn": 5}, "Did you mean 'horizon'"),
        ({"arm": [1]}, {"agent": Fixed()}, "already built"),
        ({"arm": [1]}, {"metric": "pulls"}, "'pulls' has several"),
        ({"eta": [0.1, -1]}, {"agent": "exp3"}, "eta must be .* got -1"),
    ],
)
def test_bad_input_is_named(grid, options, message):
    with pytest.raises(InputError, match=message):
        tune(grid, **options)


def test_the_command(tmp_path, capsys):
    words = [
        "tune",
        "star",
        "--agent",
        "exp3-set",
        "--seeds",
        "4",
        "--workers",
        "1",
        "--horizon",
        "200",
        "--json",
        "--grid",
    ]
    assert main([*words, "eta=0.001,0.3", "--csv", str(tmp_path / "t.csv")]) == 0
    assert json.loads(capsys.readouterr().out)["best"] == "exp3-set:eta=0.3"
    assert (tmp_path / "t.csv").read_text().startswith("agent,eta,mean")
    assert main([*words, "eta"]) == 2
