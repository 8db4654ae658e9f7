"""Valuations and bids for the pricing and auction problems, from a log of bids or a table."""

from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

import numpy as np

from fbg_gym.arrays import Floats, Ints
from fbg_gym.errors import InputError, check_choice, check_flag, check_real, unknown
from fbg_gym.io.delimited import Row, clean_name, is_missing, is_number, name_key
from fbg_gym.losses.readers._layout import index_columns
from fbg_gym.losses.readers._sheet import Column, Sheet
from fbg_gym.losses.readers._sources import open_sheet

Missing = Literal["error", "drop"]
_MISSING: tuple[Missing, ...] = ("error", "drop")
_USUAL_NAMES = {
    "column": ("valuation", "valuations", "bid", "bids", "value"),
    "auction": ("auction", "auctionid"),
    "bidder": ("bidder", "bidderid", "buyer", "buyerid"),
}


class _Request(NamedTuple):
    """The options that choose rows and set the scale."""

    where: Column | None
    equals: str | float | None
    missing: Missing
    rescale: bool
    high: float | None


def read_valuations(
    source: Any,
    *,
    column: Column | None = None,
    auction: Column | Literal[False] | None = None,
    bidder: Column | Literal[False] | None = None,
    where: Column | None = None,
    equals: str | float | None = None,
    missing: Missing = "error",
    rescale: bool = False,
    high: float | None = None,
    header: bool | None = None,
    skip: int = 0,
    sheet: str | int | None = None,
    decimal: str | None = None,
) -> Floats:
    """Read one valuation in [0, 1] per buyer, in order of first appearance.

    A row is a buyer, unless the table is a log of bids with columns for the auction and the
    bidder. Each bidder's highest bid in each auction then stands for a valuation, although it is
    only a lower bound on one.

    Args:
        source: A DataFrame, an array or a path, as for :func:`read_table`.
        column: The amounts. By default the column named valuation, bid or value, or the only one.
        auction: The column that names the auction, or False for none. By default ``auction`` or
            ``auctionid``, if the amounts are named ``bid``.
        bidder: Likewise for the bidder; by default ``bidder`` or ``buyer``.
        where: A column by which to choose rows, such as the item for sale.
        equals: The value that the chosen rows have in that column.
        missing: ``"drop"`` leaves out rows that lack the amount, the auction or the bidder.
        rescale: Divide by the highest amount in the chosen rows. Zero stays zero, so revenue
            keeps its meaning.
        high: Divide by this known highest amount instead.
        header: As for :func:`read_table`.
        skip: As for :func:`read_table`.
        sheet: As for :func:`read_table`.
        decimal: As for :func:`read_table`.

    Example:
        >>> import pandas as pd
        >>> log = pd.DataFrame({"auction": 1, "bidder": ["a", "b", "a"], "bid": [10, 20, 40]})
        >>> read_valuations(log, high=50).tolist()
        [0.8, 0.4]
    """
    table = open_sheet(source, header, skip, sheet, decimal)
    amount = _column(table, "column", column)
    if amount is None:
        others = [
            at for at in _amount_columns(table, where) if any(map(is_number, table.cells(at)))
        ]
        if len(others) != 1:
            raise InputError(f"Say which column of {table.name} holds valuations, with column=.")
        amount = others[0]
    is_log = table.header is not None and name_key(table.header[amount]) in ("bid", "bids")
    auctions = _column(table, "auction", auction, guess=is_log)
    bidders = _column(table, "bidder", bidder, guess=is_log)
    if bidders is None and auction is None:
        auctions = None  # Each bid is then a buyer of its own.
    request = _Request(where, equals, missing, rescale, high)
    amounts, groups = _amounts(table, [amount], [auctions, bidders], request)
    if auctions is None and bidders is None:
        return amounts[:, 0]
    return _highest(amounts[:, 0], groups)[0]


def read_bids(
    source: Any,
    *,
    column: Column | None = None,
    auction: Column | Literal[False] | None = None,
    bidder: Column | Literal[False] | None = None,
    where: Column | None = None,
    equals: str | float | None = None,
    missing: Missing = "error",
    rescale: bool = False,
    high: float | None = None,
    header: bool | None = None,
    skip: int = 0,
    sheet: str | int | None = None,
    decimal: str | None = None,
) -> Floats:
    """Read the highest and second highest bid of each auction, as a rounds x 2 array in [0, 1].

    The table is a log with one row per bid, or else has one row per auction and one column per
    bidder, in which an empty cell is no bid. The two bids come from different bidders, and the
    second is 0 if there was only one. In a log without a bidder column, each row is a bidder.
    Auctions keep their order of first appearance.

    The options are those of :func:`read_valuations`.

    Example:
        >>> import pandas as pd
        >>> log = pd.DataFrame(
        ...     {"auction": [1, 1, 1, 2], "bidder": list("abbc"), "bid": [10, 20, 40, 25]}
        ... )
        >>> read_bids(log, high=50).tolist()
        [[0.8, 0.2], [0.5, 0.0]]
    """
    table = open_sheet(source, header, skip, sheet, decimal)
    request = _Request(where, equals, missing, rescale, high)
    amount, auctions = _column(table, "column", column), _column(table, "auction", auction)
    bidders = _column(table, "bidder", bidder)
    if amount is None and bidders is None:
        columns = [at for at in _amount_columns(table, where) if at != auctions]
        if not columns:
            raise InputError(f"{table.name} has no column of bids.")
        bids = np.pad(_amounts(table, columns, [], request, wide=True)[0], ((0, 0), (0, 1)))
        return np.sort(bids, axis=1)[:, [-1, -2]]
    if amount is None or auctions is None:
        option, what = ("column", "bids") if amount is None else ("auction", "auction of each bid")
        raise InputError(f"Say which column of {table.name} holds the {what}, with {option}=.")
    amounts, groups = _amounts(table, [amount], [auctions, bidders], request)
    bids, groups = (amounts[:, 0], groups) if bidders is None else _highest(amounts[:, 0], groups)
    order = np.lexsort((-bids, groups[:, 0]))
    bids, rounds = bids[order], groups[order, 0]
    rank = np.arange(len(bids)) - np.searchsorted(rounds, rounds)
    top_two = np.zeros((rounds[-1] + 1, 2))
    top_two[rounds[rank < 2], rank[rank < 2]] = bids[rank < 2]
    return top_two


def _column(sheet: Sheet, option: str, given: Column | None, guess: bool = True) -> int | None:
    """The column that the user named, or else the one with a usual name."""
    if given is not None:
        return None if given is False else sheet.find(option, given)
    keys = [name_key(name) for name in sheet.header or ()] if guess else []
    return next((keys.index(name) for name in _USUAL_NAMES[option] if name in keys), None)


def _amount_columns(sheet: Sheet, where: Column | None) -> list[int]:
    others = [*index_columns(sheet), None if where is None else sheet.find("where", where)]
    return [at for at in range(sheet.width) if at not in others]


def _amounts(
    sheet: Sheet, columns: list[int], keys: list[int | None], request: _Request, wide: bool = False
) -> tuple[Floats, Ints]:
    """The scaled amounts in the chosen rows, and their keys, numbered in order of appearance."""
    drop = check_choice("missing", request.missing, _MISSING) == "drop"
    rescale = check_flag("rescale", request.rescale)
    high = None if request.high is None else check_real("high", request.high, 0, above=True)
    numbering: dict[int, dict[str, int]] = {at: {} for at in keys if at is not None}
    needed = [] if wide else [*columns, *numbering]
    groups = []

    def complete_rows() -> Iterator[Row]:
        for row in _chosen_rows(sheet, request):
            gap = next((at for at in needed if is_missing(row.cells[at])), None)
            if gap is None:
                names = ((seen, clean_name(row.cells[at])) for at, seen in numbering.items())
                groups.append([seen.setdefault(name, len(seen)) for seen, name in names])
                yield row
            elif not drop:
                problem = f"has no value ({row.cells[gap]!r}). Fill it in, or set missing=drop."
                raise sheet.error(row.number, gap, problem)

    amounts, rows = sheet.numbers(columns, rows=complete_rows(), missing=0.0 if wide else None)
    if not amounts.size:
        raise InputError(f"{sheet.name} has no complete row.")
    top = high or (amounts.max() if rescale else 0) or 1
    for row, at in np.argwhere((amounts < 0) | (amounts > top))[:1]:
        fix = f"Amounts go up to {amounts.max():g}: set rescale=true, or high= to divide by."
        problem = "is negative." if amounts[row, at] < 0 else f"is above {top:g}. {fix}"
        raise sheet.error(rows[row], columns[at], f"holds {amounts[row, at]:g}, which {problem}")
    return amounts / top, np.array(groups, np.int64)


def _chosen_rows(sheet: Sheet, request: _Request) -> Iterator[Row]:
    if request.where is None and request.equals is None:
        yield from sheet.rows()
        return
    if request.where is None or request.equals is None:
        raise InputError("where= names a column and equals= its value; give both.")
    at, wanted = sheet.find("where", request.where), _comparable(str(request.equals))
    matches: dict[str, bool] = {}
    for row in sheet.rows():
        cell = row.cells[at]
        if cell not in matches:
            matches[cell] = _comparable(cell) == wanted
        if matches[cell]:
            yield row
    if not any(matches.values()):
        raise unknown(f"value of {sheet.title(at)}:", request.equals, list(matches)[:50])


def _comparable(cell: str) -> str:
    """One spelling for ``7`` and ``7.0``, and for either case."""
    return clean_name(cell).casefold().removesuffix(".0")


def _highest(amounts: Floats, groups: Ints) -> tuple[Floats, Ints]:
    """The highest amount of each group and the group's keys, in order of first appearance."""
    keys, first, group = np.unique(groups, axis=0, return_index=True, return_inverse=True)
    highest = np.zeros(len(keys))
    np.maximum.at(highest, group.ravel(), amounts)
    order = first.argsort()
    return highest[order], keys[order]
