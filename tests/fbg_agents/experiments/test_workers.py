"""Classes from a file or a notebook reach other processes, whatever joblib has been told."""

import os
import threading

import joblib
import pytest

from fbg_agents import compare

SOURCE = """
import functools, os
import fbg_agents

@functools.cache
def arm():
    return 1

class Away(fbg_agents.Agent):
    def choose(self, context):
        return arm()

    def run_notes(self):
        return [f"in {os.getpid()}"]
"""


@pytest.mark.parametrize("config", [{"backend": "multiprocessing"}, {"require": "sharedmem"}])
def test_they_play_in_worker_processes(tmp_path, config):
    (tmp_path / "away.py").write_text(SOURCE)
    exec(SOURCE, notebook := {"__name__": "__main__"})
    agents = {"file": f"{tmp_path}/away.py:Away", "notebook": notebook["Away"]}
    with joblib.parallel_config(**config):
        results = compare("bandit", agents, losses=[[0, 0.5]] * 2, seeds=2, workers=2)
    assert results.regret[:, :, -1].tolist() == [[1, 1]] * 2
    assert len(notes := [note for note in results.notes if ": in " in note]) >= 2
    assert not any(f"in {os.getpid()} " in note for note in notes)


@pytest.mark.parametrize(("seeds", "cores", "most"), [(2, 64, 2), (100, 3, 3)])
def test_no_more_threads_start_than_there_are_jobs_or_cores(monkeypatch, seeds, cores, most):
    started = []
    start = threading.Thread.start
    monkeypatch.setattr(threading.Thread, "start", lambda self: started.append(start(self)))
    monkeypatch.setattr(joblib, "cpu_count", lambda: cores)
    compare("star", "ucb-n", seeds=seeds, horizon=5, workers=256)
    assert 0 < len(started) <= most + 3  # A pool has three threads of its own.
