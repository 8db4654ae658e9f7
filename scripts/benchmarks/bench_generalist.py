"""The generalist outside the suites: real networks, real ratings, and other sizes.

Run ``python scripts/benchmarks/bench_generalist.py FOLDER``, where the folder holds the public
files named below. It prints the table of docs/leaderboard.md. The exit status is 1 if the
generalist's regret is above 0.7 of ts-n's in geometric mean, or above 1.5 of it on any problem.
"""

import argparse
import contextlib
import sys
from typing import Any

import numpy as np

from fbg_agents import compare

AGENTS = ("generalist", "horizon-index-n", "ts-n")
JOKES = "jester-dense.csv:drop=1,rewards=true,low=-10,high=10,order=iid"
PROBLEMS: list[tuple[str, str, str, str, int, int]] = [
    ("Dolphins", "informed", "dolphins.mtx", "bernoulli", 2000, 300),
    ("College football", "uninformed", "football.gml", "bernoulli", 3000, 200),
    ("Political books", "hidden", "polbooks.gml", "bernoulli", 3000, 200),
    ("A Song of Ice and Fire", "informed", "asoiaf-book1-edges.csv", "beta", 2000, 100),
    ("European e-mail", "informed", "email-Eu-core.txt:directed=true", "bernoulli", 3000, 20),
    ("Facebook", "informed", "facebook_combined.txt:directed=false", "bernoulli", 3000, 5),
    ("Jester, no graph", "hidden", "bandit", JOKES, 10_000, 50),
    ("Jester, ten cliques", "informed", "cliques:100,count=10", JOKES, 3000, 50),
    ("Jester, random graphs", "hidden", "erdos-renyi", JOKES, 1000, 50),
    ("Two arms, a short game", "hidden", "bandit:2", "bernoulli", 20, 2000),
    ("Two arms, a long game", "hidden", "bandit:2", "bernoulli", 20_000, 1000),
    ("A very long game", "hidden", "bandit:5", "bernoulli", 500_000, 100),
    ("A gap of 0.02", "hidden", "bandit:5", "bernoulli:gap=0.02", 50_000, 200),
    ("A gap of 0.3, a long game", "hidden", "bandit:5", "bernoulli:gap=0.3", 50_000, 200),
    ("Many arms, no graph", "hidden", "bandit:1000", "bernoulli", 5000, 20),
    ("Full information", "informed", "complete:20", "bernoulli", 1000, 500),
]


def main() -> int:
    """Play each problem, and print its row."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", help="where the data files are")
    parser.add_argument("--workers", type=int, help="cores to use; all by default")
    arguments, ratios = parser.parse_args(), []
    print("| Problem | Mode | Arms | Rounds | Seeds | `generalist` | `horizon-index-n` |")
    print("|---|---|--:|--:|--:|--:|--:|")
    for title, mode, graph, losses, horizon, seeds in PROBLEMS:
        options: dict[str, Any] = {"graph": graph, "losses": losses, "horizon": horizon}
        with contextlib.chdir(arguments.folder):
            results = compare(
                mode, AGENTS, seeds=seeds, checkpoints=1, workers=arguments.workers, **options
            )
        means = results.regret[:, :, -1].mean(axis=1)
        ratios.append(means[:2] / means[2])
        sizes = (f"{n:,}" for n in (results.problem["n_arms"], horizon, seeds))
        cells = title, mode, *sizes, *(f"{ratio:.2f}" for ratio in ratios[-1])
        print(f"| {' | '.join(cells)} |", flush=True)
    overall = np.exp(np.log(ratios).mean(axis=0))
    print(f"| Geometric mean | | | | | {overall[0]:.2f} | {overall[1]:.2f} |")
    return int(overall[0] > 0.7 or np.max(ratios, axis=0)[0] > 1.5)


if __name__ == "__main__":
    sys.exit(main())
