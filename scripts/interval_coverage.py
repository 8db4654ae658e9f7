"""How often the 95% interval of a comparison holds the true mean, by simulation.

Run ``python scripts/interval_coverage.py``; it prints the table of docs/statistics.md. The exit
status is 1 if the default covers less than 90% when one run in 25 locks on to a bad arm.
"""

import sys
from collections.abc import Callable

import numpy as np

from fbg_agents.experiments.comparison import DEFAULT_SEEDS, MAX_DEFAULT_SEEDS
from fbg_agents.results.statistics import estimate, rests_on_one_run, student
from fbg_gym.arrays import Floats

EXPERIMENTS = 4000
Draw = Callable[[np.random.Generator, tuple[int, int]], Floats]


def locking(chance: float) -> tuple[Draw, float]:
    """Regret that is Gamma(4, 5), of mean 20, but 2,000 in a run that locks on to a bad arm."""

    def draw(rng: np.random.Generator, shape: tuple[int, int]) -> Floats:
        return np.where(rng.random(shape) < chance, 2000.0, rng.gamma(4, 5, shape))

    return draw, chance * 2000 + (1 - chance) * 20


RUNS = {
    "No run locks on": locking(0),
    "One run in 25 locks on": locking(1 / 25),
    "One run in 100 locks on": locking(1 / 100),
}


def hits(finals: Floats, truth: float) -> Floats:
    """The number of columns in which BCa's interval holds ``truth``, and that for Student's."""
    intervals = estimate(finals), student(finals)
    return np.array([np.sum((each.low <= truth) & (truth <= each.high)) for each in intervals])


def coverage(draw: Draw, truth: float, seeds: int) -> Floats:
    """The share of experiments with so many seeds in which each interval holds ``truth``."""
    return hits(draw(np.random.default_rng(0), (seeds, EXPERIMENTS)), truth) / EXPERIMENTS


def default_coverage(draw: Draw, truth: float) -> Floats:
    """The same for experiments that double their seeds as ``compare`` does."""
    finals = draw(np.random.default_rng(0), (MAX_DEFAULT_SEEDS, EXPERIMENTS))
    played = np.full(EXPERIMENTS, DEFAULT_SEEDS)
    for i, runs in enumerate(finals.T):
        while played[i] < MAX_DEFAULT_SEEDS and rests_on_one_run(runs[: played[i]]):
            played[i] *= 2
    found = [hits(finals[:seeds, played == seeds], truth) for seeds in np.unique(played)]
    return np.asarray(np.sum(found, axis=0) / EXPERIMENTS)


def main() -> int:
    counts = 5, 20, 100, 500
    found = {
        name: [*(coverage(*runs, n) for n in counts), default_coverage(*runs)]
        for name, runs in RUNS.items()
    }
    print("| Runs |", " | ".join(f"{n} seeds" for n in counts), "| Default |")
    print("|---" * (len(counts) + 2) + "|")
    for name, row in found.items():
        print(f"| {name} |", " | ".join(f"{bca:.0%} ({t:.0%})" for bca, t in row), "|")
    return int(found["One run in 25 locks on"][-1][0] < 0.9)


if __name__ == "__main__":
    sys.exit(main())
