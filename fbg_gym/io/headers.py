"""Which rows of a text file or a workbook name the columns of a table."""

import re
from itertools import accumulate

from fbg_gym.errors import AmbiguousInput
from fbg_gym.io.cells import DATE, TIME_NAME, counts, is_missing, is_number, is_word, name_key
from fbg_gym.io.sheet import Sheet

_CORNER = re.compile(rf"|{TIME_NAME.pattern}|\w*id|index")
"""The ``name_key`` above a column that labels the rows."""
_PLAIN_NUMBER = re.compile(r"-?\d*\.?\d+")


def with_header(sheet: Sheet, header: bool | None) -> Sheet:
    """The rows of data, with their names. If the first row may be either, ``header`` must say."""
    _refuse_split_decimals(sheet)
    if header is False:
        return sheet
    top = sheet.cells[0].tolist()
    verdict = _is_header(sheet)
    commented = sheet.commented_header()
    if commented and not verdict and (header or (sheet.separator and len(commented) > 1)):
        sheet.notes.append(f"Took the names of the columns from {sheet.comments[-1][:60]!r}.")
        return sheet.headed(commented, 0)
    if two_levels := _two_levels(sheet):
        return two_levels
    if header is None:
        if verdict is None:
            raise _header_question(sheet)
        if not verdict:
            sheet.notes.append(f"Read row {sheet.rows[0]} as data; for names, set header=true.")
            return sheet
        if all(map(is_number, top)):
            sheet.notes.append(f"Read row {sheet.rows[0]} as names; for data, set header=false.")
    if not top[-1] and all(sheet.cells[1:, -1]) and _are_row_names(sheet.texts(0)[1:]):
        top = ["", *top[:-1]]  # R writes no name above its row names.
    return sheet.headed(top)


def flat_names(upper: list[str], lower: list[str]) -> list[str]:
    """One name from two levels, of which one that never changes says nothing."""
    if len(set(upper)) == 1:
        return lower
    if len(set(lower)) == 1:
        return upper
    return [f"{first} {second}".strip() for first, second in zip(upper, lower, strict=True)]


def _refuse_split_decimals(sheet: Sheet) -> None:
    if not sheet.titles or sheet.separator != "," or sheet.width != 2 or sheet.decimal:
        return
    cells = set(sheet.cells.flat)
    if all(map(str.isdigit, cells)) and not cells <= {"0", "1"}:
        raise AmbiguousInput(
            f"{sheet.name}: it may be one named column with decimal commas, or two columns below "
            f"a title. Set decimal=comma, or skip={sheet.rows[0] - 1}.",
            ["decimal", "skip"],
        )


def _are_row_names(cells: list[str]) -> bool:
    numbered = all(map(str.isdecimal, cells)) and len(set(cells)) == len(cells) > 9
    return numbered or counts(cells) or all(map(is_word, cells))


def _two_levels(sheet: Sheet) -> Sheet | None:
    """pandas, and so yfinance, saves two rows of names, and perhaps one for that of the index."""
    if len(sheet.rows) < 3 or sheet.width < 2:
        return None
    upper, lower, third = sheet.cells[:3].tolist()
    upper = list(accumulate(upper, lambda left, cell: cell or left))  # A workbook merges cells.
    if not upper[-1] or not all(map(is_word, filter(None, upper[1:]))):
        return None
    grouped = len(set(upper)) < len(upper) or (upper[0], lower[0]) == ("Price", "Ticker")
    worded = all(map(is_word, lower[1:]))
    names_index = not any(third[1:])
    if names_index:
        above_numbers = any(map(is_number, sheet.texts(sheet.width - 1)[3:]))
        found = above_numbers and all(lower[1:]) and (grouped or is_word(lower[-1]))
    else:
        found = is_number(third[-1]) and grouped and worded
    if not found:
        return None
    n_rows = 3 if names_index else 2
    if is_word(lower[0]) and upper[0] == upper[1]:  # The first column is like the others.
        return sheet.headed(flat_names(upper, lower), n_rows)
    first = third[0] if names_index else "" if lower[0] else upper[0]
    return sheet.headed([first, *flat_names(upper[1:], lower[1:])], n_rows)


def _is_header(sheet: Sheet) -> bool | None:
    """Whether the first row names the columns, or None if it may as well be data."""
    top, *body = sheet.cells[:21].tolist()
    if not body:
        return not any(map(is_number, top))
    numeric = [at for at in range(len(top)) if any(is_number(row[at]) for row in body)]
    if not numeric:
        return _heads_words(sheet)
    words = [at for at in numeric if not is_number(top[at]) and not is_missing(top[at])]
    if 2 * len(words) > len(numeric):
        return True
    if not any(is_number(top[at]) for at in numeric):
        return bool(words) or _heads_words(sheet)
    firsts = [row[0] for row in body]
    numbered = all(map(str.isdecimal, firsts)) and len(set(firsts)) == len(body)
    row_names = 0 not in numeric or (numbered and (bool(top[0]) or len(body) > 1))
    if len(top) > 1 and row_names and _CORNER.fullmatch(name_key(top[0])):
        return True
    if DATE.fullmatch(firsts[0]) and not re.search(r"\d", top[0]):
        return True
    if words:
        return None
    if DATE.fullmatch(top[0]):
        return False
    start = 0 if 0 in numeric else 1
    return _heads_numbers(top[start:], [row[start:] for row in body])


def _heads_words(sheet: Sheet) -> bool | None:
    """Words above words are names, unless they come again below, as values do."""
    share = _recurring_share(sheet)
    return share == 0 if share in (0, 1) else None


def _recurring_share(sheet: Sheet) -> float:
    """What share of the first row's cells come again in their own column."""
    top, *body = sheet.cells[:5000].tolist()
    others = [row for row in body if row != top]  # Files that were joined repeat their header.
    filled = [at for at, cell in enumerate(top) if not is_missing(cell)]
    if not filled:
        return 1
    return sum(any(row[at] == top[at] for row in others) for at in filled) / len(filled)


def _heads_numbers(top: list[str], body: list[list[str]]) -> bool | None:
    """Numbers above numbers are data, unless they look like the names or numbers of columns."""
    if len(set(top)) < len(top):
        return False
    below = {cell for row in body for cell in row}
    no_whole_below = not any(map(str.isdecimal, below))
    if len(top) == 1:  # pandas writes 0 above a Series.
        return None if top == ["0"] and no_whole_below else False
    largest = max(abs(float(cell)) if _PLAIN_NUMBER.fullmatch(cell) else 0 for cell in below)
    if counts(top):  # pandas writes 0, 1, 2, ... above columns that have no names.
        if 0 < largest <= 1 < int(top[-1]):
            return True
        if top[0] == "0":
            unlike = no_whole_below or (len(body) > 9 and "0" not in below)
            return True if unlike and len(top) > 2 else None
        return None if len(top) > 5 or not all(map(str.isdecimal, below)) else False
    if below == {"0", "1"} and len(body) > 3 and not below.intersection(top):
        return None
    if not all(map(str.isdecimal, top)):
        return False
    enough_rows = len(body) > (2 if all(map(str.isdecimal, below)) else 1)
    far_above = enough_rows and min(map(float, top)) > 3 * largest > 0
    among_fractions = no_whole_below and len(below) > 5 and max(map(float, top)) > 1
    return None if far_above or among_fractions else False


def _header_question(sheet: Sheet) -> AmbiguousInput:
    top = sheet.cells[0].tolist()
    strays = [at for at, cell in enumerate(top) if is_word(cell) and is_number(sheet.cells[1, at])]
    if strays:
        problem = (
            f"holds {top[strays[0]][:40]!r} among numbers. Correct it or, if the row names the "
            "columns, set header=true."
        )
        return sheet.question(0, strays[0], problem, "header")
    answers = ["header=true if it names the columns", "header=false if it is data"]
    if any(map(is_word, top)) and _recurring_share(sheet) >= 0.5:
        answers.reverse()
    return AmbiguousInput(
        f"{sheet.name}: row {sheet.rows[0]} ({', '.join(top)[:60]!r}) may name the columns or be "
        f"data. Set {', or '.join(answers)}.",
        ["header"],
    )
