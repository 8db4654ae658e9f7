"""The generalist outside the suites: real data, other sizes, other changes, and the optimum.

Run ``python scripts/benchmarks/bench_generalist.py FOLDER``, where the folder holds the public
files named below. It prints the tables of docs/leaderboard.md. The exit status is 1 if, in
geometric mean, the generalist has over 1.05 times the regret of the weights that it was trained
from on the stationary problems, or over 0.36 times that of ts-n on the changing ones.
"""

import argparse
import contextlib
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from fbg_agents import compare
from fbg_agents.learned.pretrained import STATIONARY_GENERALIST
from fbg_gym.arrays import Floats
from fbg_gym.losses import Piecewise

Problem = tuple[str, str, str, Any, int, int]
"""A title, the mode, the graph, the losses, the horizon and the number of seeds."""


def random_walk(n_arms: int) -> Piecewise:
    """Means that take 300 normal steps of deviation 0.02, reflected at 0 and 1."""
    rng = np.random.default_rng(0)
    position = rng.random(n_arms) + rng.normal(0, 0.02, (300, n_arms)).cumsum(axis=0)
    return Piecewise(np.abs(position % 2 - 1))


def moving_best(n_arms: int, usual: float, best: float) -> Piecewise:
    """Four segments, each of which has another best arm."""
    means = np.full((4, n_arms), usual)
    np.fill_diagonal(means, best)
    return Piecewise(means)


AGENTS = {
    "generalist": "generalist",
    "generalist-v1.npz": STATIONARY_GENERALIST,
    "tracking-index-n": "tracking-index-n",
    "ts-n": "ts-n",
}
JOKES = "jester-dense.csv:drop=1,rewards=true,low=-10,high=10,order=iid"
STATIONARY: list[Problem] = [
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
AWAKENING = Piecewise([[0.3, 0.5, 0.6, 0.9], [0.3, 0.5, 0.6, 0.1]])
CHANGING: list[Problem] = [
    ("Dolphins, 5 segments", "informed", "dolphins.mtx", "piecewise:segments=5", 5000, 50),
    ("Football, 3 segments", "hidden", "football.gml", "piecewise:segments=3", 6000, 30),
    ("40 segments", "hidden", "bandit:3", "piecewise:segments=40", 40_000, 30),
    (
        "No self-loops, 8 segments",
        "informed",
        "loopless-clique:7",
        "piecewise:segments=8",
        4000,
        50,
    ),
    ("Random walks", "uninformed", "grid:16", random_walk(16), 12_000, 30),
    ("A gap of 0.1 moves", "hidden", "bandit:4", moving_best(4, 0.5, 0.4), 20_000, 50),
    ("Rare rewards move", "hidden", "bandit:6", moving_best(6, 0.98, 0.95), 40_000, 50),
    ("The worst arm becomes the best", "hidden", "bandit:4", AWAKENING, 5000, 100),
]


def print_ratios(problems: Sequence[Problem], metric: str, workers: int | None) -> Floats:
    """Print each agent's regret over that of ts-n, and return the geometric means."""
    labels = " | ".join(f"`{label}`" for label in list(AGENTS)[:-1])
    print(f"| Problem | Arms | Rounds | {labels} |\n|---|--:|--:|--:|--:|--:|")
    ratios = []
    for title, mode, graph, losses, horizon, seeds in problems:
        results = compare(
            mode,
            AGENTS,
            seeds=seeds,
            metrics=[] if metric == "regret" else metric,
            env_kwargs={"graph": graph, "losses": losses, "horizon": horizon},
            checkpoints=1,
            workers=workers,
        )
        means = np.array([results.metric(metric, label)[:, -1].mean() for label in AGENTS])
        ratios.append(means[:-1] / means[-1])
        sizes = f"{results.problem['n_arms']:,} | {horizon:,}"
        print(f"| {title} | {sizes} | {cells(ratios[-1])} |", flush=True)
    overall: Floats = np.exp(np.log(ratios).mean(axis=0))
    print(f"| Geometric mean | | | {cells(overall)} |\n")
    return overall


def cells(values: Floats) -> str:
    """Part of a row of a table."""
    return " | ".join(f"{value:.2f}" for value in values)


def bayes_optimal_regret(horizon: int) -> float:
    """The least mean regret on two Bernoulli arms with uniform means, by backward induction.

    After t rounds, ``to_come[n][a, b]`` is the least expected loss still to come if the first arm
    has lost a times in n plays, and the second b times in the other t - n.
    """
    to_come = [np.zeros((n + 1, horizon - n + 1)) for n in range(horizon + 1)]
    for t in reversed(range(horizon)):
        earlier = []
        for n in range(t + 1):
            p = (np.arange(n + 1)[:, None] + 1) / (n + 2)
            q = (np.arange(t - n + 1) + 1) / (t - n + 2)
            first = p * (1 + to_come[n + 1][1:]) + (1 - p) * to_come[n + 1][:-1]
            second = q * (1 + to_come[n][:, 1:]) + (1 - q) * to_come[n][:, :-1]
            earlier.append(np.minimum(first, second))
        to_come = earlier
    return float(to_come[0][0, 0] - horizon / 3)  # The lesser of two uniform means averages 1/3.


def print_two_arms(workers: int | None) -> None:
    """Print the mean regret on two arms, beside the optimum."""
    agents = ["generalist", "horizon-index-n", "ts-n"]
    labels = " | ".join(f"`{label}`" for label in agents)
    print(f"| Rounds | Bayes-optimal | {labels} |\n|--:|--:|--:|--:|--:|")
    for horizon in (60, 200):
        options = {"graph": "bandit:2", "horizon": horizon}
        results = compare(
            "hidden", agents, seeds=20_000, env_kwargs=options, checkpoints=1, workers=workers
        )
        means = results.regret[:, :, -1].mean(axis=1)
        print(f"| {horizon} | {bayes_optimal_regret(horizon):.2f} | {cells(means)} |")


def main() -> int:
    """Print the three tables."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", help="where the data files are")
    parser.add_argument("--workers", type=int, help="cores to use; all by default")
    arguments = parser.parse_args()
    with contextlib.chdir(arguments.folder):
        stationary = print_ratios(STATIONARY, "regret", arguments.workers)
        changing = print_ratios(CHANGING, "dynamic-regret", arguments.workers)
    print_two_arms(arguments.workers)
    return int(stationary[0] > 1.05 * stationary[1] or changing[0] > 0.36)


if __name__ == "__main__":
    sys.exit(main())
