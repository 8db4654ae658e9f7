"""From the values in a table to numbers in [0, 1], on one scale for all arms."""

import numpy as np

from fbg_gym.arrays import Floats
from fbg_gym.errors import InputError, check_real
from fbg_gym.io.sheet import Sheet
from fbg_gym.losses.readers._labels import Span


def known_range(low: float | None, high: float | None, prices: bool) -> Span | None:
    """The range that the user gave, if any."""
    if low is None and high is None:
        return None
    if low is None or high is None:
        raise InputError("Give both low and high, or rescale=true to take them from the table.")
    low = check_real("low", low, 0, above=True) if prices else check_real("low", low)
    return low, check_real("high", high, low, above=True)


def observed_range(sheet: Sheet, values: Floats) -> Span:
    """The smallest and the largest value."""
    if values.min() == values.max():
        raise InputError(f"Every value in {sheet.name} is {values.min():g}; give low and high.")
    return float(values.min()), float(values.max())


def relatives(
    sheet: Sheet, prices: Floats, arms: list[int], start: float | None
) -> tuple[Sheet, Floats]:
    """The rows that are rounds, and each price over the one before."""
    if (prices <= 0).any():
        row, at = np.argwhere(prices <= 0)[0]
        raise sheet.error(row, arms[at], f"holds {prices[row, at]:g}; prices are above 0.")
    if start is not None:
        start = check_real("start_price", start, 0, above=True)
        return sheet, prices / np.vstack([np.full(len(arms), start), prices[:-1]])
    if len(prices) < 2:
        raise InputError(f"{sheet.name} has one row of prices; give two, or a start_price.")
    sheet.notes.append("The first row of prices is the start, not a round.")
    return sheet.take(slice(1, None)), prices[1:] / prices[:-1]


def check_range(
    sheet: Sheet, values: Floats, arms: list[int], span: Span | None, verb: str
) -> None:
    """Refuse a value outside the span, by default [0, 1]. The likeliest cause comes first."""
    low, high = span or (0, 1)
    outside = (values < low) | (values > high)
    if not outside.any():
        return
    row, at = np.unravel_index(outside.argmax(), outside.shape)
    strays = np.flatnonzero(outside.any(axis=0))
    advice = []
    if not sheet.header and len(values) > 1 and not outside[1:].any() and outside[0].mean() > 0.5:
        advice.append("If the row names the columns, set header=true.")
    elif 2 * len(strays) <= len(arms) and outside[:, strays].mean() > 0.5:
        drop = sheet.as_option([arms[stray] for stray in strays])
        advice.append(f"The other columns fit: to leave out what is no arm, add drop={drop}.")
    elif span is not None or outside.mean() < 0.1:
        advice.append("If it is a slip or stands for a missing value, correct it.")
    if span is None:
        advice.append(
            f"The table runs from {values.min():g} to {values.max():g}: set rescale=true, or "
            "low and high, with rewards=true if more is better; for prices, set prices=true."
        )
    else:
        advice.append("Else widen low and high.")
    problem = f"{verb} {values[row, at]:.15g}, outside [{low:g}, {high:g}]."
    raise sheet.error(row, arms[at], " ".join([problem, *advice]))


def rescaled(sheet: Sheet, values: Floats, span: Span, logarithmic: bool) -> Floats:
    """The values, or their logarithms, with the span mapped to [0, 1]."""
    what = "the logarithms of price relatives" if logarithmic else "values"
    sheet.notes.append(f"Rescaled {what} from [{span[0]:g}, {span[1]:g}] to [0, 1].")
    low, high = np.log(span) if logarithmic else span
    unit: Floats = ((np.log(values) if logarithmic else values) - low) / (high - low)
    return unit.clip(0, 1, out=unit)  # Only rounding can be outside.
