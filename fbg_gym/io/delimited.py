"""The cells of a text file or a workbook as people save it: any separator, titles, blank rows."""

import csv
import re
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice, takewhile

import numpy as np

from fbg_gym.errors import InputError, check_int, unknown
from fbg_gym.io.cells import ERROR, as_text, is_number
from fbg_gym.io.files import InputFile
from fbg_gym.io.sheet import SAMPLE_ROWS, Sheet
from fbg_gym.limits import check_table_size

WORKBOOKS = (".xlsx", ".xlsm")
_MARKS = ("#", "%")
_QUOTED = re.compile(r'(?m)^[ \t]*[#%].*|(?<![^\s,;|])"(?:[^"]++|"")*+(?:"|\Z)')
_REMARK = re.compile(r"\s(\{('.*)?\}\s*|#\s.*)$", re.DOTALL)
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
    found = found.take(slice(start := _title_rows(found), None))
    if start:
        found.notes.append(f"Skipped the title above row {found.rows[0]}.")
    while not any(found.cells[:, 0]):
        found.cells = found.cells[:, 1:]
    while not any(found.cells[:, -1]):
        found.cells = found.cells[:, :-1]
    found.decimal = decimal
    return found


def _grid(file: InputFile, blocks: Iterable[_Block]) -> Sheet:
    """The rows that are not blank, padded to one width."""
    numbers, widths = list[int](), list[int]()

    def stripped(block: _Block) -> Iterable[str]:
        numbers.extend(block[0])
        widths.extend(map(len, block[1]))
        return map(str.strip, chain.from_iterable(block[1]))

    cells = flat = np.fromiter(chain.from_iterable(map(stripped, blocks)), object)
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
    spans = filled.shape[1] - filled[:, ::-1].argmax(axis=1) - filled.any(axis=0).argmax()
    width, start = Counter(spans[::-1].tolist()).most_common(1)[0][0], 0
    for at, row in enumerate(rows[:-1]):
        if len(row) == width or not re.search(r"[^\W\d]", row[0]):
            break
        lone = len(row) == 1 and at == start and spans[at] <= 1
        apart = sheet.rows[at + 1] > sheet.rows[at] + 1
        above_numbers = is_number(rows[at + 1][-1])
        if lone or (apart and (not above_numbers or (not sheet.separator and len(row) > width))):
            start = at + 1
    return start


def _text(file: InputFile, skip: int, decimal: str | None) -> Sheet:
    remarks = takewhile(lambda line: line.startswith(_MARKS), islice(file.lines(), skip, None))
    head = list(islice(file.lines(), skip, skip + sum(1 for _ in islice(remarks, 9999)) + 200))
    bare = _QUOTED.sub(lambda m: m[0] if m[0][0] != '"' else "x", "".join(head)).split("\n")
    bare = [line for line in bare if line.strip()]
    plain = [line for line in bare if not line.lstrip().startswith(_MARKS)]
    declared = re.match(r'"?sep=(.)"?\n', "".join(head[:1]))
    separator = declared[1] if declared else _separator(plain or bare or [""], decimal)
    width = len(_REMARK.sub("", (plain or bare or [""])[-1]).split(separator))
    check_table_size(file.name, (file.n_lines - skip - 2) * width)
    spaced = separator in (None, "\t")
    numbered = spaced and all(line.lstrip()[0].isdigit() for line in plain)

    def is_comment(cells: list[str], above: bool) -> bool:
        """``#rain`` is a name in a row of the table's width, unless all other rows are numbers."""
        remark = re.match(r"[#%]([#%\s]|$)" if spaced else r"[#%][#%\s]", cells[0])
        odd = len(cells) != width if above or separator is None else not any(cells[1:])
        return not ERROR.fullmatch(cells[0]) and bool(
            numbered or odd or (remark and (above or spaced))
        )

    comments = []
    for line in islice(file.lines(), skip := skip + bool(declared), None):
        if line.lstrip().startswith(_MARKS) and is_comment(line.strip().split(separator), True):
            comments.append(line.strip())
        elif line.strip():
            break
        skip += 1

    def without_comments(block: _Block) -> _Block:
        if not any(map("".join(chain.from_iterable(block[1])).__contains__, _MARKS)):
            return block
        marked = (row and row[0].startswith(_MARKS) for row in block[1])
        rows = zip(marked, block[1], strict=True)
        return block[0], [[] if mark and is_comment(row, False) else row for mark, row in rows]

    sheet = _grid(file, map(without_comments, _blocks(file, skip, separator)))
    sheet.separator, sheet.comments = separator, comments
    return sheet


def _blocks(file: InputFile, skip: int, separator: str | None) -> Iterator[_Block]:
    """Some hundred rows at a time, so that the work on each stays in compiled code."""
    with file.text() as stream:
        lines, done = islice(stream, skip, None), skip
        while separator is None and (block := list(islice(lines, 500))):
            plain = not any(map("".join(block).__contains__, '{#"'))
            rows = list(map(str.split if plain else _words, block))
            yield range(done + 1, (done := done + len(rows)) + 1), rows
        reader = csv.reader(lines, delimiter=separator or ",", skipinitialspace=True, strict=True)
        limit = csv.field_size_limit(2**31 - 1)
        try:
            while True:
                numbers, rows = [], []
                for row in islice(reader, 500):
                    numbers.append(done := skip + reader.line_num)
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
        weight = re.search(r"'weight': (?:np\.\w+\()?([-+.\de]+)", remark[1])
        line = line[: remark.start()] + f" {weight[1] if weight else 1}" * (remark[1][0] == "{")
    if '"' in line:
        return [quoted or bare for quoted, bare in re.findall(r'"([^"]*)"|(\S+)', line)]
    return line.split()


def _separator(lines: list[str], decimal: str | None) -> str | None:
    """The mark that splits the most lines, if it splits at least half of them."""
    bare = [_REMARK.sub("", line).strip(" ") for line in lines]
    marks = "\t;|" if decimal == "comma" and not any("x," in line for line in bare) else "\t;,|"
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
            check_table_size(file.name, size := size + len(both[0]) + 1)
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
