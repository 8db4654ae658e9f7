"""A table of cells with its header, whatever it came from."""

import re
from array import array
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from numbers import Integral

import numpy as np

from fbg_gym.arrays import Floats, Ints
from fbg_gym.errors import InputError, unknown
from fbg_gym.io.delimited import Row, clean_name, filled_width, is_missing, is_number
from fbg_gym.limits import check_table_size
from fbg_gym.losses.readers._numbers import DecimalMark, find_decimal, parse_number

Column = str | int
Columns = Column | Sequence[Column]


@dataclass
class Sheet:
    """The body of a table.

    Attributes:
        name: What messages call it.
        header: The names of the columns, if they have any.
        width: The number of columns.
        sample: The first rows of the body, each of that width.
        body: Starts a pass over all rows of the body.
        block: Gives columns as numbers if they are stored as such, else None.
        decimal: The decimal mark, if the user gave it.
        numbered: Whether the header only counts the columns, as a DataFrame's default does.
        notes: What was assumed.
    """

    name: str
    header: list[str] | None
    width: int
    sample: list[Row]
    body: Callable[[], Iterator[Row]]
    block: Callable[[list[int]], Floats | None] = lambda columns: None
    decimal: DecimalMark | None = None
    numbered: bool = False
    notes: list[str] = field(default_factory=list)

    def title(self, column: int) -> str:
        """What messages call a column."""
        named = self.header and self.header[column]
        return f"column {named!r}" if named else f"column {column + 1}"

    def error(self, row: int, column: int, problem: str) -> InputError:
        """The error for a cell; ``problem`` completes "row r, column c ..."."""
        return InputError(f"{self.name}: row {row}, {self.title(column)} {problem}")

    def find(self, option: str, column: Column) -> int:
        """The position of a column given by name or, failing that, by its number from 1."""
        if isinstance(column, bool) or not isinstance(column, str | Integral):
            raise InputError(f"{option} takes a column's name or number, got {column!r}.")
        name, header = clean_name(str(column)), self.header or []
        matches = [at for at, other in enumerate(header) if other == name]
        matches = matches or [
            at for at, other in enumerate(header) if other.lower() == name.lower()
        ]
        if len(matches) > 1:
            raise InputError(f"{self.name} has {len(matches)} columns {name!r}; give its number.")
        if matches:
            return matches[0]
        if name.isdecimal() and len(name) < 19 and 1 <= int(name) <= self.width:
            return int(name) - 1
        if header and not is_number(name):
            raise unknown(f"column of {self.name} in {option}:", name, header[:200])
        raise InputError(
            f"{option}={column!r} is no column of {self.name}; they run from 1 to {self.width}."
        )

    def find_all(self, option: str, columns: Columns) -> list[int]:
        """The positions of a list of columns, or of text such as ``"a+b"`` or ``"2..5"``."""
        if isinstance(columns, str) and clean_name(columns) not in (self.header or ()):
            if "+" in columns:
                return [at for part in columns.split("+") for at in self.find_all(option, part)]
            if span := re.fullmatch(r"(.+?)\.\.(.+)", columns):
                first, last = (self.find(option, end) for end in span.groups())
                if first > last:
                    raise InputError(f"{option}={columns!r} runs backwards; swap its ends.")
                return list(range(first, last + 1))
        if isinstance(columns, str | int) or not np.iterable(columns):
            return [self.find(option, columns)]
        return [self.find(option, column) for column in columns]

    def cells(self, column: int) -> list[str]:
        """The first cells of a column."""
        return [row.cells[column] for row in self.sample]

    def rows(self) -> Iterator[Row]:
        """All rows of the body, each with one cell per column."""
        for row in self.body():
            if len(row.cells) != self.width:
                if filled_width(row.cells) > self.width:
                    raise InputError(
                        f"{self.name}: row {row.number} has {filled_width(row.cells)} cells, but "
                        f"the table has {self.width} columns. Quote any cell that holds the "
                        "separator; for decimal commas, set decimal=comma; for a header further "
                        "down, set skip=."
                    )
                row = Row(row.number, padded(row.cells, self.width))
            yield row

    def numbers(
        self,
        columns: list[int],
        *,
        rows: Iterator[Row] | None = None,
        missing: float | None = None,
    ) -> tuple[Floats, Ints]:
        """The finite values in some columns, and the number of each row.

        Args:
            columns: The positions of the columns.
            rows: The rows to read, if not all.
            missing: The value of an empty cell, which is otherwise an error.
        """
        values = self.block(columns) if rows is None else None
        if values is None:
            values, numbers = self._parse(columns, rows or self.rows(), missing)
        else:
            numbers = np.arange(1, len(values) + 1)
        if missing is not None:
            values[np.isnan(values)] = missing
        if not (finite := np.isfinite(values)).all():
            row, at = np.unravel_index(finite.argmin(), finite.shape)
            problem = f"holds {values[row, at]}. Put in a finite number or remove the row."
            raise self.error(numbers[row], columns[at], problem)
        return values, numbers

    def _parse(
        self, columns: list[int], rows: Iterator[Row], missing: float | None
    ) -> tuple[Floats, Ints]:
        sample = (row.cells[at] for row in self.sample for at in columns[:50])
        decimal = self.decimal or find_decimal(sample)
        values, numbers = array("d"), array("q")
        for number, cells in rows:
            chosen = [cells[at] for at in columns]
            try:
                if decimal == "comma":  # A point must not pass for a decimal mark here.
                    chosen = [cell.replace(".", "?").replace(",", ".") for cell in chosen]
                values.fromlist(list(map(float, chosen)))
            except ValueError:
                values.extend(self._cell(number, at, cells[at], decimal, missing) for at in columns)
            numbers.append(number)
            check_table_size(self.name, len(values))
        return np.asarray(values).reshape(-1, len(columns)), np.asarray(numbers)

    def _cell(
        self, row: int, column: int, cell: str, decimal: DecimalMark | None, missing: float | None
    ) -> float:
        if missing is not None and is_missing(cell):
            return missing
        try:
            return parse_number(cell, decimal)
        except ValueError as error:
            problem = str(error)
        if not any(map(is_number, self.cells(column))):
            problem += " To leave the column out, name it in drop=."
        elif row == self.sample[0].number and not any(map(is_number, self.sample[0].cells)):
            problem += " A table has one header row: remove the other."
        raise self.error(row, column, problem)


def padded(cells: list[str], width: int) -> list[str]:
    """Exactly ``width`` cells, with empty ones added if need be."""
    return cells[:width] + [""] * (width - len(cells))
