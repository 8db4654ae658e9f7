"""The benchmark's bootstrap, over seeds and over training runs.

Each array of samples has ``1 + RESAMPLES`` of them on its last axis. Sample 0 is the data as they
were played.
"""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from fbg_gym.arrays import Floats

RESAMPLES = 2000


def seed_weights(seeds_by_problem: Sequence[Sequence[int]]) -> list[Floats]:
    """For each problem, the weight of each of its seeds in each sample: seeds x samples.

    A seed gives related instances in different problems, so it is drawn for all of them at once.
    It is drawn from among the seeds that the same problems were played on.
    """
    played = [set(seeds) for seeds in seeds_by_problem]
    blocks = defaultdict(list)
    for seed in sorted(set().union(*played)):
        blocks[tuple(seed in seeds for seeds in played)].append(seed)
    rng = np.random.default_rng(0)
    times: dict[int, Floats] = {}
    for block in blocks.values():
        n = len(block)
        drawn = rng.multinomial(n, np.full(n, 1 / n), RESAMPLES)
        times.update(zip(block, np.vstack([np.ones(n), drawn]).T, strict=True))
    return [np.array([times[seed] for seed in seeds]) / len(seeds) for seeds in seeds_by_problem]


def run_factors(means: Floats, rng: np.random.Generator) -> Floats:
    """The factors by which resampling the training runs changes the mean: problems x samples.

    A plain bootstrap of a few runs gives intervals that are far too narrow. So each sample's
    change is stretched, on a log scale, as Student's t stretches a normal law.

    Args:
        means: The mean regret by problem and training run.
    """
    n_problems, n = means.shape
    factors = np.ones((n_problems, 1 + RESAMPLES))
    if n > 1:
        weights = rng.multinomial(n, np.full(n, 1 / n), RESAMPLES) / n
        stretch = np.sqrt(n / rng.chisquare(n - 1, RESAMPLES))
        with np.errstate(over="ignore"):
            factors[:, 1:] = (
                divided(means @ weights.T, means.mean(axis=1, keepdims=True)) ** stretch
            )
    return factors


def divided(means: Floats, reference: Floats) -> Floats:
    """The ratios, in which 0 / 0 is 1."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(means == reference, 1.0, means / reference)


def geometric_mean(ratios: Floats) -> Floats:
    """The geometric mean along the first axis."""
    with np.errstate(divide="ignore", invalid="ignore"):
        mean: Floats = np.exp(np.log(ratios).mean(axis=0))
    return mean


def estimate(samples: Floats) -> tuple[float, float, float]:
    """The value as played, and the ends of its 95% percentile interval."""
    if math.isnan(samples[0]):
        return math.nan, math.nan, math.nan
    low, high = np.nanquantile(samples[1:], [0.025, 0.975], method="nearest")
    return float(samples[0]), float(low), float(high)
