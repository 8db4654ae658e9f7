"""Numbers in cells, written with a decimal point or a decimal comma."""

import re
from collections.abc import Iterable
from typing import Literal

from fbg_gym.errors import check_choice
from fbg_gym.io.delimited import is_missing, is_number

DecimalMark = Literal["point", "comma"]

_THOUSANDS = {
    "point": re.compile(r"[-+]?[1-9]\d{0,2}([, ]\d{3})+(\.\d*)?"),
    "comma": re.compile(r"[-+]?[1-9]\d{0,2}([. ]\d{3})+(,\d*)?"),
}


def check_decimal(decimal: object) -> DecimalMark | None:
    """The decimal mark that the user asked for, by name or as itself."""
    marks: tuple[DecimalMark, ...] = ("point", "comma")
    if decimal in (".", ","):
        return marks[decimal == ","]
    return None if decimal is None else check_choice("decimal mark", decimal, marks)


def find_decimal(cells: Iterable[str]) -> DecimalMark | None:
    """The decimal mark that most cells prove, if any does: 1,234 proves neither."""
    votes = {"point": 0, "comma": 0}
    for cell in cells:
        if is_number("".join(parts := cell.removesuffix("%").split())):
            fits = [mark for mark in votes if _plain(" ".join(parts), mark) is not None]
            if len(fits) == 1:
                votes[fits[0]] += 1
    if not any(votes.values()):
        return None
    return "comma" if votes["comma"] > votes["point"] else "point"


def parse_number(cell: str, decimal: DecimalMark | None) -> float:
    """The value of a cell, or a ValueError whose text completes "the cell ..."."""
    text = " ".join(cell.split()).replace("−", "-")
    if text.lower() in ("true", "false"):
        return float(text.lower() == "true")
    if is_missing(text):
        raise ValueError(f"has no value ({cell!r}). Fill it in or remove the row.")
    scale = 100 if text.endswith("%") else 1
    text = text.removesuffix("%").rstrip()
    value = _plain(text, decimal or "point")
    if value is not None and not (decimal is None and "," in text):
        return value / scale
    if _plain(text, "comma") is None and _plain(text, "point") is None:
        raise ValueError(f"holds {cell[:40]!r}, which is not a number.")
    if decimal is None:
        raise ValueError(
            f"holds {cell!r}, whose comma may mark decimals or thousands. "
            "Set decimal=comma or decimal=point."
        )
    raise ValueError(f"holds {cell!r}, but the decimal mark is a {decimal}. Use one throughout.")


def _plain(text: str, decimal: str) -> float | None:
    other = "," if decimal == "point" else "."
    if _THOUSANDS[decimal].fullmatch(text):
        text = text.replace(other, "").replace(" ", "")
    try:
        return None if other in text else float(text.replace(",", "."))
    except ValueError:
        return None
