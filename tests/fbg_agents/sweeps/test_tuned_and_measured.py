"""An experiment file can ask for metrics and for tuned agents."""

import numpy as np
import pytest

from fbg_agents import Agent, compare, load_results, run_experiment, tune
from fbg_agents.engine.task import Run
from fbg_agents.sweeps.experiment import read_experiment
from fbg_agents.sweeps.folder import Folder
from fbg_gym import InputError


class Fixed(Agent):
    def __init__(self, arm):
        self.arm = arm

    def choose(self, context):
        return self.arm


def problem(best):
    return {"label": f"best {best}", "losses": [[0.5 * (arm != best) for arm in range(3)]] * 4}


def run(folder, arms=(0, 1, 2), **keys):
    agents = [{"agent": Fixed, "tune": {"arm": list(arms)}, "in_sample": True}]
    experiment = {"seeds": 2, "tuning_seeds": 3, "agents": agents, **keys}
    dry_run = experiment.pop("dry_run", False)
    experiment["problems"] = [problem(1), problem(2)]
    return run_experiment(experiment, folder=folder, workers=1, dry_run=dry_run)


def test_an_agent_is_tuned_for_each_problem_on_training_seeds_and_only_once(tmp_path):
    assert len(run(tmp_path, dry_run=True).missing) == 2
    sweep = run(tmp_path)
    assert (sweep.played, list(sweep.summary()["mean"])) == (2 * (3 * 3 + 2), [0, 0])
    middle, edge = (" ".join(load_results(tmp_path)[label].notes) for label in sweep)
    assert "tuned Fixed: arm=1 was the best of 3 settings on 3 training seeds" in middle
    assert ("edge" in middle, "edge" in edge) == (False, True)
    seeds = {
        tuple(sorted(Folder(tmp_path).read_runs(p.name).runs)) for p in tmp_path.glob("runs/*")
    }
    assert seeds == {(0, 1), (2**31, 2**31 + 1, 2**31 + 2)}

    assert not run(tmp_path, dry_run=True).missing
    assert run(tmp_path).played == 0
    assert run(tmp_path, metrics=["pulls"]).played == 2 * 2
    fewer = run(tmp_path, arms=[0, 1])
    assert (fewer.played, list(fewer.summary()["mean"])) == (2, [0, 2])


def test_scoring_on_the_table_of_the_tuning_must_be_asked_for(tmp_path):
    def notes(**keys):
        agents = [{"agent": Fixed, "tune": {"arm": [0, 1]}}]
        return " ".join(run(tmp_path, **{"agents": agents, **keys})["best 1"].notes)

    for stated in {}, {"version": 3}:
        with pytest.raises(InputError, match=r"agents\[0\].tune: .*in_sample = true"):
            notes(**stated)
    assert "scored in sample" in notes(version=2)
    assert "scored in sample" in " ".join(run(tmp_path)["best 1"].notes)
    best = tune("informed", "ucb1", {"c": [1, 2]}, losses=problem(1)["losses"], seeds=1).best
    with pytest.raises(InputError, match="tuned on this very table"):
        notes(agents=[best])


def test_an_agent_whose_tuning_fails_is_not_scored(tmp_path):
    sweep = run(tmp_path, arms=[1, 7])
    assert [group.seeds for group in sweep.missing] == [(0, 1)] * 2
    assert "runs that tune it failed" in sweep.missing[0].reason
    assert "7" in (tmp_path / "failures.json").read_text()


def test_metrics_of_any_name_and_shape_pass_through_shards(tmp_path):
    runs = {
        seed: Run(np.ones(2), (), {"regret": np.arange(size), "a/b": np.float64(seed)})
        for seed, size in ((0, 2), (1, 3), (2, 2))
    }
    Folder(tmp_path).write_runs("key", runs, {})
    found = Folder(tmp_path).read_runs("key").runs
    np.testing.assert_equal(found, runs)
    assert found[1].metrics["regret"].dtype == np.int64


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"metrics": ["puls"]}, r"problems\[0\].metrics: Unknown metric 'puls'"),
        ({"metrics": "pulls"}, "metrics: expected a list"),
        ({"agents": [{"agent": "exp3", "tune": {}}]}, "name an option"),
        ({"agents": [{"agent": "exp3", "tune": {"eta": [1, -1]}}]}, r"agents\[0\] \(eta=-1\)"),
        ({"agents": [{"agent": "exp3", "eta": 1, "tune": {"eta": [1]}}]}, "sets it too"),
    ],
)
def test_mistakes_name_their_key(tmp_path, keys, message):
    with pytest.raises(InputError, match=message):
        run(tmp_path, **keys)


def test_the_default_number_of_seeds_goes_by_the_files_version():
    versions = {}, {"version": 1}, {"version": 2}
    read = [read_experiment({"agents": ["ucb1"], "problems": [{}], **v}) for v in versions]
    assert [len(each.seeds) for each in read] == [20, 20, 100]


def test_a_sweep_tunes_and_measures_as_tune_and_compare_do(tmp_path):
    grid, options = {"eta": [0.01, 0.3, 30]}, {"graph": "star:4", "horizon": 200}
    agents = [{"agent": "exp3-set", "tune": grid}]
    keys = {"seeds": 3, "tuning_seeds": 5, "metrics": ["pulls", "loss"], "agents": agents}
    run_experiment({**keys, "problems": [options]}, folder=tmp_path, workers=1)
    best = tune("informed", "exp3-set", grid, seeds=5, workers=1, **options).best
    alone = compare("informed", [best], seeds=3, metrics=keys["metrics"], workers=1, **options)
    stored = load_results(tmp_path)["star:4"]
    np.testing.assert_array_equal(stored.regret, alone.regret)
    for name in keys["metrics"]:
        np.testing.assert_array_equal(
            stored.metric(name, "tuned exp3-set"), alone.metric(name, best)
        )
