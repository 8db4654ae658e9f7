"""Bernoulli losses drawn many rounds at a time, for the engine.

With few arms, a round reveals too few losses to fill a vector instruction, but the same arms are
revealed again and again. So an arm's losses are drawn a stretch of rounds ahead when it is first
revealed. They are the very losses that the rounds would draw one by one.
"""

from typing import NamedTuple

import numpy as np

from fbg_gym.arrays import Arms, Floats, Ints, Losses
from fbg_gym.kernels.jit import inlined, kernel
from fbg_gym.kernels.random import fold
from fbg_gym.losses.process import KernelLosses
from fbg_gym.losses.stochastic import bernoulli_loss, coin

STRETCH = 128
"""Round t lies in stretch ``t // STRETCH``."""
_MOST_ARMS = 16


class Ahead(NamedTuple):
    """Each arm's losses in the last stretch that revealed it."""

    losses: Losses  # Arms x STRETCH, flat. Empty if losses are not drawn ahead.
    keys: Ints  # The keys of the rounds of one stretch.
    stretches: Ints  # Which stretch each arm holds, and lastly which the keys do.


NOT_AHEAD = Ahead(np.empty(0, np.float32), np.empty(0, np.int64), np.empty(0, np.int64))


def ahead_of(stream: KernelLosses) -> Ahead:
    """Room to draw ahead, or none where that would not pay."""
    if stream.loss is not bernoulli_loss or (k := stream.n_arms) > _MOST_ARMS:
        return NOT_AHEAD
    return Ahead(np.empty(k * STRETCH, np.float32), np.empty(STRETCH, np.int64), np.full(k + 1, -1))


@inlined
def prepare(ahead: Ahead, means: Floats, key: int, t: int, arms: Arms) -> None:
    """Let :func:`read` give the losses of ``arms``, from round t to the end of its stretch."""
    for j in range(len(arms)):
        if ahead.stretches[np.uint32(arms[j])] != t // STRETCH:
            _draw(ahead, means, key, t // STRETCH, arms[j])


@inlined
def read(ahead: Ahead, t: int, arms: Arms, out: Floats) -> None:
    """Write the losses of ``arms`` in round t."""
    if len(arms) == 1:  # Entering the loop would take longer than its one turn.
        out[0] = ahead.losses[np.uint64(arms[0] * STRETCH + t % STRETCH)]
        return
    for j in range(len(arms)):
        out[j] = ahead.losses[np.uint64(arms[j] * STRETCH + t % STRETCH)]


@kernel
def _draw(ahead: Ahead, means: Floats, key: int, stretch: int, arm: int) -> None:
    losses, keys, stretches = ahead
    if stretches[-1] != stretch:
        for step in range(len(keys)):
            keys[step] = fold(key, stretch * STRETCH + step)
    mean, stretches[arm], stretches[-1] = means[0, arm], stretch, stretch
    for step in range(len(keys)):
        losses[np.uint64(arm * STRETCH + step)] = coin(keys[step], arm, mean)
