"""How time and memory grow with workers, arms and rounds, and how long the main commands take.

Run ``python scripts/benchmarks/bench_scaling.py --facebook facebook_combined.txt`` on an idle
machine with two cores or more. The exit status is 1 if a target is missed or was not measured.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import fbg_agents

HIDDEN, UNINFORMED = "FeedbackGraph-Hidden-v0", "FeedbackGraph-Uninformed-v0"


class Row(NamedTuple):
    what: str
    measured: str
    target: str
    met: bool


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s ({self.cpu_seconds:.1f} CPU-s), {self.megabytes:.0f} MB"


def command(arguments: str, *more: str, **variables: str) -> Cost:
    """What ``fbg compare`` costs, from the start of Python to its exit."""
    line = [sys.executable, "-m", "fbg_agents", "compare", *arguments.split(), *more]
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as log:
        start = time.perf_counter()
        process = subprocess.Popen(
            line, cwd=folder, env={**os.environ, **variables}, stdout=log, stderr=log
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        if status:
            log.seek(0)
            sys.exit(f"{' '.join(line)} failed:\n{log.read()}")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Cost(seconds, usage.ru_utime + usage.ru_stime, peak / 1e6)


def duration(clock: Any, env: str, agents: list[str], **options: Any) -> float:
    """The best of three calls of ``compare``, so that compiling does not count."""
    times = []
    for _ in range(3):
        start = clock()
        fbg_agents.compare(env, agents, progress=False, **options)
        times.append(clock() - start)
    return float(min(times))


def start(options: argparse.Namespace) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as cache:
        cold = command("", NUMBA_CACHE_DIR=cache)
        yield Row("`fbg compare`, first run", str(cold), "45 s", cold.seconds <= 45)
        warm = command("", NUMBA_CACHE_DIR=cache)
        yield Row("`fbg compare`, later run", str(warm), "5 s", warm.seconds <= 5)


def facebook(options: argparse.Namespace) -> Iterator[Row]:
    if options.facebook is None:
        yield Row("ego-Facebook", "not measured: give --facebook", "", False)
        return
    graph = "--graph", f"{options.facebook.resolve()}:directed=false"
    command("--agents ucb1,ucb-n,exp3-set --horizon 9 --seeds 2", *graph)  # Compiles them.
    ucb = command("--agents ucb1,ucb-n --horizon 100000 --seeds 20", *graph)
    what = "ego-Facebook, `ucb1` and `ucb-n`, T = 1e5, 20 seeds"
    yield Row(what, str(ucb), "20 s, 600 MB", ucb.seconds < 20 and ucb.megabytes < 600)
    short = "--horizon 10000 --seeds 2 --agents"
    exp3 = command(f"{short} exp3-set", *graph)
    base = command(f"{short} ucb-n", *graph)
    extra, dense = exp3.megabytes - base.megabytes, 4039**2 / 1e6
    what = "ego-Facebook, `exp3-set`, T = 1e4, 2 seeds"
    target = f"under the {dense:.0f} MB of K x K bytes"
    yield Row(what, f"{exp3}; {extra:+.0f} MB beside `ucb-n`", target, extra < dense)


def workers(options: argparse.Namespace) -> Iterator[Row]:
    agents = ["exp3-set", "ucb-n", "ts-n"]
    problem = {"graph": "erdos-renyi:100,p=0.3,directed=false,seed=0", "horizon": 50_000}
    one, two = (
        duration(time.perf_counter, UNINFORMED, agents, seeds=32, workers=n, **problem)
        for n in (1, 2)
    )
    what = "Two workers against one: 3 agents, K = 100, T = 5e4, 32 seeds"
    yield Row(what, f"{one / two:.2f}x ({one:.2f} s, {two:.2f} s)", "1.7x", one / two >= 1.7)


def hidden(options: argparse.Namespace) -> Iterator[Row]:
    rounds = {"horizon": 10_000, "seeds": 1, "workers": 1}
    small, large = (
        duration(time.process_time, HIDDEN, ["ucb-n"], n_arms=k, **rounds) for k in (1000, 10_000)
    )
    what = "A hidden graph drawn each round, `ucb-n`, K = 1e3 and 1e4"
    measured = f"{100 * small:.1f} and {100 * large:.1f} µs a round: {large / small:.0f}x"
    yield Row(what, measured, "20x (K² would be 100x)", large / small <= 20)


def arms(options: argparse.Namespace) -> Iterator[Row]:
    graph = "--graph erdos-renyi:100000,p=0.0001,directed=false,seed=0"
    cost = command(f"{graph} --agents exp3-set,ucb-n,ts-n --horizon 1000 --seeds 2")
    what = "100,000 arms of mean degree 10, 3 agents, T = 1e3, 2 seeds"
    yield Row(what, str(cost), "1,000 MB", cost.megabytes < 1000)


def rounds(options: argparse.Namespace) -> Iterator[Row]:
    problem = "--graph star:10 --agents ucb-n --seeds 2 --horizon"
    _, short, long = (command(f"{problem} {horizon}") for horizon in (9, 10**5, 10**8))
    measured = f"{long}; {short.megabytes:.0f} MB at T = 1e5"
    same = long.megabytes <= 1.05 * short.megabytes
    yield Row("T = 1e8, `ucb-n`, K = 10, 2 seeds", measured, "the same memory, within 5%", same)


def main() -> int:
    checks = {f.__name__: f for f in (start, facebook, workers, hidden, arms, rounds)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=checks, default=list(checks))
    parser.add_argument("--facebook", type=Path, help="SNAP's facebook_combined.txt")
    options = parser.parse_args()
    all_met = True
    print("| Case | Measured |\n|---|---|")
    # A child's peak memory counts its parent's, so what plays in this process comes last.
    for name in sorted(options.only, key=lambda name: name in ("workers", "hidden")):
        for row in checks[name](options):
            missed = "" if row.met else f"; **misses** {row.target or 'its target'}"
            print(f"| {row.what} | {row.measured}{missed} |", flush=True)
            all_met &= row.met
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main())
