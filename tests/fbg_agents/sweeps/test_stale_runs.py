"""A sweep never reuses runs whose inputs or code have changed, whatever the way that they enter."""

import errno
import os
import shutil
import sys
import time
from pathlib import Path

import pytest

from fbg_agents import Agent, load_results, run_experiment
from fbg_agents.sweeps import own_code, stale_runs
from fbg_gym import InputError

STORED = Path(__file__).parent / "stored" / "version-1"
LATE = """
import pathlib
from fbg_agents import Agent

FILE = pathlib.Path(__file__).with_name("late_arm.py" if {code} else "late_arm")

class Late(Agent):
    def reset(self, problem, rng):
        self.arm = 0 if {code} else int(FILE.read_text()[-1])

    def choose(self, context):
        if {code} and context.t > 2:
            import late_arm
            return late_arm.ARM
        return self.arm if context.t > 2 else 0
"""
TABLE = {"losses": [[0, 0.25, 0.5]] * 4}


def run(agent, folder, problem=TABLE, **keys):
    experiment = {"seeds": 2, "agents": [agent], "problems": [problem], **keys}
    sweep = run_experiment(experiment, folder=folder, workers=1)
    return sweep.played, float(sweep.summary()["mean"][0])


@pytest.mark.parametrize("file", ["late_arm", "late_arm.py"])
def test_a_file_that_no_option_names_counts_even_if_the_start_is_the_same(
    tmp_path, monkeypatch, file
):
    monkeypatch.setattr(stale_runs, "REPLAYED_ROUNDS", 2)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "late.py").write_text(LATE.format(code=file.endswith(".py")))
    for arm, expected in (1, (2, 0.5)), (2, (2, 1.0)), (1, (0, 0.5)):
        (tmp_path / file).write_text(f"ARM = {arm}")
        assert run(f"{tmp_path}/late.py:Late", tmp_path / "out") == expected
        sys.modules.pop("late_arm", None)


class Told(Agent):
    def choose(self, context):
        Path(os.environ["ROUNDS"]).write_text(str(context.t))
        return int(os.environ["ARM"])


def test_a_replay_catches_what_no_hash_sees_and_loses_nothing(tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("ROUNDS", str(rounds := tmp_path / "rounds"))
    monkeypatch.setattr(stale_runs, "REPLAYED_ROUNDS", 2)
    folder = tmp_path / "out"
    for arm, expected in (1, (2, 1.0)), (2, (2, 2.0)), (2, (0, 2.0)), (1, (0, 1.0)):
        monkeypatch.setenv("ARM", str(arm))
        assert run(Told, folder) == expected
    assert rounds.read_text() == "2"
    assert caplog.text.count("no longer plays as") == 1
    means = {load_results(file).summary()["mean"][0] for file in folder.glob("history/*")}
    assert means == {1.0, 2.0}
    monkeypatch.setenv("ARM", "0")
    experiment = {"seeds": 2, "agents": [Told], "problems": [TABLE]}
    assert run_experiment(experiment, folder=folder, workers=1, dry_run=True).missing


def test_a_network_file_without_a_suffix_lies_beside_the_experiment_and_counts(tmp_path):
    file = tmp_path / "e.toml"
    problem = 'env="routing"\nnetwork="links"\nsource="s"\ntarget="t"\nhorizon=5'
    file.write_text(f'seeds=1\nagents=["uniform"]\n[[problems]]\n{problem}')
    hashes = []
    for delay in ".1", ".9":
        (tmp_path / "links").write_text(f"s a {delay}\na t .1\ns b .5\nb t .5\n")
        hashes.append(run_experiment(file, dry_run=True).provenance["inputs"]["links"])
    assert hashes[0] != hashes[1]


def keys(folder):
    agents = ["ucb-n", "exp3-set"]
    sweep = run_experiment({"agents": agents, "problems": [TABLE]}, folder=folder, dry_run=True)
    return [agent["key"] for _, agent in sweep.pairs()]


def test_an_edit_to_our_own_code_changes_every_key(tmp_path, monkeypatch):
    found = []
    for name, source in ("old", b"x = 1\n"), ("on windows", b"x = 1\r\n"), ("new", b"x = 2\n"):
        (tmp_path / name / "inner").mkdir(parents=True)
        (tmp_path / name / "inner" / "module.py").write_bytes(source)
        monkeypatch.setattr(own_code, "PACKAGES", [tmp_path / name])
        monkeypatch.setattr(own_code, "LOADED_AT", time.time() + 60)
        found.append(set(keys(tmp_path / "out")))
    assert found[0] == found[1]
    assert found[0].isdisjoint(found[2])


def test_code_that_was_edited_after_its_import_stores_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(own_code, "LOADED_AT", -1)
    with pytest.raises(InputError, match="Restart Python"):
        keys(tmp_path)


def test_a_sweep_takes_no_lock_and_spares_another_runs_drafts(tmp_path, monkeypatch):
    def refuse(*arguments):
        raise OSError(errno.ENOLCK, "No locks available")

    for name in "flock", "lockf":
        monkeypatch.setattr(pytest.importorskip("fcntl"), name, refuse)
    assert run("uniform", tmp_path)[0] == 2
    (place,) = tmp_path.glob("runs/*")
    for name, age in ("old", 10**6), ("live", 0):
        (draft := place / f".{name}.part").touch()
        os.utime(draft, (time.time() - age,) * 2)
    assert run("uniform", tmp_path, seeds=3)[0] == 1
    assert [path.name for path in place.glob(".*")] == [".live.part"]


def test_running_in_a_folder_of_version_1_leaves_its_results_whole(study, tmp_path):
    folder = shutil.copytree(STORED, tmp_path / "old")
    files = {path: path.read_bytes() for path in folder.glob("*/**/*.*")}
    (history,) = folder.glob("history/*")
    assert run_experiment(study, folder=folder, workers=1).played == 24
    assert {path: path.read_bytes() for path in files} == files
    assert load_results(history).to_frame().equals(load_results(STORED).to_frame())
