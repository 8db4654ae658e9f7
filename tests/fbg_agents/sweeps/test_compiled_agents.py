"""A user's ``@jit`` class in sweeps: from a file and from a notebook."""

import linecache

import pytest

from fbg_agents import run_experiment
from fbg_agents.sweeps import stale_runs

SOURCE = """
import fbg_agents

LATE = 1

def late_arm():
    return LATE

@fbg_agents.jit
class Fast(fbg_agents.Agent):
    def reset(self, problem, rng):
        self.seen = 0

    def choose(self, context):
        return self.early() if self.seen < 2 else late_arm()

    def early(self):
        return 0

    def update(self, feedback):
        self.seen += 1
"""
TABLE = [[0, 0.25, 0.5]] * 4


@pytest.fixture(params=["file", "notebook"])
def define(request, tmp_path, monkeypatch):
    def from_file(source):
        (tmp_path / "fast.py").write_text(source)
        return f"{tmp_path}/fast.py:Fast"

    def from_cell(source):
        name = f"<cell {hash(source)}>"  # IPython keeps a cell's text like this.
        monkeypatch.setitem(linecache.cache, name, (0, None, source.splitlines(True), name))
        exec(compile(source, name, "exec"), namespace := {"__name__": "__main__"})
        return namespace["Fast"]

    return from_file if request.param == "file" else from_cell


@pytest.mark.slow
def test_an_edit_counts_even_if_the_start_is_the_same(define, tmp_path, monkeypatch):
    monkeypatch.setattr(stale_runs, "REPLAYED_ROUNDS", 2)

    def run(agent, dry_run=False):
        experiment = {"seeds": 2, "agents": [agent], "problems": [{"losses": TABLE}]}
        return run_experiment(experiment, folder=tmp_path / "out", workers=1, dry_run=dry_run)

    agent = define(SOURCE)
    assert list(run(agent).summary()["mean"]) == [0.5]
    assert not run(agent, dry_run=True).missing
    for old, new in ("LATE = 1", "LATE = 2"), ("seen < 2", "seen < 3"):
        assert run(define(SOURCE.replace(old, new)), dry_run=True).missing
    assert list(run(define(SOURCE.replace("LATE = 1", "LATE = 2"))).summary()["mean"]) == [1]
