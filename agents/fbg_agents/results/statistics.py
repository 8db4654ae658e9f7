"""The intervals that every table and plot uses."""

from typing import NamedTuple

import numpy as np

from fbg_gym.arrays import Floats


class Estimate(NamedTuple):
    """A mean over seeds, with the ends of its 95% interval. One seed gives NaN ends."""

    mean: Floats
    low: Floats
    high: Floats


def estimate(values: Floats) -> Estimate:
    """The mean along the first axis, with Student's t interval."""
    from scipy.special import stdtrit

    n, mean = len(values), np.mean(values, axis=0)
    half = stdtrit(n - 1, 0.975) * np.std(values, axis=0, ddof=1) / np.sqrt(n) if n > 1 else np.nan
    return Estimate(mean, mean - half, mean + half)


def proportion(hits: int, trials: int) -> Estimate:
    """A frequency, with Clopper and Pearson's interval."""
    from scipy.special import betaincinv

    low = betaincinv(hits, trials - hits + 1, 0.025) if hits else 0.0
    high = betaincinv(hits + 1, trials - hits, 0.975) if hits < trials else 1.0
    return Estimate(*map(np.asarray, (hits / trials, low, high)))
