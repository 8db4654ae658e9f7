"""A grid of cells with its header, whatever it came from."""

import itertools
import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fbg_gym.arrays import Floats, Ints
from fbg_gym.errors import InputError, check_flag, unknown
from fbg_gym.io.cells import (
    as_text,
    clean_name,
    find_decimal,
    is_missing,
    is_number,
    is_word,
    name_key,
    parse_number,
)

Column = str | int
Columns = Column | Sequence[Column]
SAMPLE_ROWS = 200
"""The layout of a file is decided from its first rows, and then enforced on all."""


@dataclass
class Sheet:
    """The rows of a table that are not blank.

    Attributes:
        name: What messages call it.
        cells: Rows x columns, of stripped text or of numbers that were stored as such.
        rows: The line or spreadsheet row of each.
        header: The names of the columns; empty if they have none.
        separator: Of a text file, where None is any run of spaces; otherwise empty.
        comments: The comment lines above the table.
        decimal: The decimal mark, if the user gave it.
        index: A DataFrame's index.
        notes: What was assumed.
    """

    name: str
    cells: NDArray[Any]
    rows: Ints
    header: list[str] = field(default_factory=list)
    separator: str | None = ""
    comments: list[str] = field(default_factory=list)
    decimal: str | None = None
    index: Any = None
    notes: list[str] = field(default_factory=list)

    @property
    def width(self) -> int:
        """The number of columns."""
        return int(self.cells.shape[1])

    @cached_property
    def keys(self) -> list[str]:
        """Each column's name, in the form by which the usual ones are recognised."""
        return [name_key(name) for name in self.header] or [""] * self.width

    def texts(self, column: int, count: int | None = SAMPLE_ROWS) -> list[str]:
        """The first cells of a column, or all, as text."""
        cells: list[Any] = self.cells[:count, column].tolist()
        return cells if self.separator != "" else list(map(as_text, cells))

    def take(self, rows: Any) -> "Sheet":
        """Some of the rows, by slice, mask or position."""
        index = None if self.index is None else self.index[rows]
        return replace(self, cells=self.cells[rows], rows=self.rows[rows], index=index)

    def headed(self, names: Iterable[str], count: int = 1) -> "Sheet":
        """The rows below the first ``count``, with these names for the columns."""
        if len(self.rows) <= count:
            raise InputError(f"{self.name} has a header but no rows of data.")
        body = replace(self.take(slice(count, None)), header=list(map(clean_name, names)))
        if count == 1 and is_word(self.cells[0, -1]):  # Files that were joined repeat their header.
            again = np.flatnonzero(body.cells[:, -1] == self.cells[0, -1])
            again = again[(body.cells[again] == self.cells[0]).all(axis=1)]
            if 0 < len(again) < len(body.rows):
                return body.take(np.delete(np.arange(len(body.rows)), again))
        return body

    def commented_header(self) -> list[str]:
        """The last comment, as NumPy and SNAP write a header, if it has a name per column."""
        names = self.comments[-1].lstrip("#%").split(self.separator) if self.comments else []
        return names if len(names) == self.width else []

    def called(self, column: int) -> str | int:
        """What an option calls a column."""
        return (self.header and self.header[column]) or column + 1

    def error(self, row: Any, column: int, problem: str) -> InputError:
        """The error for the cell at a position; ``problem`` completes "row r, column c ..."."""
        place = f"row {self.rows[row]}, column {self.called(column)!r}"
        return InputError(f"{self.name}: {place} {problem}")

    @cached_property
    def _positions(self) -> dict[tuple[bool, str], list[int]]:
        positions: dict[tuple[bool, str], list[int]] = {}
        for at, name in enumerate(self.header):
            for key in ((True, name), (False, name.lower())):
                positions.setdefault(key, []).append(at)
        return positions

    def find(self, option: str, column: Column) -> int:
        """The position of a column given by name or, failing that, by its number from 1."""
        if isinstance(column, bool) or not isinstance(column, str | Integral):
            raise InputError(f"{option} takes a column's name or number, got {column!r}.")
        name = clean_name(str(column))
        matches = self._positions.get((True, name)) or self._positions.get((False, name.lower()))
        if matches and len(matches) > 1:
            raise InputError(f"{self.name} has {len(matches)} columns {name!r}; give its number.")
        if matches:
            return matches[0]
        if name.isdecimal() and len(name) < 19 and 1 <= int(name) <= self.width:
            return int(name) - 1
        if self.header and not is_number(name):
            raise unknown(f"column of {self.name} in {option}:", name, self.header[:200])
        raise InputError(
            f"{option}={column!r} is no column of {self.name}; they run from 1 to {self.width}."
        )

    def find_all(self, option: str, columns: Columns | None) -> list[int]:
        """The positions of a list of columns, or of text such as ``"a+b"`` or ``"2..5"``."""
        if isinstance(columns, str) and (True, clean_name(columns)) not in self._positions:
            if "+" in columns:
                return [at for part in columns.split("+") for at in self.find_all(option, part)]
            if span := re.fullmatch(r"(.+?)\.\.(.+)", columns):
                first, last = (self.find(option, end) for end in span.groups())
                if first > last:
                    raise InputError(f"{option}={columns!r} runs backwards; swap its ends.")
                return list(range(first, last + 1))
        if isinstance(columns, str | int) or not np.iterable(columns):
            return [] if columns is None else [self.find(option, columns)]
        return [self.find(option, column) for column in columns]

    def numbers(self, columns: list[int], missing: float | None = None) -> Floats:
        """The finite values in some columns; ``missing`` is that of a gap, otherwise an error."""
        cells, values = self.cells[:, columns], None
        decimal = self.decimal or (self._decimal(cells, columns) if cells.dtype == object else None)
        if decimal != "comma":
            with suppress(ValueError):  # NumPy reads plain numbers much faster.
                values = cells.astype(float)
        if values is None:
            known = dict.fromkeys(cells.flat, 0.0)
            for cell in known:
                try:
                    gap = missing is not None and is_missing(str(cell))
                    text = isinstance(cell, str)
                    known[cell] = np.nan if gap else parse_number(cell, decimal) if text else cell
                except ValueError as error:
                    row, at = np.argwhere(cells == cell)[0]
                    numeric = any(map(is_number, self.texts(columns[at])))
                    fix = "" if numeric else " To leave the column out, name it in drop=."
                    if numeric and not any(is_number(as_text(other)) for other in cells[row]):
                        fix = " A table has one header row: remove the other." * int(row == 0)
                    raise self.error(row, columns[at], f"{error}{fix}") from None
            values = np.fromiter(map(known.__getitem__, cells.flat), float).reshape(cells.shape)
        if missing is not None:
            values[np.isnan(values)] = missing
        for row, at in np.argwhere(~np.isfinite(values))[:1]:
            problem = f"holds {values[row, at]}. Put in a finite number or remove the row."
            raise self.error(row, columns[at], problem)
        return values

    def _decimal(self, cells: NDArray[Any], columns: list[int]) -> str | None:
        """The decimal mark. If none is proved, 1.200 beside 950 may well be the larger."""
        decimal = find_decimal(cells.flat)
        if decimal is None and self.separator != "":
            kinds = dict.fromkeys(cells.flat)
            dotted = next((cell for cell in kinds if "." in cell and is_number(cell)), None)
            bare = r"-?[1-9]\d{0,2}" if self.separator == ";" else r"-?[1-9]\d\d"
            if dotted and any(re.fullmatch(bare, cell) for cell in kinds):
                row, at = np.argwhere(cells == dotted)[0]
                problem = f"holds {dotted!r}, whose point may mark decimals or thousands."
                raise self.error(row, columns[at], f"{problem} Set decimal=point or decimal=comma.")
        return decimal

    def names(self, columns: list[int], ignore_case: bool | None) -> tuple[Ints, list[str]]:
        """Number the names in some columns, in order of first appearance."""
        cells = self.cells if columns == list(range(self.width)) else self.cells[:, columns]
        seen: defaultdict[object, int] = defaultdict(itertools.count().__next__)
        places, numbers = np.fromiter(map(seen.__getitem__, cells.flat), np.int64), []
        spelled: dict[str, tuple[int, str]] = {}
        fold = ignore_case is None or check_flag("ignore_case", ignore_case)
        for cell in seen:
            name = clean_name(as_text(cell))
            key = name.casefold().removesuffix(".") if fold else name
            number, first = spelled.setdefault(key, (len(spelled), name))
            numbers.append(number)
            if not name or (first != name and ignore_case is None):
                row, at = divmod(int((places == len(numbers) - 1).argmax()), len(columns))
                twins = (
                    f"holds {name!r}, which differs from {first!r} only in case or a full "
                    "stop. Set ignore_case=true if they are the same, or ignore_case=false."
                )
                raise self.error(row, columns[at], twins if name else "is empty; it needs a name.")
        names = [name for _, name in spelled.values()]
        return np.array(numbers)[places].reshape(-1, len(columns)), names


def as_labels(names: Sequence[str]) -> Sequence[Hashable]:
    """The names, as integers if all are such as 7 or 7.0e+00. 007 is a name."""
    whole = re.compile(r"-?(0|[1-9][0-9]{0,17})(\.0*)?|-?[0-9](\.[0-9]+)?[eE]\+(0[0-9]|1[0-4])")
    if not all(map(whole.fullmatch, names)):
        return names
    numbers = [float(name) if "+" in name else int(name.partition(".")[0]) for name in names]
    return names if any(number % 1 for number in numbers) else list(map(int, numbers))
