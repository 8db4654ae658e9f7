"""What is played again, what is kept, and what a failure costs."""

import errno
import json
import os
import shutil
from pathlib import Path

import networkx as nx
import numpy as np
import pytest

from fbg_agents import Agent, compare, load_results, run_experiment
from fbg_agents.cli import main
from fbg_agents.core.agent import agent_rng
from fbg_gym import InputError

STORED = Path(__file__).parent / "stored" / "version-1"


def run(experiment, **options):
    return run_experiment(experiment, workers=1, **options)


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def shards(folder):
    return {path: path.read_bytes() for path in sorted(folder.glob("runs/*/*.npz"))}


def test_each_cell_equals_a_comparison(tmp_path):
    problem = {"label": "star", "graph": "star:{k}", "grid": {"k": [3, 5], "horizon": [30]}}
    agents = ["ucb1", "uniform"]
    experiment = {"seeds": [7, 2, 11], "agents": agents, "problems": [problem]}
    sweep = run_experiment(experiment, folder=tmp_path, workers=2)
    assert list(sweep) == ["star (k=3, horizon=30)", "star (k=5, horizon=30)"]
    for k, label in zip((3, 5), sweep, strict=True):
        alone = compare("informed", agents, seeds=[7, 2, 11], graph=f"star:{k}", horizon=30)
        np.testing.assert_array_equal(sweep[label].regret, alone.regret)
        assert repr(sweep[label]) == repr(alone)


def test_only_added_seeds_agents_and_grid_points_are_played(study, uninterrupted):
    whole = study.read_text()
    edit(study, "seeds = 6", "seeds = 4")
    edit(study, '"uniform", ', "")
    edit(study, "[20, 40]", "[40]")
    assert run(study).played == 4
    study.write_text(whole)
    assert sum(len(group.seeds) for group in run(study, dry_run=True).missing) == 20
    sweep = run(study)
    assert sweep.played == 20
    assert sweep.to_frame().equals(uninterrupted)
    assert run(study).played == 0
    edit(study, "seeds = 6", "seeds = [5, 1]")
    fewer = run(study)
    assert (fewer.played, fewer["ring (horizon=20)"].seeds) == (0, (5, 1))


def test_new_labels_and_new_places_keep_the_runs(study, tmp_path):
    run(study)
    edit(study, '"greedy"', '"renamed"')
    edit(study, 'label = "ring"', 'label = "square"')
    moved = Path(shutil.move(study.parent, tmp_path / "moved"))
    sweep = run(moved / study.name)
    assert (sweep.played, sweep["square (horizon=20)"].labels) == (0, ("uniform", "renamed"))


@pytest.mark.parametrize(
    ("file", "old", "new", "replayed"),
    [
        ("study.toml", "rewards=true", "rewards=false", 24),
        ("study.toml", "checkpoints = 4", "checkpoints = 5", 24),
        ("study.toml", "explore = 0.3", "explore = 0.9", 12),
        ("data/ring.txt", "d a", "d b", 24),
        ("data/rewards.csv", "0.9", "0.3", 24),
        ("mine.py", "argmin", "argmax", 12),
        ("gate.py", "0.05", "0.06", 12),
    ],
)
def test_a_change_neither_mixes_with_old_runs_nor_destroys_them(
    study, uninterrupted, tmp_path, caplog, file, old, new, replayed
):
    folder = run(study).folder
    (first,) = (folder / "history").iterdir()
    edit(study.parent / file, old, new)
    changed = run(study)
    assert changed.played == replayed
    assert "The experiment changed" in caplog.text
    assert changed.to_frame().equals(run(study, folder=tmp_path / "fresh").to_frame())
    assert load_results(first).to_frame().equals(uninterrupted)
    edit(study.parent / file, new, old)
    assert run(study).played == 0


def always(arm):
    class Always(Agent):
        def choose(self, context):
            return arm

    return Always


def test_python_objects_count_by_their_contents(tmp_path):
    def played(agent, graph, table):
        problem = {"graph": graph, "losses": table}
        experiment = {"seeds": 1, "agents": {"mine": agent}, "problems": [problem]}
        return run(experiment, folder=tmp_path).played

    path = nx.path_graph(3)
    table = np.eye(3)
    assert played(always(0), path, table) == 1
    assert played(always(0), path, table) == 0
    assert played(always(0), nx.path_graph(3), np.eye(3)) == 0
    assert played(always(1), path, table) == 1
    assert played(always(0), nx.cycle_graph(3), table) == 1
    assert played(always(0), path, 1 - table) == 1


class Fragile(Agent):
    def choose(self, context):
        if context.t == 1 and self.rng.random() < 0.5 and "MENDED" not in os.environ:
            raise FloatingPointError("weights overflowed")
        return 0


def test_a_failing_agent_costs_only_the_runs_that_fail(tmp_path, monkeypatch, caplog):
    experiment = {"seeds": 40, "agents": [Fragile, "uniform"], "problems": [{"horizon": 3}]}
    doomed = tuple(seed for seed in range(40) if agent_rng(seed).random() < 0.5)
    run(experiment, folder=tmp_path)
    assert caplog.text.count("weights overflowed") == 1
    sweep = load_results(tmp_path)
    reason = "FloatingPointError: weights overflowed"
    assert sweep.missing == (("problem", "Fragile", doomed, reason),)
    assert list(sweep.summary()["seeds"]) == [40 - len(doomed), 40]
    assert list(sweep.summary(versus="Fragile")["seeds"]) == [40 - len(doomed)] * 2
    assert sweep["problem"].labels == ("uniform",)
    assert "Fragile: only" in sweep["problem"].notes[-1]
    assert "in choose" in (tmp_path / "failures.json").read_text()

    monkeypatch.setenv("MENDED", "1")
    sweep = run(experiment, folder=tmp_path)
    assert (sweep.played, sweep.missing) == (len(doomed), ())
    assert not (tmp_path / "failures.json").exists()


def fill_disk(monkeypatch, fails):
    """Make the n-th write fail as on a full disk, wherever ``fails(n)``."""
    writes, sync = [], os.fsync

    def fsync(descriptor):
        writes.append(descriptor)
        if fails(len(writes)):
            raise OSError(errno.ENOSPC, "No space left on device")
        sync(descriptor)

    monkeypatch.setattr(os, "fsync", fsync)


def test_a_full_disk_is_reported_and_keeps_what_was_written(
    study, uninterrupted, monkeypatch, capsys
):
    with monkeypatch.context() as patch:
        fill_disk(patch, lambda n: n > 5)  # The manifest twice, then three shards of three runs.
        assert main(["run", str(study), "--workers", "1"]) == 1
    output = capsys.readouterr()
    assert "No space left on device" in output.out
    assert "Runs missing: 15" in output.err
    assert not list(study.parent.rglob("*.part"))
    sweep = run(study)
    assert sweep.played == 15
    assert sweep.to_frame().equals(uninterrupted)


def test_a_disk_that_is_full_for_a_moment_costs_nothing(study, uninterrupted, monkeypatch):
    fill_disk(monkeypatch, lambda n: n in (4, 5))
    assert run(study).to_frame().equals(uninterrupted)


def test_play_stops_if_nothing_can_be_stored(tmp_path, monkeypatch):
    problem = {"grid": {"horizon": list(range(1, 31))}}
    attempts = []
    fill_disk(monkeypatch, lambda n: attempts.append(n) or n > 2)
    sweep = run({"seeds": 1, "agents": ["uniform"], "problems": [problem]}, folder=tmp_path)
    assert len(attempts) < 30
    assert ["No space left" in group.reason for group in sweep.missing] == [True] * 30


@pytest.mark.parametrize("damage", ["cut", "empty", "flip", "swap"])
def test_a_damaged_shard_is_reported_and_played_again(study, uninterrupted, caplog, damage):
    folder = run(study).folder
    (path, contents), *_, (other, _) = shards(folder).items()
    if damage == "swap":
        path.unlink()
        path = Path(shutil.copy(other, path.parent))
    else:
        flipped = contents[:200] + bytes([contents[200] ^ 1]) + contents[201:]
        path.write_bytes({"cut": contents[:-30], "empty": b"", "flip": flipped}[damage])
    found = load_results(folder)
    assert path.name in found.notes[0]
    assert [len(group.seeds) for group in found.missing] == [3]
    sweep = run(study)
    assert f"{path.name} is damaged" in caplog.text
    assert (sweep.played, sweep.notes) == (3, ())
    assert sweep.to_frame().equals(uninterrupted)


def test_a_damaged_manifest_costs_no_run(study):
    folder = run(study).folder
    edit(folder / "experiment.json", '"greedy"', '"greedx"')
    with pytest.raises(InputError, match="is damaged"):
        load_results(folder)
    assert run(study).played == 0
    assert load_results(folder).missing == ()


def test_other_folders_are_left_alone(study, tmp_path):
    with pytest.raises(InputError, match="holds other files"):
        run(study, folder=study.parent)
    with pytest.raises(InputError, match="not a writable folder"):
        run(study, folder=study)
    later = shutil.copytree(STORED, tmp_path / "later")
    manifest = json.loads((later / "experiment.json").read_text())
    (later / "experiment.json").write_text(json.dumps(manifest | {"version": 3}))
    for attempt in lambda: run(study, folder=later), lambda: load_results(later):
        with pytest.raises(InputError, match=r"version 3.*Upgrade"):
            attempt()


def test_a_folder_of_format_version_1_opens():
    """The folder is what the first release wrote for the example. Never write it anew."""
    sweep = load_results(STORED)
    assert (sweep.title, sweep.missing, sweep.notes) == ("A small study", (), ())
    assert sweep.labels == ("ring (horizon=20)", "ring (horizon=40)")
    results = sweep["ring (horizon=40)"]
    assert (results.labels, results.seeds) == (("uniform", "greedy"), (0, 1, 2, 3, 4, 5))
    assert results.checkpoints.tolist() == [10, 20, 30, 40]
    np.testing.assert_allclose(
        results.final_regret("greedy"), [3.55, 5.3, 4.85, 4.325, 2.1125, 3.4625], atol=1e-4
    )
    assert set(sweep.provenance["inputs"]) == {
        "data/ring.txt",
        "data/rewards.csv",
        "mine.py",
        "gate.py",
    }
    assert sweep.provenance["versions"]["fbg-gym"] == "0.1.0"
    assert sweep.provenance["configuration"]["problems"][0]["grid"] == {"horizon": [20, 40]}


READER = """
import pathlib
from tools import arms
from fbg_agents import Agent

class Reader(Agent):
    def __init__(self):
        self.arm = int(pathlib.Path(__file__).with_name("arm.txt").read_text())

    def choose(self, context):
        return self.arm + arms.SHIFT
"""


def test_what_an_agent_reads_as_it_is_built_counts(tmp_path):
    (tmp_path / "reader.py").write_text(READER)
    (tmp_path / "tools").mkdir()
    agents, problem = [f"{tmp_path}/reader.py:Reader"], {"losses": [[0, 0.25, 0.5]]}
    for arm, shift, played in (0, 0, 1), (1, 0, 1), (1, 1, 1), (1, 0, 0):
        (tmp_path / "arm.txt").write_text(str(arm))
        (tmp_path / "tools" / "arms.py").write_text(f"SHIFT = {shift}")
        sweep = run({"seeds": 1, "agents": agents, "problems": [problem]}, folder=tmp_path / "out")
        assert (sweep.played, sweep.summary()["mean"][0]) == (played, (arm + shift) / 4)


class Unseeded(Agent):
    def __init__(self, draws=True):
        self.own, self.draws = np.random.default_rng(), draws

    def choose(self, context):
        return self.own.integers(3) if self.draws else 0


@pytest.mark.parametrize(("draws", "again"), [(False, 0), (True, 1)])
def test_runs_that_cannot_be_repeated_are_not_reused(tmp_path, caplog, draws, again):
    agent, problem = {"agent": Unseeded, "draws": draws}, {"losses": [[0, 0.25, 0.5]] * 50}
    experiment = {"seeds": 1, "agents": [agent], "problems": [problem]}
    assert [run(experiment, folder=tmp_path).played for _ in range(2)] == [1, again]
    assert "Unseeded differs each time" in caplog.text
    assert ("no longer plays as" in caplog.text) == draws
