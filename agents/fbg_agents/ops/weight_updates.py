"""Ways to bring weights ``exp(-eta L)`` up to date with the totals L: all, some, or by a step."""

import math

import numpy as np

from fbg_agents.ops.choices import least
from fbg_agents.ops.sums import exp, exp_given, exp_steps, table_power, total
from fbg_gym.arrays import Floats, Places
from fbg_gym.kernels.hints import SCRATCH, padded, part, scratch
from fbg_gym.kernels.jit import inlined, kernel
from fbg_gym.kernels.lanes import ALL, at_most, filled, lane_sum, lanes, put


@kernel
def shifted_weights(totals: Floats, eta: float, w: Floats) -> float:
    """Set w(i) = exp(-eta (totals(i) - shift)). The least total, as the shift, keeps them finite.

    Returns:
        The shift.
    """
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
def share_out(totals: Floats, eta: float, beta: float, buffer: Floats) -> None:
    """Set ``totals`` to those that give ``(1 - beta) p + beta / K``."""
    shifted_weights(totals, eta, buffer)  # The greatest is 1.
    each = max(beta / (1 - beta) * total(buffer) / len(buffer), 1e-300)
    for i in range(len(buffer)):
        totals[i] = -math.log((buffer[i] + each) / (1 + each)) / eta


@kernel
def shifted_and_summed(totals: Floats, eta: float, w: Floats) -> tuple[float, float]:
    """The shift of :func:`shifted_weights`, and the sum of the weights."""
    return shifted_weights(totals, eta, w), total(w)


@inlined
def step_down(totals: Floats, known: Floats, eta: float, w: Floats) -> float:
    """Multiply each w by exp(-x), where x = eta (totals - known), and set ``known`` to ``totals``.

    The lengths are multiples of 8. Below 1/16, nine terms of the series are exact to rounding.

    Returns:
        The sum of w; or 0 if some x is not small, and w is then spoilt.
    """
    sums = filled(0.0)
    small = ALL
    for eight in range(len(w) >> 3):
        now = lanes(totals, 8 * eight, ALL)
        y = (lanes(known, 8 * eight, ALL) - now) * filled(eta)
        y2 = y * y
        y4 = y2 * y2
        low = y + y2 * (filled(1 / 2) + y * filled(1 / 6))
        high = (filled(1 / 24) + y * filled(1 / 120)) + y2 * (
            filled(1 / 720) + y * filled(1 / 5040) + y2 * filled(1 / 40320)
        )
        old = lanes(w, 8 * eight, ALL)
        new = old + old * (low + y4 * high)
        put(w, 8 * eight, new)
        put(known, 8 * eight, now)
        sums = sums + new
        small = small & at_most(y2, filled(1 / 256))
    return lane_sum(sums) if small == ALL else 0.0


@inlined
def reweigh_some(totals: Floats, eta: float, shift: float, arms: Places, w: Floats) -> None:
    """Set w(i) = exp(-eta (totals(i) - shift)) for each of ``arms``, or e^50 if that is less."""
    if len(arms) >= 8:
        _reweigh_by_vectors(totals, eta, shift, arms, w)
        return
    for n in range(len(arms)):
        w[arms[n]] = exp(min(-eta * (totals[arms[n]] - shift), 50.0))


@kernel
def _reweigh_by_vectors(totals: Floats, eta: float, shift: float, arms: Places, w: Floats) -> None:
    buffer = scratch(np.float64)
    powers = scratch(np.float64)
    for start in range(0, len(arms), SCRATCH):
        some = part(arms, start, min(start + SCRATCH, len(arms)))
        for j in range(1, 8):  # The padding.
            buffer[np.uint64(padded(len(some)) - j)] = 0.0
        for j in range(len(some)):
            buffer[j] = min(-eta * (totals[some[j]] - shift), 50.0)
        for j in range(padded(len(some))):
            powers[j] = exp_steps(buffer[j])
        for j in range(padded(len(some))):
            powers[j] = table_power(powers[j])
        for j in range(padded(len(some))):
            buffer[j] = exp_given(buffer[j], powers[j])
        for j in range(len(some)):
            w[some[j]] = buffer[j]
