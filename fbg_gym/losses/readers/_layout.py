"""Which row of a table is its header, and which columns label the rounds."""

import re
from collections.abc import Callable, Iterator
from itertools import pairwise

from fbg_gym.errors import InputError
from fbg_gym.io.delimited import Row, clean_name, filled_width, is_missing, is_number, name_key
from fbg_gym.losses.readers._sheet import Sheet, padded

_DATE = re.compile(
    r"(\d{4}-\d\d|\d{1,4}([./-])\d\d?\2\d{1,4}"
    r"|(\d\d?[ -])?(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)\w*[ -][\d, ]+)"
    r"([ T]\d\d?:\d\d.*)?"
)
_NO_NAMES = ("", "#", "Unnamed: 0")
_DATE_NAMES = ("date", "datetime", "timestamp")
_COUNTER_NAMES = ("round", "t", "time", "step", "index", "id", "day", "week", "month", "year")


def lay_out(
    name: str, sample: list[Row], rows: Callable[[int], Iterator[Row]], header: bool | None
) -> Sheet:
    """Split rows into header and body; ``rows(n)`` gives those below row number n."""
    top, *below = sample
    notes = []
    if header is None:
        header = _is_header(name, top, below)
        if header and all(map(is_number, top.cells[: filled_width(top.cells)])):
            notes.append(f"Read row {top.number} as names; if it is data, set header=false.")
        elif not header:
            notes.append(f"Read row {top.number} as data; if it holds names, set header=true.")
    if not header:
        width = filled_width(top.cells)
        if below and len(top.cells) > width:  # Are the last cells missing, or is there no column?
            width = max(filled_width(row.cells) for row in sample)
        body = [Row(row.number, padded(row.cells, width)) for row in sample]
        return Sheet(name, None, width, body, lambda: rows(top.number - 1), notes=notes)
    if not below:
        raise InputError(f"{name} has a header but no rows of data.")
    names = [clean_name(cell) for cell in top.cells]
    filled = max(filled_width(row.cells) for row in below)
    firsts = [row.cells[0] for row in below]
    if filled == len(names) + 1 and (_counts(firsts) or not any(map(is_number, firsts))):
        names.insert(0, "")  # R writes no name above its row names.
    width = max(filled_width(names), min(filled, len(names)))
    body = [Row(row.number, padded(row.cells, width)) for row in below]
    return Sheet(name, names[:width], width, body, lambda: rows(top.number), notes=notes)


def index_columns(sheet: Sheet) -> list[int]:
    """The columns that label the rounds: dates anywhere, and names or a counter in front."""
    found = []
    for at in range(sheet.width):
        key = name_key(sheet.header[at]) if sheet.header else None
        first = sheet.sample[0].cells[at]
        if key in _DATE_NAMES or (_DATE.fullmatch(first) and all(map(_is_text, sheet.cells(at)))):
            found.append(at)
        elif at == len(found) and sheet.width > 1:
            cells = sheet.cells(at)
            named = key in _COUNTER_NAMES and (_counts(cells) or _rises(cells))
            named = named or (sheet.header is not None and _are_ids(sheet.header[at], cells))
            unnamed = at == 0 and sheet.header is not None and sheet.header[0] in _NO_NAMES
            if all(map(_is_text, cells)) or named or unnamed or (len(cells) > 2 and _counts(cells)):
                found.append(at)
    return found


def _is_header(name: str, top: Row, below: list[Row]) -> bool:
    cells = top.cells[: filled_width(top.cells)]
    if not below:
        return not any(map(_is_value, cells))
    body = [padded(row.cells, len(cells)) for row in below[:20]]
    numeric = [at for at in range(len(cells)) if any(_is_value(row[at]) for row in body)]
    words = [at for at in numeric if not _is_value(cells[at])]
    if len(words) == len(numeric):
        return not all(map(is_missing, cells))
    corner = 0 not in numeric or _rises([row[0] for row in body])
    if (
        len(cells) > 1
        and corner
        and (not cells[0] or name_key(cells[0]) in (*_DATE_NAMES, *_COUNTER_NAMES))
    ):
        return True
    if 0 not in numeric and _DATE.fullmatch(body[0][0]) and not re.search(r"\d", cells[0]):
        return True
    if any(not is_missing(cells[at]) for at in words):
        if 2 * len(words) > len(numeric):
            return True
        at = next(at for at in words if not is_missing(cells[at]))
        raise InputError(
            f"{name}: row {top.number}, column {at + 1} holds {cells[at][:40]!r} among numbers. "
            "Correct it or, if the row names the columns, set header=true."
        )
    # pandas writes 0, 1, 2, ... above columns that have no names.
    if len(cells) > 1 and _counts(cells):
        values = {cell for row in body for cell in row}
        return not all(map(str.isdigit, values)) or (values <= {"0", "1"} and cells != ["0", "1"])
    return False


def _is_value(cell: str) -> bool:
    return is_number(cell) or cell.lower() in ("true", "false", "inf", "-inf")


def _is_text(cell: str) -> bool:
    """Whether a cell is a date or a name, and not a number, however written, or a gap."""
    priced = re.fullmatch(r"[$€£¥]?[-+\d.,\s]+[$€£¥%]?", cell) is not None
    return _DATE.fullmatch(cell) is not None or not (priced or _is_value(cell) or is_missing(cell))


def _counts(cells: list[str]) -> bool:
    """Whether the cells read 0, 1, 2, ... or 1, 2, 3, ..."""
    start = int(cells[0] == "1")
    return cells == [str(number) for number in range(start, start + len(cells))]


def _are_ids(name: str, cells: list[str]) -> bool:
    """Whether a column has a name such as user_id or userId, and a different number in each row."""
    called = re.search(r"(\b|_)(?i:id)$|[a-z]I[dD]$", name) is not None
    return called and all(map(str.isdecimal, cells)) and len(set(cells)) == len(cells)


def _rises(cells: list[str]) -> bool:
    """Whether the cells are whole numbers that only go up."""
    whole = len(cells) > 1 and all(cell.isdecimal() and len(cell) < 20 for cell in cells)
    return whole and all(int(a) < int(b) for a, b in pairwise(cells))
