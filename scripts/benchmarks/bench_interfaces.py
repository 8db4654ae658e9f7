"""CPU time through the calls that users make, beside hand-written NumPy and release 0.2.0.

Run ``python scripts/benchmarks/bench_interfaces.py CHECKOUT``, where CHECKOUT holds the source of
0.2.0. It takes about two CPU-minutes; ``--rows``, ``--agents`` and ``--arms`` pick cells. Without
a checkout, the rows that are measured against it are timed but not judged.

A line gives the microseconds of its first cell, and then for each agent our time over the
baseline's at 10 and at 100 arms. A ratio in bold misses its target. Times include setting up: a
policy is made for each episode of 1,000 rounds. Exp3-SET at 100 arms gets 32 copies and fewer
runs, since each of its rounds draws a large graph.

The exit status is 1 if a target is missed, or if a baseline reaches another regret.
"""

import argparse
import contextlib
import functools
import statistics
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from bench_speed import agree  # It comes first, since it limits NumPy to one thread.

# isort: split
import numpy as np
import other_version
from interfaces_calls import USERS_CLASS, measure

AGENTS = ("ucb-n", "exp3-set", "ts-n", USERS_CLASS)
ARMS = (10, 100)
LEVEL = 1.1
"""A ratio up to this counts as level."""
NUMPY, RELEASE = "NumPy", "0.2.0"


class Row(NamedTuple):
    """A call, named as in interfaces_calls.py. Its time over its baseline's has a ``limit``."""

    title: str
    baseline: str
    limit: float
    agents: tuple[str, ...] = AGENTS
    arms: tuple[int, ...] = ARMS
    has_function: bool = False  # The time of the user's own function is taken off ours.


ROWS = {
    "predict": Row("`env.step` and `predict`, a round", NUMPY, LEVEL),
    "vector": Row("The same for each copy of a vector env of 256", NUMPY, LEVEL),
    "narrow_vector": Row("The same, 16 copies", NUMPY, LEVEL, arms=(10,)),
    "wide_vector": Row("The same, 2,048 copies", NUMPY, LEVEL, arms=(10,)),
    "seeds": Row("`compare` on `meta-hidden`, a run", NUMPY, 90 / 33),
    "loss_function": Row("A round beyond a loss function", RELEASE, 5 / 50, has_function=True),
    "graph_function": Row("A round beyond a graph function", RELEASE, 20 / 184, has_function=True),
    "online": Row("`online`, a round", RELEASE, 15 / 53),
    "record": Row("`record`, an undrawn round", RELEASE, 1 / 120),
    "loss_metric": Row("Loss metric with switching cost, a round", RELEASE, 0.3 / 8),
    "ppo": Row("`ppo-hidden` on a vector env, a copy", RELEASE, 20 / 470, ("ppo-hidden",)),
    "switching": Row("Vector env with switching cost, a copy", RELEASE, 1 / 13, ("",)),
    "report": Row("`fbg report`, a grid point", RELEASE, 0.08 / 0.25, ("",), (10,)),
}
"""The limits are ratios, since absolute times differ between machines."""
LIMITS = {(name, "ts-n"): 0.5 for name in ("vector", "narrow_vector", "wide_vector")}
"""Those of single agents that differ from their row's."""

Timer = Callable[[], tuple[float, list[float]]]


class Cell(NamedTuple):
    """Median microseconds, and how they compare. With no baseline, its time is NaN."""

    ours: float
    baseline: float
    ratio: float
    is_fast_enough: bool
    has_same_regret: bool

    def __str__(self) -> str:
        if not self.has_same_regret:
            return "**another regret**"
        if np.isnan(self.ratio):
            return f"{digits(self.ours)} µs"
        return f"{self.ratio:.2g}" if self.is_fast_enough else f"**{self.ratio:.2g}**"


def digits(value: float) -> str:
    """Three significant digits, or all before the point."""
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def time_cell(
    name: str, agent: str, k: int, release: other_version.Call | None, turns: int
) -> Cell:
    """Let ours and the baseline take turns."""
    row = ROWS[name]
    by_hand = functools.partial(measure, f"{name}_by_hand", agent, k)
    timers: dict[str, Timer] = {"ours": functools.partial(measure, name, agent, k)}
    if row.has_function:
        timers["function"] = by_hand
    if row.baseline == NUMPY:
        timers["baseline"] = by_hand
    elif release is not None:
        request = "interfaces_calls", "measure", name, agent, k
        timers["baseline"] = functools.partial(release, *request)
    results = [{who: timer() for who, timer in timers.items()} for _ in range(turns)]
    times = {who: np.array([turn[who][0] for turn in results]) for who in timers}
    ours = times["ours"] - times.get("function", 0)
    if "baseline" not in timers:
        return Cell(statistics.median(ours), np.nan, np.nan, True, True)
    ratio = statistics.median(ours / times["baseline"])
    mine, theirs = (np.array(results[0][who][1]) for who in ("ours", "baseline"))
    same = agree(mine, theirs) if row.baseline == NUMPY else np.array_equal(mine, theirs)
    fast = ratio <= LIMITS.get((name, agent), row.limit)
    return Cell(statistics.median(ours), statistics.median(times["baseline"]), ratio, fast, same)


def table_line(row: Row, cells: dict[tuple[str, int], Cell]) -> str:
    """The first cell's times, and then the ratios of each agent at each size."""
    first = next(iter(cells.values()))
    baseline = "" if np.isnan(first.baseline) else f"{digits(first.baseline)} ({row.baseline})"
    columns = [row.title, digits(first.ours), baseline, f"{row.limit:.2g}"]
    for agent in row.agents:
        columns.append(", ".join(str(cells[agent, k]) for k in ARMS if (agent, k) in cells))
    return "| " + " | ".join(columns) + " |" + "|" * (len(AGENTS) - len(row.agents))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", nargs="?", type=Path, help="the source of release 0.2.0")
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=list(ROWS))
    parser.add_argument("--agents", nargs="+", choices=AGENTS, default=AGENTS)
    parser.add_argument("--arms", nargs="+", type=int, choices=ARMS, default=ARMS)
    parser.add_argument("--turns", type=int, default=3)
    options = parser.parse_args()
    if options.turns < 1:
        parser.error("--turns must be at least 1")
    met = True
    with contextlib.ExitStack() as stack:
        release = None
        if options.checkout is not None:
            release = stack.enter_context(other_version.running(options.checkout))
        print("| Call | µs | Baseline, µs | Target |", " | ".join(AGENTS), "|")
        print("|---|--:|--:|--:|" + "--:|" * len(AGENTS))
        for name in options.rows:
            row = ROWS[name]
            agents = [each for each in row.agents if each in options.agents or each not in AGENTS]
            cells = {
                (agent, k): time_cell(name, agent, k, release, options.turns)
                for agent in agents
                for k in row.arms
                if k in options.arms
            }
            if cells:
                print(table_line(row, cells), flush=True)
            met &= all(cell.is_fast_enough and cell.has_same_regret for cell in cells.values())
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
