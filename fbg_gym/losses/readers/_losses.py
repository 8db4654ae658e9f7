"""A table of losses, rewards or prices, turned into a loss process."""

import re
from collections import Counter
from itertools import groupby
from typing import Any

import numpy as np

from fbg_gym.arrays import Floats
from fbg_gym.errors import InputError, check_choice, check_flag, check_real
from fbg_gym.io.cells import DATE, counts, is_word
from fbg_gym.io.sheet import Column, Columns, Sheet, as_labels
from fbg_gym.io.tables import TIME_NAME, open_table
from fbg_gym.labels import MATCHES, Match
from fbg_gym.losses.readers._layout import date_order, label_columns, refuse_patterns
from fbg_gym.losses.readers._summaries import ends_in_summary, without_summaries, without_totals
from fbg_gym.losses.table import ORDERS, Log, Order, Table

_ARM_NAME = re.compile(
    r"(item|arm|action|movie|product|article|ad|variant|ticker|symbol|choice|group|treatment)(id)?"
)
_ROW_PER_ARM = ("arm", "action", "ticker", "symbol")
_VALUE_NAME = re.compile(
    r"(rating|score|reward|loss|response|click|play|star|count|outcome|payoff|converted)s?"
)
_QUOTE = re.compile(
    r"(?i)[(']*(?:(.+?)[ ._',]+)??(open|high|low|close|adj(?:usted)?[ ._]*close|adjusted"
    r"|volume)(?:/last|[ ._',]+(.+?))?[')]*"
)
"""A kind of quote, with the asset's name before or after it."""


def read_table(
    source: Any,
    *,
    rewards: bool = False,
    rescale: bool = False,
    low: float | None = None,
    high: float | None = None,
    prices: bool = False,
    start_price: float | None = None,
    dayfirst: bool | None = None,
    order: Order | None = None,
    arm: Column | None = None,
    value: Column | None = None,
    ignore_case: bool | None = None,
    match: Match = "name",
    columns: Columns | None = None,
    drop: Columns | None = None,
    index: Column | bool | None = None,
    header: bool | None = None,
    skip: int = 0,
    sheet: str | int | None = None,
    decimal: str | None = None,
) -> Table:
    """Read a table with one row per round and one column per arm, or a log with a row per loss.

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
            grew most. ``low`` and ``high`` bound the relatives. Rows with dates go oldest first.
        start_price: The price of every arm before the first row. Without it, that row only
            serves as the start and is not a round.
        dayfirst: Whether 01/02/2024 is in February, where the dates of prices leave it open.
        order: ``"replay"``, the default, plays the rows in order; ``"iid"`` draws one each round.
        arm: In a log, the column that names the arm. Each arm draws i.i.d. from its own rows.
        value: In a log, the column of losses or rewards.
        ignore_case: Whether names in ``arm`` that differ only in case are one arm.
        match: ``"position"`` pairs the columns with the graph's arms in order, and not by name.
        columns: The arms, if they are not all the columns.
        drop: Columns that are not arms.
        index: The column that labels the rounds, or False for none. By default: dates, times,
            ids, and a first column that holds text, counts the rows or has no name.
        header: Whether the first row names the columns. By default its content decides.
        skip: The number of lines or spreadsheet rows above the table.
        sheet: The name or number of the sheet of an xlsx file; by default the first visible one.
        decimal: ``"point"`` or ``"comma"``. By default the cells decide.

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
    check_choice("order", "replay" if order is None else order, ORDERS)
    if start_price is not None and not check_flag("prices", prices):
        raise InputError("start_price applies to prices; add prices=true.")
    span = _known_range(low, high, check_flag("prices", prices))
    table = without_totals(open_table(source, header, skip, sheet, decimal))
    if arm is not None and value is not None:
        if prices or order == "replay" or (columns, drop, index) != (None,) * 3:
            raise InputError("A log takes no prices=, order=replay, columns=, drop= or index=.")
        values = table.numbers(arms := [table.find("value", value)])
    elif arm is not None or value is not None:
        raise InputError("A log needs both arm= and value=, as in arm=item,value=rating.")
    else:
        arms, values, labelling = _arm_columns(table, columns, drop, index, prices)
        if ends_in_summary(table, values):
            table, values = table.take(slice(-1)), values[:-1]
        if columns is None and span is None and (rescale or prices):
            refuse_patterns(table, values, arms, prices)
        if prices and (rows := date_order(table, labelling, dayfirst)) is not None:
            table.notes += ["Ordered the prices by date."] * bool((np.diff(rows) < 0).any())
            table, values = table.take(rows), values[rows]
        for cells in () if prices else map(table.texts, labelling):
            if re.match(r"\d{4}-\d\d", cells[0]) and cells[0] > cells[-1]:
                table.notes.append("The dates run backwards, and the rows were kept in that order.")
    if prices:
        table, values = _relatives(table, values, arms, start_price)
    if span is None and (rescale or prices):
        span = _observed_range(table, values, arms, check=columns is None and not prices)
    _check_range(table, values, arms, span, "gives the relative" if prices else "holds")
    if span is not None:
        what = "the logarithms of price relatives" if prices else "values"
        table.notes.append(f"Rescaled {what} from [{span[0]:g}, {span[1]:g}] to [0, 1].")
        bottom, top = np.log(span) if prices else span
        values = ((np.log(values) if prices else values) - bottom) / (top - bottom)
        values.clip(0, 1, out=values)  # Only rounding can be outside.
    losses = 1 - values if rewards or prices else values
    if arm is None:
        labels = _labels(table, arms, prices and columns is None)
        read = Table(losses, labels=labels, order=order or "replay", notes=table.notes)
    else:
        numbers, names = table.names([table.find("arm", arm)], ignore_case)
        spelled = as_labels(names)
        owners = [spelled[at] for at in numbers[:, 0].tolist()]
        read = Log(owners, losses[:, 0], notes=table.notes)
    read.match = check_choice("match", match, MATCHES)
    return read


def _known_range(low: float | None, high: float | None, prices: bool) -> tuple[float, float] | None:
    if low is None and high is None:
        return None
    if low is None or high is None:
        raise InputError("Give both low and high, or rescale=true to take them from the table.")
    low = check_real("low", low, 0, above=True) if prices else check_real("low", low)
    return low, check_real("high", high, low, above=True)


def _arm_columns(
    sheet: Sheet,
    columns: Columns | None,
    drop: Columns | None,
    index: Column | bool | None,
    prices: bool,
) -> tuple[list[int], Floats, list[int]]:
    """The columns that are arms, their values, and the columns that label the rounds."""
    dropped = set(sheet.find_all("drop", drop))
    if isinstance(index, bool):
        labelling = [0] * index
    else:
        labelling = label_columns(sheet) if index is None else [sheet.find("index", index)]
    if columns is None:
        others = dropped.union(labelling)
        arms = [at for at in range(sheet.width) if at not in others]
    else:
        arms = [at for at in sheet.find_all("columns", columns) if at not in dropped]
        labelling = sorted(set(labelling).difference(arms))
    if not arms:
        raise InputError(f"{sheet.name} has no column of numbers left to be an arm.")
    if not all(sheet.header[at] for at in arms if sheet.header):
        _labels(sheet, arms, prices=False)  # A cell too many explains the gaps in other rows.
    if columns is not None:
        return arms, sheet.numbers(arms), labelling
    arms = _closes(sheet, arms) if prices else arms
    if index is None:
        guessed = [at for at in labelling if at not in dropped]
        _refuse_log(sheet, arms, guessed)
        sheet.notes += [
            f"Read column {sheet.called(at)!r} as labels of the rounds; if it is an arm, set "
            "index=false."
            for at in guessed
        ]
    return *without_summaries(sheet, arms), labelling


def _refuse_log(sheet: Sheet, arms: list[int], labelling: list[int]) -> None:
    """Refuse a table with a row per (user, item, value), whose columns are no arms."""
    named = [at for at in arms if _ARM_NAME.fullmatch(sheet.keys[at])]
    keys = {}  # The columns of names or whole numbers that repeat.
    for at in sorted({*labelling, *named, *(arms[:-1] if len(arms) < 5 else ())}):
        kinds = set(cells := sheet.texts(at, None))
        timed = TIME_NAME.fullmatch(sheet.keys[at]) or DATE.fullmatch(cells[0])
        if not timed and len(kinds) < len(cells) and all(c.isdigit() or is_word(c) for c in kinds):
            keys[at] = cells
    ids = [at for at in keys if at in labelling]
    valued = any(_VALUE_NAME.fullmatch(sheet.keys[at]) for at in arms)
    called = [at for at in sorted({*labelling, *named}) if _ARM_NAME.fullmatch(sheet.keys[at])]
    found = [at for at in called if at in keys or valued]
    names = [sheet.header[at] for at in arms if sheet.header]
    wide = len(names) > len(sheet.rows) and (counts(names) or all(map(DATE.fullmatch, names)))
    top = sheet.texts(0)[0]
    sideways = called[:1] * any(sheet.keys[at] in _ROW_PER_ARM for at in called[:1])
    sideways = sideways or [0] * (wide and is_word(top) and not re.search(r"\d", top))
    if not found and sideways:
        raise InputError(
            f"{sheet.name} seems to have a row per arm; transpose it, so that each arm has a "
            f"column. If its rows are rounds after all, set index={sheet.called(sideways[0])}."
        )
    times = [sheet.texts(at, None) for at in labelling if at not in keys] if ids else []
    for cells in times[:1] if not found else ():  # A row per date and name.
        repeats = 2 * len({*cells}) <= len(cells)
        found = [
            at for at in ids if repeats and len({*zip(cells, keys[at], strict=True)}) == len(cells)
        ]
    if not found and len(arms) == 1 and getattr(sheet.index, "nlevels", 1) > 1:
        raise InputError(
            "The DataFrame looks like a log; reset its index, and set arm= and value=."
        )
    if not found and len(arms) - bool(ids[1:]) <= 1:
        found = ids
    if not found and _VALUE_NAME.fullmatch(sheet.keys[arms[-1]]):
        found = list(keys)
    if not found and list(keys)[:2] == [0, 1] and len(arms) + len(ids) in (3, 4):
        users, items = keys[0], keys[1]  # No pair occurs twice, and each user's rows are together.
        once = len({*zip(users, items, strict=True)}) == len(users)
        grouped = 2 < len(list(groupby(users))) == len({*users}) <= len(users) / 2
        tops = [0, 0, 0] if ids else sheet.numbers(arms[:3]).max(axis=0)
        starred = 0 < tops[2] <= 10 and min(tops[:2]) > 2 * tops[2] and not sheet.header
        # Among two arms' values, so many rows would share a pair by chance.
        a, b = (sum(n * (n - 1) for n in Counter(cells).values()) for cells in (users, items))
        found = [1] * bool(once and (grouped or starred or a * b > 20 * len(users) ** 2))
    if found:
        value = next((at for at in arms if at > found[-1]), arms[-1])
        raise InputError(
            f"{sheet.name} looks like a log with one value a row. Name its columns, as in "
            f"arm={sheet.called(found[-1])},value={sheet.called(value)}. If it has a column per "
            "arm after all, list them in columns=."
        )


def _closes(sheet: Sheet, arms: list[int]) -> list[int]:
    """Of a download with each asset's open, high, low, close and volume, the closing prices."""
    quotes = {at: _QUOTE.fullmatch(str(sheet.called(at))) for at in arms}
    kinds = {at: re.sub("adj.*", "adj close", q[2].lower()) for at, q in quotes.items() if q}
    close = "adj close" if "adj close" in kinds.values() else "close"
    assets = {quote[1] or quote[3] for quote in quotes.values() if quote}
    if close not in kinds.values() or len(assets) == len(kinds):
        priced = [at for at in arms if kinds.get(at) != "volume"] or arms
        sheet.notes += ["Left out the volumes, which are no prices."] * (priced != arms)
        return priced
    sheet.notes.append(f"Of each asset's quotes, took the {close}; columns= chooses others.")
    return [at for at, kind in kinds.items() if kind == close]


def _labels(sheet: Sheet, arms: list[int], prices: bool) -> list[str] | None:
    seen: dict[str, int] = {}
    quotes = {at: _QUOTE.fullmatch(sheet.header[at]) for at in arms if prices and sheet.header}
    closes = all(quote and re.match("(?i)close|adj", quote[2]) for quote in quotes.values())
    for at in arms if sheet.header else ():
        name = sheet.header[at]
        if not name:
            raise InputError(
                f"{sheet.name}: column {at + 1} has no name, so row "
                f"{sheet.rows[(sheet.cells[:, at] != '').argmax()]} has a cell too many. Name it "
                "or leave it out with drop=; for decimal commas, set decimal=comma; for a header "
                "further down, set skip=."
            )
        if closes and (quote := quotes.get(at)):
            name = quote[1] or quote[3] or name
        if seen.setdefault(name, at) != at:
            raise InputError(
                f"{sheet.name}: columns {seen[name] + 1} and {at + 1} are both named {name!r}; "
                "the names of arms must differ."
            )
    return list(seen) or None


def _relatives(
    sheet: Sheet, prices: Floats, arms: list[int], start: float | None
) -> tuple[Sheet, Floats]:
    for row, at in np.argwhere(prices <= 0)[:1]:
        raise sheet.error(row, arms[at], f"holds {prices[row, at]:g}; prices are above 0.")
    if start is not None:
        start = check_real("start_price", start, 0, above=True)
        return sheet, prices / np.vstack([np.full(len(arms), start), prices[:-1]])
    if len(prices) < 2:
        raise InputError(f"{sheet.name} has one row of prices; give two, or a start_price.")
    sheet.notes.append("The first row of prices is the start, not a round.")
    return sheet.take(slice(1, None)), prices[1:] / prices[:-1]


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
            name = sheet.called(arms[at])
            raise InputError(
                f"{sheet.name}: column {name!r} is always {lows[at]:g}, while the others "
                f"run from {low:g} to {high:g}. If it is no arm, set drop={name}; if it is one, "
                "give low and high."
            )
    tops = np.maximum(highs, -lows)
    if check and len(arms) > 2 and len(values) > 2:  # Whole numbers that dwarf all the others.
        at, next_top, column = tops.argmax(), np.sort(tops)[-2], values[:, tops.argmax()]
        factor = 20 if len({*column}) == len(column) else 10_000
        if not (column % 1).any() and tops[at] > factor * next_top > 0:
            name = sheet.called(arms[at])
            raise InputError(
                f"{sheet.name}: column {name!r} looks like ids or times, as it reaches "
                f"{highs[at]:g} and the others {next_top:g}. If it is no arm, set drop={name}; if "
                "it is one, give low and high."
            )
    return float(lows.min()), float(highs.max())


def _check_range(
    sheet: Sheet, values: Floats, arms: list[int], span: tuple[float, float] | None, verb: str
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
        name = sheet.called(arms[at])
        fix += f" If the column is no arm, set drop={name}."
    elif not sheet.header and outside[0].any() and not outside[1:].any():
        fix += " If the row names the columns, set header=true."
    problem = f"{verb} {values[row, at]:.15g}, outside [{low:g}, {high:g}]. {fix}"
    raise sheet.error(row, arms[at], problem)
