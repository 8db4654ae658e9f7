"""Open a text file, a workbook, a NumPy file or a DataFrame as a table with its header."""

import math
import os
import re
from itertools import accumulate
from typing import Any

import numpy as np

from fbg_gym.errors import InputError, check_choice, check_flag
from fbg_gym.io.cells import DATE, as_text, counts, is_missing, is_number, is_word, name_key
from fbg_gym.io.delimited import read_cells
from fbg_gym.io.files import InputFile
from fbg_gym.io.sheet import Sheet
from fbg_gym.limits import check_table_size

TIME_NAME = re.compile(
    r"(trade|start|end|unix|bid|open|close|event|wall|run)?(date|time|datetime|timestamp|timestep)"
    r"(utc|ms|s|sec|seconds|min)?|elapsed(time)?(ms|s|sec|seconds)?|(created|updated)(at|on)?|datum"
    r"|(round|(global)?step|trial|period|iter|iteration|episode|epoch)(s|num)?"
    r"|t|ts|seconds|minute|hour|day|weekday|dayofweek|week|month|quarter|year"
)
"""Matches the ``name_key`` of a column of times."""
ID_NAME = re.compile(
    r"(?i:(.*[\W_])?(id|no|nr|number|index|idx)\.?|user|customer|session|row|seed|run|lot|sku|#"
    r"|auction|item|patient|subject|participant|[ug]uid|unnamed: 0[.\d]*|level_\d|\.\.\.1"
    r"|(user|item|movie|auction|bidder|buyer|session|row)id)|.*[a-z]I[dD]"
)
"""Matches the name of a column that may hold ids."""
_OTHER_SUFFIXES = (".xls", ".ods", ".npz", ".parquet", ".feather", ".json", ".mat", ".pkl", ".h5")


def open_table(
    source: Any,
    header: bool | None = None,
    skip: int = 0,
    sheet: str | int | None = None,
    decimal: str | None = None,
) -> Sheet:
    """Open a path, a DataFrame or an array. The options are those of ``read_table``."""
    header = None if header is None else check_flag("header", header)
    if decimal is not None:
        decimal = {".": "point", ",": "comma"}.get(str(decimal), decimal)
        check_choice("decimal mark", decimal, ("point", "comma"))
    file = InputFile(source) if isinstance(source, str | os.PathLike) else None
    if file is not None and file.suffix in _OTHER_SUFFIXES:
        raise file.error(
            f"tables are not read from {file.suffix} files. Save it as CSV, xlsx or npy, or load "
            "it with pandas and pass the DataFrame."
        )
    if file is not None and file.suffix != ".npy":
        return _with_header(read_cells(file, skip, sheet, decimal), header)
    if header or skip or sheet is not None:
        raise InputError("header=, skip= and sheet= apply to text and xlsx files; leave them out.")
    table = _stored(source) if file is None else _stored(_read_npy(file), file.name)
    table.decimal = decimal
    return table


def _with_header(sheet: Sheet, header: bool | None) -> Sheet:
    top, cells = sheet.cells[0].tolist(), sheet.cells
    titled = sheet.notes and sheet.separator == "," and sheet.width == 2 and not sheet.decimal
    if titled and all(map(str.isdigit, cells.flat)) and not set(cells.flat) <= {"0", "1"}:
        raise InputError(
            f"{sheet.name}: it may be one named column with decimal commas, or two columns below "
            f"a title. Set decimal=comma, or skip={sheet.rows[0] - 1}."
        )
    names = sheet.commented_header()
    commented = len(names) > 1 and (sheet.separator or header) and is_number(top[-1])
    if commented and header is not False and not _is_header(sheet):
        sheet.notes.append("Took the names of the columns from the comment above them.")
        return sheet.headed(names, 0)
    if header is not False and len(cells) > 2 and (levels := _two_levels(sheet)):
        return levels
    if header is None:
        header = _is_header(sheet)
        if not header:
            sheet.notes.append(f"Read row {sheet.rows[0]} as data; for names, set header=true.")
        elif all(map(is_number, top)):
            sheet.notes.append(f"Read row {sheet.rows[0]} as names; for data, set header=false.")
    if not header:
        return sheet
    firsts = sheet.texts(0)[1:]
    numbered = all(map(str.isdecimal, firsts)) and len({*firsts}) == len(firsts) > 9
    labelled = numbered or counts(firsts) or all(map(is_word, firsts))
    if not top[-1] and all(cells[1:, -1]) and labelled:
        top = ["", *top[:-1]]  # R writes no name above its row names.
    return sheet.headed(top)


def _two_levels(sheet: Sheet) -> Sheet | None:
    """pandas, and so yfinance, saves two rows of names, and perhaps one for that of the index."""
    upper, lower, third = sheet.cells[:3].tolist()
    upper = list(accumulate(upper, lambda left, cell: cell or left))  # A workbook merges cells.
    index_row = not any(third[1:])
    grouped = len({*upper}) < len(upper) or (upper[0], lower[0]) == ("Price", "Ticker")
    named = all(map(is_word, lower[1:])) and is_number(third[-1]) and grouped
    if sheet.width < 2 or not all(map(is_word, filter(None, upper[1:]))) or not upper[-1]:
        return None
    if not named and not (index_row and (grouped or is_word(lower[-1])) and all(lower[1:])):
        return None
    if is_word(lower[0]) and upper[0] == upper[1]:  # The first column is like the others.
        return sheet.headed(_flat_names(upper, lower), 2 + index_row)
    first = third[0] if index_row else "" if lower[0] else upper[0]
    return sheet.headed([first, *_flat_names(upper[1:], lower[1:])], 2 + index_row)


def _is_header(sheet: Sheet) -> bool:
    top, *body = sheet.cells[:21].tolist()
    if not body:
        return not any(map(is_number, top))
    numeric = [at for at in range(len(top)) if any(is_number(row[at]) for row in body)]
    words = [at for at in numeric if not is_number(top[at])]
    named = [at for at in words if not is_missing(top[at])]
    if len(words) == len(numeric):
        return not all(map(is_missing, top))
    firsts = [row[0] for row in body]
    labelled = 0 not in numeric or (all(map(str.isdecimal, firsts)) and len({*firsts}) == len(body))
    corner = not top[0] or re.fullmatch(rf"{TIME_NAME.pattern}|\w*id|index", name_key(top[0]))
    if len(top) > 1 and labelled and corner and (top[0] or len(body) > 1 or 0 not in numeric):
        return True
    if (DATE.fullmatch(firsts[0]) and not re.search(r"\d", top[0])) or 2 * len(named) > len(
        numeric
    ):
        return True
    if named:
        fix = "Correct it or, if the row names the columns, set header=true."
        raise sheet.error(0, named[0], f"holds {top[named[0]][:40]!r} among numbers. {fix}")
    names = top[0 not in numeric :]
    values = {cell for row in body for cell in row[0 not in numeric :]}
    fix = "Set header=true if the row names the columns, or header=false if it is a round."
    if (
        len(body) > 3
        and values == {"0", "1"}
        and len(set(names) - values) == len(names) > 1
        and not counts(names)
    ):
        raise sheet.error(0, 0, f"starts the only row that is not all 0 and 1. {fix}")
    if len(names) < 2 or not all(map(str.isdecimal, names)) or len(set(names)) < len(names):
        return False
    whole, binary = all(map(str.isdecimal, values)), values <= {"0", "1"}
    unlike = len(body) > 9 and names[0] == "0" and "0" not in values
    if counts(names) and (not whole or unlike or (binary and names != ["0", "1"])):
        return True  # pandas writes 0, 1, 2, ... above columns that have no names.
    top_value = max(abs(float(v)) if re.fullmatch(r"-?\d*\.?\d+", v) else 0 for v in values)
    above = len(body) > 2 - (not whole) and min(map(float, names)) > 3 * top_value > 0
    fractions = len(values) > 5 and not any(map(str.isdecimal, values)) and max(names) > "1"
    longest = 2 if names[0] == "0" and len(body) > 9 else 5  # That may count by chance.
    if fractions or above or (len(names) > longest and counts(names)):
        raise sheet.error(0, 0, f"starts a row of whole numbers, unlike those below it. {fix}")
    return False


def _flat_names(upper: list[str], lower: list[str]) -> list[str]:
    """One name from two levels, of which one that never changes says nothing."""
    if len(set(upper)) == 1 or len(set(lower)) == 1:
        return lower if len(set(upper)) == 1 else upper
    return [f"{first} {second}".strip() for first, second in zip(upper, lower, strict=True)]


def _read_npy(file: InputFile) -> Any:
    npy = np.lib.format
    with file.binary() as stream, file.parsing("NumPy data"):
        old = npy.read_magic(stream) == (1, 0)
        shape, _, dtype = (npy.read_array_header_1_0 if old else npy.read_array_header_2_0)(stream)
        check_table_size(f"{file.name}, by its header,", math.prod(shape))
        if dtype.kind not in "biuf":
            raise file.error(f"it holds the type {dtype}; save an array of plain numbers.")
        if not 0 <= math.prod(shape) * dtype.itemsize <= file.size - stream.tell():
            raise file.error(f"it is too short for the shape {shape} that its header declares.")
        stream.seek(0)
        return npy.read_array(stream, allow_pickle=False)


def _stored(source: Any, name: str | None = None) -> Sheet:
    framed = hasattr(source, "iloc")
    if not framed and not (isinstance(source, np.ndarray) and source.dtype.kind in "biuf"):
        raise InputError(
            f"Expected a path, a DataFrame or an array of numbers, got {type(source).__name__}."
        )
    name = name or ("The DataFrame" if framed else "The array")
    if source.ndim not in (1, 2) or not source.size:
        raise InputError(f"{name} has the shape {source.shape}; it needs rows and columns.")
    check_table_size(name, source.size)
    rows = np.arange(1, len(source) + 1)
    if not framed:  # A masked cell is missing, and a numpy.matrix becomes an array.
        values = np.asarray(np.ma.filled(source.astype(float), np.nan))
        return Sheet(name, values.reshape(len(source), -1), rows)
    frame = source.to_frame() if source.ndim == 1 else source
    kinds = np.array([dtype.kind for dtype in frame.dtypes])
    cells = np.empty(frame.shape, float if (kinds == "f").all() else object)
    for numeric, kind in (("f", float), ("biu", object)):
        chosen = np.isin(kinds, list(numeric))
        cells[:, chosen] = frame.loc[:, chosen].astype(kind).fillna(np.nan).to_numpy()
    for at in np.flatnonzero(~np.isin(kinds, list("biuf"))):
        cells[:, at] = [as_text(value) for value in frame.iloc[:, at]]
    table = Sheet(name, cells, rows, index=frame.index)
    if list(frame.columns) == list(range(frame.shape[1])):
        return table
    if frame.columns.nlevels == 2:
        levels = ([str(name) for name in frame.columns.get_level_values(at)] for at in (0, 1))
        return table.headed(_flat_names(*levels), 0)
    return table.headed(map(str, frame.columns), 0)
