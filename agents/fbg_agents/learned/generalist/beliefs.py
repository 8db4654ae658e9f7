"""All that the generalist remembers, as NumPy records that compiled code can change in place."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fbg_gym.arrays import Floats

Records = NDArray[Any]

N_BETS = 4
"""The change test bets on a small and a large shift of an arm's mean, up and down."""
MAX_SUMS = 32
"""Room for the weighted sums of a layer of the network."""

ARM = np.dtype(
    [
        # Its revealed losses. Each enters with weight 1, and forgetting lowers the weights.
        ("n", "f8"),  # The sum of the weights.
        ("n2", "f8"),  # The sum of their squares.
        ("S", "f8"),  # The weighted sum of the losses.
        ("Q", "f8"),  # The weighted sum of their squares.
        # Its plays.
        ("plays", "f8"),
        ("self_reveals", "f8"),  # How many of them revealed its own loss.
        ("other_reveals", "f8"),  # How many other losses they revealed.
        ("last_worth", "f8"),  # The worth of the other losses that the last one revealed.
        ("blind", "f8"),  # 1 - s: the chance that a play does not reveal its own loss.
        ("reach", "f8"),  # How many other losses a play is expected to reveal.
        # Set by the network, and kept until n reaches next_n.
        ("next_n", "f8"),
        ("m", "f8"),  # The posterior mean.
        ("b", "f8"),  # The bonus for seeing its loss by playing it.
        ("b_side", "f8"),  # The bonus for seeing its loss from another arm.
        ("g", "f8"),  # The factor of its worth.
        # The change test, which starts afresh at each alarm.
        ("tested", "f8"),  # The number of its losses since then,
        ("low", "f8"),  # the least of them,
        ("high", "f8"),  # and the greatest.
        ("p", "f8"),  # The mean that the bets are against.
        ("stakes", "f8", (N_BETS,)),
        ("W", "f8", (N_BETS,)),  # The wealth of each bet.
    ]
)

SHARED = np.dtype(
    [
        ("T", "f8"),  # The horizon.
        ("dependent", "f8"),  # 1 if the problem says that its graphs depend on the losses.
        ("t", "f8"),  # Rounds played.
        ("seen", "f8"),  # Losses revealed.
        ("C", "f8"),  # Alarms of the change test,
        ("jumps", "f8"),  # and how many of them a bet on a large shift raised.
        ("round_worth", "f8"),  # The worth of all that this round has revealed so far.
        ("choice", "i8"),  # The arm to go on playing, or -1 if the indices are out of date.
        # The fields below were set in round last_t, and are kept until next_t or next_seen.
        ("last_t", "f8"),
        ("next_t", "f8"),
        ("next_seen", "f8"),
        ("rho", "f8"),  # The losses' variance over that of coins with their means.
        ("density", "f8"),  # The share of the other arms that an arm reveals, on average.
        ("m0", "f8"),  # The prior's mean,
        ("n0", "f8"),  # and its weight, in observations.
        ("patience", "f8"),  # The share of the remaining rounds that exploration can pay for.
        ("V_max", "f8"),  # The most that side observations can be worth in a round.
        ("trust", "f8"),  # In what an arm revealed before, while the graph is not known.
        ("doubt", "f8"),  # From 0 to 1: how little an arm's last play says of its next.
        ("lead", "f8"),  # The share of its lead that counts as the best arm's gap.
        ("tries", "f8"),  # A play that hides its own loss updates its arm, this many times.
        ("n_side", "f8"),  # From this count on, biased side observations of an arm are ignored.
        ("threshold", "f8"),  # The wealth that raises an alarm.
        ("odds", "f8", (2,)),  # The odds ratios of the small and the large shift.
        ("margin", "f8"),  # How far a loss is expected to fall outside the range seen so far.
        ("bias", "f8", (MAX_SUMS,)),  # The shared layer's sums.
        ("sums", "f8", (MAX_SUMS,)),  # Scratch space for an arm's layer.
    ]
)


class Beliefs(NamedTuple):
    """The state of the rule.

    Attributes:
        arms: A record of ``ARM`` for each arm.
        shared: One record of ``SHARED``.
        w: The worth of seeing each arm's loss from another arm.
        indices: Each arm's index. The least is played.
    """

    arms: Records
    shared: Records
    w: Floats
    indices: Floats


def new_beliefs(n_arms: int, horizon: int, dependent: bool = False) -> Beliefs:
    """The beliefs before round 1."""
    shared = np.zeros(1, SHARED)
    shared["T"] = horizon
    shared["dependent"] = dependent
    return Beliefs(np.zeros(n_arms, ARM), shared, np.zeros(n_arms), np.zeros(n_arms))
