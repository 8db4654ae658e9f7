"""What the text of a cell means: a number with either decimal mark, a date, a name or a gap."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice

MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-zA-Z]*\.?"
DATE = re.compile(
    r"(\d{4}[-/M]\d\d|\d\d?/\d{4}|\d{4}[- ]?[QW]\d\d?|Q\d[- ]\d{4}|\d{1,4}([./-])\d\d?\2\d{1,4}"
    rf"|\d{{4}}年\d\d?月(\d\d?日)?|\d\d?{MONTH}\d{{2,4}}"
    rf"|(\w{{3,9}},? )?(\d\d?(\.|st|nd|rd|th)?[ -])?{MONTH}[ -](\d\d?(st|nd|rd|th))?[\d, -]+)"
    r"(,?[ T]\d\d?:\d\d.*)?"
)
ERROR = re.compile(r"#N/A|#[A-Z/0]+[!?]")
"""What a spreadsheet shows for a formula that failed."""
TIME_NAME = re.compile(
    r"(trade|start|end|unix|bid|open|close|event|wall|run)?(date|time|datetime|timestamp|timestep)"
    r"(utc|ms|s|sec|seconds|min)?|elapsed(time)?(ms|s|sec|seconds)?|(created|updated)(at|on)?|datum"
    r"|(round|(global)?step|trial|period|iter|iteration|episode|epoch)(s|num)?"
    r"|t|ts|seconds|minute|hour|day|weekday|dayofweek|week|month|quarter|year"
)
"""Matches the ``name_key`` of a column of times."""
ID_NAME = re.compile(
    r"(?i:(.*[\W_])?(id|[ug]uid)|(user|item|movie|auction|bidder|buyer|session|customer|row)id)"
    r"|.*[a-z]I[dD]"
)
"""Matches a name that says that its column holds ids."""
THING_NAME = re.compile(
    r"(?i)user|customer|session|lot|sku|auction|item|patient|subject|participant"
    r"|#|unnamed: 0[.\d]*|level_\d|\.\.\.1"
)
"""Matches a name for what the rows are about, and those that pandas and R give to an index."""
NUMBER_NAME = re.compile(r"(?i)(.*[\W_])?(no|nr|number|index|idx)\.?|row|seed|run")
"""Matches a name that may well number the rows, but may also be an arm's."""
_FULL_WIDTH = {code + 0xFEE0: code for code in range(0x21, 0x7F)}
_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u200e\u200f\u2060"))
"""The byte order mark of a file that was joined on, and marks that come with pasted text."""
_RESPELLED = _FULL_WIDTH | _INVISIBLE
_PLAIN = str.maketrans("−'’", "-  ")
_NUMBER = re.compile(r"[-+−]?(\d[\d.,]*([\s'’]\d{3}[\d.,]*)*|[.,]\d+)([eE][-+]?\d+)?\s?%?")
_MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "<na>", "nat", "null", "none", "?", r"\n"})
"""In lower case. The last is how MySQL, PostgreSQL and Hive write NULL."""
_ALSO_NAMES = frozenset({"Na", "Nan", "Nat", "nat", "NAT", "none", "None", "NONE", "?"})
_THOUSANDS = {
    "point": re.compile(r"[-+]?[1-9]\d{0,2}([, ]\d{3})+(\.\d*)?"),
    "comma": re.compile(r"[-+]?[1-9]\d{0,2}([. ]\d{3})+(,\d*)?"),
}


def is_number(cell: str) -> bool:
    """Whether a cell looks like a number or a boolean."""
    return bool(_NUMBER.fullmatch(cell)) or cell.lower() in ("true", "false", "inf", "-inf")


def is_missing(cell: str) -> bool:
    """Whether a cell is empty or holds one of the usual words for no value."""
    return cell.lower() in _MISSING


def is_missing_name(cell: str) -> bool:
    """The same among names, where Nan may be a person and "none" an answer."""
    return (is_missing(cell) and cell not in _ALSO_NAMES) or bool(ERROR.fullmatch(cell))


def is_word(cell: str) -> bool:
    """Whether a cell is a name or a date: not a gap, a number or a sum of money."""
    priced = re.fullmatch(r"[$€£¥]?[-+\d.,\s]+[$€£¥%]?", cell)
    return bool(DATE.fullmatch(cell)) or not (priced or is_number(cell) or is_missing(cell))


def counts(cells: Sequence[str]) -> bool:
    """Whether the cells read 0, 1, 2, ... or 1, 2, 3, ..."""
    first = 1 if "1" in cells[:1] else 0
    return all(cell == str(at) for at, cell in enumerate(cells, first))


def clean_name(name: str) -> str:
    """A name with one spelling of its accents and spaces, so that equal names compare equal."""
    if not name.isascii():
        name = unicodedata.normalize("NFC", name).translate(_RESPELLED)
    return " ".join(name.split())


def name_key(name: str) -> str:
    """A name without case, spaces or punctuation."""
    return re.sub(r"[\W_]", "", name.casefold())


def as_text(value: object) -> str:
    """A stored value as a cell, from which a number is read back exactly."""
    text = "" if value is None else str(value).strip()
    return text.removesuffix(".0") if isinstance(value, float) else text


def find_decimal(cells: Iterable[object]) -> str | None:
    """``"point"`` or ``"comma"``, if the cells prove a decimal mark: 1,234 proves neither."""
    marked = (cell for cell in cells if isinstance(cell, str) and ("." in cell or "," in cell))
    fits = ([mark for mark in _THOUSANDS if _value(cell, mark) is not None] for cell in marked)
    votes = Counter(islice((marks[0] for marks in fits if len(marks) == 1), 200))
    return max(_THOUSANDS, key=votes.__getitem__) if votes else None


def parse_number(cell: str, decimal: str) -> float:
    """The value of a cell, or a ValueError whose text completes "the cell ..."."""
    value = _value(cell, decimal)
    if value is not None:
        return value
    if _value(cell, "comma") is None and _value(cell, "point") is None:
        raise ValueError(f"holds {cell[:40]!r}, which is not a number.")
    raise ValueError(f"holds {cell!r}, but the decimal mark is a {decimal}. Use one throughout.")


def _value(cell: str, decimal: str) -> float | None:
    if cell.lower() in ("true", "false"):
        return float(cell.lower() == "true")
    text = " ".join(cell.removesuffix("%").split()).translate(_PLAIN)
    other = "," if decimal == "point" else "."
    scale = 100 if cell.endswith("%") else 1
    if _THOUSANDS[decimal].fullmatch(text):
        text = text.replace(other, "").replace(" ", "")
    try:
        return None if other in text else float(text.replace(",", ".")) / scale
    except ValueError:
        return None
