"""What the elimination algorithms share: a rota of plays, and the test that drops an arm."""

import math
from typing import NamedTuple

import numpy as np

from fbg_agents.compiled import Stream, next_key
from fbg_gym.arrays import Flags, Floats, Ints
from fbg_gym.kernels.jit import kernel
from fbg_gym.kernels.random import below


class Rota(NamedTuple):
    """Plays that are owed, to be made round-robin. Fill ``quota``, then call :func:`begin`."""

    quota: Ints
    ring: Ints  # The arms that are owed plays, in the order of their turns.
    head: Ints  # One number: the place in the ring whose turn it is.
    size: Ints  # One number: the arms in the ring.


def new_rota(n_arms: int) -> Rota:
    """A rota that owes nothing."""
    return Rota(*(np.zeros(length, np.int64) for length in (n_arms, n_arms, 1, 1)))


@kernel
def shuffle(arms: Ints, count: int, rng: Stream) -> None:
    """Put the first ``count`` of ``arms`` in random order."""
    for i in range(1, count):
        j = below(next_key(rng), i + 1)
        arms[i], arms[j] = arms[j], arms[i]


@kernel
def begin(rota: Rota, rng: Stream) -> None:
    """Line up the arms that have a quota, in random order."""
    rota.head[0] = rota.size[0] = 0
    for arm in range(len(rota.quota)):
        if rota.quota[arm] > 0:
            rota.ring[rota.size[0]] = arm
            rota.size[0] += 1
    shuffle(rota.ring, rota.size[0], rng)


@kernel
def whose_turn(rota: Rota) -> int:
    """The arm to play next."""
    return int(rota.ring[rota.head[0]])


@kernel
def end_turn(rota: Rota) -> bool:
    """Count one play, if any is owed, and say whether it was the last."""
    if rota.size[0] == 0:
        return False
    arm = whose_turn(rota)
    rota.quota[arm] -= 1
    if rota.quota[arm] > 0:
        rota.ring[(rota.head[0] + rota.size[0]) % len(rota.ring)] = arm
    else:
        rota.size[0] -= 1
    rota.head[0] = (rota.head[0] + 1) % len(rota.ring)
    return bool(rota.size[0] == 0)


def idle_notes(survivors: int, n_arms: int) -> list[str]:
    """The note for a run that ended with all of its arms."""
    if 1 < survivors == n_arms:
        return ["eliminated no arm, so it only explored; use a longer horizon"]
    return []


@kernel
def eliminate(alive: Flags, counts: Floats, mean: Floats, log: float) -> int:
    """Drop the arms whose interval, mean +- sqrt(log / (2 counts)), lies wholly above another's.

    Returns:
        The number of arms left.
    """
    ceiling, left = np.inf, 0
    for v in range(len(alive)):
        if alive[v] and counts[v] > 0:
            ceiling = min(ceiling, mean[v] + math.sqrt(log / (2.0 * counts[v])))
    for v in range(len(alive)):
        if alive[v] and counts[v] > 0:
            alive[v] = mean[v] - math.sqrt(log / (2.0 * counts[v])) <= ceiling
        left += int(alive[v])
    return left
