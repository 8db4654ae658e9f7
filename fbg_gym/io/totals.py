"""The last rows of a table, with which a spreadsheet sums up the others.

A row is left out if its label and its values both say that it is a summary. If only one of them
does, the user is asked, and answers with ``footer``.
"""

import re
from contextlib import suppress

import numpy as np

from fbg_gym.arrays import Flags, Floats
from fbg_gym.errors import AmbiguousInput, InputError, check_int
from fbg_gym.io.cells import DATE, as_text, is_number
from fbg_gym.io.sheet import Sheet

_TOTAL = re.compile(r"(?i)((grand |sub)?totals?( loss| reward)?|sum|mean|average|avg\.?):?")
_STATISTIC = re.compile(r"(?i)(std|sd|st\.? ?dev|var(iance)?|median|min(imum)?|max(imum)?|count):?")


def without_footer(sheet: Sheet, footer: int | None) -> Sheet:
    """The rows above the last ``footer``; by default, above any labelled Total or the like."""
    n_rows = len(sheet.rows)
    if footer is not None:
        return sheet.take(slice(n_rows - check_int("footer", footer, 0, n_rows - 1)))
    for labels in _row_labels(sheet):
        end = n_rows
        while end > 1 and _is_summary_label(labels, end - 1):
            end -= 1
        totals = [row for row in range(end, n_rows) if _TOTAL.fullmatch(labels[row])]
        if not totals:
            continue
        if not any(_sums_up(sheet, row, end) for row in totals):
            raise AmbiguousInput(
                f"{sheet.name}: row {sheet.rows[totals[0]]} is labelled {labels[totals[0]]!r}, but "
                "does not hold the sums or means of the others. If it is a summary, set "
                f"footer={n_rows - end}; if it is data, set footer=0.",
                ["footer"],
            )
        return _above(sheet, end)
    return sheet


def refuse_subtotals(sheet: Sheet) -> None:
    """Ask about a row labelled Total or the like, in the midst of the others."""
    for labels in _row_labels(sheet):
        found = next(filter(_TOTAL.fullmatch, dict.fromkeys(labels)), None)
        if found is not None:
            raise AmbiguousInput(
                f"{sheet.name}: row {sheet.rows[labels.index(found)]} is labelled {found!r}, and a "
                "summary is not a round. Remove the row or, if it is data, set footer=0.",
                ["footer"],
            )


def without_unlabelled_total(sheet: Sheet, values: Floats) -> Sheet:
    """Without a last row of sums or means that has no label, or a word where others have dates."""
    above = values[:-1]
    if len(above) < 2 or values.shape[1] < 2:
        return sheet
    first_label = as_text(sheet.cells[0, 0])
    last_label = as_text(sheet.cells[-1, 0])
    undated = DATE.fullmatch(first_label) and not DATE.fullmatch(last_label)
    summed = _are_sums(values[-1], above).all()
    if undated or last_label == "All" or (first_label and not last_label):
        return _above(sheet, len(above)) if summed or _are_means(values[-1], above).all() else sheet
    # In a short table, or one of 0 and 1, a round can be the sum of the others by chance.
    by_chance = (np.count_nonzero(above, axis=0) <= 2).any() or not above.std(axis=0).all()
    if summed and not by_chance and not DATE.fullmatch(last_label):
        raise AmbiguousInput(
            f"{sheet.name}: row {sheet.rows[-1]} holds the sums of the others. If it is a summary, "
            "set footer=1; if it is data, set footer=0.",
            ["footer"],
        )
    return sheet


def _row_labels(sheet: Sheet) -> list[list[str]]:
    """Where a label such as Total may stand: the first and last columns, and the index."""
    sides = [sheet.cells[:, 0], sheet.cells[:, -1]] if sheet.cells.dtype == object else []
    if sheet.index is not None and sheet.index.dtype.kind == "O":
        sides.append(sheet.index)
    return [[label if isinstance(label, str) else "" for label in side] for side in sides]


def _is_summary_label(labels: list[str], row: int) -> bool:
    """A word that other rows have too, as a class called "average" does, is a value."""
    label = labels[row]
    return bool(_TOTAL.fullmatch(label) or _STATISTIC.fullmatch(label)) and labels.count(label) == 1


def _sums_up(sheet: Sheet, row: int, end: int) -> bool:
    """Whether at least half of a row's numbers are the sums or means of the rows above ``end``."""
    columns = [at for at in range(sheet.width) if is_number(as_text(sheet.cells[row, at]))]
    agree = []
    for column in columns[:20]:
        with suppress(InputError):
            values = sheet.numbers([column], gap=0.0)
            found = _are_sums(values[row], values[:end]) | _are_means(values[row], values[:end])
            agree.append(found[0])
    return 2 * sum(agree) >= len(agree) > 0


def _are_sums(row: Floats, above: Floats) -> Flags:
    found: Flags = np.abs(row - above.sum(axis=0)) <= 0.02 * np.abs(row)
    return found


def _are_means(row: Floats, above: Floats) -> Flags:
    found: Flags = np.abs(row - above.mean(axis=0)) <= 0.1 * above.std(axis=0) + 1e-9
    return found


def _above(sheet: Sheet, end: int) -> Sheet:
    sheet.notes += [f"Left out row {row}, which sums up the others." for row in sheet.rows[end:]]
    return sheet.take(slice(end))
