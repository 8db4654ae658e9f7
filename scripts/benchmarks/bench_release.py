"""This checkout's speed beside another's: python scripts/benchmarks/bench_release.py CHECKOUT

It times the cells of bench_speed.py, with 16 seeds each, in about a CPU-minute. The two versions
take turns. The exit status is 1 if the cells take over 1.05 times as long in geometric mean, or one
of them over 1.15 times, or if the generalist takes over 3 times as long on a suite.
"""

import argparse
import functools
import statistics
import sys
import tempfile
import time
from pathlib import Path

import other_version
from bench_speed import HORIZONS, RULES, Cell

import fbg_agents
from fbg_agents.experiments.benchmark.suites import SUITES

SEEDS = 16


@functools.cache
def compiled_cell(agent: str, k: int) -> Cell:
    cell = Cell(agent, k)
    cell.ours(3, 1)
    return cell


def nanoseconds(agent: str, k: int) -> float:
    """The CPU time of a round of one seed."""
    cell = compiled_cell(agent, k)
    start = time.process_time()
    cell.ours(cell.horizon, SEEDS)
    return 1e9 * (time.process_time() - start) / (cell.horizon * SEEDS)


def generalist_nanoseconds(suite: str) -> float:
    """The CPU time of a round of the generalist, over a tenth of a suite's seeds."""
    rounds = 0
    seconds = 0.0
    for case in SUITES[suite].cases:
        play = functools.partial(
            fbg_agents.compare, case.env, "generalist", workers=1, env_kwargs=case.options
        )
        play(seeds=1)  # Compiles it.
        start = time.process_time()
        results = play(seeds=case.seeds // 10)
        seconds += time.process_time() - start
        rounds += len(results.seeds) * int(results.checkpoints[-1])
    return 1e9 * seconds / rounds


def first_run(checkout: Path) -> float:
    """The CPU seconds of ``fbg compare --seeds 20`` with nothing compiled."""
    from bench_scaling import command

    with tempfile.TemporaryDirectory() as cache:
        variables = {"NUMBA_CACHE_DIR": cache, "PYTHONPATH": other_version.python_path(checkout)}
        return command("--seeds 20", **variables).cpu_seconds


def row(title: str, turns: list[tuple[float, float]]) -> float:
    """Print the median times, and return the median of ours over theirs."""
    ours, theirs = map(statistics.median, zip(*turns, strict=True))
    ratio = statistics.median(a / b for a, b in turns)
    print(f"| {title} | {ours:,.1f} | {theirs:,.1f} | {ratio:.2f} |", flush=True)
    return ratio


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path, help="a folder with the other version's source")
    parser.add_argument("--agents", nargs="+", choices=RULES, default=list(RULES))
    parser.add_argument("--turns", type=int, default=5)
    parser.add_argument("--first-run", action="store_true", help="also time a run that compiles")
    options = parser.parse_args()
    if options.turns < 1:
        parser.error("--turns must be at least 1")
    here = Path(__file__).parents[2]
    ratios = []
    with other_version.running(here) as ours, other_version.running(options.checkout) as theirs:
        print("| Case | Here | There | Ratio |\n|---|--:|--:|--:|")
        for agent in options.agents:
            for k in HORIZONS:
                request = "bench_release", "nanoseconds", agent, k
                turns = [(ours(*request), theirs(*request)) for _ in range(options.turns)]
                ratios.append(row(f"{agent} at {k:,} arms, ns", turns))
        slowest_suite = 0.0
        for suite in SUITES:
            call = "bench_release", "generalist_nanoseconds", suite
            turns = [(ours(*call), theirs(*call)) for _ in range(options.turns)]
            slowest_suite = max(slowest_suite, row(f"generalist on {suite}, ns", turns))
    if options.first_run:
        row("First run, CPU s", [(first_run(here), first_run(options.checkout))])
    mean = statistics.geometric_mean(ratios)
    print(
        f"\nThe cells take {mean:.2f} times as long in geometric mean, {max(ratios):.2f} at most."
    )
    return int(mean > 1.05 or max(ratios) > 1.15 or slowest_suite > 3)


if __name__ == "__main__":
    sys.exit(main())
