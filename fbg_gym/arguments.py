"""Lets a small description of a problem be written down as the call that made it."""

from typing import Any, Self


class KeepsArguments:
    """Keeps the positional and keyword arguments of its constructor, for an env's JSON spec."""

    arguments: tuple[tuple[Any, ...], dict[str, Any]]

    def __new__(cls, *values: Any, **options: Any) -> Self:
        made = super().__new__(cls)
        made.arguments = values, options
        return made
