"""The summary table that comparisons, tunings, sweeps and the command line share."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fbg_agents.results.statistics import (
    FEW_SEEDS,
    Estimate,
    estimate,
    holm,
    paired_p_value,
    rests_on_one_run,
)

Samples = Mapping[str, NDArray[Any]]
"""Metrics of one agent by name, each with one number per seed."""


class Summary(NamedTuple):
    """One line of the table: a number per seed, summed up.

    Attributes:
        worst: The largest value; or the least, where more is better.
        p_value: For paired differences, that of the paired t-test. NaN if there is no test.
        p_holm: The same after Holm's correction for all the tests in the table.
        beside: The means of further metrics, by name.
        lopsided: Whether a single run makes over a tenth of the total.
    """

    mean: float
    low: float
    high: float
    median: float
    worst: float
    seeds: int
    p_value: float = math.nan
    p_holm: float = math.nan
    beside: Mapping[str, Estimate] = {}
    lopsided: bool = False

    def record(self, kind: str, paired: bool = False) -> dict[str, Any]:
        """The line as a row of a data frame. ``kind`` says what it is a mean of."""
        record: dict[str, Any] = {
            "mean": self.mean,
            "low": self.low,
            "high": self.high,
            "seeds": self.seeds,
            "regret_kind": kind,
            "median": self.median,
            "worst": self.worst,
        }
        if paired:
            record |= {"p_value": self.p_value, "p_holm": self.p_holm}
        for name, (mean, low, high) in self.beside.items():
            parts = {"mean": mean, "low": low, "high": high}
            record |= {f"{name}_{part}": float(value) for part, value in parts.items()}
        return record


def summarise(
    samples: Sequence[NDArray[Any]],
    beside: Sequence[Samples] = (),
    tested: Sequence[bool] = (),
    more_is_better: Sequence[bool] = (),
) -> list[Summary]:
    """A line for each sample.

    Args:
        beside: Each line's further metrics.
        tested: For each line, whether it holds paired differences to be tested against zero.
        more_is_better: For each line, whether its worst run is its least. By default none is.
    """
    beside = beside or [{}] * len(samples)
    tested = tested or [False] * len(samples)
    more_is_better = more_is_better or [False] * len(samples)
    estimates = _estimates([*samples, *(values for more in beside for values in more.values())])
    further = iter(estimates[len(samples) :])
    pairs = zip(samples, tested, strict=True)
    p_values = [paired_p_value(values) if test else math.nan for values, test in pairs]
    corrected = holm(p_values)
    return [
        Summary(
            mean=float(estimates[i].mean),
            low=float(estimates[i].low),
            high=float(estimates[i].high),
            median=float(np.median(values.astype(float))),
            worst=float(values.min() if more_is_better[i] else values.max()),
            seeds=len(values),
            p_value=p_values[i],
            p_holm=float(corrected[i]),
            beside={name: next(further) for name in beside[i]},
            lopsided=values.dtype != bool and rests_on_one_run(values),
        )
        for i, values in enumerate(samples)
    ]


def _estimates(samples: Sequence[NDArray[Any]]) -> list[Estimate]:
    """Samples of one size share their resampling, which saves most of the time."""
    alike: dict[tuple[int, bool], list[int]] = {}
    for i, values in enumerate(samples):
        alike.setdefault((len(values), values.dtype == bool), []).append(i)
    found: dict[int, Estimate] = {}
    for group in alike.values():
        columns = estimate(np.stack([samples[i] for i in group], axis=1))
        found |= {i: Estimate(*parts) for i, *parts in zip(group, *columns, strict=True)}
    return [found[i] for i in range(len(samples))]


def cells(lines: Mapping[str, Summary], kind: str, seeds: bool = False) -> list[list[str]]:
    """The table as text: a row of headings, then one for each label."""
    further = list(dict.fromkeys(name for line in lines.values() for name in line.beside))
    tested = any(not math.isnan(line.p_holm) for line in lines.values())
    head = ["agent", kind, "95% interval", "median", "worst"]
    if tested:
        head.append("p (Holm)")
    for name in further:
        head += [name, "95% interval"]
    if seeds:
        head.append("seeds")
    rows = [head]
    for label, line in lines.items():
        digits = _decimals(line.mean, line.high - line.mean)
        row = [label, *rounded(line.mean, line.low, line.high)]
        row += [fixed(line.median, digits), fixed(line.worst, digits)]
        if tested:
            row.append("" if math.isnan(line.p_holm) else f"{line.p_holm:.2g}")
        for name in further:
            row += rounded(*map(float, line.beside[name])) if name in line.beside else ("", "")
        if seeds:
            row.append(f"{line.seeds:,}")
        rows.append(row)
    return rows


def caution(seeds: int) -> list[str]:
    """What to say under a table whose intervals rest on so many seeds."""
    few = f"With only {seeds} seeds the intervals tend to be too narrow; use 100 for a paper."
    return [few] if 1 < seeds < FEW_SEEDS else []


def lopsided_caution(lines: Mapping[str, Summary]) -> list[str]:
    """What to say if a mean rests on one run. With few seeds, :func:`caution` says enough."""
    labels = [label for label, line in lines.items() if line.lopsided and line.seeds >= FEW_SEEDS]
    if not labels:
        return []
    return [
        f"One run makes over a tenth of the total of {', '.join(labels)}, so the true mean may lie "
        "outside the interval; use more seeds."
    ]


def counted(count: int, noun: str) -> str:
    """A number with its noun.

    >>> counted(1, "seed"), counted(1600, "seed")
    ('1 seed', '1,600 seeds')
    """
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def rounded(mean: float, low: float, high: float) -> tuple[str, str]:
    """A mean and its interval, with as many digits as the interval supports."""
    digits = _decimals(mean, high - mean)
    if math.isnan(low):
        return fixed(mean, digits), "needs 2 seeds" if math.isfinite(mean) else ""
    return fixed(mean, digits), f"{fixed(low, digits)} to {fixed(high, digits)}"


def fixed(number: float, digits: int) -> str:
    """A number with so many decimals, and never a negative zero."""
    return f"{number:z,.{digits}f}"


def _decimals(mean: float, half_width: float) -> int:
    """Enough decimals to show two digits of the interval's half-width."""
    scale = half_width if half_width > 1e-6 * abs(mean) else abs(mean) / 10
    return min(6, max(0, 1 - math.floor(math.log10(scale)))) if 0 < scale < math.inf else 0
