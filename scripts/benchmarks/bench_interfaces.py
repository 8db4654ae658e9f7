"""CPU time through the calls that users make, beside hand-written NumPy and release 0.2.0.

Run ``python scripts/benchmarks/bench_interfaces.py CHECKOUT``, where CHECKOUT holds the source of
0.2.0. It takes about three CPU-minutes; ``--rows``, ``--agents`` and ``--arms`` pick cells. Without
a checkout, the rows that are measured against it are timed but not judged.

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
    "vector": Row("The same on a vector env, a copy and round", NUMPY, LEVEL),
    "seeds": Row("`compare` on `meta-hidden`, a run", NUMPY, 90 / 33),
    "loss_function": Row("`compare`, a loss function, a round", RELEASE, 5 / 50, has_function=True),
    "graph_function": Row(
        "`compare`, a graph function, a round", RELEASE, 20 / 184, has_function=True
    ),
    "online": Row("`online`, `choose` and `observe`", RELEASE, 15 / 53),
    "ppo": Row("`predict` on a vector env, a copy", RELEASE, 20 / 470, ("ppo-hidden",)),
    "record": Row("`record`, a round that is not drawn", RELEASE, 1 / 120),
    "loss_metric": Row("The loss metric with a switching cost, a round", RELEASE, 0.3 / 8),
    "switching": Row("A vector env with a switching cost, a copy", RELEASE, 1 / 13, ("",)),
    "report": Row("`fbg report`, a grid point", RELEASE, 0.08 / 0.25, ("",), (10,)),
}

Timer = Callable[[], tuple[float, list[float]]]


def digits(value: float) -> str:
    """Three significant digits, or all before the point."""
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def judge(name: str, agent: str, k: int, release: other_version.Call | None, turns: int) -> bool:
    """Print a cell's line, and return whether it meets its target."""
    row = ROWS[name]
    by_hand = functools.partial(measure, f"{name}_by_hand", agent, k)
    timers: dict[str, Timer] = {"ours": functools.partial(measure, name, agent, k)}
    if row.has_function:
        timers["function"] = by_hand
    if row.baseline == NUMPY:
        timers["baseline"] = by_hand
    elif release is not None:
        timers["baseline"] = functools.partial(
            release, "interfaces_calls", "measure", name, agent, k
        )
    results = [{who: timer() for who, timer in timers.items()} for _ in range(turns)]
    times = {who: np.array([turn[who][0] for turn in results]) for who in timers}
    ours = times["ours"] - times.get("function", 0)
    shown = digits(statistics.median(ours))
    if row.has_function:
        shown = f"{digits(statistics.median(times['function']))} + {shown}"
    limit = 0.5 if (name, agent) == ("vector", "ts-n") else row.limit
    columns = [row.title, agent, str(k), shown]
    met = True
    if "baseline" in timers:
        ratio = statistics.median(ours / times["baseline"])
        mine, theirs = (np.array(results[0][who][1]) for who in ("ours", "baseline"))
        same = agree(mine, theirs) if row.baseline == NUMPY else np.array_equal(mine, theirs)
        met = same and ratio <= limit
        verdict = "yes" if met else "**no**" if same else "**another regret**"
        baseline = f"{digits(statistics.median(times['baseline']))} ({row.baseline})"
        columns += [baseline, f"{ratio:.2g}", f"{limit:.2g}", verdict]
    else:
        columns += ["", "", f"{limit:.2g}", "not judged"]
    print("|", " | ".join(columns), "|", flush=True)
    return met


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
    cells = [
        (name, agent, k)
        for name in options.rows
        for agent in ROWS[name].agents
        for k in ROWS[name].arms
        if k in options.arms and (agent in options.agents or agent not in AGENTS)
    ]
    with contextlib.ExitStack() as stack:
        release = None
        if options.checkout is not None:
            release = stack.enter_context(other_version.running(options.checkout))
        print("| Call | Agent | K | Ours, µs | Baseline, µs | Ratio | Target | Met |")
        print("|---|---|--:|--:|--:|--:|--:|---|")
        met = [judge(*cell, release, options.turns) for cell in cells]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
