"""What the columns of a labelled table mean: the class, features, or neither."""

import re
from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np

from fbg_gym.arrays import Floats, Ints, Losses
from fbg_gym.errors import InputError, check_flag
from fbg_gym.io.cells import DATE, ERROR, is_missing, is_number, is_word
from fbg_gym.io.sharing import shared
from fbg_gym.io.sheet import Columns, Sheet, as_labels
from fbg_gym.io.tables import ID_NAME, TIME_NAME, open_table
from fbg_gym.limits import check_table_size
from fbg_gym.record_checks import MAX_FEATURE
from fbg_gym.strings import call, parse_path

_MOST_CATEGORIES = 100
_SURELY_ID = re.compile(
    r"(?i:(.*[\W_])?(id|uuid|zip|(zip|post|postal).?code|phone)|(user|item|customer|row)id)"
    r"|.*[a-z]I[dD]"
)
_RANGE = re.compile(r"[\d.,]+ ?- ?[\d.,]+|[\d.,]+\+")
_MOMENT = re.compile(r"(?i).*(time|[\W_]at|[\W_]ts)")
_SURELY_DATE = re.compile(r"(?i:(.*[\W_])?(date|datetime|timestamp))|.*[a-z]Date")


class Labelled(NamedTuple):
    """A table, ready to be played.

    Attributes:
        features: Rows x features.
        names: One for each feature.
        classes: The class of each row, as a place in ``labels``.
        labels: The classes, sorted.
        notes: What was assumed or left out.
    """

    features: Losses
    names: tuple[str, ...]
    classes: Ints
    labels: tuple[Hashable, ...]
    notes: tuple[str, ...]


@shared
def read_labelled(
    data: Any,
    target: Any = None,
    features: Columns | None = None,
    drop: Columns | None = None,
    categorical: Columns | None = None,
    scale: bool = True,
) -> Labelled:
    """Read a table whose rows have classes. The arguments are those of the Contextual env."""
    sheet, scale = _open(data), check_flag("scale", scale)
    answer, (classes, labels) = _target(sheet, target, data)
    dropped, coded = sheet.find_all("drop", drop), sheet.find_all("categorical", categorical)
    wanted = range(sheet.width) if features is None else sheet.find_all("features", features)
    if features is not None and answer in wanted:
        raise InputError("features= lists the target, which gives the class away.")
    notes = list(sheet.notes)
    numeric: list[int] = []
    found: dict[int, tuple[list[str], Floats]] = {}
    for at in (at for at in dict.fromkeys(wanted) if at != answer and at not in dropped):
        cells, name = sheet.texts(at, None), sheet.called(at)
        kind = "categories" if at in coded else _kind(cells)
        if features is not None and kind == "dates":
            raise InputError(
                f"The feature {name!r} holds dates. Turn them into numbers, such as the weekday."
            )
        if features is None and at not in coded and (unfit := _unfit(sheet, at, cells, kind)):
            notes.append(f"Left out the column {name!r}, which holds {unfit}.")
            continue
        if len({*cells}) == len(labels) == len({*zip(cells, classes.tolist(), strict=True)}):
            notes.append(f"The column {name!r} alone tells the class; to leave it out, use drop=.")
        if kind == "numbers":
            numeric.append(at)
        else:
            places, values = _categories(sheet, at)
            check_table_size(f"The 0/1 features of {name!r}", len(places) * len(values))
            flags = places[:, None] == np.arange(len(values))
            found[at] = [f"{name}={value}" for value in values], flags.astype(np.float32)
            notes.append(f"Read the column {name!r} as {len(values)} categories.")
    if numeric:
        numbers = _numbers(sheet, numeric, scale)
        found |= {at: ([str(sheet.called(at))], numbers[:, j]) for j, at in enumerate(numeric)}
    if not found:
        raise InputError(f"{sheet.name} has no features besides its target. {' '.join(notes)}")
    parts = [found[at] for at in dict.fromkeys(wanted) if at in found]
    names = (*(name for part in parts for name in part[0]), "constant")
    check_table_size(f"The features of {sheet.name}", len(classes) * len(names))
    table = np.column_stack([*(part[1] for part in parts), np.ones(len(classes))])
    return Labelled(table.astype(np.float32), names, classes, tuple(labels), tuple(notes))


def _open(data: Any) -> Sheet:
    if isinstance(data, str):
        path, _, options = parse_path(data)
        return call(open_table, "a labelled table", [path], options)
    if isinstance(data, np.ndarray) and data.ndim == 2:  # Its columns count from 0, as in NumPy.
        import pandas as pd

        data = pd.DataFrame(data)
    if hasattr(data, "columns") and hasattr(data, "iloc"):  # Its column 0 is then called "0".
        data = data.rename(columns=str)
    return open_table(data)


def _target(sheet: Sheet, target: Any, data: Any) -> tuple[int | None, tuple[Ints, list[Any]]]:
    """The place of the target in the table if it is there, each row's class, and the classes."""
    if target is None:
        names = ", ".join(repr(sheet.called(at)) for at in range(sheet.width)[-30:])
        raise InputError(f"Name the column that holds the classes in target=, such as {names}.")
    answer, holder, at = None, sheet, 0
    if np.ndim(target) == 0:
        from_end = isinstance(target, int) and -sheet.width <= target < 0
        answer = at = sheet.width + target if from_end else sheet.find("target", target)
    elif np.shape(target) == (len(sheet.rows),):
        import pandas as pd

        indexed = hasattr(target, "iloc") and hasattr(data, "iloc")
        if indexed and not target.index.equals(data.index):
            raise InputError("target= and data= have different indexes; align their rows.")
        holder = open_table(pd.DataFrame({"target": list(target)}))
        given = holder.texts(0, None)  # It may well be a copy of one of the table's columns.
        copies = (j for j in range(sheet.width) if sheet.texts(j, None) == given)
        answer = next(copies, None)
    else:
        raise InputError(
            f"target= takes one column, or a class for each of the {len(sheet.rows):,} rows; got "
            f"the shape {np.shape(target)}."
        )
    classes, labels = _categories(holder, at)
    name, fractions = holder.called(at), any(isinstance(label, float) for label in labels)
    if len(labels) < 2:
        raise InputError(f"The target {name!r} has one class, {labels[0]!r}; it needs two or more.")
    if len(labels) > 20 and (fractions or len(labels) > len(classes) / 2):
        raise InputError(
            f"The target {name!r} has {len(labels):,} different values in {len(classes):,} rows, "
            "so they are no classes. Name another column, or cut this one into ranges."
        )
    return answer, (classes, labels)


def _is_gap(cell: str) -> bool:
    """Among categories, "none" is an answer."""
    return (is_missing(cell) and cell.lower() != "none") or bool(ERROR.fullmatch(cell))


def _kind(cells: list[str]) -> str:
    """What most of the different cells are. One stray word does not make numbers categories."""
    filled = [cell for cell in dict.fromkeys(cells[:5000]) if not is_missing(cell)]
    if 2 * sum(bool(DATE.fullmatch(cell)) for cell in filled) > len(filled):
        return "dates"
    words = sum(is_word(cell) or bool(_RANGE.fullmatch(cell)) for cell in filled)
    return "categories" if 2 * words > len(filled) else "numbers"


def _unfit(sheet: Sheet, at: int, cells: list[str], kind: str) -> str | None:
    """What the column holds, if that tells the rows apart and does not describe them."""
    name, rows, values = sheet.header[at] if sheet.header else None, len(cells), set(cells)
    if not any(values - {"nan"}) and not name:
        return "nothing"
    if kind == "dates" or _SURELY_DATE.fullmatch(name or ""):
        return "dates"
    values = {cell.removesuffix(".0") for cell in values if not is_missing(cell)}
    whole = all(map(str.isdecimal, values))
    if len(values) > 2 and (whole or kind != "numbers") and _SURELY_ID.fullmatch(name or ""):
        return "ids"
    if kind != "numbers":
        return "free text" if len(values) > min(_MOST_CATEGORIES, max(rows / 2, 5)) else None
    if not whole or len(values) < max(3, 0.9 * rows):
        return None
    if (at == 0 and name == "") or ID_NAME.fullmatch(name or ""):
        return "ids"
    numbers = np.array([cell for cell in cells if not is_missing(cell)], float)
    if rows >= 20 and len(values) == rows == np.ptp(numbers) + 1:
        return "row numbers"
    timed, unix = TIME_NAME.fullmatch(sheet.keys[at]), numbers.min() > 1e8
    if unix and (timed or _MOMENT.fullmatch(name or "")):
        return "times"
    return "times" if timed and (np.diff(numbers) >= 0).all() else None


def _categories(sheet: Sheet, at: int) -> tuple[Ints, list[Any]]:
    """The place of each row's value among the sorted values, and those values."""
    cells = sheet.texts(at, None)
    distinct = dict.fromkeys(cells)
    for gap in filter(_is_gap, distinct):
        problem = f"has no value ({gap!r}). Fill it in or remove the row."
        raise sheet.error(cells.index(gap), at, problem)
    if all(is_number(cell) and not cell.isalpha() for cell in distinct):
        numbers, places = np.unique(sheet.numbers([at])[:, 0], return_inverse=True)
        whole = as_labels([str(number) for number in numbers.tolist()])
        # The codes 1.1 and 1.10 differ, as do 7 and 07, but 1.0 is 1.
        if len(numbers) == len({re.sub(r"[.,]0+$", "", cell) for cell in distinct}):
            return places, list(whole) if isinstance(whole[0], int) else numbers.tolist()
    try:
        places, names = sheet.names([at], None)
    except InputError as error:  # Its advice is about an option of the graph readers.
        raise InputError(f"{str(error).partition(' Set ')[0]} Spell it one way.") from None
    ranks = np.argsort(np.argsort(names))
    return ranks[places[:, 0]], sorted(names)


def _numbers(sheet: Sheet, columns: list[int], scale: bool) -> Floats:
    try:
        values = sheet.numbers(columns)
    except InputError as error:
        word = "not a number" in str(error)
        hint = " If the column holds categories, name it in categorical=." if word else ""
        raise InputError(f"{error}{hint}") from None
    for row, j in np.argwhere(np.abs(values) > MAX_FEATURE)[:1]:
        raise sheet.error(row, columns[j], f"holds {values[row, j]:g}, which is too large.")
    if not scale:
        return values
    spans = np.ptp(values, axis=0)
    scaled: Floats = (values - values.min(axis=0)) / np.where(spans > 0, spans, 1)
    return scaled
