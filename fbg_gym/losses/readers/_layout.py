"""Which columns of a table label its rounds, and in what order dates put them."""

import re
from typing import Any

import numpy as np

from fbg_gym.arrays import Ints
from fbg_gym.errors import InputError, check_flag
from fbg_gym.io.cells import DATE, MONTH, as_text, counts, is_number, is_word
from fbg_gym.io.sheet import Sheet
from fbg_gym.io.tables import ID_NAME, TIME_NAME

_STAMP = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])|1\d{9}(\d{3})?")
"""A date as 20240131, or as the seconds or milliseconds since 1970."""
_WITH_UNIT = re.compile(r"\(?-?\d[\d.,]*(\)| ?[a-z]{1,3}| ?[KMB]| [A-Z]{3})")
_UNITS = ("year", "date", "quarter", "month", "week", "day", "hour", "minute", "time", "seconds")
_SPELLINGS = {
    r"^(\d{4})[- ]?W(\d)$": r"\1W0\2",
    r"^(\d{4})[- ]?W(\d\d)$": r"\1-01-01 00:\2",  # Only the order counts.
    r"^Q(\d)[- ](\d{4})$": r"\2-0\1",
    r"^(\d{4})[- ]?Q": r"\1-0",
    r"^(\d{4})[M年](\d\d?)月?$": r"\1-\2",
    r"^(\d{4})年(\d\d?)月(\d\d?)日": r"\1-\2-\3",
    r"^([A-Za-z]{3,9})[ -](\d\d)$": r"1 \1 \2",  # Excel's Jan-24.
    rf"^({MONTH})$": r"1 \1 2000",
}
_DAY_AND_MONTH = re.compile(r"(\d\d?)[./-](\d\d?)[./-](\d{4}|\d\d)\b(.*)")


def label_columns(sheet: Sheet) -> list[int]:
    """The columns that label the rounds: dates, times and ids anywhere, and names in front."""
    found: list[int] = []
    for at, key in enumerate(sheet.keys):
        name = sheet.header[at] if sheet.header else None
        front, timed = at == len(found) and sheet.width > 1, TIME_NAME.fullmatch(key)
        called = timed or (name and ID_NAME.fullmatch(name))
        top = as_text(sheet.cells[0, at])
        if not (front or called or DATE.fullmatch(top) or _STAMP.fullmatch(top)):
            continue
        cells = sheet.texts(at)
        whole = all(map(str.isdecimal, cells))
        ordered = False
        if called and all(re.fullmatch(r"\d*[.,]?\d+", cell) for cell in cells):
            steps = set(np.sign(np.diff([float(cell.replace(",", ".")) for cell in cells])))
            ordered = steps in ({1}, {-1}) and (whole or len(cells) > (9 if key == "t" else 2))
        ids = whole and key != "t" and not set(cells) <= {"0", "1"}
        # Beside other numbers of that size, these would be amounts.
        stamped = len(cells) > 2 and not _STAMP.fullmatch(as_text(sheet.cells[0, at - 1]))
        stamped = stamped and all(map(_STAMP.fullmatch, cells)) and (len(top) == 8 or at == 0)
        worded = all(map(is_word, cells if cells[-1] else cells[:-1] or cells))
        if (
            key in ("date", "datetime", "timestamp")
            or (worded and (called or not all(map(_WITH_UNIT.fullmatch, cells))))
            or (stamped and sorted(cells) in (cells, cells[::-1]))
            or (called and (ids or ordered))
            or (front and len(cells) > 2 and counts(cells))
            or (at == 0 and front and name in ("", "#", "Unnamed: 0"))
        ):
            found.append(at)
    return found


def date_order(sheet: Sheet, labelling: list[int], dayfirst: bool | None) -> Ints | None:
    """The positions of the rows, oldest first, or None if no column says when they were."""
    columns = [(sheet.keys[at], sheet.texts(at, None)) for at in labelling]
    if sheet.index is not None and not columns:
        columns = [(str(sheet.index.name).lower(), list(map(as_text, sheet.index)))]
    clocks = []  # How large a unit each counts, whether it fixes a moment, and its readings.
    for key, texts in columns:
        dated = DATE.fullmatch(texts[0]) or (key == "date" and is_word(texts[0]))
        years = key in ("", "none", "year") and all(re.fullmatch(r"(19|20)\d\d", t) for t in texts)
        fixed = bool(dated or years or _STAMP.fullmatch(texts[0]) or key in ("date", "timestamp"))
        unit = "year" if years else "date" if fixed or key not in _UNITS else key
        if dated or all(re.fullmatch(rf"{MONTH}|\d\d?:\d\d.*", text) for text in texts):
            if (times := _dates(sheet, texts, dayfirst, bool(dated))) is not None:
                clocks.append((_UNITS.index(unit), fixed, times))
        elif (fixed or TIME_NAME.fullmatch(key)) and all(map(is_number, texts)):
            times = np.array([float(text.replace(",", ".")) for text in texts])
            clocks.append((_UNITS.index(unit), fixed, times))
    if not clocks:
        return None
    clocks.sort(key=lambda clock: (not clock[1], clock[0]))
    rows, leading = np.arange(len(sheet.rows)), clocks[0][2]
    ties = -rows if leading[0] > leading[-1] else rows  # Rows of one day are newest first too.
    order = np.lexsort([ties, *(times for *_, times in reversed(clocks))])
    # Without a date, days and months come round again, so only a plain reversal is undone.
    return order if clocks[0][1] or np.array_equal(order, rows[::-1]) else None


def _dates(sheet: Sheet, texts: list[str], dayfirst: bool | None, needed: bool) -> Any:
    """The times of some dates, read with the day first or the month first as their order has it."""
    flags = (False, True) if dayfirst is None else (check_flag("dayfirst", dayfirst),)
    readings = [times for flag in flags if (times := _times(texts, flag)) is not None]
    readings = [t for t in readings if len({*np.sign(np.diff(t))} - {0}) < 2] or readings
    if len({times.argsort(kind="stable").tobytes() for times in readings}) != 1 and needed:
        fix = "Set dayfirst=true or dayfirst=false." if readings else "Write all like 2024-01-31."
        raise InputError(f"{sheet.name}: the order of dates such as {texts[0]!r} is unclear. {fix}")
    return next(iter(readings), None)


def _times(texts: list[str], dayfirst: bool) -> Ints | None:
    import pandas as pd

    spelled = []
    for text in texts:
        if match := _DAY_AND_MONTH.fullmatch(text):
            month, day = (match[2], match[1]) if dayfirst else (match[1], match[2])
            if int(month) > 12:
                return None
            century = "" if len(match[3]) == 4 else "19" if match[3] > "68" else "20"
            text = f"{century}{match[3]}-{month:0>2}-{day:0>2}{match[4]}"
        for pattern, spelling in _SPELLINGS.items():
            text = re.sub(pattern, spelling, text)
        spelled.append(text)
    times = pd.to_datetime(spelled, format="mixed", errors="coerce", utc=True)
    return None if times.hasnans else np.asarray(times.asi8)
