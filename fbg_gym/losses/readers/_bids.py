"""Valuations and bids for the pricing and auction problems, from a log of bids or a table."""

import re
from typing import Any, Literal

import numpy as np

from fbg_gym.arrays import Floats, Ints
from fbg_gym.errors import AmbiguousInput, InputError, check_flag, check_real, unknown
from fbg_gym.io.cells import DATE, TIME_NAME, clean_name, is_number
from fbg_gym.io.sheet import Column, Columns, Missing, Sheet
from fbg_gym.io.tables import open_table
from fbg_gym.io.text import printable
from fbg_gym.io.totals import refuse_subtotals, without_unlabelled_total
from fbg_gym.losses.readers import _doubts
from fbg_gym.losses.readers._labels import label_columns

_USUAL_NAMES = {
    "column": ("valuations?", "bids?|bid(amount|value|price)", "value"),
    "auction": ("auction(id|no|number)?", "(lot|listing|sale)(id|no|number)?"),
    "bidder": ("bidder(id|name)?", "(buyer|user|customer)(id|name)?"),
}
_NO_BIDDER = re.compile(r".*(price|amount|reserve|winning|quantity|bidders)|offer|count")
_TOP_BID = re.compile(r"(winning|highest).*|winner")


def read_valuations(
    source: Any,
    *,
    column: Column | None = None,
    auction: Column | Literal[False] | None = None,
    bidder: Column | Literal[False] | None = None,
    drop: Columns | None = None,
    ignore_case: bool | None = None,
    where: Column | None = None,
    equals: str | float | None = None,
    missing: Missing = "error",
    rescale: bool = False,
    high: float | None = None,
    header: bool | None = None,
    skip: int = 0,
    sheet: str | int | None = None,
    decimal: str | None = None,
    footer: int | None = None,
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
        drop: Columns that hold no amounts.
        ignore_case: Whether names that differ only in case are the same bidder or auction.
        where: A column by which to choose rows, such as the item for sale.
        equals: The value that the chosen rows have in that column.
        missing: ``"drop"`` leaves out rows that lack the amount, the auction or the bidder.
            ``"keep"`` takes words such as NA for names.
        rescale: Divide by the highest amount in the chosen rows. Zero stays zero, so revenue
            keeps its meaning.
        high: Divide by this known highest amount instead.
        header: As for :func:`read_table`, and so are ``skip``, ``sheet``, ``decimal`` and
            ``footer``.

    Example:
        >>> import pandas as pd
        >>> log = pd.DataFrame({"auction": 1, "bidder": ["a", "b", "a"], "bid": [10, 20, 40]})
        >>> read_valuations(log, high=50).tolist()
        [0.8, 0.4]
    """
    table = open_table(source, header, skip, sheet, decimal, footer, missing)
    table = _chosen_rows(table, where, equals, footer)
    amount = _column(table, "column", column)
    if amount is None:
        others = _amount_columns(table, where, drop)
        others = [at for at in others if any(map(is_number, table.texts(at)))]
        if len(others) != 1:
            raise InputError(f"Say which column of {table.name} holds valuations, with column=.")
        amount = others[0]
    is_log = table.keys[amount].startswith("bid")
    auctions = _column(table, "auction", auction, guess=is_log)
    bidders = _column(table, "bidder", bidder, guess=is_log)
    if bidders is None and auction is None:
        auctions = None  # Each bid is then a buyer of its own.
    keys = [at for at in (auctions, bidders) if at is not None]
    table = table.complete([amount, *keys])
    amounts = _scaled(table, [amount], table.numbers([amount]), rescale, high)[:, 0]
    return _highest(amounts, _groups(table, keys, ignore_case))[0] if keys else amounts


def read_bids(
    source: Any,
    *,
    column: Column | None = None,
    auction: Column | Literal[False] | None = None,
    bidder: Column | Literal[False] | None = None,
    drop: Columns | None = None,
    ignore_case: bool | None = None,
    where: Column | None = None,
    equals: str | float | None = None,
    missing: Missing = "error",
    rescale: bool = False,
    high: float | None = None,
    header: bool | None = None,
    skip: int = 0,
    sheet: str | int | None = None,
    decimal: str | None = None,
    footer: int | None = None,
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
    table = open_table(source, header, skip, sheet, decimal, footer, missing)
    table = _chosen_rows(table, where, equals, footer)
    amount = _column(table, "column", column)
    auctions = _column(table, "auction", auction)
    bidders = _column(table, "bidder", bidder)
    dropped = table.find_all("drop", drop)
    if amount is None:
        columns = [
            at for at in _amount_columns(table, where, drop) if at not in (auctions, bidders)
        ]
        if not columns:
            raise InputError(f"{table.name} has no column of bids.")
        if bidders is None and _has_row_per_auction(table, auctions, columns):
            columns, bids = _bids_by_bidder(table, columns, dropped, footer)
            if auction is None:
                _refuse_auction_numbers(table, columns, bids)
            bids = _scaled(table, columns, bids, rescale, high)
            with_no_bid = np.pad(bids, ((0, 0), (0, 1)))
            return np.sort(with_no_bid, axis=1)[:, [-1, -2]]
        amount = columns[0] if len(columns) == 1 else None
    if amount is None or auctions is None:
        needed = [name for name, at in (("column", amount), ("auction", auctions)) if at is None]
        raise AmbiguousInput(
            f"If {table.name} has a row per bid, name its columns with {'= and '.join(needed)}=. "
            "If it has a column per bidder, leave the other columns out with drop=.",
            [*needed, "drop"],
        )
    keys = [auctions] if bidders is None else [auctions, bidders]
    table = table.complete([amount, *keys])
    bids = _scaled(table, [amount], table.numbers([amount]), rescale, high)[:, 0]
    groups = _groups(table, keys, ignore_case)
    if bidders is not None:
        bids, groups = _highest(bids, groups)
    elif bidder is None:
        _refuse_unnamed_bidders(table, groups[:, 0], {amount, *dropped})
    order = np.lexsort((-bids, groups[:, 0]))
    bids = bids[order]
    rounds = groups[order, 0]
    rank = np.arange(len(bids)) - np.searchsorted(rounds, rounds)
    top_two = np.zeros((rounds[-1] + 1, 2))
    top_two[rounds[rank < 2], rank[rank < 2]] = bids[rank < 2]
    return top_two


def _column(sheet: Sheet, option: str, given: Column | None, guess: bool = True) -> int | None:
    """The column that the user named, or else the one with a usual name."""
    if given is not None:
        return None if given is False else sheet.find(option, given)
    usual = _USUAL_NAMES[option] if guess else ()
    found = (at for name in usual for at, key in enumerate(sheet.keys) if re.fullmatch(name, key))
    return next(found, None)


def _amount_columns(sheet: Sheet, where: Column | None, drop: Columns | None) -> list[int]:
    labels, _ = label_columns(sheet)
    others = {*labels, *sheet.find_all("where", where), *sheet.find_all("drop", drop)}
    return [at for at in range(sheet.width) if at not in others]


def _has_row_per_auction(sheet: Sheet, auctions: int | None, columns: list[int]) -> bool:
    ids = [] if auctions is None else sheet.texts(auctions, None)
    named_as_log = sheet.width > 1 and any(_NO_BIDDER.fullmatch(sheet.keys[at]) for at in columns)
    return len(set(ids)) == len(ids) and not named_as_log


def _bids_by_bidder(
    sheet: Sheet, columns: list[int], dropped: list[int], footer: int | None
) -> tuple[list[int], Floats]:
    """The bidders' columns and their bids, without a total or a copy of the winning bid."""
    bids = sheet.numbers(columns, gap=0.0)
    if footer is None:
        bids = bids[: len(without_unlabelled_total(sheet, bids).rows)]
    summaries = {
        at
        for at, statistic in _doubts.summaries(sheet, columns, bids).items()
        if statistic == "sum" or (statistic == "greatest" and _TOP_BID.fullmatch(sheet.keys[at]))
    }
    bids = bids[:, [at not in summaries for at in columns]]
    columns = [at for at in columns if at not in summaries]
    _, unclear = label_columns(sheet)  # For the first column, auction= is the better answer.
    doubts = [_doubts.Doubt(at, "may label the auctions") for at in unclear if at in columns[1:]]
    doubts += _doubts.summary_doubts(sheet, columns, bids)
    if doubts:
        raise _doubts.question(sheet, doubts, dropped, "bidder", "rename or move the column")
    return columns, bids


def _refuse_auction_numbers(sheet: Sheet, columns: list[int], bids: Floats) -> None:
    """Ask about a first column that may number the auctions."""
    first = bids[:, 0]
    rises = len(first) > 2 and len(columns) > 1 and (np.diff(first) > 0).all()
    _, unclear = label_columns(sheet)
    if columns[0] in unclear or (rises and first[0] > 2 * bids[:, 1:].max()):
        raise AmbiguousInput(
            f"{sheet.name}: column {sheet.called(columns[0])!r} may number the auctions. If "
            f"so, set auction={sheet.as_option(columns[:1])}; if not, set auction=false.",
            ["auction"],
        )


def _refuse_unnamed_bidders(sheet: Sheet, auctions: Ints, others: set[int]) -> None:
    """A column that varies and repeats within auctions may name bidders who raise their bids."""
    for at in sorted(set(range(sheet.width)) - others):
        cells = sheet.texts(at, None)
        timed = TIME_NAME.fullmatch(sheet.keys[at]) or DATE.fullmatch(cells[0])
        n_pairs = len(set(zip(auctions, cells, strict=True)))
        if not timed and auctions.max() + 1 < n_pairs < len(cells):
            raise AmbiguousInput(
                f"{sheet.name}: if column {sheet.called(at)!r} names the bidders, set "
                f"bidder={sheet.as_option([at])}. If each row is another bidder, set bidder=false.",
                ["bidder"],
            )


def _chosen_rows(
    sheet: Sheet, where: Column | None, equals: str | float | None, footer: int | None
) -> Sheet:
    sheet.missing_names += ("None", "none")
    if footer is None:
        refuse_subtotals(sheet)
    if where is None and equals is None:
        return sheet
    if where is None or equals is None:
        raise InputError("where= names a column and equals= its value; give both.")
    at = sheet.find("where", where)
    cells = sheet.texts(at, None)
    plain = {cell: clean_name(cell).casefold().removesuffix(".0") for cell in {*cells, str(equals)}}
    chosen = np.array([plain[cell] == plain[str(equals)] for cell in cells])
    if not chosen.any():
        known = list(dict.fromkeys(cells))[:50]
        raise unknown(f"value of column {sheet.called(at)!r}:", equals, map(printable, known))
    return sheet.take(chosen)


def _scaled(
    sheet: Sheet, columns: list[int], amounts: Floats, rescale: bool, high: float | None
) -> Floats:
    top = 1.0
    if high is not None:
        top = check_real("high", high, 0, above=True)
    elif check_flag("rescale", rescale):
        sheet.refuse_nines(amounts, columns, "give high=")
        top = amounts.max() or 1.0
    outside = (amounts < 0) | (amounts > top)
    if outside.any():
        row, at = np.argwhere(outside)[0]
        fix = f"Amounts go up to {amounts.max():g}: set rescale=true, or high= to divide by."
        problem = "is negative." if amounts[row, at] < 0 else f"is above {top:g}. {fix}"
        raise sheet.error(row, columns[at], f"holds {amounts[row, at]:g}, which {problem}")
    return amounts / top


def _groups(sheet: Sheet, keys: list[int], ignore_case: bool | None) -> Ints:
    return np.hstack([sheet.names([at], ignore_case)[0] for at in keys])


def _highest(amounts: Floats, groups: Ints) -> tuple[Floats, Ints]:
    """The highest amount of each group and the group's keys, in order of first appearance."""
    keys, first, group = np.unique(groups, axis=0, return_index=True, return_inverse=True)
    highest = np.zeros(len(keys))
    np.maximum.at(highest, group.ravel(), amounts)
    order = first.argsort()
    return highest[order], keys[order]
