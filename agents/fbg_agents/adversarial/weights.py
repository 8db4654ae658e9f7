"""What the exponential-weights algorithms share."""

import math
from typing import Any

import numpy as np

from fbg_agents.core.bounds import Bound
from fbg_agents.ops.arithmetic import exp, total
from fbg_agents.ops.choices import least
from fbg_gym.arrays import Floats
from fbg_gym.errors import InputError, check_flag, check_real
from fbg_gym.graphs.graph import Rows
from fbg_gym.kernels.hints import no_gathers
from fbg_gym.kernels.jit import kernel
from fbg_gym.kernels.lanes import aligned


@kernel
def shifted_weights(totals: Floats, eta: float, w: Floats) -> float:
    """Set w(i) = exp(-eta (totals(i) - shift)). The least total, as the shift, keeps them finite.

    Returns:
        The shift.
    """
    no_gathers()
    shift = least(totals)
    for i in range(len(w)):
        w[i] = exp(-eta * (totals[i] - shift))
    return shift


@kernel
def exponential_weights(totals: Floats, eta: float, p: Floats) -> None:
    """Set p(i) proportional to exp(-eta totals(i))."""
    shifted_weights(totals, eta, p)
    scale = 1.0 / total(p)
    for i in range(len(p)):
        p[i] *= scale


@kernel
def reveal_probabilities(graph: Rows, p: Floats, q: Floats) -> None:
    """Set q(i) to the sum of p(j) over the edges j -> i: the chance that i is revealed."""
    q[:] = 0.0
    for j in range(len(p)):
        chance = p[j]
        for edge in range(graph.indptr[j], graph.indptr[j + 1]):
            q[np.uint32(graph.indices[np.uint64(edge)])] += chance  # Unsigned: no test for < 0.


@kernel
def neighbour_mass(graph: Rows, p: Floats, i: int) -> float:
    """The sum of p(j) over the edges i -> j. On an undirected graph this is q(i)."""
    mass = 0.0
    for edge in range(graph.indptr[i], graph.indptr[i + 1]):
        mass += p[np.uint32(graph.indices[np.uint64(edge)])]
    return mass


@kernel
def exposure(p: Floats, q: Floats) -> float:
    """Q, the sum of p(i) / q(i), with 0 / 0 = 0."""
    result = 0.0
    for i in range(len(p)):
        result += p[i] / q[i] if p[i] > 0.0 else 0.0
    return result


def uniform(n_arms: int) -> Floats:
    """The uniform distribution."""
    return aligned(n_arms, 1 / n_arms)


def check_tuning(eta: float | None, anytime: bool, **others: Any) -> float | None:
    """Return the given learning rate, after refusing more than one way of setting it."""
    given = {"eta": eta, "anytime": check_flag("anytime", anytime) or None, **others}
    names = [name for name, value in given.items() if value is not None]
    if len(names) > 1:
        raise InputError(f"{' and '.join(names)} each set the learning rate; give only one.")
    return None if eta is None else check_real("eta", eta, 0, above=True)


def fixed_rate_bound(n_arms: int, eta: float, variance: float, name: str) -> Bound:
    """The bound ln K / eta + eta m t / 2, where m = ``variance`` is called ``name``."""
    start = math.log(n_arms) / eta if n_arms > 1 else 0.0
    return Bound(f"ln K/η + η {name} t/2", "finite-time", lambda t: start + eta * variance * t / 2)
