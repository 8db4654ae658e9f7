"""This checkout's speed beside another's: python scripts/benchmarks/bench_release.py CHECKOUT

It times the cells of bench_speed.py, and a first ``fbg compare --seeds 20`` with nothing compiled.
The two versions take turns. The exit status is 1 if the cells take over 1.05 times as long in
geometric mean, or one of them over 1.15 times.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from bench_scaling import command
from bench_speed import HORIZONS, RULES

TURNS = 5
SERVER = """
import sys, time, bench_speed
for line in sys.stdin:
    agent, k = line.split()
    cell = bench_speed.Cell(agent, int(k))
    cell.ours(3, 1)
    start = time.process_time()
    cell.ours(cell.horizon)
    print(1e9 * (time.process_time() - start) / (cell.horizon * bench_speed.SEEDS), flush=True)
"""


def path_of(checkout: Path) -> str:
    return os.pathsep.join(str(checkout.resolve() / part) for part in ("", "agents", "scripts"))


def serve(checkout: Path) -> "subprocess.Popen[str]":
    """A process that times cells with the code of ``checkout``."""
    variables = os.environ | {"PYTHONPATH": path_of(checkout)}
    line, pipe = [sys.executable, "-c", SERVER], subprocess.PIPE
    return subprocess.Popen(line, cwd=checkout, env=variables, stdin=pipe, stdout=pipe, text=True)


def nanoseconds(server: "subprocess.Popen[str]", agent: str, k: int) -> float:
    assert server.stdin and server.stdout
    print(agent, k, file=server.stdin, flush=True)
    return float(server.stdout.readline())


def first_run(checkout: Path) -> float:
    with tempfile.TemporaryDirectory() as cache:
        variables = {"NUMBA_CACHE_DIR": cache, "PYTHONPATH": path_of(checkout)}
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
    here = Path(__file__).parents[2]
    other = parser.parse_args().checkout
    ratios = []
    print("| Case | Here | There | Ratio |\n|---|--:|--:|--:|")
    with serve(here) as ours, serve(other) as theirs:
        for cell in ((agent, k) for agent in RULES for k in HORIZONS):
            turns = [(nanoseconds(ours, *cell), nanoseconds(theirs, *cell)) for _ in range(TURNS)]
            ratios.append(row("{} at {} arms, ns".format(*cell), turns))
    row("First run, CPU s", [(first_run(here), first_run(other)) for _ in range(3)])
    mean = statistics.geometric_mean(ratios)
    print(
        f"\nThe cells take {mean:.2f} times as long in geometric mean, {max(ratios):.2f} at most."
    )
    return int(mean > 1.05 or max(ratios) > 1.15)


if __name__ == "__main__":
    sys.exit(main())
