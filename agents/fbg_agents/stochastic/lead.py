"""Finds the arm with the least index, mostly without a look at the other arms.

An index falls as the width sqrt(2 ln t) grows. So over the next few rounds, the leader's index is
at most its value at today's width, and a rival's is at least its value at a slightly greater one.
While the first stays below the second, the leader is still the best. This shortcut never changes
which arm is played.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from fbg_agents.compiled import Stream
from fbg_agents.scans import scans
from fbg_gym._arrays import Floats, Ints
from fbg_gym._jit import inlined
from fbg_gym._lanes import filled, lanes


class Lead(NamedTuple):
    """In some rounds, no arm but ``arm`` has an index below ``bar``. -inf claims nothing."""

    arm: Ints  # One number,
    bar: Floats  # and another.
    rounds: Ints  # The first and the last of those rounds,
    widths: Floats  # and a lower and an upper bound on their widths.


def no_lead() -> Lead:
    """The lead before round 1."""
    return Lead(np.zeros(1, np.int64), np.full(1, -np.inf), np.zeros(2, np.int64), np.zeros(2))


@inlined
def has_bar(lead: Lead) -> bool:
    """Whether the lead claims anything."""
    return bool(lead.bar[0] > -np.inf)


def search(
    index: Callable[[Any, Any, Any], Any],
) -> tuple[Callable[..., bool], Callable[..., int], Callable[..., None]]:
    """The three steps of a search by ``index(total, spread, width)``, a formula of + - and *."""

    @inlined
    def indices(source: tuple[Floats, Floats, float], start: int, bits: int) -> Any:
        total, spread, width = source
        return index(lanes(total, start, bits), lanes(spread, start, bits), filled(width))

    least, argmin = scans(indices)

    @inlined
    def still_leads(lead: Lead, total: Floats, spread: Floats, t: int) -> bool:
        """Whether the leader surely has the least index in round t, and has it alone."""
        arm, covered = np.uint64(lead.arm[0]), lead.rounds[0] <= t <= lead.rounds[1]
        return bool(covered and index(total[arm], spread[arm], lead.widths[0]) < lead.bar[0])

    @inlined
    def least_index(
        lead: Lead, total: Floats, spread: Floats, width: float, t: int, rng: Stream
    ) -> int:
        """An arm with the least index, by a scan of all. It becomes the leader."""
        arm = argmin((total, spread, width), len(total), rng)
        if arm != lead.arm[0]:  # A bar costs a scan, so only an arm that leads again gets one.
            lead.arm[0], lead.bar[0] = arm, -np.inf
            return arm
        # The width is concave with slope 1 / (t width), so in these rounds it grows by at most 9/t.
        lead.rounds[0], lead.rounds[1] = t, t + int(9.0 * width)
        lead.widths[0], lead.widths[1] = width, width + 10.0 / t
        own, total[arm] = total[arm], np.inf
        lead.bar[0] = least((total, spread, lead.widths[1]), len(total))
        total[arm] = own
        return arm

    @inlined
    def challenge(lead: Lead, arm: int, total: float, spread: float) -> None:
        """Keep the bar true when an arm gets a new total and spread."""
        value = index(total, spread, lead.widths[1])
        if value < lead.bar[0] and arm != lead.arm[0]:
            lead.bar[0] = value

    return still_leads, least_index, challenge
