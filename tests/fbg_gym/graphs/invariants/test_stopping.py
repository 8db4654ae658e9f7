"""Time limits, Ctrl-C, and the process that runs HiGHS. How promptly is left to the benchmark."""

import _thread
import math
import os
import pickle
import signal
import subprocess
import sys
import threading

import networkx as nx
import numpy as np
import pytest
import scipy.optimize

from fbg_gym.graphs import FeedbackGraph
from fbg_gym.graphs.invariants import (
    clique_cover_number,
    domination_number,
    highs,
    independence_number,
    mas_number,
)
from fbg_gym.graphs.invariants._exact import highs_process, programs
from fbg_gym.graphs.invariants._exact.clock import Clock

HOPELESS = FeedbackGraph(np.random.default_rng(0).random((900, 900)) < 0.05)
RING = FeedbackGraph.from_networkx(nx.cycle_graph(7))


def solve(graph, seconds):
    with Clock.start(seconds) as clock:
        return programs.solve(graph.rows, np.ones(graph.n_arms), graph.n_arms, clock)


@pytest.fixture
def interrupt_soon():
    before = signal.signal(
        signal.SIGINT, signal.default_int_handler
    )  # A background job ignores it.
    timer = threading.Timer(0.3, _thread.interrupt_main)
    yield timer.start
    timer.cancel()
    signal.signal(signal.SIGINT, before)


@pytest.mark.parametrize(
    "function", [independence_number, mas_number, domination_number, clique_cover_number]
)
@pytest.mark.slow
def test_a_hopeless_search_ends_with_honest_bounds(function):
    graph = nx.gnp_random_graph(300, 0.1, seed=0)
    found = function(graph, time_limit=0.3)
    greedy = function(graph, time_limit=0)
    assert greedy.lower <= found.lower < found.upper <= greedy.upper


@pytest.mark.slow
def test_ctrl_c_stops_a_compiled_search(interrupt_soon):
    independence_number(nx.gnp_random_graph(60, 0.2, seed=0))
    independence_number(HOPELESS, time_limit=0.5)  # Compile first, to interrupt the search itself.
    threads = threading.active_count()
    interrupt_soon()
    with pytest.raises(KeyboardInterrupt):
        independence_number(HOPELESS, time_limit=60)
    assert threading.active_count() <= threads + 1  # The timer may linger.


def test_ctrl_c_ends_the_highs_process(interrupt_soon, capfd):
    assert solve(RING, 60)[1] == pytest.approx(3)
    worker = highs_process._idle[os.getpid()][-1]
    interrupt_soon()
    with pytest.raises(KeyboardInterrupt):
        solve(HOPELESS, math.inf)
    assert worker.process.poll() is not None
    assert solve(RING, 60)[1] == pytest.approx(3)
    assert capfd.readouterr() == ("", "")


@pytest.mark.slow
def test_ctrl_c_stops_a_program_that_outlasts_its_try_in_this_process(interrupt_soon, monkeypatch):
    monkeypatch.setattr(highs, "_SECONDS_HERE", 0.01)
    constraints = (HOPELESS.to_scipy(), 1, np.inf)
    interrupt_soon()
    with pytest.raises(KeyboardInterrupt):
        highs.milp(np.ones(HOPELESS.n_arms), constraints=constraints, integrality=1)


@pytest.mark.parametrize("limit", [{}, {"_SECONDS_HERE": 0.0}, {"_ENTRIES_HERE": 0}])
def test_a_program_has_scipys_solution_wherever_it_is_solved(monkeypatch, limit):
    for name, value in limit.items():
        monkeypatch.setattr(highs, name, value)
    rng = np.random.default_rng(0)
    program = rng.random(60), -1.0 * (rng.random((60, 60)) < 0.2), -np.ones(60)
    assert highs.linprog(*program).x.tolist() == scipy.optimize.linprog(*program).x.tolist()


@pytest.mark.slow
def test_the_child_ends_with_its_parent_even_while_it_solves():
    solve(RING, 60)
    worker = highs_process._idle[os.getpid()].pop()
    keywords = programs._keywords(HOPELESS.to_scipy(), np.ones(HOPELESS.n_arms), whole=True)
    pickle.dump(("milp", keywords, math.inf), worker.requests)
    worker.requests.flush()
    try:
        with pytest.raises(subprocess.TimeoutExpired):
            worker.process.wait(0.5)
        worker.requests.close()
        assert worker.process.wait(30) == 0
    finally:
        worker.close()


def test_highs_is_killed_if_it_overruns(monkeypatch):
    solve(RING, 60)
    worker = highs_process._idle[os.getpid()][-1]
    monkeypatch.setattr(highs_process, "_GRACE", -59.9)
    assert solve(HOPELESS, 60) == (None, 0)
    assert worker.process.poll() is not None


def test_a_process_that_cannot_start_is_reported(monkeypatch, tmp_path):
    highs_process._close_idle()
    monkeypatch.setattr(sys, "executable", str(tmp_path / "no-python"))
    with pytest.warns(RuntimeWarning, match="HiGHS failed"):
        assert solve(RING, 60) == (None, 0)


@pytest.mark.slow
def test_a_limit_of_zero_uses_no_clock_and_no_solver():
    script = """
import sys, numpy as np
from fbg_gym.graphs import invariants
from fbg_gym.graphs.invariants._exact.clock import Clock
Clock.start = None
graph = np.random.default_rng(0).random((50, 50)) < 0.2
for name in invariants.__all__:
    if name == "weak_domination_number":
        invariants.weak_domination_number(graph, time_limit=0, self_loops="as-given")
    elif name.endswith("_number") or name == "fractional_domination":
        getattr(invariants, name)(graph, time_limit=0)
assert not {"scipy.optimize", "networkx", "matplotlib"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
