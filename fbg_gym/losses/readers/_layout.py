"""Which columns of a table label its rounds, and in what order dates put them."""

import re
from typing import Any

import numpy as np

from fbg_gym.arrays import Floats, Ints
from fbg_gym.errors import InputError, check_flag
from fbg_gym.io.cells import DATE, MONTH, as_text, counts, is_number, is_word
from fbg_gym.io.sheet import Sheet, as_labels
from fbg_gym.io.tables import ID_NAME, TIME_NAME

_STAMP = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])?|1\d{9}(\d{3})?")
"""A date as 20240131 or 202401, or as the seconds or milliseconds since 1970."""
_YEAR = re.compile(r"^X?(19\d\d|20\d\d)(?:\d{4})?[-/. T]| (19\d\d|20\d\d)$")
"""The year in any other way to write a date, such as 2024 Jan or Spring 2024."""
_WITH_UNIT = re.compile(r"\(?-?\d[\d.,]*(\)| ?[a-z]{1,3}| ?[KMB]| [A-Z]{3})")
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
        blocks = len(cells) > 9 and cells == sorted(cells) and cells[0] != cells[-1]
        ids = whole and key != "t" and (blocks or not set(cells) <= {"0", "1"})
        # Beside other numbers of that size, these would be amounts.
        stamped = len(cells) > 2 and not _STAMP.fullmatch(as_text(sheet.cells[0, at - 1]))
        stamped = stamped and all(map(_STAMP.fullmatch, cells)) and (len(top) == 8 or at == 0)
        worded = all(map(is_word, cells if cells[-1] else cells[:-1] or cells))
        if (
            key in ("date", "datetime", "timestamp")
            or (worded and (called or not all(map(_WITH_UNIT.fullmatch, cells))))
            or (stamped and sorted(cells) in (cells, cells[::-1]))
            or (called and (ids or ordered))
            or (front and len(cells) > 2 and counts(list(map(str, as_labels(cells)))))
            or (at == 0 and front and name in ("", "#", "Unnamed: 0"))
        ):
            found.append(at)
    return found


def refuse_patterns(sheet: Sheet, values: Floats, arms: list[int], prices: bool) -> None:
    """Refuse columns that count, cycle or come in blocks beside others that do not: they index."""
    if len(values) < 10:
        return
    steps = np.diff(top := values[:1000], axis=0)
    whole, varies = ~(top % 1).any(axis=0), steps.any(axis=0)
    ordered = (steps >= 0).all(axis=0) | (steps <= 0).all(axis=0)
    lags = 1 + (top[1:] == top[0]).argmax(axis=0)
    rows = np.arange(len(top))[:, None] % lags
    cyclic = (np.take_along_axis(top, rows, 0) == top).all(axis=0) & (2 * lags <= len(top))
    # An arm that is rarely hit can be in order by chance, and so can a safe asset's price.
    spread = (top == np.median(top, axis=0)).mean(axis=0) <= 0.6
    found = varies & spread & (whole & (ordered | cyclic) | ordered & steps.all(0) & (not prices))
    if found.any() and not (ordered | cyclic).all():
        names = [str(sheet.called(at)) for at in np.array(arms)[found][:5]]
        raise InputError(
            f"{sheet.name}: the values in column {names[0]!r} follow a pattern, so it looks like "
            f"ids or times. If it is no arm, set drop={'+'.join(names)}; in a log with one value "
            "a row, set arm= and value=. If it is an arm, give low and high."
        )


def date_order(sheet: Sheet, labelling: list[int], dayfirst: bool | None) -> Ints | None:
    """The positions of the rows, oldest first, or None if no column says when they were."""
    columns = [(sheet.keys[at], sheet.texts(at, None)) for at in labelling]
    for at in range(0 if sheet.index is None else sheet.index.nlevels):
        level = sheet.index.get_level_values(at)
        columns.append((str(level.name).lower(), list(map(as_text, level))))
    clocks = []  # How large a unit each counts, whether it fixes a moment, and its readings.
    for key, texts in columns:
        dated = DATE.fullmatch(texts[0]) or (key == "date" and is_word(texts[0]))
        years = key in ("", "none", "year") and all(re.fullmatch(r"(19|20)\d\d", t) for t in texts)
        fixed = bool(dated or years or _STAMP.fullmatch(texts[0]) or key in ("date", "timestamp"))
        unit = "year" if years else "date" if fixed or key not in _UNITS else key
        if dated or all(re.fullmatch(rf"{MONTH}|\d\d?:\d\d.*", text) for text in texts):
            if (times := _dates(sheet, texts, dayfirst, bool(dated))) is not None:
                clocks.append((_UNITS.index(unit), fixed, times))
        elif is_word(texts[0]) and all(found := list(map(_YEAR.search, texts))):
            times = _dates(sheet, texts, dayfirst, needed=False)
            in_years = np.array([int(year[1] or year[2]) for year in found if year])
            clocks.append((_UNITS.index("date"), True, in_years if times is None else times))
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
