"""Everything that ``losses=`` accepts, turned into a loss process."""

import copy
import os
from collections.abc import Callable
from typing import Any

import numpy as np

from fbg_gym.errors import InputError
from fbg_gym.io.sharing import shared
from fbg_gym.losses.adversaries import Oblivious
from fbg_gym.losses.normal import Normal
from fbg_gym.losses.piecewise import Piecewise
from fbg_gym.losses.process import LossProcess
from fbg_gym.losses.readers import read_table
from fbg_gym.losses.stochastic import Bernoulli, Beta, Correlated
from fbg_gym.losses.table import Table
from fbg_gym.strings import Parsed, call, parse_name_or_path

LOSS_FAMILIES: dict[str, Callable[..., LossProcess]] = {
    "bernoulli": Bernoulli,
    "beta": Beta,
    "correlated": Correlated,
    "normal": Normal,
    "piecewise": Piecewise,
}


def as_loss_process(losses: Any) -> LossProcess:
    """Convert a process, string form, path, DataFrame, rounds x arms array or function."""
    return copy.copy(losses if isinstance(losses, LossProcess) else _converted(losses))


def check_bounded(problem: str, losses: LossProcess) -> None:
    """Refuse unbounded losses for a problem whose rules rest on [0, 1]."""
    if not losses.bounded:
        raise InputError(f"The {problem} problem needs losses in [0, 1], and these are unbounded.")


@shared
def _converted(losses: Any) -> LossProcess:
    if isinstance(losses, str):
        parsed, is_path = parse_name_or_path("losses", losses, LOSS_FAMILIES)
        return _read(parsed.name, parsed.options) if is_path else _from_family(parsed)
    if isinstance(losses, os.PathLike) or (hasattr(losses, "iloc") and losses.ndim == 2):
        return _read(losses, {})
    if isinstance(losses, type):
        raise InputError(f"losses= got the class {losses.__name__}; write {losses.__name__}().")
    if callable(losses):
        return Oblivious(losses)
    if not isinstance(losses, list | tuple) and not (
        hasattr(losses, "__array__") and np.ndim(losses)
    ):
        raise InputError(
            f"losses= cannot be {losses!r}. Give a string such as 'bernoulli', a loss process, "
            "a rounds x arms table, a path or a function."
        )
    if np.ndim(losses[:1]) == 1 and len(losses):
        raise InputError(
            f"losses= got one row of {len(losses)} numbers, not a rounds x arms table. "
            "For mean losses, write fbg_gym.losses.Bernoulli(means)."
        )
    return Table(losses)


def _from_family(parsed: Parsed) -> LossProcess:
    if len(parsed.values) == 1 and isinstance(parsed.values[0], int) and parsed.values[0] > 1:
        raise InputError(
            f"The numbers after '{parsed.name}:' are mean losses, got {parsed.values[0]}. "
            "Give the number of arms with the graph, or as n_arms."
        )
    means = [parsed.values] if parsed.values else []
    return call(LOSS_FAMILIES[parsed.name], parsed.name, means, parsed.options)


def _read(source: Any, options: dict[str, Any]) -> Table:
    return call(read_table, "a loss table", [source], options)
