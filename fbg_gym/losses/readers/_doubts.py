"""Columns of numbers that look unlike arms. The user is asked about each: none is dropped."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fbg_gym.arrays import Floats
from fbg_gym.errors import AmbiguousInput
from fbg_gym.io.sheet import Sheet

_TOTAL = re.compile(r"\b((grand|sub|row) ?)?(totals?|sum)\b")
_CHOICE = re.compile(r"(best|optimal|chosen|selected|played)(arm|action)|arg(min|max)")
_SUMMARY = re.compile(
    rf"{_TOTAL.pattern}|\b(mean|average|avg|median|min(imum)?|max(imum)?|highest|lowest|best|worst"
    r"|all|overall|winner|winning|oracle|std|sd|stdev|var(iance)?)\b"
)
_STATISTICS: list[tuple[str, Callable[..., Any]]] = [
    ("sum", np.sum),
    ("mean", np.mean),
    ("median", np.median),
    ("least", np.min),
    ("greatest", np.max),
    *(("spread", partial(spread, ddof=ddof)) for spread in (np.std, np.var) for ddof in (0, 1)),
]
_SAMPLE_ROWS = 1000


class Doubt(NamedTuple):
    """Why a column may be no arm.

    Attributes:
        column: Its position.
        reason: Completes "column c ...".
        likely_arm: Whether it is an arm more often than not. That advice then comes first.
    """

    column: int
    reason: str
    likely_arm: bool = False


def question(
    sheet: Sheet, doubts: Iterable[Doubt], dropped: list[int], noun: str, keep: str
) -> AmbiguousInput:
    """The error that asks about these doubts.

    Args:
        sheet: The table.
        doubts: Those about likely arms wait until no others are left.
        dropped: The columns that the user has left out already.
        noun: What the columns are taken for, such as "arm".
        keep: How to keep them.
    """
    by_column: dict[int, Doubt] = {}
    for doubt in doubts:
        by_column.setdefault(doubt.column, doubt)
    likely_arm = all(doubt.likely_arm for doubt in by_column.values())
    asked = [doubt for doubt in by_column.values() if doubt.likely_arm == likely_arm][:5]
    reasons = "; ".join(f"column {sheet.called(d.column)!r} {d.reason}" for d in asked)
    drop = sheet.as_option(sorted([*dropped, *(doubt.column for doubt in asked)]))
    advice = [f"To leave out what is no {noun}, set drop={drop}.", f"To keep all, {keep}."]
    if likely_arm:
        advice.reverse()
    return AmbiguousInput(f"{sheet.name}: {reasons}. {' '.join(advice)}", ["drop", "columns"])


def summaries(sheet: Sheet, columns: list[int], values: Floats) -> dict[int, str]:
    """For each column that is named like a summary and is one, the statistic that it holds."""
    named = np.array([_is_named_summary(sheet, at) for at in columns])
    others = values[:_SAMPLE_ROWS, ~named]
    if not named.any() or others.shape[1] < 2:
        return {}
    known = [(name, statistic(others, axis=1)) for name, statistic in _STATISTICS]
    tolerance = 0.02 * np.abs(others).max()
    found: dict[int, str] = {}
    for at in np.flatnonzero(named):
        column = values[:_SAMPLE_ROWS, at]
        errors = [(np.abs(column - row).max(), name) for name, row in known]
        for first in (0, 1):
            if any(np.array_equal(column, f(others, 1) + first) for f in (np.argmin, np.argmax)):
                errors.append((0, "best"))
        error, name = min(errors)
        if error <= tolerance:
            found[columns[at]] = name
    return found


def summary_doubts(sheet: Sheet, columns: list[int], values: Floats) -> Iterator[Doubt]:
    """The columns that may sum up the others. An ensemble of forecasters is their mean too."""
    for at, statistic in summaries(sheet, columns, values).items():
        yield Doubt(at, f"holds the {statistic} of the others")
    for at in columns:
        if _CHOICE.fullmatch(sheet.keys[at]):
            yield Doubt(at, "is named like a choice among the others")
        elif len(columns) > 1 and _TOTAL.search(_words(sheet, at)):
            yield Doubt(at, "is named like a total, but is not the sum of the others", True)
    for count in (2, 1):  # Whatever their names, the last columns may be a sum and a mean.
        others = values[:_SAMPLE_ROWS, :-count]
        for at in range(-count, 0) if others.shape[1] > 1 else ():
            column = values[:_SAMPLE_ROWS, at]
            if _follows(column, others.sum(axis=1), others):
                yield Doubt(columns[at], "holds the sum of the others")
            elif _follows(column, others.mean(axis=1), others):
                yield Doubt(columns[at], "holds the mean of the others", True)


def pattern_doubts(columns: list[int], values: Floats, prices: bool) -> Iterator[Doubt]:
    """The columns that count, cycle or come in blocks, beside others that do not."""
    if len(values) < 10:
        return
    top = values[:_SAMPLE_ROWS]
    steps = np.diff(top, axis=0)
    ordered = np.asarray((steps >= 0).all(axis=0) | (steps <= 0).all(axis=0))
    periods = 1 + (top[1:] == top[0]).argmax(axis=0)
    first_cycle = np.take_along_axis(top, np.arange(len(top))[:, None] % periods, 0)
    cyclic = (first_cycle == top).all(axis=0) & (2 * periods <= len(top))
    if (ordered | cyclic).all():
        return
    # An arm that is rarely hit can be in order by chance.
    spread_out = (top == np.median(top, axis=0)).mean(axis=0) <= 0.6
    for at in np.flatnonzero((ordered | cyclic) & spread_out):
        column = top[:, at]
        whole = not (column % 1).any()
        # A safe asset's price keeps rising too, but not in even steps, which rounding makes two.
        even = len(np.unique(steps[:, at].round(6))) <= 2
        years = ((column >= 1900) & (column <= 2100)).all()
        if whole or (ordered[at] and (even or years or (steps[:, at].all() and not prices))):
            yield Doubt(columns[at], "follows a pattern, as ids and times do")


def scale_doubts(columns: list[int], values: Floats) -> Iterator[Doubt]:
    """The columns that would set the scale of all: a constant far off, or huge whole numbers."""
    lows = values.min(axis=0)
    highs = values.max(axis=0)
    varies = lows < highs
    if varies.sum() > 1 and len(values) >= 10:
        low = lows[varies].min()
        high = highs[varies].max()
        for at in np.flatnonzero((lows > 2 * high - low) | (highs < 2 * low - high)):
            reason = f"is always {lows[at]:g}, while the others run from {low:g} to {high:g}"
            yield Doubt(columns[at], reason)
    if len(columns) > 2 and len(values) > 2:
        sizes = np.maximum(highs, -lows)
        largest = sizes.argmax()
        second = np.sort(sizes)[-2]
        column = values[:, largest]
        factor = 20 if len(np.unique(column)) == len(column) else 10_000
        if not (column % 1).any() and sizes[largest] > factor * second > 0:
            reason = f"reaches {highs[largest]:g} and the others {second:g}, as ids or times would"
            yield Doubt(columns[largest], reason)


def _words(sheet: Sheet, column: int) -> str:
    return str(sheet.called(column)).lower().replace("_", " ")


def _is_named_summary(sheet: Sheet, column: int) -> bool:
    return bool(_SUMMARY.search(_words(sheet, column)) or _CHOICE.fullmatch(sheet.keys[column]))


def _follows(column: Floats, summary: Floats, others: Floats) -> bool:
    """Whether a column follows a summary of the others far more closely than any of them does."""
    if len(column) < 5 or len(np.unique(column)) < 3:
        return False
    nearest_other = np.abs(others.T - summary).mean(axis=1).min()
    return bool(np.abs(column - summary).mean() < 0.05 * nearest_other)
