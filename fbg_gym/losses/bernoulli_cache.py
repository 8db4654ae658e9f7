"""Bernoulli losses drawn many at a time, for the engine. They are those of ``bernoulli_loss``.

With few arms, a round reveals too few losses to fill a vector instruction, but the same arms are
revealed again and again. So an arm's losses are drawn a stretch of rounds ahead when it is first
revealed. With many arms, those of one round are drawn together.
"""

from typing import NamedTuple

import numpy as np

from fbg_gym.arrays import Arms, Floats, Ints, Places
from fbg_gym.kernels.hints import padded, part, seldom
from fbg_gym.kernels.jit import inlined, kernel
from fbg_gym.kernels.random import fold, mix, stride
from fbg_gym.losses.process import KernelLosses
from fbg_gym.losses.stochastic import bernoulli_loss

STRETCH = 64
"""Round t lies in stretch ``t // STRETCH``."""
_MOST_ARMS = 16
PADDING = 8


class BernoulliCache(NamedTuple):
    """Each arm's chance, and what has been prepared for the arms revealed last."""

    limits: Ints  # The chances times 2^53: integers compare faster. Empty for other losses.
    ahead: Floats  # Few arms: arms x STRETCH losses, flat. Else empty.
    numbers: Ints  # Few arms: the keys of one stretch's rounds. Many: the revealed arms' limits.
    strides: Places  # Many arms: the revealed arms' strides.
    stretches: Ints  # Few arms: which stretch each arm holds, and lastly which the keys do.


_NONE = np.empty(0, np.int64)
NO_CACHE = BernoulliCache(_NONE, np.empty(0), _NONE, np.empty(0, np.uint64), _NONE)


def cache_for(stream: KernelLosses) -> BernoulliCache:
    """The cache for a stream of Bernoulli losses, and an empty one for any other."""
    if stream.loss is not bernoulli_loss:
        return NO_CACHE
    k = stream.n_arms
    limits = np.empty(k, np.int64)
    if k > _MOST_ARMS:
        buffers = np.zeros(k + PADDING, np.int64), np.zeros(k + PADDING, np.uint64)
        cache = BernoulliCache(limits, NO_CACHE.ahead, *buffers, _NONE)
    else:
        keys = np.empty(STRETCH, np.int64)
        stretches = np.empty(k + 1, np.int64)
        cache = BernoulliCache(limits, np.empty(k * STRETCH), keys, NO_CACHE.strides, stretches)
    restart(cache, stream)
    return cache


def restart(cache: BernoulliCache, stream: KernelLosses) -> None:
    """Make the cache that of another stream of as many Bernoulli losses."""
    _restart(stream.params, cache.limits, cache.stretches)


@kernel
def _restart(means: Floats, limits: Ints, stretches: Ints) -> None:
    for arm in range(len(limits)):
        limits[arm] = np.ceil(means[0, arm] * 2.0**53)
    for place in range(len(stretches)):
        stretches[place] = -1


@inlined
def prepare(cache: BernoulliCache, key: int, t: int, arms: Arms) -> None:
    """Get ready to draw the losses of ``arms``, from round t to the end of its stretch."""
    if len(cache.ahead):
        for j in range(len(arms)):
            if seldom(cache.stretches[np.uint32(arms[j])] != t // STRETCH):
                _draw_stretch(
                    cache.limits, cache.ahead, cache.numbers, cache.stretches, key, t, arms[j]
                )
    elif len(arms) > 1:
        _gather(cache.limits, arms, cache.numbers, cache.strides)


@inlined
def draw_losses(cache: BernoulliCache, key: int, t: int, arms: Arms, out: Floats) -> None:
    """Write the losses of ``arms`` in round t, and junk in up to ``PADDING`` further places."""
    if len(cache.ahead):
        j, row = 0, part(cache.ahead, t % STRETCH, len(cache.ahead))
        if len(arms) == 1:  # Entering the loop would take longer than its one turn.
            out[0], j = row[np.uint32(arms[0] * STRETCH)], 1
        while j < len(arms):
            out[np.uint64(j)] = row[np.uint32(arms[np.uint64(j)] * STRETCH)]
            j += 1
    elif len(arms) == 1:
        draw = fold(fold(key, t), arms[0]) >> 10
        limit = cache.limits[np.uint32(arms[0])]
        out[0] = np.float64(draw) < np.float64(limit)  # As integers it would be a branch.
    else:
        _draw_many(cache.numbers, cache.strides, fold(key, t), len(arms), out)


@inlined
def _loss(round_key: int, stride: np.uint64, limit: int) -> float:
    return 1.0 if mix(round_key, stride) >> 10 < limit else 0.0


@kernel
def _gather(limits: Ints, arms: Arms, own: Ints, strides: Places) -> None:
    for j in range(len(arms)):
        own[j] = limits[np.uint32(arms[j])]
    for j in range(len(arms)):  # On its own, this loop vectorises.
        strides[j] = stride(np.uint32(arms[j]))


@kernel
def _draw_many(limits: Ints, strides: Places, round_key: int, count: int, out: Floats) -> None:
    for j in range(padded(count)):
        out[j] = _loss(round_key, strides[j], limits[j])


@kernel
def _draw_stretch(
    limits: Ints, ahead: Floats, keys: Ints, held: Ints, key: int, t: int, arm: int
) -> None:
    stretch = t // STRETCH
    if held[-1] != stretch:
        for step in range(STRETCH):
            keys[step] = fold(key, stretch * STRETCH + step)
    limit = limits[arm]
    held[arm] = stretch
    held[-1] = stretch
    row = part(ahead, arm * STRETCH, (arm + 1) * STRETCH)
    for step in range(STRETCH):
        row[step] = _loss(keys[step], stride(arm), limit)
