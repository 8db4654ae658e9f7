"""Open a file, a DataFrame or an array as a table with its header."""

import os
import re
from itertools import islice
from typing import Any

from fbg_gym.errors import InputError, check_choice, check_flag
from fbg_gym.io.delimited import WORKBOOKS, read_cells
from fbg_gym.io.files import InputFile
from fbg_gym.io.headers import with_header
from fbg_gym.io.sheet import MISSING, Missing, Sheet
from fbg_gym.io.totals import without_footer
from fbg_gym.io.typed_tables import TYPED_READERS, typed_sheet

_OTHER_SUFFIXES = (".xls", ".ods", ".npz", ".feather", ".json", ".mat", ".pkl", ".h5")
_ARFF = re.compile(r"(?i)(?:\s|%.*+)*+@relation\s")
_LIBSVM = re.compile(r"(?mi)^[-+\d.,]+( +qid:\d+)?([ \t]+\d+:[-+\d.e]+)+[ \t]*(#.*)?$")
_CLOCK = re.compile(r"\S+\s+\d\d?:\d\d\s*")
_CODE = r"-?\d+(?:\.\d+)?"
_DECLARED_CODES = re.compile(
    rf"(?i)\bmissing (?:values?|data)(?: (?:are|is))?(?: \w+)?(?: as| by| with|:| =)"
    rf" (?P<after>{_CODE}(?:(?:,| or| and) {_CODE})*)(?![\w%])"
    rf"|(?<![\w.])(?P<before>{_CODE}) ?(?:=|means|marks|denotes|indicates) ?missing"
)
"""Such as "Missing data are indicated by -99.99 or -999", or "-1 = missing"."""
_ABOUT_GAPS = re.compile(r"(?i)missing|no[ _]?data|not available")


def open_table(
    source: Any,
    header: bool | None = None,
    skip: int = 0,
    sheet: str | int | None = None,
    decimal: str | None = None,
    footer: int | None = None,
    missing: Missing = "error",
) -> Sheet:
    """Open a path, a DataFrame or an array. The options are those of ``read_table``."""
    if header is not None:
        header = check_flag("header", header)
    if decimal is not None:
        decimal = {".": "point", ",": "comma"}.get(str(decimal), decimal)
        check_choice("decimal mark", decimal, ("point", "comma"))
    file = InputFile(source) if isinstance(source, str | os.PathLike) else None
    suffix = None if file is None else _format(file, skip)
    if file is not None and suffix not in TYPED_READERS:
        table = with_header(read_cells(file, skip, sheet, decimal), header)
        table.missing_codes = _declared_codes([*table.comments, *table.titles])
    elif header or skip or sheet is not None:
        raise InputError("header=, skip= and sheet= apply to text and xlsx files; leave them out.")
    elif file is not None and suffix is not None:
        table = typed_sheet(TYPED_READERS[suffix](file), file.name)
    else:
        table = typed_sheet(source)
    table.decimal = decimal
    table.missing = check_choice("missing", missing, MISSING)
    return without_footer(table, footer)


def _format(file: InputFile, skip: int) -> str:
    """The usual suffix of the file's format. A format that is not read is refused by name."""
    if file.suffix in _OTHER_SUFFIXES:
        raise file.error(
            f"tables are not read from {file.suffix} files. Save it as CSV, xlsx, Parquet or npy, "
            "or load it with pandas and pass the DataFrame."
        )
    if file.suffix in TYPED_READERS or file.suffix in WORKBOOKS:
        return file.suffix
    start = "".join(islice(file.lines("replace"), 1000 if file.size < 2**20 else 50))
    if _ARFF.match(start) and not skip:
        return ".arff"
    if any(not _CLOCK.fullmatch(found[0]) for found in islice(_LIBSVM.finditer(start), 5)):
        raise file.error(
            "it is in the libsvm (svmlight) format, which is not read. Load it with "
            "sklearn.datasets.load_svmlight_file, and pass the dense array and the classes."
        )
    return file.suffix


def _declared_codes(lines: list[str]) -> tuple[float, ...]:
    """The numbers that the text above a table declares to stand for a missing value.

    A cell that holds one is refused like any gap, so a misreading costs a question, not a result.
    """
    codes = []
    for found in _DECLARED_CODES.finditer("\n".join(lines)):
        if not found[0].endswith(": 0"):  # "Missing values: 0" counts them.
            codes += re.findall(_CODE, found["after"] or found["before"])
    for clause in re.split(r"[.,;] |\n", "\n".join(lines)):
        if _ABOUT_GAPS.search(clause):  # A count or a year is never negative.
            codes += re.findall(r"(?<![\w-])-\d+(?:\.\d+)?", clause)
    return tuple(map(float, codes))
