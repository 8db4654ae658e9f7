"""A grid of cells with its header, whatever it came from."""

import itertools
import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Integral
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from fbg_gym.arrays import Flags, Floats, Ints
from fbg_gym.errors import AmbiguousInput, InputError, check_flag, unknown
from fbg_gym.io.cells import (
    as_text,
    clean_name,
    find_decimal,
    is_missing,
    is_missing_name,
    is_number,
    is_word,
    name_key,
    parse_number,
)
from fbg_gym.io.text import printable

Column = str | int
Columns = Column | Sequence[Column]
Kind = Literal["numbers", "categories", "dates", "text"]
Missing = Literal["error", "drop", "keep"]
MISSING: tuple[Missing, ...] = ("error", "drop", "keep")
SAMPLE_ROWS = 200
"""The layout of a file is decided from its first rows, and then enforced on all."""
_WHOLE = re.compile(r"-?(0|[1-9][0-9]{0,17})(\.0*)?|-?[0-9](\.[0-9]+)?[eE]\+(0[0-9]|1[0-4])")
_NINES = re.compile(r"-9+(\.9+)?|99|999+(\.9+)?")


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
        titles: The rows of text above the table.
        kinds: The type that a DataFrame declares for each column; empty for cells of text.
        decimal: The decimal mark, if the user gave it.
        missing: The option ``missing``, if the reader has it.
        missing_codes: The numbers that the file declares to stand for no value.
        missing_names: What is missing among names too, besides NA and the like.
        index: A DataFrame's index.
        notes: What was assumed.
    """

    name: str
    cells: NDArray[Any]
    rows: Ints
    header: list[str] = field(default_factory=list)
    separator: str | None = ""
    comments: list[str] = field(default_factory=list)
    titles: list[str] = field(default_factory=list)
    kinds: Sequence[Kind | None] = field(default_factory=list)
    decimal: str | None = None
    missing: Missing | None = None
    missing_codes: tuple[float, ...] = ()
    missing_names: tuple[str, ...] = ("?",)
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

    def kind(self, column: int) -> Kind | None:
        """The type of a column, if it is declared."""
        return self.kinds[column] if self.kinds else None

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
            spelled = [list(map(clean_name, map(as_text, row))) for row in body.cells[again]]
            top = list(map(clean_name, map(as_text, self.cells[0])))
            again = again[[row == top for row in spelled]]
            if 0 < len(again) < len(body.rows):
                return body.take(np.delete(np.arange(len(body.rows)), again))
        return body

    def commented_header(self) -> list[str]:
        """The names in the last comment, if it has one for each column.

        NumPy and SNAP start a header with a comment's mark. Elsewhere it is part of a name.
        """
        line = self.comments[-1] if self.comments else ""
        names = line.split(self.separator or None)
        marks_in_names = any(name.lstrip().startswith(line[:1]) for name in names[1:])
        if self.separator is None or (line.startswith("#") and not marks_in_names):
            names = line.lstrip("#%").split(self.separator or None)
        return names if len(names) == self.width else []

    def called(self, column: int) -> str | int:
        """What an option calls a column."""
        return (self.header and self.header[column]) or column + 1

    def as_option(self, columns: Sequence[int]) -> str:
        """Some columns as the value of an option, such as ``a+c..f``."""
        parts = []
        for _, run in itertools.groupby(enumerate(columns), lambda pair: pair[1] - pair[0]):
            names = [self._in_option(column) for _, column in run]
            parts += [f"{names[0]}..{names[-1]}"] if len(names) > 3 else names
        return "+".join(parts)

    def _in_option(self, column: int) -> str:
        """Its name if that can be typed in a shell as it is, or else its number."""
        name = str(self.called(column))
        return name if re.fullmatch(r"\w+([.-]\w+)*", name) else str(column + 1)

    def error(self, row: Any, column: int, problem: str) -> InputError:
        """The error for the cell at a position; ``problem`` completes "row r, column c ..."."""
        return InputError(f"{self._place(row, column)} {problem}")

    def question(self, row: Any, column: int, problem: str, *options: str) -> AmbiguousInput:
        """The same, for a cell that can be read in several ways, which ``options`` settle."""
        return AmbiguousInput(f"{self._place(row, column)} {problem}", options)

    def _place(self, row: Any, column: int) -> str:
        return f"{self.name}: row {self.rows[row]}, column {self.called(column)!r}"

    @cached_property
    def _positions(self) -> dict[tuple[bool, str], list[int]]:
        """The columns of each name: under (True, the name), and (False, it in lower case)."""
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
            raise unknown(
                f"column of {self.name} in {option}:", name, map(printable, self.header[:200])
            )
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

    def gaps(self, column: int) -> Flags:
        """Which cells of a column hold no value."""
        cells = self.texts(column, None)
        empty = self._gaps_among(set(cells), column)
        return np.fromiter(map(empty.__contains__, cells), bool, len(cells))

    def _gaps_among(self, cells: set[str], column: int) -> set[str]:
        """A DataFrame knows its gaps, so its text is always a value. A file has words for them."""
        kind = self.kind(column)
        if kind == "numbers":
            return cells & {"nan"}
        if kind == "categories" or self.missing == "keep":
            return cells & {""}
        numbers = set(filter(is_number, cells))
        missing = set(filter(is_missing, cells))
        if 2 * len(numbers) > len(cells - missing):
            codes = {as_text(code) for code in self.missing_codes}
            missing |= {cell for cell in numbers if re.sub(r"\.0*$", "", cell) in codes}
        elif kind is not None:
            return cells & {""}
        else:
            missing = cells.intersection(self.missing_names)
        return missing | set(filter(is_missing_name, cells))

    def complete(self, columns: Sequence[int]) -> "Sheet":
        """The rows with a value in all these columns. Unless ``missing`` is drop, all must be."""
        incomplete = np.any([self.gaps(column) for column in columns], axis=0)
        if not incomplete.any():
            return self
        if self.missing != "drop" or incomplete.all():
            self._refuse_gaps(columns)
        self.notes.append(f"Left out {incomplete.sum():,} row(s) with a missing value.")
        return self.take(~incomplete)

    def _refuse_gaps(self, columns: Sequence[int]) -> None:
        gaps = np.column_stack([self.gaps(column) for column in columns])
        if gaps.any():
            row, at = np.argwhere(gaps)[0]
            empty_columns = np.flatnonzero(gaps.all(axis=0))
            raise self._no_value(row, columns[empty_columns[0] if len(empty_columns) else at])

    def _no_value(self, row: Any, column: int, is_name: bool = True) -> InputError:
        cell = as_text(self.cells[row, column])
        problem = f"has no value ({cell!r})."
        if is_number(cell):
            problem += " The text above the table gives that as the code for a missing one."
        if self.gaps(column).all():
            problem += " Nor has any other row; fill the column in or leave it out."
        elif self.missing in ("error", "keep"):
            problem += " Fill it in, or set missing=drop to leave out such rows."
        else:
            problem += " Fill it in or remove the row."
        if self.missing and is_name and cell and not is_number(cell) and not self.kind(column):
            problem += f" If {cell!r} is a name, set missing=keep."
        return self.error(row, column, problem)

    def numbers(self, columns: list[int], gap: float | None = None, advice: str = "") -> Floats:
        """The finite values in some columns.

        Args:
            columns: Their positions.
            gap: The value of a cell that has none. By default such a cell is an error.
            advice: Ends the message about a cell that is no number.
        """
        cells = self.cells[:, columns]
        decimal = self.decimal or "point"
        if self.decimal is None and cells.dtype == object:
            decimal = self._decimal(cells, columns)
        values = None
        if decimal != "comma":
            with suppress(ValueError):  # NumPy reads plain numbers much faster.
                values = cells.astype(float)
        if values is None:
            values = self._parsed(cells, columns, decimal, advice)
        if np.isinf(values).any():
            row, at = np.argwhere(np.isinf(values))[0]
            problem = f"holds {values[row, at]}. Put in a finite number or remove the row."
            raise self.error(row, columns[at], problem)
        gaps = np.isnan(values) | np.isin(values, self.missing_codes)
        if gap is not None:
            values[gaps] = gap
        elif gaps.any():
            row, at = np.argwhere(gaps)[0]
            raise self._no_value(row, columns[at], is_name=False)
        return values

    def _parsed(self, cells: NDArray[Any], columns: list[int], decimal: str, advice: str) -> Floats:
        """The numbers, with NaN for a gap. Each distinct cell is parsed once."""
        value_of = {cell: cell for cell in cells.flat}
        for cell in [cell for cell in value_of if isinstance(cell, str)]:
            try:
                value_of[cell] = np.nan if is_missing(cell) else parse_number(cell, decimal)
            except ValueError as error:
                row, at = np.argwhere(cells == cell)[0]
                fix = "" if is_number(cell) else advice
                if not any(map(is_number, self.texts(columns[at]))):
                    fix = f" To leave the column out, name it in drop=.{advice}"
                elif row == 0 and not any(is_number(as_text(other)) for other in cells[0]):
                    fix = " A table has one header row: remove the other."
                raise self.error(row, columns[at], f"{error}{fix}") from None
        return np.fromiter(map(value_of.__getitem__, cells.flat), float).reshape(cells.shape)

    def _decimal(self, cells: NDArray[Any], columns: list[int]) -> str:
        """The decimal mark. If no cell proves it, 1,200 is asked about, and 1.200 beside 950."""
        proved = find_decimal(cells.flat)
        if proved is not None:
            return proved
        texts = [cell for cell in dict.fromkeys(cells.flat) if isinstance(cell, str)]
        hundreds = r"-?[1-9]\d{0,2}" if self.separator == ";" else r"-?[1-9]\d\d"
        in_doubt = {",": "comma"}
        if self.separator != "" and any(re.fullmatch(hundreds, cell) for cell in texts):
            in_doubt["."] = "point"
        for cell, mark in itertools.product(texts, in_doubt):
            if mark in cell and is_number(cell):
                row, at = np.argwhere(cells == cell)[0]
                marks = ("comma", "point") if self.separator == ";" else ("point", "comma")
                problem = (
                    f"holds {cell!r}, whose {in_doubt[mark]} may mark decimals or thousands. Set "
                    f"decimal={marks[0]} or decimal={marks[1]}."
                )
                raise self.question(row, columns[at], problem, "decimal")
        return "point"

    def refuse_nines(self, values: Floats, columns: list[int], if_real: str) -> None:
        """Ask about a value such as -99.99 or 999, far from all others: it may mark a gap."""
        if values.size < 10:
            return
        for extreme in (values.min(), values.max()):
            if not _NINES.fullmatch(as_text(float(extreme))):
                continue
            others = values[values != extreme]
            if others.size and 0 < np.ptp(others) < np.abs(others - extreme).min():
                row, at = np.argwhere(values == extreme)[0]
                problem = (
                    f"holds {extreme:g}, far from all other values. If it stands for a missing "
                    f"value, empty those cells and set missing=drop; if it is real, {if_real}."
                )
                raise self.question(row, columns[at], problem, "missing")

    def names(
        self,
        columns: list[int],
        ignore_case: bool | None,
        advice: str = "Set ignore_case=true if they are the same, or ignore_case=false.",
    ) -> tuple[Ints, list[str]]:
        """Number the names in some columns, in order of first appearance.

        Raises:
            AmbiguousInput: Two names are nearly the same, and ``ignore_case`` is None. The
                message ends in ``advice``.
        """
        cells = self.cells if columns == list(range(self.width)) else self.cells[:, columns]
        distinct: defaultdict[object, int] = defaultdict(itertools.count().__next__)
        places = np.fromiter(map(distinct.__getitem__, cells.flat), np.int64)
        texts = list(map(as_text, distinct))
        if any(is_missing(text) or is_missing_name(text) for text in texts):
            self._refuse_gaps(columns)
        folded = ignore_case is None or check_flag("ignore_case", ignore_case)
        number_of: dict[str, int] = {}
        names: list[str] = []
        numbers = []
        for place, name in enumerate(map(clean_name, texts)):
            key = name.casefold().removesuffix(".") if folded else name
            if key not in number_of:
                number_of[key] = len(names)
                names.append(name)
            number = number_of[key]
            numbers.append(number)
            if names[number] != name and ignore_case is None:
                row, at = divmod(int((places == place).argmax()), len(columns))
                problem = (
                    f"holds {name!r}, which differs from {names[number]!r} only in case or a full "
                    f"stop. {advice}"
                )
                raise self.question(row, columns[at], problem, "ignore_case")
        return np.array(numbers)[places].reshape(-1, len(columns)), names


def as_labels(names: Sequence[str]) -> Sequence[Hashable]:
    """The names, as integers if all are such as 7 or 7.0e+00. 007 is a name."""
    if not all(map(_WHOLE.fullmatch, names)):
        return names
    numbers = [float(name) if "+" in name else int(name.partition(".")[0]) for name in names]
    return names if any(number % 1 for number in numbers) else list(map(int, numbers))
