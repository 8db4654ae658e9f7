"""Which columns of a table label its rounds, and so are no arms.

Dates and text cannot be arms. A column of numbers can, so it is a label only if its name and its
values agree on that. Where only one of them says so, the user is asked.
"""

import re

import numpy as np

from fbg_gym.arrays import Floats
from fbg_gym.io.cells import DATE, ID_NAME, NUMBER_NAME, THING_NAME, TIME_NAME, as_text, is_word
from fbg_gym.io.sheet import Sheet
from fbg_gym.losses.readers._dates import STAMP

Span = tuple[float, float]
_WITH_UNIT = re.compile(r"\(?-?\d[\d.,]*(\)| ?[a-z]{1,3}| ?[KMB]| [A-Z]{3})")
_UNSIGNED = re.compile(r"\d*[.,]?\d+([eE][-+]?\d+)?")
_ENOUGH_ROWS = 10
"""In so many rows, an arm's values do not count or run in order by chance."""


def label_columns(sheet: Sheet, span: Span | None = None) -> tuple[list[int], list[int]]:
    """The columns that label the rounds, and those that may as well be arms.

    Args:
        sheet: The table.
        span: The range in which an arm's values must lie, if that is known.
    """
    labels: list[int] = []
    unclear: list[int] = []
    for at in range(sheet.width):
        in_front = at == len(labels) + len(unclear) and sheet.width > 1
        verdict = _is_label(sheet, at, in_front, span)
        if verdict is None:
            unclear.append(at)
        elif verdict:
            labels.append(at)
    return labels, unclear


def _is_label(sheet: Sheet, at: int, in_front: bool, span: Span | None) -> bool | None:
    name = sheet.header[at] if sheet.header else ""
    is_index = at == 0 and in_front and sheet.header and name in ("", "#", "Unnamed: 0")
    if is_index or sheet.keys[at] in ("date", "datetime", "timestamp"):
        return None if _look_like_losses(sheet.texts(at)) else True
    if sheet.kind(at) == "dates":
        return True
    named = bool(TIME_NAME.fullmatch(sheet.keys[at])) or any(
        pattern.fullmatch(name) for pattern in (ID_NAME, THING_NAME, NUMBER_NAME)
    )
    declared = sheet.kind(at) == "categories"
    top = as_text(sheet.cells[0, at])
    if not (in_front or named or declared or DATE.fullmatch(top) or STAMP.fullmatch(top)):
        return False
    cells = sheet.texts(at)
    if len(cells) > 1 and not cells[-1]:  # A row of totals may have no label.
        cells = cells[:-1]
    if all(map(is_word, cells)):
        return named or not all(map(_WITH_UNIT.fullmatch, cells))
    if not all(map(_UNSIGNED.fullmatch, cells)):
        return False
    if _are_stamps(sheet, at, cells) or (declared and named):
        return True
    if declared:
        return None
    numbers = _as_numbers(cells)
    outside = np.zeros(len(numbers)) if span is None else (numbers < span[0]) | (numbers > span[1])
    if named:
        return _values_agree(sheet, at, numbers, in_front, out_of_range=outside.mean() > 0.5)
    counting = len(numbers) > 2 and numbers[0] in (0, 1) and (np.diff(numbers) == 1).all()
    if not (in_front and counting):
        return False
    return True if len(numbers) >= _ENOUGH_ROWS or outside.any() else None


def _look_like_losses(cells: list[str]) -> bool:
    """Whether these are numbers up to 1 in no order."""
    if not all(map(_UNSIGNED.fullmatch, cells)):
        return False
    numbers = _as_numbers(cells)
    steps = np.diff(numbers)
    unordered = (steps > 0).any() and (steps < 0).any()
    return bool(unordered and numbers.max() <= 1)


def _as_numbers(cells: list[str]) -> Floats:
    return np.array([cell.replace(",", ".") for cell in cells], float)


def _are_stamps(sheet: Sheet, at: int, cells: list[str]) -> bool:
    """Whether these are dates as digits, in order. Beside numbers as large, they are amounts."""
    if len(cells) < 3 or not all(map(STAMP.fullmatch, cells)):
        return False
    alone = not STAMP.fullmatch(as_text(sheet.cells[0, at - 1]))
    return alone and (len(cells[0]) == 8 or at == 0) and sorted(cells) in (cells, cells[::-1])


def _values_agree(
    sheet: Sheet, at: int, numbers: Floats, in_front: bool, out_of_range: bool
) -> bool | None:
    """Whether a column that is named like times or ids holds such, or None if that is unclear."""
    name = sheet.header[at]
    key = sheet.keys[at]
    steps = np.sign(np.diff(numbers))
    strictly_ordered = set(steps) in ({1}, {-1})
    if (numbers % 1).any():
        return strictly_ordered and len(numbers) >= (_ENOUGH_ROWS if key == "t" else 3)
    if strictly_ordered and (in_front or len(numbers) > 2):
        return True
    if numbers.max() <= 1:  # These are clicks, unless they are two blocks of some rows each.
        in_blocks = (steps >= 0).all() and 3 <= numbers.sum() <= len(numbers) - 3
        return bool(in_blocks) and len(numbers) >= _ENOUGH_ROWS
    if key == "t":  # It is a stock as often as a time.
        return False
    says_id = ID_NAME.fullmatch(name) or (in_front and THING_NAME.fullmatch(name))
    if (says_id and (in_front or key != "id")) or out_of_range:
        return True
    if TIME_NAME.fullmatch(key) and "year" in sheet.keys and _holds_years(sheet):
        return True
    # Times and counters move one way, except when they start again.
    moves = steps[steps != 0]
    share = 0.75 if len(moves) >= _ENOUGH_ROWS else 1
    one_way = max(np.sum(moves > 0), np.sum(moves < 0)) >= share * len(moves)
    return True if one_way and len(numbers) > 2 else None


def _holds_years(sheet: Sheet) -> bool:
    return all(re.fullmatch(r"(19|20)\d\d", cell) for cell in sheet.texts(sheet.keys.index("year")))
