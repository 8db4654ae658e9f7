"""A table of losses, rewards or prices, turned into a loss process."""

from typing import Any, Literal

from fbg_gym.errors import InputError, check_choice, check_flag
from fbg_gym.io.sheet import Column, Columns, Missing, Sheet, as_labels
from fbg_gym.io.tables import open_table
from fbg_gym.io.totals import refuse_subtotals
from fbg_gym.labels import MATCHES, Match
from fbg_gym.losses.readers import _scale
from fbg_gym.losses.readers._layout import Layout
from fbg_gym.losses.readers._quotes import asset_names
from fbg_gym.losses.table import ORDERS, Log, Order, Table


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
    order: Order | Literal["date"] | None = None,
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
    footer: int | None = None,
    missing: Missing = "error",
) -> Table:
    """Read a table with one row per round and one column per arm, or a log with a row per loss.

    Values must lie in [0, 1] unless ``rescale``, ``low`` and ``high``, or ``prices`` asks for a
    change of scale, which is then the same for every arm. Whatever was assumed or changed is in
    the table's ``notes``.

    A column is given by its name or, failing that, its number from 1. Several are given as a
    list, or as text such as ``"a+b"`` or ``"2..101"``.

    Args:
        source: A DataFrame, an array, or the path of a CSV, TSV, xlsx, Parquet, ARFF or npy
            file, which may be compressed.
        rewards: Whether more is better. The loss is then 1 minus the reward.
        rescale: Map the table's smallest value to 0 and its largest to 1.
        low: With ``high``, the known range of the values, which is mapped to [0, 1].
        high: See ``low``.
        prices: Whether the values are prices. The reward is then the logarithm of the price
            relative (a row over the row before), rescaled, so the best arm is the asset that
            grew most. ``low`` and ``high`` bound the relatives. Rows with dates go oldest first.
        start_price: The price of every arm before the first row. Without it, that row only
            serves as the start and is not a round.
        dayfirst: Whether 01/02/2024 is in February, where the dates leave it open.
        order: ``"replay"``, the default, plays the rows in order; ``"iid"`` draws one each round;
            ``"date"`` plays them oldest first. If their dates are out of order, you must choose.
        arm: In a log, the column that names the arm. Each arm draws i.i.d. from its own rows.
        value: In a log, the column of losses or rewards.
        ignore_case: Whether names in ``arm`` that differ only in case are one arm.
        match: ``"position"`` pairs the columns with the graph's arms in order, and not by name.
        columns: The arms, if they are not all the columns.
        drop: Columns that are not arms.
        index: The column that labels the rounds, or False for none. By default: dates, columns
            that are named like times or ids and hold such, and a first column that holds text,
            counts the rows or has no name.
        header: Whether the first row names the columns. By default its content decides.
        skip: The number of lines or spreadsheet rows above the table.
        sheet: The name or number of the sheet of an xlsx file; by default the first visible one.
        decimal: ``"point"`` or ``"comma"``. By default the cells decide.
        footer: The number of last rows to leave out. By default, those that are labelled like
            Total and do sum up the others.
        missing: ``"drop"`` leaves out rows that lack a value. ``"keep"`` takes words such as NA
            for the names of a log's arms.

    Raises:
        InputError: A cell is empty, no number or out of range; it is named by row and column.
            Or the table can be read in several ways; the message names the options.

    Example:
        >>> import pandas as pd
        >>> stars = pd.DataFrame({"tea": [5, 4], "coffee": [1, 3]})
        >>> table = read_table(stars, rewards=True, low=1, high=5)
        >>> table.labels, table.losses.tolist()
        (('tea', 'coffee'), [[0.0, 1.0], [0.25, 0.5]])
    """
    rewards = check_flag("rewards", rewards)
    prices = check_flag("prices", prices)
    scaled_by_data = (check_flag("rescale", rescale) or prices) and low is None
    if order is not None:
        check_choice("order", order, (*ORDERS, "date"))
    if start_price is not None and not prices:
        raise InputError("start_price applies to prices; add prices=true.")
    span = _scale.known_range(low, high, prices)
    table = open_table(source, header, skip, sheet, decimal, footer, missing)
    if footer is None:
        refuse_subtotals(table)
    if arm is not None and value is not None:
        if prices or order not in (None, "iid") or (columns, drop, index) != (None,) * 3:
            raise InputError("A log takes no prices=, order=, columns=, drop= or index=.")
        arms = [table.find("value", value)]
        if missing == "drop":
            table = table.complete([table.find("arm", arm), *arms])
        values = table.numbers(arms)
    elif arm is not None or value is not None:
        raise InputError("A log needs both arm= and value=, as in arm=item,value=rating.")
    else:
        arm_range = None if scaled_by_data or prices else span or (0, 1)
        layout = Layout(table, columns, drop, index, arm_range, prices)
        if footer is None:
            layout.leave_out_total_row()
        if columns is None:
            layout.leave_out_total_columns()
            layout.ask_about_columns(scaled_by_data, prices)
        if prices or order in (None, "date"):
            layout.order_by_date(dayfirst, asked=prices or order == "date")
        table = layout.sheet
        arms = layout.arms
        values = layout.values
    if scaled_by_data:
        table.refuse_nines(values, arms, "give low and high")
    if prices:
        table, values = _scale.relatives(table, values, arms, start_price)
    if scaled_by_data:
        span = _scale.observed_range(table, values)
    _scale.check_range(table, values, arms, span, "gives the relative" if prices else "holds")
    if span is not None:
        values = _scale.rescaled(table, values, span, logarithmic=prices)
    losses = 1 - values if rewards or prices else values
    if arm is None:
        labels = _arm_names(table, arms, of_assets=prices and columns is None)
        played: Order = "iid" if order == "iid" else "replay"
        read = Table(losses, labels=labels, order=played, notes=table.notes)
    else:
        numbers, names = table.names([table.find("arm", arm)], ignore_case)
        spelled = as_labels(names)
        read = Log([spelled[at] for at in numbers[:, 0].tolist()], losses[:, 0], notes=table.notes)
    read.match = check_choice("match", match, MATCHES)
    return read


def _arm_names(sheet: Sheet, arms: list[int], of_assets: bool) -> list[str] | None:
    if not sheet.header:
        return None
    names = [sheet.header[at] for at in arms]
    if of_assets:
        names = asset_names(names)
    first_with: dict[str, int] = {}
    for at, name in zip(arms, names, strict=True):
        if first_with.setdefault(name, at) != at:
            raise InputError(
                f"{sheet.name}: columns {first_with[name] + 1} and {at + 1} are both named "
                f"{name!r}; the names of arms must differ."
            )
    return names
