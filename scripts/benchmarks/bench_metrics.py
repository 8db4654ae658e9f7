"""What metrics add to the CPU time and the memory of ``compare``.

Run ``python scripts/benchmarks/bench_metrics.py``. The exit status is 1 if a target is missed:
pulls and dynamic regret take at most 1.3 times the time, and memory does not grow with the horizon.
"""

import argparse
import statistics
import sys
import time
import tracemalloc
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
    parser.add_argument("--turns", type=int, default=9)
    count = parser.parse_args().turns
    costs = []
    print(f"{'':28}{'ms a run':>10}{'with metrics':>14}")
    for name, cell in CELLS.items():
        seconds(cell, metrics=METRICS)  # Compiles.
        turns = [(seconds(cell), seconds(cell, metrics=METRICS)) for _ in range(count)]
        costs.append(statistics.median(more / plain for plain, more in turns))
        each = 1000 * statistics.median(plain for plain, _ in turns) / cell["seeds"]
        print(f"{name:28}{each:10.2f}{costs[-1]:13.2f}x", flush=True)
    _, short, long = (peak_bytes(horizon) for horizon in (10, 300_000, 10_000_000))
    print(f"Peak memory: {short / 1e6:.1f} MB at T=3e5, {long / 1e6:.1f} MB at T=1e7")
    return int(max(costs) > 1.3 or long > 1.1 * short)


if __name__ == "__main__":
    sys.exit(main())
