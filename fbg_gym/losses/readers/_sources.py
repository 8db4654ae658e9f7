"""Open a text file, a workbook, a NumPy file or a DataFrame as a Sheet."""

import math
import os
import re
import warnings
import zipfile
from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np

from fbg_gym.arrays import Floats
from fbg_gym.errors import InputError, check_flag, check_int, unknown
from fbg_gym.io.delimited import SAMPLE_ROWS, Delimited, Row, clean_name, is_number, split_titles
from fbg_gym.io.files import InputFile
from fbg_gym.limits import check_table_size
from fbg_gym.losses.readers._layout import lay_out
from fbg_gym.losses.readers._numbers import check_decimal, find_decimal
from fbg_gym.losses.readers._sheet import Sheet

_OTHER_SUFFIXES = (".xls", ".ods", ".npz", ".parquet", ".feather", ".json", ".mat", ".pkl", ".h5")


def open_sheet(
    source: Any, header: bool | None, skip: int, sheet: str | int | None, decimal: str | None
) -> Sheet:
    """Open a path, a DataFrame or an array. The options are those of ``read_table``."""
    header = None if header is None else check_flag("header", header)
    skip, mark = check_int("skip", skip, 0), check_decimal(decimal)
    file = InputFile(source) if isinstance(source, str | os.PathLike) else None
    workbook = file is not None and file.suffix in (".xlsx", ".xlsm")
    if sheet is not None and not workbook:
        raise InputError("sheet= applies to xlsx files only; leave it out.")
    if (file is None or file.suffix == ".npy") and (header or skip):
        raise InputError("header= and skip= apply to text and xlsx files only; leave them out.")
    if file is None:
        opened = (
            _from_frame(source) if hasattr(source, "iloc") else _from_array("The array", source)
        )
    elif file.suffix in _OTHER_SUFFIXES:
        raise file.error(
            f"tables are not read from {file.suffix} files. Save it as CSV, xlsx or npy, or load "
            "it with pandas and pass the DataFrame."
        )
    elif file.suffix == ".npy":
        opened = _from_npy(file)
    elif workbook:
        opened = _from_workbook(file, sheet, skip, header)
    else:
        text = Delimited(file, skip, mark == "comma")
        if mark is None:
            _check_marks(text)
        opened = _from_text(text, header)
    opened.decimal = mark
    return opened


def _check_marks(text: Delimited) -> None:
    """Refuse or note first rows that a spreadsheet with decimal commas may have written."""
    rows = [row.cells for row in text.sample]
    cells = [cell for row in rows for cell in row]
    pairs = text.separator == "," and max(map(len, rows)) == 2 and all(map(str.isdigit, cells))
    if pairs and text.notes and not set(cells) <= {"0", "1"}:  # A lone name was taken for a title.
        raise text.file.error(
            "it may be one named column with decimal commas, or two columns below a title. "
            f"Set decimal=comma, or skip={text.sample[0].number - 1}."
        )
    if text.separator == ";" and find_decimal(cells) is None:
        for cell in [cell for cell in cells if re.fullmatch(r"-?\d+\.\d{3}", cell)][:1]:
            text.notes.append(
                f"Read the point in {cell} as a decimal mark; for thousands, set decimal=comma."
            )


def _from_text(text: Delimited, header: bool | None) -> Sheet:
    sample = text.sample
    if text.comments and header is not False and all(map(is_number, sample[0].cells)):
        # numpy.savetxt writes its header as a comment.
        names = [name.strip() for name in text.comments[-1].lstrip("#%").split(text.separator)]
        if len(names) == len(sample[0].cells) > 1 and (text.separator or header):
            sample = [Row(sample[0].number - 1, names), *sample]
            text.notes.append("Took the names of the columns from the comment above them.")
    sheet = lay_out(text.file.name, sample, text.rows, header)
    check_table_size(text.file.name, (text.file.n_lines - sheet.sample[0].number) * sheet.width)
    sheet.notes[:0] = text.notes
    return sheet


def _from_workbook(
    file: InputFile, name: str | int | None, skip: int, header: bool | None
) -> Sheet:
    import openpyxl

    with file.binary() as stream, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # openpyxl warns of styles that it does not know.
        try:
            with zipfile.ZipFile(stream) as archive:
                file.check_unpacked_size(sum(member.file_size for member in archive.infolist()))
            book = openpyxl.load_workbook(stream, read_only=True, data_only=True)
            titles = [page.title for page in book.worksheets]
            page = book.worksheets[_sheet_position(file, titles, name)]
            page.reset_dimensions()  # The stored ones are often wrong, either way.
            rows, n_cells = [], 0
            for number, values in enumerate(page.iter_rows(values_only=True), 1):
                check_table_size(file.name, n_cells := n_cells + len(values) + 1)
                cells = [_text(value) for value in values]
                if number > skip and any(cells):
                    rows.append(Row(number, cells))
        except InputError:
            raise
        except (zipfile.BadZipFile, KeyError, ValueError, TypeError, SyntaxError) as error:
            raise file.error(f"it is not a sound xlsx workbook: {error}.") from None
    if not rows:
        raise file.error(f"the sheet {page.title!r} is empty. Choose another with sheet=.")
    margin = min(next(at for at, cell in enumerate(row.cells) if cell) for row in rows)
    rows = [Row(number, cells[margin:]) for number, cells in rows]
    sample, notes = split_titles(rows[:SAMPLE_ROWS])
    called = file.name if len(titles) == 1 else f"{file.name} (sheet {page.title!r} of {titles})"
    sheet = lay_out(called, sample, lambda after: (r for r in rows if r.number > after), header)
    if name is None and len(titles) > 1:
        notes.append(f"Read the first of {len(titles)} sheets, {page.title!r}; sheet= chooses.")
    sheet.notes[:0] = notes
    return sheet


def _sheet_position(file: InputFile, titles: list[str], name: str | int | None) -> int:
    if str(name) in titles:
        return titles.index(str(name))
    if isinstance(name, str):
        raise unknown(f"sheet of {file.name}:", name, titles)
    return 0 if name is None else check_int("sheet", name, 1, len(titles)) - 1


def _from_npy(file: InputFile) -> Sheet:
    npy = np.lib.format
    with file.binary() as stream:
        try:
            old = npy.read_magic(stream) == (1, 0)
            shape, _, dtype = (npy.read_array_header_1_0 if old else npy.read_array_header_2_0)(
                stream
            )
        except ValueError as error:
            raise file.error(f"it is not a NumPy array file: {error}.") from None
        check_table_size(f"{file.name}, by its header,", math.prod(shape))
        if dtype.kind not in "biuf":
            raise file.error(f"it holds the type {dtype}; save an array of plain numbers.")
        if not 0 <= math.prod(shape) * dtype.itemsize <= file.size - stream.tell():
            raise file.error(f"it is too short for the shape {shape} that its header declares.")
        stream.seek(0)
        return _from_array(file.name, npy.read_array(stream, allow_pickle=False))


def _from_array(name: str, source: Any) -> Sheet:
    if not isinstance(source, np.ndarray) or source.dtype.kind not in "biuf":
        raise InputError(
            f"Expected a path, a DataFrame or an array of numbers, got {type(source).__name__}."
        )
    if source.ndim not in (1, 2) or not source.size:
        raise InputError(f"{name} has the shape {source.shape}; it needs rows and columns.")
    check_table_size(name, source.size)
    values = source.reshape(len(source), -1)

    def body() -> Iterator[Row]:
        return (Row(at, list(map(_text, row.tolist()))) for at, row in enumerate(values, 1))

    sample = _first_rows(body(), values.shape[1])
    return Sheet(name, None, values.shape[1], sample, body, lambda at: values[:, at].astype(float))


def _from_frame(source: Any) -> Sheet:
    frame = source.to_frame() if source.ndim == 1 else source
    name, width = "The DataFrame", frame.shape[1]
    if not frame.size:
        raise InputError(f"{name} has the shape {frame.shape}; it needs rows and columns.")
    check_table_size(name, frame.size)

    def body() -> Iterator[Row]:
        rows = frame.itertuples(index=False, name=None)
        return (Row(at, list(map(_text, row))) for at, row in enumerate(rows, 1))

    def block(columns: list[int]) -> Floats | None:
        chosen = frame.iloc[:, columns]
        if any(dtype.kind not in "biuf" for dtype in chosen.dtypes):
            return None
        return np.array(chosen.to_numpy(float, na_value=np.nan))

    header = [clean_name(str(column)) for column in frame.columns]
    numbered = list(frame.columns) == list(range(width))
    return Sheet(name, header, width, _first_rows(body(), width), body, block, numbered=numbered)


def _first_rows(rows: Iterator[Row], width: int) -> list[Row]:
    return list(islice(rows, max(3, min(SAMPLE_ROWS, 100_000 // width))))


def _text(value: object) -> str:
    """A cell as text, from which a number is read back exactly."""
    return "" if value is None else str(value).strip()
