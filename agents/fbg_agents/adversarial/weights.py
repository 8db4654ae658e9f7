"""What the exponential-weights algorithms share."""

import math
from typing import Any

from fbg_agents.core.bounds import Bound
from fbg_agents.ops.weight_updates import exponential_weights
from fbg_gym.arrays import Floats
from fbg_gym.errors import InputError, check_flag, check_real
from fbg_gym.kernels.jit import kernel
from fbg_gym.kernels.lanes import aligned

LARGEST = 1e100
"""The most that a parameter may be, so that its products with estimates stay finite."""


def uniform(n_arms: int) -> Floats:
    """The uniform distribution."""
    return aligned(n_arms, 1 / n_arms)


@kernel
def exploring_weights(L: Floats, eta: float, gamma: float, u: Floats, p: Floats) -> None:
    """Set p = (1 - gamma) w + gamma u, where w(i) is proportional to exp(-eta L(i))."""
    exponential_weights(L, eta, p)
    for i in range(len(p)):
        p[i] = (1 - gamma) * p[i] + gamma * u[i]


def check_rate(eta: float | None) -> float | None:
    """The user's learning rate, if there is one."""
    return None if eta is None else check_real("eta", eta, 0, LARGEST, above=True)


def check_tuning(eta: float | None, anytime: bool, **others: Any) -> float | None:
    """Return the given learning rate, after refusing more than one way of setting it."""
    given = {"eta": eta, "anytime": check_flag("anytime", anytime) or None, **others}
    names = [name for name, value in given.items() if value is not None]
    if len(names) > 1:
        raise InputError(f"{' and '.join(names)} each set the learning rate; give only one.")
    return check_rate(eta)


def fixed_rate_bound(n_arms: int, eta: float, variance: float, name: str) -> Bound:
    """The bound ln K / eta + eta m t / 2, where m = ``variance`` is called ``name``."""
    start = math.log(n_arms) / eta if n_arms > 1 else 0.0
    return Bound(f"ln K/η + η {name} t/2", "finite-time", lambda t: start + eta * variance * t / 2)
