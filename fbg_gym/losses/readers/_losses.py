"""A table of losses, rewards or prices, turned into a loss process."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from fbg_gym.arrays import Floats, Ints
from fbg_gym.errors import InputError, check_choice, check_flag, check_real
from fbg_gym.io.delimited import Row
from fbg_gym.losses.readers._layout import index_columns
from fbg_gym.losses.readers._sheet import Column, Columns, Sheet
from fbg_gym.losses.readers._sources import open_sheet
from fbg_gym.losses.table import ORDERS, Order, Table

_SUMMARY = re.compile(r"((grand |sub)?totals?|sum|mean|average):?", re.IGNORECASE)


def read_table(
    source: Any,
    *,
    rewards: bool = False,
    rescale: bool = False,
    low: float | None = None,
    high: float | None = None,
    prices: bool = False,
    start_price: float | None = None,
    order: Order = "replay",
    columns: Columns | None = None,
    drop: Columns | None = None,
    index: Column | bool | None = None,
    header: bool | None = None,
    skip: int = 0,
    sheet: str | int | None = None,
    decimal: str | None = None,
) -> Table:
    """Read a table with one row per round and one column per arm.

    Values must lie in [0, 1] unless ``rescale``, ``low`` and ``high``, or ``prices`` asks for a
    change of scale, which is then the same for every arm. Whatever was assumed or changed is in
    the table's ``notes``.

    A column is given by its name or, failing that, its number from 1. Several are given as a
    list, or as text such as ``"a+b"`` or ``"2..101"``.

    Args:
        source: A DataFrame, an array, or the path of a CSV, TSV, xlsx or npy file, which may be
            compressed.
        rewards: Whether more is better. The loss is then 1 minus the reward.
        rescale: Map the table's smallest value to 0 and its largest to 1.
        low: With ``high``, the known range of the values, which is mapped to [0, 1].
        high: See ``low``.
        prices: Whether the values are prices. The reward is then the logarithm of the price
            relative (a row over the row before), rescaled, so the best arm is the asset that
            grew most. ``low`` and ``high`` bound the relatives.
        start_price: The price of every arm before the first row. Without it, that row only
            serves as the start and is not a round.
        order: ``"replay"`` plays the rows in order; ``"iid"`` draws a row each round.
        columns: The arms, if they are not all the columns.
        drop: Columns that are not arms.
        index: The column that labels the rounds, or False for none. By default: dates, and a
            first column that holds text or ids, counts the rows or has no name.
        header: Whether the first row names the columns. By default its content decides.
        skip: The number of lines or spreadsheet rows above the table.
        sheet: The name or number of the sheet of an xlsx file; by default the first.
        decimal: ``"point"`` or ``"comma"``. By default the first rows decide.

    Raises:
        InputError: A cell is empty, no number or out of range; it is named by row and column.

    Example:
        >>> import pandas as pd
        >>> stars = pd.DataFrame({"tea": [5, 4], "coffee": [1, 3]})
        >>> table = read_table(stars, rewards=True, low=1, high=5)
        >>> table.labels, table.losses.tolist()
        (('tea', 'coffee'), [[0.0, 1.0], [0.25, 0.5]])
    """
    rewards, rescale = check_flag("rewards", rewards), check_flag("rescale", rescale)
    check_choice("order", order, ORDERS)
    if start_price is not None and not check_flag("prices", prices):
        raise InputError("start_price applies to prices; add prices=true.")
    span = _known_range(low, high, check_flag("prices", prices))
    table = open_sheet(source, header, skip, sheet, decimal)
    arms, labelling = _arm_columns(table, columns, drop, index)
    labels = _labels(table, arms)
    stored = not labelling or table.block(arms[:1]) is not None
    values, rows = table.numbers(arms, rows=None if stored else _rounds(table, labelling))
    if prices:
        values, rows = _relatives(table, values, rows, arms, start_price)
    if span is None and (rescale or prices):
        span = _observed_range(table, values, arms, check=columns is None and not prices)
    _check_range(table, values, rows, arms, span, "gives the relative" if prices else "holds")
    if span is not None:
        what = "the logarithms of price relatives" if prices else "values"
        table.notes.append(f"Rescaled {what} from [{span[0]:g}, {span[1]:g}] to [0, 1].")
        bottom, top = np.log(span) if prices else span
        values = ((np.log(values) if prices else values) - bottom) / (top - bottom)
        values.clip(0, 1, out=values)  # Only rounding can be outside.
    losses = 1 - values if rewards or prices else values
    return Table(losses, labels=labels, order=order, notes=table.notes)


def _known_range(low: float | None, high: float | None, prices: bool) -> tuple[float, float] | None:
    if low is None and high is None:
        return None
    if low is None or high is None:
        raise InputError("Give both low and high, or rescale=true to take them from the table.")
    low = check_real("low", low, 0, above=True) if prices else check_real("low", low)
    return low, check_real("high", high, low, above=True)


def _arm_columns(
    sheet: Sheet, columns: Columns | None, drop: Columns | None, index: Column | bool | None
) -> tuple[list[int], list[int]]:
    """The columns that are arms, and those that label the rounds."""
    dropped = set() if drop is None else set(sheet.find_all("drop", drop))
    if isinstance(index, bool):
        labelling = [0] * index
    else:
        labelling = index_columns(sheet) if index is None else [sheet.find("index", index)]
    if columns is not None:
        arms = [at for at in sheet.find_all("columns", columns) if at not in dropped]
        labelling = [at for at in labelling if at not in arms]
    else:
        arms = [at for at in range(sheet.width) if at not in dropped and at not in labelling]
        sheet.notes += [
            f"Read {sheet.title(at)} as labels of the rounds; if it is an arm, set index=false."
            for at in labelling
            if index is None and at not in dropped
        ]
    if not arms:
        raise InputError(f"{sheet.name} has no column of numbers left to be an arm.")
    for cells in map(sheet.cells, labelling):
        if all(re.match(r"\d{4}-\d\d", cell) for cell in cells) and cells[0] > cells[-1]:
            sheet.notes.append("The dates run backwards, and the rows were kept in that order.")
    return arms, labelling


def _labels(sheet: Sheet, arms: list[int]) -> list[str] | None:
    if sheet.header is None or sheet.numbered:
        return None
    seen: dict[str, int] = {}
    for at in arms:
        name = sheet.header[at]
        if not name:
            raise InputError(
                f"{sheet.name}: column {at + 1} has no name. Name it, leave it out with drop=, "
                "or, if the header is further down, pass over the rows above it with skip=."
            )
        if name in seen:
            raise InputError(
                f"{sheet.name}: columns {seen[name] + 1} and {at + 1} are both named {name!r}; "
                "the names of arms must differ."
            )
        seen[name] = at
    return list(seen)


def _rounds(sheet: Sheet, labelling: list[int]) -> Iterator[Row]:
    """The rows, of which none may be a spreadsheet's line of totals."""
    for row in sheet.rows():
        for at in labelling:
            if _SUMMARY.fullmatch(row.cells[at].strip()):
                problem = f"holds {row.cells[at]!r}: a summary is not a round. Remove the row."
                raise sheet.error(row.number, at, problem)
        yield row


def _relatives(
    sheet: Sheet, prices: Floats, rows: Ints, arms: list[int], start: float | None
) -> tuple[Floats, Ints]:
    for row, at in np.argwhere(prices <= 0)[:1]:
        raise sheet.error(rows[row], arms[at], f"holds {prices[row, at]:g}; prices are above 0.")
    if start is not None:
        start = check_real("start_price", start, 0, above=True)
        return prices / np.vstack([np.full(len(arms), start), prices[:-1]]), rows
    if len(prices) < 2:
        raise InputError(f"{sheet.name} has one row of prices; give two, or a start_price.")
    sheet.notes.append("The first row of prices is the start, not a round.")
    return prices[1:] / prices[:-1], rows[1:]


def _observed_range(
    sheet: Sheet, values: Floats, arms: list[int], check: bool
) -> tuple[float, float]:
    """The smallest and largest value; with ``check``, a count must not pass for an arm."""
    lows, highs = values.min(axis=0), values.max(axis=0)
    if lows.min() == highs.max():
        raise InputError(f"Every value in {sheet.name} is {lows[0]:g}; give low and high.")
    varies = lows < highs
    if check and varies.sum() > 1 and len(values) >= 10:
        low, high = lows[varies].min(), highs[varies].max()
        for at in np.flatnonzero((lows > 2 * high - low) | (highs < 2 * low - high))[:1]:
            name = sheet.header[arms[at]] if sheet.header else arms[at] + 1
            raise InputError(
                f"{sheet.name}: {sheet.title(arms[at])} is always {lows[at]:g}, while the others "
                f"run from {low:g} to {high:g}. If it is no arm, set drop={name}; if it is one, "
                "give low and high."
            )
    return float(lows.min()), float(highs.max())


def _check_range(
    sheet: Sheet,
    values: Floats,
    rows: Ints,
    arms: list[int],
    span: tuple[float, float] | None,
    verb: str,
) -> None:
    low, high = span or (0, 1)
    outside = (values < low) | (values > high)
    if not outside.any():
        return
    row, at = np.unravel_index(outside.argmax(), outside.shape)
    fix = "Correct it, or widen low and high."
    if span is None:
        fix = (
            f"The table runs from {values.min():g} to {values.max():g}: set rescale=true, or "
            "low and high, with rewards=true if more is better; for prices, set prices=true."
        )
    if outside[:, at].all() and not outside.all(axis=0).all():
        name = sheet.header[arms[at]] if sheet.header else arms[at] + 1
        fix += f" If the column is no arm, set drop={name}."
    elif sheet.header is None and outside[0].any() and not outside[1:].any():
        fix += " If the row names the columns, set header=true."
    problem = f"{verb} {values[row, at]:.15g}, outside [{low:g}, {high:g}]. {fix}"
    raise sheet.error(rows[row], arms[at], problem)
