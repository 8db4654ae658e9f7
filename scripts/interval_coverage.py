"""How often the 95% interval of a comparison holds the true mean, by simulation.

Run ``python scripts/interval_coverage.py``; it prints the table of docs/statistics.md. The exit
status is 1 if the default covers less than 90% when one run in 25 locks on to a bad arm.
"""

import sys
from collections.abc import Callable

import numpy as np

from fbg_agents.results.statistics import estimate, student
from fbg_gym.arrays import Floats

EXPERIMENTS = 4000
DEFAULT_SEEDS = 100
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


def coverage(draw: Draw, truth: float, seeds: int) -> tuple[float, float]:
    """The share of experiments in which BCa's interval holds ``truth``, and that of Student's."""
    finals = draw(np.random.default_rng(0), (seeds, EXPERIMENTS))
    bca, t = (
        np.mean((e.low <= truth) & (truth <= e.high)) for e in (estimate(finals), student(finals))
    )
    return float(bca), float(t)


def main() -> int:
    counts = 5, 20, DEFAULT_SEEDS, 500
    found = {name: {n: coverage(*runs, n) for n in counts} for name, runs in RUNS.items()}
    print("| Runs |", " | ".join(f"{n} seeds" for n in counts), "|")
    print("|---" * (len(counts) + 1) + "|")
    for name, row in found.items():
        print(f"| {name} |", " | ".join(f"{bca:.0%} ({t:.0%})" for bca, t in row.values()), "|")
    return int(found["One run in 25 locks on"][DEFAULT_SEEDS][0] < 0.9)


if __name__ == "__main__":
    sys.exit(main())
