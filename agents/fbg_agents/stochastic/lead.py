"""Finds the arm with the least index, mostly without a look at the other arms.

An index falls as the width of the intervals grows. So until the width passes some limit, each
arm's index is at least its index at that limit. While the arm played last stays below the least
of those, it is still the best. This shortcut never changes which arm is played.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from fbg_agents.compiled import Stream
from fbg_agents.scans import scans
from fbg_gym._arrays import Floats, Ints
from fbg_gym._jit import inlined
from fbg_gym._lanes import filled, lanes

_LOOK_AHEAD = 10.0
"""The limit is the width plus this over t. sqrt(2 ln t) takes about 40 rounds to reach that."""


class Lead(NamedTuple):
    """While the width is at most ``limit``, no arm but ``arm`` has an index below ``bar``.

    Each is one number. A bar of -inf claims nothing.
    """

    arm: Ints
    limit: Floats
    bar: Floats


def no_lead() -> Lead:
    """The lead before round 1."""
    return Lead(np.zeros(1, np.int64), np.zeros(1), np.full(1, -np.inf))


@inlined
def has_bar(lead: Lead) -> bool:
    """Whether the lead claims anything."""
    return bool(lead.bar[0] > -np.inf)


def search(index: Callable[[Any, Any, Any], Any]) -> tuple[Callable[..., int], Callable[..., None]]:
    """The search by ``index(total, spread, width)``, a formula of ``+``, ``-`` and ``*``.

    Returns:
        ``least_index(lead, total, spread, width, t, rng)``, which gives an arm and breaks ties at
        random, and ``challenge(lead, arm, total, spread)``, which keeps a bar true when an arm gets
        a new total and spread.
    """

    @inlined
    def indices(source: tuple[Floats, Floats, float], start: int, bits: int) -> Any:
        total, spread, width = source
        return index(lanes(total, start, bits), lanes(spread, start, bits), filled(width))

    least, argmin = scans(indices)

    @inlined
    def least_index(
        lead: Lead, total: Floats, spread: Floats, width: float, t: int, rng: Stream
    ) -> int:
        leader = np.uint64(lead.arm[0])
        if width <= lead.limit[0] and index(total[leader], spread[leader], width) < lead.bar[0]:
            return int(lead.arm[0])
        arm = argmin((total, spread, width), len(total), rng)
        if arm == lead.arm[0]:  # A bar costs a scan, so only an arm that leads again gets one.
            own, total[leader] = total[leader], np.inf
            lead.limit[0] = limit = width + _LOOK_AHEAD / t
            lead.bar[0] = least((total, spread, limit), len(total))
            total[leader] = own
        else:
            lead.arm[0], lead.bar[0] = arm, -np.inf
        return arm

    @inlined
    def challenge(lead: Lead, arm: int, total: float, spread: float) -> None:
        value = index(total, spread, lead.limit[0])
        if value < lead.bar[0] and arm != lead.arm[0]:
            lead.bar[0] = value

    return least_index, challenge
