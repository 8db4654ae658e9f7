"""Following the leader, regularised by the Tsallis entropy."""

import math

from fbg_agents.ops.choices import least
from fbg_gym.arrays import Floats
from fbg_gym.kernels.jit import kernel


@kernel
def tsallis_weights(totals: Floats, eta: float, q: float, p: Floats) -> None:
    """Set p to the distribution that minimises eta <p, totals> - sum(p^q) / (1 - q).

    For q in [1/2, 1), that is p(i) = (z + d(i))^(-1 / (1 - q)), where d is a multiple of the
    distance from the least total, and z makes the sum 1. That sum to the power q - 1 is concave,
    nearly linear, rises with z and is at most 1 at z = 1. So Newton's method on it climbs from
    there to the root in a few steps, and never passes it.
    """
    low = least(totals)
    scale = eta * (1 - q) / q
    power = 1 / (1 - q)
    z = 1.0
    while True:
        mass = slope = 0.0
        for i in range(len(p)):
            inverse = 1 / (z + scale * (totals[i] - low))
            p[i] = inverse * inverse if q == 0.5 else math.exp(power * math.log(inverse))
            mass += p[i]
            slope += p[i] * inverse
        step = (mass ** (1 - q) - 1) * mass / slope
        if not step > 1e-14 * z:
            break
        z += step
    for i in range(len(p)):
        p[i] /= mass
