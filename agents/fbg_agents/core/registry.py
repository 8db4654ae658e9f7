"""Agents by name."""

import functools
import importlib
import pkgutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

from fbg_gym.errors import InputError, unknown
from fbg_gym.strings import call, parse


@functools.cache
def factories() -> dict[str, Callable[..., Any]]:
    """What builds each named agent. Every subpackage may list its own in a dict ``NAMES``."""
    found: dict[str, Callable[..., Any]] = {}
    for module in pkgutil.iter_modules([str(Path(__file__).parents[1])]):
        if module.ispkg and module.name != "cli":
            found |= getattr(importlib.import_module(f"fbg_agents.{module.name}"), "NAMES", {})
    return found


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
