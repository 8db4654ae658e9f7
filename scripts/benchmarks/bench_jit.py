"""What ``@jit`` gains a user's agent, in CPU time per round of ``compare`` at 20 arms.

The exit status is 1 if a compiled class plays another run than its Python form, if one in NumPy
gains less than 25x, if one on the public operations takes over 1.5x its built-in twin's time, or if
the probe against Python adds over 0.2 s to a default comparison.
"""

import importlib
import multiprocessing
import statistics
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np

import fbg_agents
from fbg_agents.core.agent import agent_rng
from fbg_agents.engine import loop
from fbg_agents.engine.probe_episode import verdict_on
from fbg_agents.engine.task import Task
from fbg_gym.graphs.random import erdos_renyi

sys.path.insert(0, str(Path(__file__).parents[2] / "tests" / "support"))
mine = importlib.import_module("numpy_agents")
GRAPH = erdos_renyi(20, p=0.3, directed=False, seed=0)
PROBED = mine.EpsilonGreedy, mine.NumpyExp3SET, mine.OpsUCBN, mine.OpsExp3SET
HORIZON = 20_000
TURNS = 3
SEEDS = 100
"""Of a compiled class, as in a default comparison. Its time includes that of the probe."""


def timed(agent: Any, seeds: int) -> tuple[float, Any]:
    """Nanoseconds a round, and the first seed's regret curve."""
    start = time.process_time()
    results = fbg_agents.compare(
        "uninformed", {"it": agent}, graph=GRAPH, horizon=HORIZON, seeds=seeds, workers=1
    )
    return 1e9 * (time.process_time() - start) / (seeds * HORIZON), results.curves("it")[0]


def ratio(name: str, slow: Any, slow_seeds: int, fast: Any) -> tuple[float, bool]:
    """Print a row. Returns the median ratio of the times, and whether the runs are the same."""
    same = np.array_equal(timed(slow, 1)[1], timed(fast, 1)[1])
    turns = [(timed(slow, slow_seeds)[0], timed(fast, SEEDS)[0]) for _ in range(TURNS)]
    first, second = np.median(turns, axis=0)
    factor = statistics.median(a / b for a, b in turns)
    print(f"| {name} | {first:,.0f} | {second:,.0f} | {factor:.2f}x |", flush=True)
    return factor, same


def probe_seconds(cls: Any) -> float:
    """The CPU time of a process's first probe of a class, in a default comparison."""
    game = Task.create("informed", {}).game
    fast = fbg_agents.jit(cls)
    agent = fast()
    agent.reset(game.problem, agent_rng(0))
    list(loop.play(agent, game.run(0), [1]))  # Compiling is needed with or without the probe.
    start = time.process_time()
    verdict = verdict_on(fast(), game, game.horizon)
    seconds = time.process_time() - start
    assert verdict.difference is None, verdict.difference
    return seconds


def fill_disk_cache() -> None:
    """Python's side of the probe calls kernels, which are compiled once after an install."""
    for cls in PROBED:
        probe_seconds(cls)


def main() -> int:
    child = multiprocessing.get_context("spawn").Process(target=fill_disk_cache)
    child.start()
    child.join()
    met = True
    print("| Class | The probe, s |\n|---|--:|")
    for cls in PROBED:
        seconds = probe_seconds(cls)
        print(f"| {cls.__name__} | {seconds:.3f} |", flush=True)
        met &= seconds <= 0.2
    print("\n| Class | Python, ns | With `@jit`, ns | Gain |\n|---|--:|--:|--:|")
    for cls in (mine.EpsilonGreedy, mine.NumpyUCBN, mine.NumpyExp3SET):
        gain, same = ratio(cls.__name__, cls, 1, fbg_agents.jit(cls))
        met &= gain >= 25 and same
    print("\n| Class | With `@jit`, ns | Built-in, ns | Ratio |\n|---|--:|--:|--:|")
    for cls, twin in ((mine.OpsUCBN, "ucb-n"), (mine.OpsExp3SET, "exp3-set:mas=4")):
        cost, same = ratio(cls.__name__, fbg_agents.jit(cls), SEEDS, twin)
        met &= cost <= 1.5 and same
    print("" if met else "MISSED.")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
