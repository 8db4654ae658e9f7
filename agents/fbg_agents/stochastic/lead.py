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
from fbg_agents.ops.scans import scans
from fbg_gym.arrays import Floats, Ints
from fbg_gym.kernels.jit import inlined
from fbg_gym.kernels.lanes import filled, lanes, where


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

    @inlined
    def of_rivals(source: tuple[tuple[Floats, Floats, float], int], start: int, bits: int) -> Any:
        leader = source[1] - start
        rivals = bits & ~(1 << leader) if 0 <= leader < 8 else bits
        return where(rivals, indices(source[0], start, bits), filled(np.inf))

    argmin, least_rival = scans(indices)[1], scans(of_rivals)[0]

    @inlined
    def still_leads(lead: Lead, total: Floats, spread: Floats, floor: float, t: int) -> bool:
        """Whether the leader surely has the least index, alone. ``floor`` is at most the width."""
        arm, covered = np.uint64(lead.arm[0]), lead.rounds[0] <= t <= lead.rounds[1]
        return bool(covered and index(total[arm], spread[arm], floor) < lead.bar[0])

    @inlined
    def least_index(
        lead: Lead, total: Floats, spread: Floats, width: float, t: int, rng: Stream
    ) -> int:
        """An arm with the least index, by a scan of all. It becomes the leader."""
        last, arm = lead.arm[0], argmin((total, spread, width), len(total), rng)
        lead.arm[0], lead.bar[0] = arm, -np.inf
        if arm == last or len(total) <= 16:  # Else a bar is seldom worth a second scan.
            # The width is concave, with slope 1 / (t width). So it grows by at most 14 / t here.
            lead.rounds[0], lead.rounds[1] = t, t + int(14.0 * width)
            lead.widths[0], lead.widths[1] = width, width + 14.1 / t
            lead.bar[0] = least_rival(((total, spread, lead.widths[1]), arm), len(total))
        return arm

    @inlined
    def challenge(lead: Lead, arm: int, total: float, spread: float) -> None:
        """Keep the bar true when an arm gets a new total and spread."""
        value = index(total, spread, lead.widths[1])
        if value < lead.bar[0] and arm != lead.arm[0]:
            lead.bar[0] = value

    return still_leads, least_index, challenge
