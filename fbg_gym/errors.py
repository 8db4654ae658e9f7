"""The error raised for bad input, and the checks that word it the same way everywhere."""

import difflib
import math
from collections.abc import Iterable
from numbers import Integral, Real
from typing import TypeVar, cast

import numpy as np

Choice = TypeVar("Choice", bound=str)


class InputError(ValueError):
    """A value, file or combination that cannot be used. The message names it and the fix."""


class AmbiguousInput(InputError):
    """Input that can be read in several ways. The message asks, and names the answers.

    Attributes:
        options: The names of the options that settle it, such as ``("directed", "header")``.
        path: The absolute path of the graph file that is asked about, if it is one.
    """

    def __init__(self, message: str, options: Iterable[str] = (), path: str | None = None) -> None:
        super().__init__(message)
        self.options = tuple(options)
        self.path = path


class UnknownOption(InputError, TypeError):
    """A keyword that an env does not take. TorchRL and SB3 try again only after a TypeError."""


def unknown_option(key: str, known: Iterable[str]) -> UnknownOption:
    """The error for an env's unknown keyword. It ends in Python's words, which TorchRL seeks."""
    advice = unknown("env option", key, dict.fromkeys(known))
    return UnknownOption(f"{advice} (The env got an unexpected keyword argument {key!r}.)")


def unknown(kind: str, value: object, known: Iterable[str]) -> InputError:
    """The error for a name that is not among ``known``, with near matches if there are any."""
    names = list(known)
    by_lower = {name.lower(): name for name in names}
    near = difflib.get_close_matches(str(value).lower(), by_lower, n=3, cutoff=0.6)
    message = f"Unknown {kind} {value!r}."
    if near:
        message += f" Did you mean {' or '.join(repr(by_lower[name]) for name in near)}?"
    if not names:
        message += " There are none to choose from: leave it out."
    elif not near or len(names) <= 6:
        message += f" Choose from: {', '.join(names)}."
    return InputError(message)


def missing_extra(feature: str, extra: str) -> ImportError:
    """The error for a feature whose optional dependencies are not installed."""
    return ImportError(
        f"{feature} needs the '{extra}' extra. In the fbg-gym checkout, run: "
        f'pip install ".[{extra}]"'
    )


def check_choice(name: str, value: object, choices: Iterable[Choice]) -> Choice:
    """Return ``value`` if it is one of ``choices``."""
    names = list(choices)
    if not isinstance(value, str) or value not in names:
        raise unknown(name, value, names)
    return names[names.index(value)]


def check_flag(name: str, value: object) -> bool:
    """Return ``value`` if it is a boolean."""
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} must be true or false, got {value!r}.")
    return bool(value)


def check_int(name: str, value: object, low: int = 1, high: int | None = None) -> int:
    """Return ``value`` as an int if it is a whole number in [low, high]; 1e5 is one."""
    whole = isinstance(value, Integral) or (isinstance(value, float) and value.is_integer())
    if whole and not isinstance(value, bool):
        number = int(cast(int, value))
        if low <= number and (high is None or number <= high):
            return number
    span = f"of at least {low:,}" if high is None else f"from {low:,} to {high:,}"
    raise InputError(f"{name} must be a whole number {span}, got {value!r}.")


def check_real(
    name: str,
    value: object,
    low: float = -math.inf,
    high: float = math.inf,
    *,
    above: bool = False,
) -> float:
    """Return ``value`` as a float if it is finite and in [low, high]; ``above`` excludes low."""
    if isinstance(value, (float, Real)) and not isinstance(value, bool):  # float is found faster.
        number = float(value)
        if math.isfinite(number) and low <= number <= high and not (above and number == low):
            return number
    limits = [f"above {low:g}" if above else f"at least {low:g}"] if low > -math.inf else []
    limits += [f"at most {high:g}"] if high < math.inf else []
    wanted = f"a number that is {' and '.join(limits)}" if limits else "a finite number"
    raise InputError(f"{name} must be {wanted}, got {value!r}.")
