"""Rows of cells from text as people save it: any separator, title rows, blank rows."""

import csv
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import pairwise
from operator import itemgetter
from typing import NamedTuple

from fbg_gym.io.files import InputFile

COMMENT_MARKS = ("#", "%")
SAMPLE_ROWS = 200
"""The layout of a file is decided from its first rows, and then enforced on all."""

_SAMPLE_CHARACTERS = 2**22
_NUMBER = re.compile(r"[-+−]?(\d[\d.,]*|[.,]\d+)([eE][-+]?\d+)?%?")
_QUOTED_OR_BARE = re.compile(r'"([^"]*)"|(\S+)')
_REMARK = re.compile(r"\s(\{('.*)?\}\s*|#\s.*)$", re.DOTALL)
_MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "<na>", "nat", "null", "none"})


class Row(NamedTuple):
    """The cells of a row, and the line or spreadsheet row on which it ends."""

    number: int
    cells: list[str]


def is_number(cell: str) -> bool:
    """Whether a cell looks like a number, with either decimal mark."""
    return _NUMBER.fullmatch(cell.strip()) is not None


def is_missing(cell: str) -> bool:
    """Whether a cell is empty or holds one of the usual words for no value."""
    return cell.strip().lower() in _MISSING


def clean_name(name: str) -> str:
    """A name with one spelling of its accents and spaces, so that equal names compare equal."""
    return " ".join(unicodedata.normalize("NFC", name).split())


def name_key(name: str) -> str:
    """A column's name without case, spaces or punctuation, for recognising the usual ones."""
    return re.sub(r"[\W_]", "", name.lower())


def filled_width(cells: list[str]) -> int:
    """The number of cells up to the last that holds something."""
    width = len(cells)
    while width and not cells[width - 1].strip():
        width -= 1
    return width


def split_titles(rows: list[Row]) -> tuple[list[Row], list[str]]:
    """The rows from the top of the table on, and a note on the titles skipped above them.

    A title is a lone piece of text above wider rows, or a narrow row with a blank row below it.
    """
    widths = Counter(filled_width(row.cells) for row in reversed(rows))
    width = widths.most_common(1)[0][0]
    start = 0
    for at, (row, below) in enumerate(pairwise(rows[:20])):
        filled = [cell for cell in row.cells if cell.strip()]
        if len(filled) >= width or not re.search(r"[^\W\d]", filled[0]):
            break
        lone = len(filled) == 1 and at == start and bool(row.cells[0].strip())
        if lone or (below.number > row.number + 1 and not is_number(below.cells[-1])):
            start = at + 1
    if not start:
        return rows, []
    title = " ".join(rows[0].cells).strip()[:40]
    return rows[start:], [f"Skipped the title above row {rows[start].number} ({title!r})."]


class Delimited:
    """A text file of rows.

    Args:
        file: The file.
        skip: How many lines to pass over unseen.
        decimal_comma: Whether a comma outside quotes is known to be a decimal mark.

    Attributes:
        comments: The lines above the first row that start with ``#`` or ``%``.
        separator: What separates cells, or None for any run of spaces and tabs.
        sample: The first rows below any title, with their cells stripped.
        notes: What was skipped.
    """

    def __init__(self, file: InputFile, skip: int = 0, decimal_comma: bool = False) -> None:
        self.file = file
        self.comments: list[str] = []
        self.separator: str | None = None
        lines: list[str] = []
        size, declared = 0, None
        for number, line in file.lines(skip):
            if lines and line.strip():
                lines.append(line)
                size += len(line)
                if len(lines) == SAMPLE_ROWS or (size > _SAMPLE_CHARACTERS and len(lines) > 3):
                    break
            elif line.lstrip().startswith(COMMENT_MARKS):
                self.comments = [*self.comments[:SAMPLE_ROWS], line.strip()]
            elif match := re.fullmatch(r'"?sep=(.)"?\n', line):
                declared = match[1]
            elif line.strip():
                lines, skip = [line], number - 1
        self.separator = declared or _separator(lines, decimal_comma)
        rows = []
        for number, cells in self.plain_rows(skip) if lines else ():
            rows.append(Row(number, [cell.strip() for cell in cells]))
            if len(rows) == len(lines):
                break
        if not rows:
            raise file.error("the file has no rows of data.")
        self.sample, self.notes = split_titles(rows)

    def rows(self, after: int) -> Iterator[Row]:
        """The rows below line ``after``, without the blank ones."""
        return map(Row._make, self.plain_rows(after))

    def plain_rows(self, after: int) -> Iterator[tuple[int, list[str]]]:
        """The same as bare tuples, which are much cheaper to make by the million."""
        lines = self.file.lines(after)
        if self.separator is None:
            yield from ((number, cells) for number, line in lines if (cells := _words(line)))
            return
        texts = map(itemgetter(1), lines)
        reader = csv.reader(texts, delimiter=self.separator, skipinitialspace=True, strict=True)
        number = after
        try:
            for cells in reader:
                number = after + reader.line_num
                if cells and (cells[0].strip() or filled_width(cells)):
                    yield number, cells
        except csv.Error as error:
            raise self.file.error(f"{error}. Look for a stray quote.", number + 1) from None


def _words(line: str) -> list[str]:
    """Split at spaces, without a closing comment or the attributes that networkx appends."""
    if "{" in line or "#" in line:
        line = _REMARK.sub("", line)
    if '"' in line:
        return [quoted or bare for quoted, bare in _QUOTED_OR_BARE.findall(line)]
    return line.split()


def _separator(lines: Iterable[str], decimal_comma: bool) -> str | None:
    """The mark that splits the most lines, if it splits at least half of them."""
    bare = [_REMARK.sub("", line) for line in lines if not line.startswith(COMMENT_MARKS)]
    bare = [re.sub(r'"[^"]*"', "x", line).strip(" \n") for line in bare]
    marks = "\t;|" if decimal_comma and not any("x," in line for line in bare) else "\t;,|"
    counts = {mark: sum(mark in line for line in bare) for mark in marks}
    # With decimal commas most lines hold both marks, and a title may hold a comma alone.
    common = [mark for mark in marks if counts[mark] >= 0.7 * max(counts.values())]
    regular = [mark for mark in common if len({line.count(mark) for line in bare}) == 1]
    best = (regular or common)[0]
    if not counts[best] or (2 * counts[best] < len(bare) and best not in bare[-1]):
        return None
    if best == "\t" and all(is_number(word) for line in bare for word in line.split()):
        padded = any(" " in line or line.startswith("\t") for line in bare[1:])
        return None if padded or counts[best] < len(bare) else best
    return best
