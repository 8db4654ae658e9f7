"""The order in which their dates put the rows of a table."""

import re
import warnings
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from fbg_gym.arrays import Ints
from fbg_gym.errors import AmbiguousInput, InputError, check_flag
from fbg_gym.io.cells import DATE, MONTH, TIME_NAME, as_text, is_word
from fbg_gym.io.sheet import Sheet

STAMP = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])?|1\d{9}(\d{3})?")
"""A date as 20240131 or 202401, or as the seconds or milliseconds since 1970."""
_YEAR = re.compile(r"^X?(19\d\d|20\d\d)(?:\d{4})?[-/. T]| (19\d\d|20\d\d)$")
"""The year in any other way to write a date, such as 2024 Jan or Spring 2024."""
_ISO = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d(\.\d{1,6})?)?)?")
_MONTH_OR_CLOCK = re.compile(rf"{MONTH}|\d\d?:\d\d.*")
_DAY_AND_MONTH = re.compile(r"(\d\d?)[./-](\d\d?)[./-](\d{4}|\d\d)\b(.*)")
_UNITS = ("year", "date", "quarter", "month", "week", "day", "hour", "minute", "time", "seconds")
_SPELLINGS = {
    r"^X(?=\d{4})|(?<=-\d\d)/\d{4}-.*": "",  # R's names, and the end of one of pandas' weeks.
    r"^(\d{4})[- ]?W(\d)$": r"\1W0\2",
    r"^(\d{4})[- ]?W(\d\d)$": r"\1-01-01 00:\2",  # Only the order counts.
    r"^Q(\d)[- ](\d{4})$": r"\2-0\1",
    r"^(\d{4})[- ]?Q": r"\1-0",
    r"^(\d{4})[M年](\d\d?)月?$": r"\1-\2",
    r"^(\d{4})年(\d\d?)月(\d\d?)日": r"\1-\2-\3",
    r"^([A-Za-z]{3,9})[ -](\d\d)$": r"1 \1 \2",  # Excel's Jan-24.
    rf"^({MONTH})$": r"1 \1 2000",
}
"""How to respell the dates that pandas does not read."""


class _Times(NamedTuple):
    """A column that says when the rows were.

    Attributes:
        values: A number for each row, which grows with time.
        unit: One of ``_UNITS``.
        absolute: Whether it fixes a moment, as a date does and a month or a round does not.
    """

    values: Any
    unit: str
    absolute: bool


def date_order(sheet: Sheet, labels: list[int], dayfirst: bool | None, strict: bool) -> Ints | None:
    """The positions of the rows, oldest first, or None if nothing calls for another order.

    Args:
        sheet: The table. The index of a DataFrame counts as one of its labels.
        labels: The columns that label the rounds.
        dayfirst: As for ``read_table``.
        strict: Whether dates whose order is unclear are an error. If not, they are read in a way
            that keeps the order of the rows, if there is one.
    """
    columns = [(sheet.keys[at], sheet.texts(at, None)) for at in labels]
    for at in range(0 if sheet.index is None else sheet.index.nlevels):
        level = sheet.index.get_level_values(at)
        columns.append((str(level.name).lower(), list(map(as_text, level))))
    read = (_column_times(sheet, key, texts, dayfirst, strict) for key, texts in columns)
    found = [times for times in read if times is not None]
    if not found:
        return None
    found.sort(key=lambda times: (not times.absolute, _UNITS.index(times.unit)))
    leading = found[0]
    steps = np.diff(leading.values)
    if not strict and steps.any() and (steps >= 0).all():
        return None
    rows = np.arange(len(sheet.rows))
    newest_first = leading.values[0] > leading.values[-1]
    ties = -rows if newest_first else rows
    order = np.lexsort([ties, *(times.values for times in reversed(found))])
    # Without a date, days and months come round again, so only a plain reversal is undone.
    return order if leading.absolute or np.array_equal(order, rows[::-1]) else None


def _column_times(
    sheet: Sheet, key: str, texts: list[str], dayfirst: bool | None, strict: bool
) -> _Times | None:
    first = texts[0]
    unit = key if key in _UNITS else "date"
    if DATE.fullmatch(first) or (key == "date" and is_word(first)):
        values = _read_dates(sheet, texts, dayfirst, strict)
        return None if values is None else _Times(values, "date", True)
    if all(map(_MONTH_OR_CLOCK.fullmatch, texts)):
        values = _read_dates(sheet, texts, dayfirst, strict=False)
        return None if values is None else _Times(values, unit, key == "timestamp")
    if is_word(first):
        years = list(map(_YEAR.search, texts))
        if not all(years):
            return None
        values = _read_dates(sheet, texts, dayfirst, strict=False)
        if values is None:
            values = np.array([int(year[1] or year[2]) for year in years if year])
        return _Times(values, "date", True)
    if key in ("", "none", "year") and all(re.fullmatch(r"(19|20)\d\d", text) for text in texts):
        return _Times(np.array(texts, float), "year", True)
    absolute = bool(STAMP.fullmatch(first)) or key in ("date", "timestamp")
    if absolute or TIME_NAME.fullmatch(key):
        with suppress(ValueError):
            values = np.array([text.replace(",", ".") for text in texts], float)
            return _Times(values, "date" if absolute else unit, absolute)
    return None


def _read_dates(sheet: Sheet, texts: list[str], dayfirst: bool | None, strict: bool) -> Ints | None:
    """The times of some dates, read with the day first or the month first as their order has it."""
    flags = [False, True] if dayfirst is None else [check_flag("dayfirst", dayfirst)]
    if not any(map(_DAY_AND_MONTH.fullmatch, texts)):
        flags = flags[:1]
    readings = [times for flag in flags if (times := _parse(texts, flag)) is not None]
    rising = [times for times in readings if (np.diff(times) >= 0).all()]
    falling = [times for times in readings if (np.diff(times) <= 0).all()]
    readings = rising + falling or readings
    if not strict:
        return readings[0] if readings else None
    unclear = f"{sheet.name}: the order of dates such as {texts[0]!r} is unclear."
    if not readings:
        raise InputError(f"{unclear} Write all like 2024-01-31.")
    if len({times.argsort(kind="stable").tobytes() for times in readings}) > 1:
        raise AmbiguousInput(f"{unclear} Set dayfirst=true or dayfirst=false.", ["dayfirst"])
    return readings[0]


def _parse(texts: list[str], dayfirst: bool) -> Ints | None:
    """The dates as numbers, or None if one of them is no date."""
    if all(map(_ISO.fullmatch, texts)):
        with suppress(ValueError):
            return np.array(texts, "datetime64[us]").astype(np.int64)
    import pandas as pd

    spelled = []
    for text in texts:
        if match := _DAY_AND_MONTH.fullmatch(text):
            month, day = (match[2], match[1]) if dayfirst else (match[1], match[2])
            if int(month) > 12:
                return None
            century = "" if len(match[3]) == 4 else "19" if match[3] > "68" else "20"
            text = f"{century}{match[3]}-{month:0>2}-{day:0>2}{match[4]}"
        else:
            for pattern, spelling in _SPELLINGS.items():
                text = re.sub(pattern, spelling, text)
        spelled.append(text)
    with warnings.catch_warnings(action="ignore"):  # About a time zone that it does not know.
        times = pd.to_datetime(spelled, format="mixed", errors="coerce", utc=True)
    return None if times.hasnans else np.asarray(times.asi8)
