"""The options and assumptions that several rules share."""

import numpy as np

from fbg_agents.core.bounds import Instance
from fbg_gym.errors import check_real


def check_factor(name: str, value: object) -> float:
    """A positive constant of a rule, within limits that keep its counts and widths finite."""
    return check_real(name, value, 1e-12, 1e12)


def check_delta(delta: object) -> float | None:
    """A probability of failure, or None for 1 / T."""
    return None if delta is None else check_real("delta", delta, 0, 1, above=True)


def at_least(name: str, value: float, least: float) -> str | None:
    """The unmet assumption, if an option is below the ``least`` that a proof allows."""
    return f"{name} of at least {least:g}, but {name} is {value:g}" if value < least else None


def tied_best(instance: Instance) -> str | None:
    """The unmet assumption, if several arms have the least mean."""
    tied = instance.means is not None and np.count_nonzero(instance.gaps == 0) > 1
    return "a unique best arm" if tied else None
