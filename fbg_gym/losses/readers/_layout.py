"""Which columns of a table are no arms: dates, ids and summaries. And which rows come first."""

import re

import numpy as np

from fbg_gym.arrays import Floats, Ints
from fbg_gym.errors import InputError, check_flag
from fbg_gym.io.cells import DATE, as_text, counts, is_number, is_word
from fbg_gym.io.sheet import Sheet
from fbg_gym.io.tables import ID_NAME, TIME_NAME

_TOTAL = re.compile(r"(grand |sub|row )?(totals?|sum)\b.{0,12}", re.IGNORECASE)
_SUMMARY_ROW = re.compile(r"((grand |sub)?totals?|sum|mean|average):?", re.IGNORECASE)
_SUMMARIES = {
    "mean": np.mean,
    "average": np.mean,
    "avg": np.mean,
    "median": np.median,
    "min": np.min,
    "max": np.max,
    "highest": np.max,
}
_DAY_AND_MONTH = re.compile(r"(\d\d?)[./-](\d\d?)[./-](\d{4}|\d\d)\b(.*)")


def without_totals(sheet: Sheet) -> Sheet:
    """The rows above the lines of totals or averages with which a spreadsheet ends."""
    end = len(sheet.rows)
    while end > 1 and _SUMMARY_ROW.fullmatch(as_text(sheet.cells[end - 1, 0])):
        end -= 1
        sheet.notes.append(f"Left out row {sheet.rows[end]}, which sums up the others.")
    for row, cell in enumerate(sheet.cells[:end, 0] if sheet.cells.dtype == object else ()):
        if isinstance(cell, str) and _SUMMARY_ROW.fullmatch(cell):
            raise sheet.error(row, 0, f"holds {cell!r}: a summary is not a round. Remove the row.")
    return sheet.take(slice(end))


def label_columns(sheet: Sheet) -> list[int]:
    """The columns that label the rounds: dates, times and ids anywhere, and names in front."""
    found: list[int] = []
    for at, key in enumerate(sheet.keys):
        name = sheet.header[at] if sheet.header else None
        front, timed = at == len(found) and sheet.width > 1, TIME_NAME.fullmatch(key)
        called = timed or (name and ID_NAME.fullmatch(name))
        if not (front or called or DATE.fullmatch(str(sheet.cells[0, at]))):
            continue
        cells = sheet.texts(at)
        whole = all(map(str.isdecimal, cells))
        ordered = False
        if called and all(re.fullmatch(r"\d*[.,]?\d+", cell) for cell in cells):
            steps = set(np.sign(np.diff([float(cell.replace(",", ".")) for cell in cells])))
            ordered = steps in ({1}, {-1}) and (whole or len(cells) > (9 if key == "t" else 2))
        ids = whole and key != "t" and not set(cells) <= {"0", "1"}
        if (
            key in ("date", "datetime", "timestamp")
            or all(map(is_word, cells))
            or (called and (ids or ordered))
            or (front and len(cells) > 2 and counts(cells))
            or (at == 0 and front and name in ("", "#", "Unnamed: 0"))
        ):
            found.append(at)
    return found


def without_summaries(
    sheet: Sheet, columns: list[int], missing: float | None = None
) -> tuple[list[int], Floats]:
    """The columns that do not sum up the others, and their values.

    A forecaster may be called "mean", so such a column goes only if it is the others' mean.
    """
    values = sheet.numbers(columns, missing)
    totals = np.array([bool(_TOTAL.fullmatch(str(sheet.called(at)))) for at in columns])
    suspects = np.array([sheet.keys[at] in _SUMMARIES for at in columns])
    plain = ~(totals | suspects)
    if plain.all() or not plain.any():
        return columns, values
    keep, others = ~totals, values[:, plain]
    for at in np.flatnonzero(suspects):
        summary = _SUMMARIES[sheet.keys[columns[at]]](others, axis=1)  # type: ignore[operator]
        keep[at] = not np.allclose(values[:, at], summary, atol=0.02 * np.abs(others).max())
    for at in np.flatnonzero(~keep):
        name = sheet.called(columns[at])
        sheet.notes.append(f"Left out the summary {name!r}; if it is an arm, list it in columns=.")
    return np.array(columns)[keep].tolist(), values[:, keep]


def date_order(sheet: Sheet, labelling: list[int], dayfirst: bool | None) -> Ints | None:
    """The positions of the rows, oldest first, or None if they have no dates."""
    stamps = [at for at in labelling if DATE.fullmatch(sheet.texts(at, 1)[0])]
    stamps += [at for at in labelling if TIME_NAME.fullmatch(sheet.keys[at])]
    if stamps:
        texts, key = sheet.texts(stamps[0], None), sheet.keys[stamps[0]]
    elif sheet.index is not None:
        texts, key = list(map(as_text, sheet.index)), str(sheet.index.name).lower()
    else:
        return None
    if DATE.fullmatch(texts[0]) or (key == "date" and is_word(texts[0])):
        flags = (False, True) if dayfirst is None else (check_flag("dayfirst", dayfirst),)
        readings = [times for flag in flags if (times := _times(texts, flag)) is not None]
    elif TIME_NAME.fullmatch(key) and all(map(is_number, texts)):
        readings = [np.array([float(text.replace(",", ".")) for text in texts])]
        if key not in ("date", "timestamp", "year") and not (np.diff(readings[0]) <= 0).all():
            return None  # Days and months come round again.
    else:
        return None
    rows = np.arange(len(texts))
    monotone = [times for times in readings if len({*np.sign(np.diff(times))} - {0}) < 2]
    orders = [
        rows[::-1][times[::-1].argsort(kind="stable")]  # Rows of one day are newest first too.
        if times[0] > times[-1]
        else times.argsort(kind="stable")
        for times in monotone or readings
    ]
    if not orders or not np.array_equal(orders[0], orders[-1]):
        fix = "Set dayfirst=true or dayfirst=false." if orders else "Write all like 2024-01-31."
        raise InputError(f"{sheet.name}: the order of dates such as {texts[0]!r} is unclear. {fix}")
    return orders[0]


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
        elif match := re.fullmatch(r"(\d{4})-?W(\d\d?)", text):
            text = f"{match[1]}-01-01 00:{match[2]:0>2}"  # Only the order counts.
        spelled.append(re.sub(r"^([A-Za-z]{3,9})[ -](\d\d)$", r"1 \1 \2", text))  # Excel's Jan-24.
    times = pd.to_datetime(spelled, format="mixed", errors="coerce", utc=True)
    return None if times.hasnans else np.asarray(times.asi8)
