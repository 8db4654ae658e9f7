"""Real processes: interrupted, killed, competing for a folder, and crashing."""

import os
import signal

import psutil
import pytest

from fbg_agents import load_results, run_experiment

pytestmark = pytest.mark.slow


def stored(folder):
    """How many runs a reader finds, at any moment."""
    if not (folder / "experiment.json").exists():
        return 0
    return 24 - sum(len(group.seeds) for group in load_results(folder).missing)


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("how", ["ctrl-c", "kill"])
def test_a_stopped_run_resumes_to_the_same_result(study, processes, uninterrupted, how):
    folder = study.parent / "study-results"
    processes.allow(5)
    run = processes.start("fbg_agents", "run", study, "--workers", 2)
    processes.until(lambda: len(processes.waiting()) == 2 and stored(folder) == 12 + 5)
    children = psutil.Process(run.pid).children(recursive=True)
    assert set(processes.waiting()) <= {child.pid for child in children}

    if how == "ctrl-c":
        os.killpg(run.pid, signal.SIGINT)  # A terminal signals the whole group.
        assert run.wait(300) == 130
        assert "run it again" in run.output()
        assert "Traceback" not in run.output()
    else:
        run.kill()
        assert run.wait(300) == -signal.SIGKILL
    processes.until(lambda: all(map(has_ended, children)))

    sweep = run_experiment(study, workers=1)
    assert (sweep.played, sweep.missing, sweep.notes) == (7, (), ())
    assert sweep.to_frame().equals(uninterrupted)


def test_two_runs_in_one_folder_leave_each_run_once(study, processes, uninterrupted):
    folder = study.parent / "study-results"
    processes.allow(3)
    first = processes.start("fbg_agents", "run", study, "--workers", 1)
    second = processes.start("fbg_agents", "run", study, "--workers", 1)
    processes.until(lambda: len(processes.waiting()) == 2)
    processes.allow(100)
    assert (first.wait(300), second.wait(300)) == (0, 0)
    assert len(list(processes.gate.glob("taken-*"))) > 12
    assert load_results(folder).to_frame().equals(uninterrupted)


CRASH = """
import os
from fbg_agents import Agent

class Crash(Agent):
    def choose(self, context):
        os._exit(9)

class Sound(Agent):
    def choose(self, context):
        return 0
"""


def test_an_agent_that_kills_its_process_costs_only_its_own_runs(tmp_path, processes):
    (tmp_path / "two.py").write_text(CRASH)
    file = tmp_path / "two.toml"
    file.write_text('seeds = 1\nagents = ["two.py:Sound", "two.py:Crash"]\n[[problems]]\nhorizon=5')
    run = processes.start("fbg_agents", "run", file, "--workers", 2)
    assert run.wait(300) == 1
    (missing,) = load_results(tmp_path / "two-results").missing
    assert missing.agent == "Crash"
    assert "its process died" in missing.reason
