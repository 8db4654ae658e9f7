"""What metrics add to the CPU time and the memory of ``compare``.

Run ``python scripts/benchmarks/bench_metrics.py [--against CHECKOUT]``, where CHECKOUT holds
another version's source. The exit status is 1 if a target is missed: pulls and dynamic regret take
at most 1.3 times the time, memory does not grow with the horizon, and a plain comparison is no
slower than the other version's in geometric mean.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import time
import tracemalloc
from pathlib import Path
from typing import Any

import fbg_agents

METRICS = ["pulls", "dynamic-regret"]
CELLS: dict[str, dict[str, Any]] = {
    "ucb-n, 10 arms, T=1e3": {"agents": "ucb-n", "graph": "star:10", "horizon": 1000, "seeds": 400},
    "ucb1, 10 arms, T=1e5": {"agents": "ucb1", "graph": "bandit:10", "horizon": 10**5, "seeds": 32},
    "ucb-n, 10 arms, T=1e5": {"agents": "ucb-n", "graph": "star:10", "horizon": 10**5, "seeds": 32},
    "exp3-set, 100 arms, T=2e4": {
        "agents": "exp3-set",
        "graph": "cliques:100,count=10",
        "horizon": 20_000,
        "seeds": 16,
    },
    "exp3-set, changing means": {
        "agents": "exp3-set",
        "graph": "star:10",
        "losses": "piecewise",
        "horizon": 50_000,
        "seeds": 16,
    },
}


def seconds(cell: dict[str, Any], **more: Any) -> float:
    """The CPU time of one comparison."""
    start = time.process_time()
    fbg_agents.compare("FeedbackGraph-Informed-v0", workers=1, progress=False, **cell | more)
    return time.process_time() - start


def serve() -> None:
    """Time each cell that a line names, so that two versions can take turns."""
    for line in sys.stdin:
        print(seconds(CELLS[json.loads(line)]), flush=True)


def ask(other: "subprocess.Popen[str]", name: str) -> float:
    assert other.stdin is not None and other.stdout is not None
    print(json.dumps(name), file=other.stdin, flush=True)
    return float(other.stdout.readline())


def peak_bytes(horizon: int) -> int:
    """The most memory held at once, with every metric that ucb-n has but actions."""
    tracemalloc.start()
    metrics = [*METRICS, "loss", "observations", "means", "seconds"]
    seconds({"agents": "ucb-n", "graph": "star:10", "seeds": 1}, horizon=horizon, metrics=metrics)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", type=Path)
    parser.add_argument("--turns", type=int, default=9)
    parser.add_argument("--serve", action="store_true", help=argparse.SUPPRESS)
    arguments, other = parser.parse_args(), None
    if arguments.serve:
        serve()
        return 0
    if root := arguments.against:
        variables = os.environ | {"PYTHONPATH": f"{root}{os.pathsep}{root / 'agents'}"}
        pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        other = subprocess.Popen(
            [sys.executable, __file__, "--serve"], env=variables, text=True, **pipes
        )
    costs, changes = [], []
    print(f"{'':28}{'ms a run':>10}{'with metrics':>14}{'over the other version':>24}")
    for name, cell in CELLS.items():
        turns = [
            (seconds(cell), seconds(cell, metrics=METRICS), ask(other, name) if other else None)
            for _ in range(arguments.turns + 1)
        ][1:]  # The first turn compiles.
        costs.append(statistics.median(more / plain for plain, more, _ in turns))
        each = 1000 * statistics.median(turn[0] for turn in turns) / cell["seeds"]
        row = f"{name:28}{each:10.2f}{costs[-1]:13.2f}x"
        if other:
            changes.append(statistics.median(plain / old for plain, _, old in turns if old))
            row += f"{changes[-1]:23.2f}x"
        print(row, flush=True)
    if other:
        other.communicate()
    _, short, long = (peak_bytes(horizon) for horizon in (10, 300_000, 10_000_000))
    print(f"Peak memory: {short / 1e6:.1f} MB at T=3e5, {long / 1e6:.1f} MB at T=1e7")
    slower = bool(changes) and statistics.geometric_mean(changes) > 1
    return int(max(costs) > 1.3 or long > 1.1 * short or slower)


if __name__ == "__main__":
    sys.exit(main())
