"""A check on the functions that users give, made before round 1."""

import inspect
from typing import Any

from fbg_gym.errors import InputError


def check_arguments(what: str, function: Any, names: tuple[str, ...], fix: str = "") -> None:
    """Refuse a ``function`` that cannot be called with the positional arguments ``names``."""
    wanted = f"{what} must take ({', '.join(names)})"
    if not callable(function):
        raise InputError(f"{wanted}, but {function!r} cannot be called.")
    try:
        signature = inspect.signature(function)
    except ValueError:  # A built-in that does not tell.
        return
    try:
        signature.bind(*names)
    except TypeError:
        raise InputError(f"{wanted}, but it takes {signature}.{fix}") from None
