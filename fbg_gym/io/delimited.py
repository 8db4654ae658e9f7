"""The cells of a text file or a workbook as people save it: any separator, titles, blank rows."""

import csv
import re
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice, takewhile
from typing import NamedTuple

import numpy as np

from fbg_gym.errors import InputError, check_int, unknown
from fbg_gym.io.cells import ERROR, as_text, is_number
from fbg_gym.io.files import InputFile
from fbg_gym.io.sheet import SAMPLE_ROWS, Sheet
from fbg_gym.limits import check_table_size

WORKBOOKS = (".xlsx", ".xlsm")
_MARKS = ("#", "%")
_QUOTED = re.compile(r'(?m)^[ \t]*[#%].*|(?<![^\s,;|])"(?:[^"]++|"")*+(?:"|\Z)')
"""A comment line, or a quoted field."""
_REMARK = re.compile(r"\s(\{('.*)?\}\s*|#\s.*)$", re.DOTALL)
"""What may follow the cells of a line: networkx's attributes, or a comment."""
_CLOSING_MARK = re.compile(r"\s#\s")
_UNIT_SEPARATOR = "\x1f"
"""Takes the place of ``::``, as the csv module splits at one character."""
_Block = tuple[Iterable[int], list[list[str]]]
"""Rows of cells, and their numbers."""


def read_cells(
    file: InputFile,
    skip: int = 0,
    sheet: str | int | None = None,
    decimal: str | None = None,
) -> Sheet:
    """The cells below any title. The options are those of ``read_table``."""
    skip = check_int("skip", skip, 0)
    if file.suffix in WORKBOOKS:
        found = _workbook(file, sheet, skip)
    elif sheet is not None:
        raise InputError("sheet= applies to xlsx files only; leave it out.")
    else:
        found = _text(file, skip, decimal)
    n_titles = _title_rows(found)
    if n_titles:
        found.titles = [" ".join(row).strip() for row in found.cells[:n_titles].tolist()]
        found.notes.append(f"Skipped the title above row {found.rows[n_titles]}.")
        found = found.take(slice(n_titles, None))
    while not any(found.cells[:, 0]):
        found.cells = found.cells[:, 1:]
    while not any(found.cells[:, -1]):
        found.cells = found.cells[:, :-1]
    found.decimal = decimal
    return found


def _grid(file: InputFile, blocks: Iterable[_Block]) -> Sheet:
    """The rows that are not blank, padded to one width."""
    numbers: list[int] = []
    widths: list[int] = []

    def stripped(block: _Block) -> Iterable[str]:
        numbers.extend(block[0])
        widths.extend(map(len, block[1]))
        return map(str.strip, chain.from_iterable(block[1]))

    flat = np.fromiter(chain.from_iterable(map(stripped, blocks)), object)
    cells = flat
    width = max(widths, default=0)
    check_table_size(file.name, len(widths) * width)
    if len(flat) < len(widths) * width:
        cells = np.full(len(widths) * width, "", object)
        cells[(np.arange(width) < np.array(widths)[:, None]).ravel()] = flat
    cells = cells.reshape(len(widths), width)
    filled = cells.astype(bool).any(axis=1)
    if not filled.any():
        raise file.error("it has no rows of data.")
    return Sheet(file.name, cells if filled.all() else cells[filled], np.array(numbers)[filled])


def _title_rows(sheet: Sheet) -> int:
    """A title is a lone text above wider rows, or a row of another width above a blank one."""
    rows = [[cell for cell in row if cell] for row in sheet.cells[:20].tolist()]
    filled = sheet.cells[:SAMPLE_ROWS] != ""
    left_margin = filled.any(axis=0).argmax()
    spans = filled.shape[1] - filled[:, ::-1].argmax(axis=1) - left_margin
    usual_width = Counter(spans[::-1].tolist()).most_common(1)[0][0]
    count = 0
    for at, row in enumerate(rows[:-1]):
        if len(row) == usual_width or not re.search(r"[^\W\d]", row[0]):
            break
        lone = len(row) == 1 and at == count and spans[at] <= 1
        above_blank = sheet.rows[at + 1] > sheet.rows[at] + 1
        # Above numbers it may be a header with a name missing, unless it is a sentence.
        is_sentence = not sheet.separator and len(row) > usual_width
        if lone or (above_blank and (is_sentence or not is_number(rows[at + 1][-1]))):
            count = at + 1
    return count


class _Dialect(NamedTuple):
    """How a text file is laid out.

    Attributes:
        separator: None is any run of spaces.
        width: The number of cells in a row.
        numbered: Whether spaces or tabs separate the cells, and every row starts with a digit.
    """

    separator: str | None
    width: int
    numbered: bool

    def is_comment(self, cells: list[str], above_table: bool) -> bool:
        """Whether a row that starts with # or % is a comment. ``#rain`` may be a name."""
        if ERROR.fullmatch(cells[0]):
            return False
        if self.separator is None or (self.separator == "\t" and cells[0].startswith("#")):
            spaced_mark = bool(re.match(r"[#%]([#%\s]|$)", cells[0]))
        else:
            spaced_mark = above_table and bool(re.match(r"[#%][#%\s]", cells[0]))
        if above_table or self.separator is None:
            misfits = len(cells) != self.width
        else:
            misfits = not any(cells[1:])
        return self.numbered or spaced_mark or misfits

    def without_comments(self, block: _Block) -> _Block:
        numbers, rows = block
        text = "".join(chain.from_iterable(rows))
        if not any(mark in text for mark in _MARKS):
            return block
        return numbers, [
            []
            if row and row[0].startswith(_MARKS) and self.is_comment(row, False)
            else _without_remark(row)
            for row in rows
        ]


def _without_remark(row: list[str]) -> list[str]:
    """A row of numbers without the comment that closes it, as in ``0,1 # a bridge``."""
    for at, cell in enumerate(row):
        value, *remark = _CLOSING_MARK.split(cell, maxsplit=1)
        if not is_number(value.strip()):
            break
        if remark and at > 0:
            return [*row[:at], value]
    return row


def _text(file: InputFile, skip: int, decimal: str | None) -> Sheet:
    first_line = "".join(islice(file.lines(), skip, skip + 1))
    declared = re.match(r'"?sep=(.)"?\n', first_line)  # As Excel reads it.
    if declared:
        skip += 1
    lines = _sample(file, skip)
    plain = [line for line in lines if not line.lstrip().startswith(_MARKS)]
    rows = plain or lines or [""]
    separator = declared[1] if declared else _separator(rows, decimal)
    dialect = _Dialect(
        separator,
        width=len(_REMARK.sub("", rows[-1]).split(separator)),
        numbered=separator in (None, "\t") and all(line.lstrip()[0].isdigit() for line in plain),
    )
    check_table_size(file.name, (file.n_lines - skip - 2) * dialect.width)
    comments = []
    for line in map(str.strip, islice(file.lines(), skip, None)):
        if line.startswith(_MARKS) and dialect.is_comment(line.split(separator), True):
            comments.append(line)
        elif line:
            break
        skip += 1
    sheet = _grid(file, map(dialect.without_comments, _blocks(file, skip, separator)))
    sheet.separator = separator
    sheet.comments = comments
    return sheet


def _sample(file: InputFile, skip: int) -> list[str]:
    """The opening comments and the first rows, with an x for each quoted field."""
    opening = islice(file.lines(), skip, skip + 9999)
    n_comments = sum(1 for _ in takewhile(lambda line: line.startswith(_MARKS), opening))
    text = "".join(islice(file.lines(), skip, skip + n_comments + SAMPLE_ROWS))
    text = _QUOTED.sub(lambda found: "x" if found[0][0] == '"' else found[0], text)
    return [line for line in text.split("\n") if line.strip()]


def _blocks(file: InputFile, skip: int, separator: str | None) -> Iterator[_Block]:
    """Some hundred rows at a time, so that the work on each stays in compiled code."""
    with file.text() as stream:
        lines = islice(stream, skip, None)
        if separator is None:
            yield from _split_at_spaces(lines, skip)
        elif separator == "::":
            respelled = (line.replace("::", _UNIT_SEPARATOR) for line in lines)
            yield from _split_as_csv(file, respelled, skip, _UNIT_SEPARATOR)
        else:
            yield from _split_as_csv(file, lines, skip, separator)


def _split_at_spaces(lines: Iterator[str], done: int) -> Iterator[_Block]:
    while block := list(islice(lines, 500)):
        text = "".join(block)
        split = _words if any(mark in text for mark in '{#"') else str.split
        yield range(done + 1, done + len(block) + 1), list(map(split, block))
        done += len(block)


def _split_as_csv(
    file: InputFile, lines: Iterator[str], skip: int, separator: str
) -> Iterator[_Block]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    limit = csv.field_size_limit(2**31 - 1)
    done = skip
    try:
        while True:
            numbers, rows = [], []
            for row in islice(reader, 500):
                done = skip + reader.line_num
                numbers.append(done)
                rows.append(row)
            if not rows:
                break
            yield numbers, rows
    except csv.Error as error:
        raise file.error(f"{error}. Look for a stray quote.", done + 1) from None
    finally:
        csv.field_size_limit(limit)


def _words(line: str) -> list[str]:
    """Split at spaces. A closing comment goes, and of networkx's attributes the weight stays."""
    if ("{" in line or "#" in line) and (remark := _REMARK.search(line)):
        line = line[: remark.start()]
        if remark[1].startswith("{"):
            weight = re.search(r"'weight': (?:np\.\w+\()?([-+.\w]+)", remark[1])
            line += f" {weight[1] if weight else 1}"
    if '"' in line:
        return [quoted or bare for quoted, bare in re.findall(r'"([^"]*)"|(\S+)', line)]
    return line.split()


def _separator(lines: list[str], decimal: str | None) -> str | None:
    """The mark that splits the most lines, if it splits at least half of them."""
    bare = [_REMARK.sub("", line).strip(" ") for line in lines]
    marks = ["\t", ";", ",", "|"]
    if decimal == "comma" and not any("x," in line for line in bare):  # x is a quoted field.
        marks.remove(",")
    # In "std::map std::set", spaces separate the cells. In "7::Big Fish::2003", they do not.
    later = bare[len(bare) // 2 :]
    if all(re.search(r"^\d+::|::[-\d.]+$", line) or " " not in line for line in later):
        marks.append("::")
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


def _workbook(file: InputFile, name: str | int | None, skip: int) -> Sheet:
    import openpyxl

    with file.binary() as stream, file.parsing("xlsx"):
        with zipfile.ZipFile(stream) as archive:
            file.check_unpacked_size(sum(member.file_size for member in archive.infolist()))
        # openpyxl gives a cell's stored value or its formula, and never both.
        books = [openpyxl.load_workbook(stream, True, data_only=only) for only in (True, False)]
        titles = [page.title for page in books[0].worksheets]
        shown = [page.title for page in books[0].worksheets if page.sheet_state == "visible"]
        if name is None or str(name) in titles:
            title = shown[0] if name is None else str(name)
        elif isinstance(name, str):
            raise unknown(f"sheet of {file.name}:", name, titles)
        else:
            title = shown[check_int("sheet", name, 1, len(shown)) - 1]
        for book in books:
            book[title].reset_dimensions()  # The stored ones are often wrong, either way.
        rows, size = [], 0
        for both in zip(*(book[title].rows for book in books), strict=True):
            size += len(both[0]) + 1
            check_table_size(file.name, size)
            for cell, formula in zip(*both, strict=True):
                if formula.data_type == "f" and cell.value is None and cell.data_type == "n":
                    raise file.error(
                        f"the formula in {formula.coordinate} has never been computed. Open the "
                        "workbook in a spreadsheet program and save it."
                    )
            rows.append([as_text(cell.value) for cell in both[0]])
    if len(shown) > 1:
        file.name += f" (sheet {title!r}; sheet= chooses among {shown})"
    sheet = _grid(file, [(range(skip + 1, len(rows) + 1), rows[skip:])])
    if name is None and len(shown) > 1:
        sheet.notes.append(f"Read the first of {len(shown)} sheets, {title!r}; sheet= chooses.")
    return sheet
