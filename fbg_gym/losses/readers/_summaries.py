"""The rows and columns of a table that only sum up the others."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from fbg_gym.arrays import Floats
from fbg_gym.errors import InputError
from fbg_gym.io.cells import DATE, as_text
from fbg_gym.io.sheet import Sheet

_SURE_ROW = re.compile(r"(?i)((grand |sub)?totals?( loss| reward)?|sum|mean|average|avg\.?):?")
_LIKELY_ROW = re.compile(
    r"(?i)(std|sd|st\.? ?dev|var(iance)?|median|min(imum)?|max(imum)?|count):?"
)
_SURE_COLUMN = re.compile(
    r"(grand|sub|row)?(totals?|sum)|(best|optimal|chosen|selected|played)(arm|action)|arg(min|max)"
)
_TOTAL = re.compile(r"\b(totals?|sum)\b")
_SUMMARY = re.compile(
    r"\b(totals?|sum|mean|average|avg|median|min(imum)?|max(imum)?|highest|lowest|best|worst"
    r"|all|overall|winner|winning|oracle|std|sd|stdev|var(iance)?)\b"
)
_STATISTICS: list[Callable[..., Any]] = [np.sum, np.mean, np.median, np.min, np.max]
_STATISTICS += [partial(spread, ddof=ddof) for spread in (np.std, np.var) for ddof in (0, 1)]


def without_totals(sheet: Sheet) -> Sheet:
    """The rows above the lines, labelled Total or the like, with which a spreadsheet ends."""
    sides = [sheet.cells[:, 0], sheet.cells[:, -1]] if sheet.cells.dtype == object else []
    sides += [sheet.index] if sheet.index is not None and sheet.index.dtype.kind == "O" else []
    for labels in map(list, sides):
        sure = [
            row for row, x in enumerate(labels) if isinstance(x, str) and _SURE_ROW.fullmatch(x)
        ]
        end = len(labels)
        while sure and end > 1 and (end - 1 in sure or _LIKELY_ROW.fullmatch(str(labels[end - 1]))):
            end -= 1
            sheet.notes.append(f"Left out row {sheet.rows[end]}, which sums up the others.")
        if sure and sure[0] < end:
            raise InputError(
                f"{sheet.name}: row {sheet.rows[sure[0]]} is labelled {labels[sure[0]]!r}, and a "
                "summary is not a round. Remove the row."
            )
        if sure:
            return sheet.take(slice(end))
    return sheet


def ends_in_summary(sheet: Sheet, values: Floats) -> bool:
    """Whether the last row, whatever its label, holds the totals or the means of those above."""
    above, last = values[:-1], values[-1]
    if len(above) < 2 or values.shape[1] < 2:
        return False
    first, final = as_text(sheet.cells[0, 0]), as_text(sheet.cells[-1, 0])
    apart = not final or final == "All" or bool(DATE.fullmatch(first) and not DATE.fullmatch(final))
    spread = above.std(axis=0)
    # In a short table, or one of 0 and 1, a round can be the sum of the others by chance.
    unlikely = (np.count_nonzero(above, axis=0) > 2).all() and spread.all()
    summed = (apart or unlikely) and (abs(last - above.sum(axis=0)) <= 0.02 * abs(last)).all()
    found = summed or (apart and (abs(last - above.mean(axis=0)) <= 0.1 * spread + 1e-9).all())
    sheet.notes += [f"Left out row {sheet.rows[-1]}, which sums up the others."] * bool(found)
    return bool(found)


def without_summaries(
    sheet: Sheet, columns: list[int], missing: float | None = None
) -> tuple[list[int], Floats]:
    """The columns that do not sum up the others, and their values.

    A forecaster may be called "mean", so such a column goes only if it is the others' mean.
    """
    values = sheet.numbers(columns, missing)
    names = [str(sheet.called(at)).lower().replace("_", " ") for at in columns]
    gone = np.array([bool(_SURE_COLUMN.fullmatch(sheet.keys[at])) for at in columns])
    suspects = np.array([bool(_SUMMARY.search(name)) for name in names]) & ~gone
    plain = np.flatnonzero(~(gone | suspects))
    if not len(plain):
        return columns, values
    for count in (2, 1):  # Whatever their names, the last columns may be a total and a mean.
        others, tail = values[:, plain[:-count]], plain[-count:]
        if others.shape[1] > 1 and all(_is_total_or_mean(values[:, at], others) for at in tail):
            gone[tail], plain = True, plain[:-count]
            break
    others = values[:, plain]
    known = [f(others, axis=1) for f in _STATISTICS] if suspects.any() and len(plain) > 1 else []
    known += [f(others, 1) + first for f in (np.argmin, np.argmax) for first in (0, 1) if known]
    for at in np.flatnonzero(suspects) if known else ():
        near = partial(np.allclose, values[:, at], atol=0.02 * np.abs(others).max())
        gone[at] = any(map(near, known))
        if not gone[at] and _TOTAL.search(names[at]):
            name = sheet.called(columns[at])
            raise InputError(
                f"{sheet.name}: column {name!r} is named like a total, but is not the sum of the "
                "others. Leave it out with drop=, or list all the arms in columns=."
            )
    for at in np.flatnonzero(gone):
        name = sheet.called(columns[at])
        sheet.notes.append(f"Left out the summary {name!r}; if it is an arm, list it in columns=.")
    return np.array(columns)[~gone].tolist(), values[:, ~gone]


def _is_total_or_mean(column: Floats, others: Floats) -> bool:
    """Whether a column follows the others' sum or mean far more closely than any of them does."""
    column, others = column[:1000], others[:1000]
    return (
        len(np.unique(column)) > 2
        and len(column) > 4
        and any(
            abs(column - summary).mean() < 0.05 * abs(others.T - summary).mean(axis=1).min()
            for summary in (others.sum(axis=1), others.mean(axis=1))
        )
    )
