"""Agents by name."""

from collections.abc import Callable, Mapping
from typing import Any

from fbg_gym.errors import InputError, unknown
from fbg_gym.strings import call, parse

_FACTORIES: dict[str, Callable[..., Any]] = {}


def register(*tables: Mapping[str, Callable[..., Any]]) -> None:
    """Add agents by name. ``fbg_agents/__init__.py`` hands in the ``NAMES`` of each subpackage."""
    for table in tables:
        _FACTORIES.update(table)


def factories() -> Mapping[str, Callable[..., Any]]:
    """What builds each named agent."""
    return _FACTORIES


def names() -> list[str]:
    """The names of the built-in agents."""
    return list(factories())


def build(text: str) -> Any:
    """Build the agent that a name with options, such as ``"exp3-set:eta=0.01"``, stands for."""
    name, values, options = parse(text)
    if name not in factories():
        raise unknown("agent", name, names())
    if values:
        raise InputError(f"Write {values[0]!r} in {text!r} as key=value.")
    try:
        return call(factories()[name], name, [], options)
    except InputError as error:
        raise InputError(f"In {text!r}: {error}") from None
