"""Downloads of prices, which hold each asset's open, high, low, close and volume."""

import re

from fbg_gym.io.sheet import Sheet

_QUOTE = re.compile(
    r"(?i)[(']*(?:(?P<before>.+?)[ ._',]+)??"
    r"(?P<kind>open|high|low|close|adj(?:usted)?[ ._]*close|adjusted|volume)"
    r"(?:/last|[ ._',]+(?P<after>.+?))?[')]*"
)
"""A kind of quote, with the asset's name before or after it."""


def closing_prices(sheet: Sheet, columns: list[int]) -> list[int]:
    """Of several kinds of quote, the closing prices, adjusted ones first; else all but volumes."""
    quotes = {at: quote for at in columns if (quote := _quote(str(sheet.called(at))))}
    kinds = {at: kind for at, (_, kind) in quotes.items()}
    close = "adj close" if "adj close" in kinds.values() else "close"
    one_kind_each = len({asset for asset, _ in quotes.values()}) == len(quotes)
    if close in kinds.values() and not one_kind_each:
        sheet.notes.append(f"Of each asset's quotes, took the {close}; columns= chooses others.")
        return [at for at, kind in kinds.items() if kind == close]
    priced = [at for at in columns if kinds.get(at) != "volume"]
    if priced and priced != columns:
        sheet.notes.append("Left out the volumes, which are no prices.")
    return priced or columns


def asset_names(names: list[str]) -> list[str]:
    """The names without the word close, if all of them have it."""
    quotes = [quote for name in names if (quote := _quote(name)) and quote[1].endswith("close")]
    if len(quotes) < len(names):
        return names
    return [asset or name for (asset, _), name in zip(quotes, names, strict=True)]


def _quote(name: str) -> tuple[str, str] | None:
    """The asset and the kind of quote that a column is named for."""
    found = _QUOTE.fullmatch(name)
    if found is None:
        return None
    kind = found["kind"].lower()
    return found["before"] or found["after"] or "", "adj close" if kind.startswith("adj") else kind
