"""The intervals and tests that every table and plot uses."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fbg_gym.arrays import Floats, Ints

RESAMPLES = 9_999
MAX_UNITS = 1_000
"""More seeds than this are resampled in this many groups, as BCa's cost is quadratic in them."""
FEW_SEEDS = 30
"""With fewer, a bootstrap interval is noticeably too narrow."""
_COLUMNS_AT_ONCE = 256


class Estimate(NamedTuple):
    """A mean over seeds, with the ends of its 95% interval. One seed gives NaN ends."""

    mean: Floats
    low: Floats
    high: Floats


def estimate(values: ArrayLike) -> Estimate:
    """The mean along the first axis, with the interval of SciPy's BCa bootstrap.

    The resampling is seeded, so the same values always give the same interval. It follows their
    skew and stays within their range. True and False are trials, and get :func:`proportion`'s.

    >>> mean, low, high = estimate([0] * 96 + [100] * 4)
    >>> float(mean), float(low), round(float(high))
    (4.0, 1.0, 9)
    """
    sample = np.asarray(values)
    if sample.dtype == bool:
        return proportion(sample.sum(axis=0), len(sample))
    columns = sample.reshape(len(sample), -1).astype(np.float64)
    mean = columns.mean(axis=0)
    least = columns.min(axis=0)
    most = columns.max(axis=0)
    usable = np.isfinite(mean) & (len(sample) > 1)
    ends = np.where(usable, [least, most], np.nan)
    varied = np.flatnonzero(usable)
    varied = varied[most[varied] - least[varied] > 1e-12 * np.abs(mean[varied])]
    for start in range(0, len(varied), _COLUMNS_AT_ONCE):
        some = varied[start : start + _COLUMNS_AT_ONCE]
        spread = most[some] - least[some]
        ends[:, some] = least[some] + spread * _bca((columns[:, some] - least[some]) / spread)
    ends = np.clip(ends, least, most)
    return Estimate(*(part.reshape(sample.shape[1:])[()] for part in (mean, *ends)))


def _bca(columns: Floats) -> Floats:
    """The ends for each column, whose values lie in [0, 1]. All columns share their resamples."""
    from scipy.stats import bootstrap

    units = min(len(columns), MAX_UNITS)
    group = np.arange(len(columns)) % units
    sizes = np.bincount(group)
    sums = np.zeros((units, columns.shape[1]))
    np.add.at(sums, group, columns)

    def means(drawn: Ints, axis: int) -> Floats:
        rows = drawn.reshape(-1, drawn.shape[-1]).astype(np.int64)
        cells = rows + units * np.arange(len(rows))[:, None]
        times = np.bincount(cells.ravel(), minlength=len(rows) * units).reshape(-1, units)
        found = sums.T @ times.T.astype(np.float64) / (times @ sizes)
        # BCa counts the resamples that tie with the sample, so rounding error must not part them.
        return found.round(12).reshape(-1, *drawn.shape[:-1])

    found = bootstrap((np.arange(units),), means, n_resamples=RESAMPLES, batch=1000, rng=0)
    return np.array(found.confidence_interval)


def student(values: Floats) -> Estimate:
    """The mean along the first axis, with Student's t interval, for values that are near normal."""
    from scipy.special import stdtrit

    n = len(values)
    mean = np.mean(values, axis=0)
    half = stdtrit(n - 1, 0.975) * np.std(values, axis=0, ddof=1) / np.sqrt(n) if n > 1 else np.nan
    return Estimate(mean, mean - half, mean + half)


def proportion(hits: Any, trials: int) -> Estimate:
    """A frequency, with Clopper and Pearson's interval."""
    from scipy.special import betaincinv

    low = np.where(hits > 0, betaincinv(np.maximum(hits, 1), trials - hits + 1, 0.025), 0)
    high = np.where(hits < trials, betaincinv(hits + 1, np.maximum(trials - hits, 1), 0.975), 1)
    return Estimate(np.asarray(hits / trials), low, high)


def paired_p_value(differences: NDArray[Any]) -> float:
    """The two-sided p-value of a mean difference of zero, by the paired t-test.

    If every seed gives the same difference, t is undefined, and the sign test decides.
    """
    from scipy.special import stdtr

    n = len(differences)
    mean = float(np.mean(differences))
    if n < 2 or not np.isfinite(mean):
        return np.nan
    deviation = float(np.std(differences, ddof=1))
    if deviation <= 1e-12 * abs(mean):
        return 0.5 ** (n - 1) if mean else 1.0
    return float(2 * stdtr(n - 1, -abs(mean) * np.sqrt(n) / deviation))


def holm(p_values: ArrayLike) -> Floats:
    """Holm's step-down correction for testing all of them. NaN stands for no test.

    >>> holm([0.01, np.nan, 0.04, 0.03]).round(2).tolist()
    [0.03, nan, 0.06, 0.06]
    """
    corrected = np.array(p_values, np.float64)
    order = np.argsort(corrected)[: np.count_nonzero(~np.isnan(corrected))]
    scaled = corrected[order] * np.arange(len(order), 0, -1)
    corrected[order] = np.minimum(np.maximum.accumulate(scaled), 1)
    return corrected
