"""Downloads of prices, which hold each asset's open, high, low, close and volume."""

import re

from fbg_gym.io.sheet import Sheet

_QUOTE = re.compile(
    r"(?i)[(']*(?:(?P<before>.+?)[ ._',]+)??"
    r"(?P<kind>open|high|low|close|adj(?:usted)?[ ._]*close|adjusted|volume)"
    r"(?:/last|[ ._',]+(?P<after>.+?))?[')]*"
)
"""A kind of quote, with the asset's name before or after it."""
_EVENT = re.compile(r"(?i)dividends|stock splits|capital gains")
"""What yfinance saves beside the quotes."""


def closing_prices(sheet: Sheet, columns: list[int]) -> tuple[list[int], list[int]]:
    """The columns that may hold prices, and those among them that are in doubt.

    Of an asset with several kinds of quote, that is the close, or the adjusted one if it has that.
    """
    names = {at: str(sheet.called(at)) for at in columns}
    quotes = {at: quote for at in columns if (quote := _quote(names[at]))}
    assets = {asset for asset, _ in quotes.values()}
    kinds = {kind for _, kind in quotes.values()}
    close = "adj close" if "adj close" in kinds else "close"
    if close in kinds and len(assets) < len(quotes):
        sheet.notes.append(f"Of each asset's quotes, took the {close}; columns= chooses others.")
        closes = [at for at, (_, kind) in quotes.items() if kind == close]
        others = [at for at in columns if at not in quotes and not _EVENT.search(names[at])]
        return sorted(closes + others), others
    volumes = {at: asset for at, (asset, kind) in quotes.items() if kind == "volume"}
    priced = {quotes[at][0] if at in quotes else names[at] for at in columns if at not in volumes}
    sure = {at for at, asset in volumes.items() if priced and (not asset or asset in priced)}
    if sure:
        sheet.notes.append("Left out the volumes, which are no prices.")
    return [at for at in columns if at not in sure], sorted(volumes.keys() - sure)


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
