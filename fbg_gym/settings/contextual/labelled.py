"""What the columns of a labelled table mean: the class, features, or neither."""

import re
from collections.abc import Hashable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from fbg_gym.arrays import Floats, Ints, Losses
from fbg_gym.errors import AmbiguousInput, InputError, check_flag
from fbg_gym.io.cells import (
    DATE,
    ID_NAME,
    NUMBER_NAME,
    THING_NAME,
    TIME_NAME,
    is_missing,
    is_number,
    is_word,
)
from fbg_gym.io.sharing import shared
from fbg_gym.io.sheet import Columns, Kind, Missing, Sheet, as_labels
from fbg_gym.io.tables import open_table
from fbg_gym.limits import check_table_size
from fbg_gym.record_checks import MAX_FEATURE
from fbg_gym.strings import call, parse_path

_MOST_CATEGORIES = 100
_RANGE = re.compile(r"[\d.,]+ ?- ?[\d.,]+|[\d.,]+\+")
_CODE_NAME = re.compile(r"(?i)(.*[\W_])?(zip|(zip|post|postal).?code|phone)")
_MOMENT_NAME = re.compile(r"(?i).*(time|[\W_]at|[\W_]ts)")
_DATE_NAME = re.compile(r"(?i:(.*[\W_])?(date|datetime|timestamp))|.*[a-z]Date")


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
    missing: Missing | None = None,
) -> Labelled:
    """Read a table whose rows have classes. The arguments are those of the Contextual env."""
    scale = check_flag("scale", scale)
    sheet = _open(data, missing)
    dropped = sheet.find_all("drop", drop)
    coded = sheet.find_all("categorical", categorical)
    chosen = range(sheet.width) if features is None else sheet.find_all("features", features)
    sheet, class_column = _with_target(sheet, target, data)
    if features is not None and class_column in chosen:
        raise InputError("features= lists the target, which gives the class away.")
    kinds: dict[int, Kind] = {}
    for at in chosen:
        if at == class_column or at in dropped:
            continue
        kind = "categories" if at in coded else _kind(sheet, at)
        name = sheet.called(at)
        if features is None and at not in coded and (held := _no_feature(sheet, at, kind, dropped)):
            sheet.notes.append(f"Left out the column {name!r}, which holds {held}.")
        elif kind == "dates":
            raise InputError(
                f"The feature {name!r} holds dates. Turn them into numbers, such as the weekday."
            )
        else:
            kinds[at] = kind
    if not kinds:
        notes = " ".join(sheet.notes)
        raise InputError(f"{sheet.name} has no features besides its target. {notes}")
    if sheet.missing == "error":  # Among a feature's categories, "?" is one more: not known.
        sheet.complete([class_column])
        sheet.missing_names = ()
    sheet = sheet.complete([class_column, *kinds])
    classes, labels = _classes(sheet, class_column)
    names: list[str] = []
    blocks = []
    numbers = _numbers(sheet, [at for at in kinds if kinds[at] == "numbers"], features is None)
    for at in kinds:
        name = sheet.called(at)
        cells = sheet.texts(at, None)
        if len(set(cells)) == len(labels) == len(set(zip(cells, classes.tolist(), strict=True))):
            sheet.notes.append(
                f"The column {name!r} alone tells the class; to leave it out, use drop=."
            )
        if at in numbers:
            names.append(str(name))
            blocks.append(_to_unit_range(numbers[at]) if scale else numbers[at])
            continue
        places, values = _categories(sheet, at)
        check_table_size(f"The 0/1 features of {name!r}", len(places) * len(values))
        names += [f"{name}={value}" for value in values]
        blocks.append((places[:, None] == np.arange(len(values))).astype(np.float32))
        sheet.notes.append(f"Read the column {name!r} as {len(values)} categories.")
        if "?" in values and sheet.kind(at) is None:
            sheet.notes.append("One of them is '?'; missing=drop leaves out those rows.")
    names.append("constant")
    check_table_size(f"The features of {sheet.name}", len(classes) * len(names))
    table = np.column_stack([*blocks, np.ones(len(classes))]).astype(np.float32)
    return Labelled(table, tuple(names), classes, tuple(labels), tuple(sheet.notes))


def _open(data: Any, missing: Missing | None) -> Sheet:
    options: dict[str, Any] = {} if missing is None else {"missing": missing}
    if isinstance(data, str):
        path, _, written = parse_path(data)
        return call(open_table, "a labelled table", [path], options | written)
    if isinstance(data, np.ndarray) and data.ndim == 2:  # Its columns count from 0, as in NumPy.
        import pandas as pd

        data = pd.DataFrame(data)
    if hasattr(data, "columns") and hasattr(data, "iloc"):  # Its column 0 is then called "0".
        data = data.rename(columns=str)
    return open_table(data, **options)


def _with_target(sheet: Sheet, target: Any, data: Any) -> tuple[Sheet, int]:
    """The table with a column for the classes, which is added if need be, and its position."""
    if target is None:
        names = ", ".join(repr(sheet.called(at)) for at in range(sheet.width)[-30:])
        raise InputError(f"Name the column that holds the classes in target=, such as {names}.")
    if np.ndim(target) == 0:
        from_end = isinstance(target, int) and -sheet.width <= target < 0
        return sheet, sheet.width + target if from_end else sheet.find("target", target)
    if np.shape(target) != (len(sheet.rows),):
        raise InputError(
            f"target= takes one column, or a class for each of the {len(sheet.rows):,} rows; got "
            f"the shape {np.shape(target)}."
        )
    import pandas as pd

    if hasattr(target, "iloc") and hasattr(data, "iloc") and not target.index.equals(data.index):
        raise InputError("target= and data= have different indexes; align their rows.")
    given = open_table(pd.DataFrame({"target": list(target)}), footer=0)
    cells = given.texts(0, None)
    for at in range(sheet.width):
        if sheet.texts(at, None) == cells:
            sheet.notes.append(f"The column {sheet.called(at)!r} is the target, and no feature.")
            return sheet, at
    widened = replace(
        sheet,
        cells=np.column_stack([sheet.cells.astype(object), np.array(cells, object)]),
        header=sheet.header and [*sheet.header, "target"],
        kinds=[*(sheet.kinds or [None] * sheet.width), *given.kinds],
    )
    return widened, sheet.width


def _classes(sheet: Sheet, at: int) -> tuple[Ints, list[Any]]:
    classes, labels = _categories(sheet, at)
    name = sheet.called(at)
    if len(labels) < 2:
        raise InputError(f"The target {name!r} has one class, {labels[0]!r}; it needs two or more.")
    fractions = any(isinstance(label, float) for label in labels)
    if len(labels) > 20 and (fractions or len(labels) > len(classes) / 2):
        raise InputError(
            f"The target {name!r} has {len(labels):,} different values in {len(classes):,} rows, "
            "so they are no classes. Name another column, or cut this one into ranges."
        )
    return classes, labels


def _kind(sheet: Sheet, at: int) -> Kind:
    """The declared type, or else that of most distinct cells: one stray word changes nothing."""
    declared = sheet.kind(at)
    if declared is not None and declared != "text":
        return declared
    filled = [cell for cell in set(sheet.texts(at, 5000)) if not is_missing(cell)]
    if 2 * sum(bool(DATE.fullmatch(cell)) for cell in filled) > len(filled):
        return "dates"
    words = sum(is_word(cell) or bool(_RANGE.fullmatch(cell)) for cell in filled)
    return "categories" if 2 * words > len(filled) else "numbers"


def _no_feature(sheet: Sheet, at: int, kind: Kind, dropped: list[int]) -> str | None:
    """What the column holds, if that tells the rows apart and does not describe them.

    Dates and free text cannot be features. Numbers and categories can, so they are left out only
    if their name and their values agree. Where the values alone say so, the user is asked.
    """
    name = sheet.header[at] if sheet.header else ""
    cells = [cell.removesuffix(".0") for cell in sheet.texts(at, None) if not is_missing(cell)]
    values = set(cells)
    if not cells:
        return None if name else "nothing"
    has_digits = bool(re.search(r"\d", cells[0]))
    if kind == "dates" or (_DATE_NAME.fullmatch(name) and has_digits and len(values - {"0", "1"})):
        return "dates"
    whole = all(map(str.isdecimal, values))
    says_id = ID_NAME.fullmatch(name) or (_CODE_NAME.fullmatch(name) and has_digits)
    if says_id and len(values) > 2 and (whole or kind != "numbers"):
        return "ids"
    n_rows = len(sheet.rows)
    drop = f"set drop={sheet.as_option(sorted([*dropped, at]))}"
    if kind == "categories" and sheet.kind(at) != "categories":
        if len(values) > max(n_rows / 2, 5):
            return "free text"
        if len(values) > _MOST_CATEGORIES:
            raise AmbiguousInput(
                f"{sheet.name}: column {sheet.called(at)!r} has {len(values):,} different texts. "
                f"To leave it out, {drop}; for a feature for each, name it in categorical=.",
                ["drop", "categorical"],
            )
    if not whole or len(values) < max(3, 0.9 * n_rows):
        return None
    unnamed_index = at == 0 and bool(sheet.header) and not name
    numbers = np.array(cells, float)
    rising = (np.diff(numbers) >= 0).all()
    named_number = NUMBER_NAME.fullmatch(name)  # It may be an order's, or an atom's.
    if unnamed_index or THING_NAME.fullmatch(name) or (named_number and (at == 0 or rising)):
        return "ids"
    timed = TIME_NAME.fullmatch(sheet.keys[at])
    if numbers.min() > 1e8 and (timed or _MOMENT_NAME.fullmatch(name)):  # Seconds since 1970.
        return "times"
    if timed and rising:
        return "times"
    consecutive = n_rows >= 20 and len(values) == n_rows == np.ptp(numbers) + 1
    if not (consecutive or named_number):
        return None
    if at == 0 and rising and numbers[0] <= 1:
        return "row numbers"
    raise AmbiguousInput(
        f"{sheet.name}: column {sheet.called(at)!r} may number the rows. If so, {drop}; if it is "
        "a feature, list all the features in features=.",
        ["drop", "features"],
    )


def _categories(sheet: Sheet, at: int) -> tuple[Ints, list[Any]]:
    """The place of each row's value among the sorted values, and those values."""
    distinct = set(sheet.texts(at, None))
    if all(is_number(cell) and not re.match(r"0\d|[a-zA-Z]", cell) for cell in distinct):
        numbers, places = np.unique(sheet.numbers([at])[:, 0], return_inverse=True)
        # The codes 1.1 and 1.10 differ, but 1.0 is 1.
        if len(numbers) == len({re.sub(r"[.,]0+$", "", cell) for cell in distinct}):
            whole = as_labels([str(number) for number in numbers.tolist()])
            return places, list(whole) if isinstance(whole[0], int) else numbers.tolist()
    ignore_case = False if sheet.kind(at) == "categories" else None
    advice = "Spell it one way or, if both are right, pass a DataFrame with a category column."
    places, names = sheet.names([at], ignore_case, advice)
    ranks = np.argsort(np.argsort(names))
    return ranks[places[:, 0]], sorted(names)


def _numbers(sheet: Sheet, columns: list[int], ask: bool) -> dict[int, Floats]:
    """The values of each column. With ``ask``, a code such as -999 does not pass for a value."""
    if not columns:
        return {}
    advice = " If the column holds categories, name it in categorical=."
    values = sheet.numbers(columns, advice=advice)
    too_large = np.argwhere(np.abs(values) > MAX_FEATURE)
    if len(too_large):
        row, j = too_large[0]
        raise sheet.error(row, columns[j], f"holds {values[row, j]:g}, which is too large.")
    for j, at in enumerate(columns):
        if ask and values[:, j].min() < 0:  # A count may well stop at 999.
            sheet.refuse_nines(values[:, [j]], [at], "list all the features in features=")
    return dict(zip(columns, values.T, strict=True))


def _to_unit_range(values: Floats) -> Floats:
    scaled: Floats = (values - values.min()) / (np.ptp(values) or 1)
    return scaled
