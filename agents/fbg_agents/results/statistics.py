"""The intervals and tests that every table and plot uses."""

import functools
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fbg_gym.arrays import Floats

RESAMPLES = 9_999
MAX_UNITS = 1_000
"""More seeds than this are resampled in this many groups, which bounds the cost."""
FEW_SEEDS = 30
"""With fewer, a bootstrap interval is noticeably too narrow."""
MAX_SHARE = 0.1
"""A mean is not to be trusted if a single run makes more than this share of the total."""
_COLUMNS_AT_ONCE = 256
_RESAMPLES_AT_ONCE = 1_000
_TIE = 1e-12
"""BCa counts the resamples that tie with the sample, so rounding error must not part them."""


class Estimate(NamedTuple):
    """A mean over seeds, with the ends of its 95% interval. One seed gives NaN ends."""

    mean: Floats
    low: Floats
    high: Floats


def estimate(values: ArrayLike) -> Estimate:
    """The mean along the first axis, with the interval of the BCa bootstrap.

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
    """The ends for each column, whose values lie in [0, 1].

    This is the interval of ``scipy.stats.bootstrap(..., rng=0)``, on the same resamples. They are
    drawn once, as counts, so that the means of all columns are one product of matrices.
    """
    from scipy.special import ndtr, ndtri

    sums, sizes = _grouped(columns)
    totals = sums.sum(axis=0)
    means = np.empty((columns.shape[1], RESAMPLES))
    for start in range(0, RESAMPLES, _RESAMPLES_AT_ONCE):
        batch = slice(start, start + _RESAMPLES_AT_ONCE)
        counts = _resamples(len(sizes))[batch].T.astype(np.float64)
        means[:, batch] = sums.T @ counts / (sizes @ counts)
    means.sort(axis=1)

    jackknife = (totals - sums) / (len(columns) - sizes)[:, None]
    influence = jackknife.mean(axis=0) - jackknife
    accelerations = (influence**3).sum(axis=0) / (6 * (influence**2).sum(axis=0) ** 1.5)

    ends = np.empty((2, columns.shape[1]))
    ranks = np.arange(RESAMPLES, dtype=np.float64)
    for j, mean in enumerate(totals / len(columns)):
        bias = ndtri(means[j].searchsorted([mean - _TIE, mean + _TIE]).mean() / RESAMPLES)
        z = bias + ndtri([0.025, 0.975])
        levels = ndtr(bias + z / (1 - accelerations[j] * z))
        ends[:, j] = np.interp(levels * (RESAMPLES - 1), ranks, means[j])
    return ends


def _grouped(columns: Floats) -> tuple[Floats, Floats]:
    """The sums and the sizes of the units that are resampled: single rows, or else groups."""
    if len(columns) <= MAX_UNITS:
        return columns, np.ones(len(columns))
    # Groups are drawn at random: a pattern in the order of the rows must not make them alike.
    group = np.random.default_rng(0).permutation(len(columns)) % MAX_UNITS
    sums = np.column_stack([np.bincount(group, column) for column in columns.T])
    return sums.astype(np.float64), np.bincount(group).astype(np.float64)


@functools.lru_cache(maxsize=4)
def _resamples(units: int) -> NDArray[np.uint8]:
    """How often each resample draws each unit."""
    rng = np.random.default_rng(0)
    counts = np.empty((RESAMPLES, units), np.uint8)
    for start in range(0, RESAMPLES, _RESAMPLES_AT_ONCE):
        batch = counts[start : start + _RESAMPLES_AT_ONCE]
        cells = rng.integers(units, size=batch.shape) + units * np.arange(len(batch))[:, None]
        batch[:] = np.bincount(cells.ravel(), minlength=batch.size).reshape(batch.shape)
    return counts


def rests_on_one_run(values: ArrayLike) -> bool:
    """Whether a single value makes more than ``MAX_SHARE`` of the total, all taken as positive.

    >>> rests_on_one_run([2.0] * 99 + [500.0]), rests_on_one_run([2.0] * 99 + [5.0])
    (True, False)
    """
    sizes = np.abs(np.asarray(values, np.float64))
    return bool(sizes.max() > MAX_SHARE * sizes.sum())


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
