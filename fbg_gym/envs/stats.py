r"""The layout of ``observation="stats"``: all that i.i.d. losses have taught, in one flat box.

For an arm seen n times with losses that sum to S, a uniform prior on a Bernoulli mean gives

=============== ===================================================================
Entries         Hold
=============== ===================================================================
``[0, K)``      the posterior mean, m = (S + 1) / (n + 2)
``[K, 2K)``     the posterior deviation, sqrt(m (1 - m) / (n + 3))
``[2K, 3K)``    the confidence width, 1 / sqrt(n + 1)
``3K``          the progress, t / T
the K * K after the disclosed graph, row-major, if the observation has one
=============== ===================================================================

The mean and the width give back S and n. No entry's scale depends on K or T, so one policy can
read problems of any size.

Where losses can leave [0, 1], the mean is (S + 1/2) / (n + 1), and the deviations are left out.
"""

import math
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Space
from numpy.typing import NDArray

from fbg_gym.arrays import Arms, Bits, Flags, Floats, Losses
from fbg_gym.graphs.masks import CHUNK, chunk_end
from fbg_gym.kernels.jit import kernel

Stats = NDArray[np.float32]
Bounds = tuple[float, float] | None
"""The least and the greatest loss, or None for losses in [0, 1]."""
PER_ARM = 3


def arm_ranges(bounds: Bounds = None) -> list[tuple[float, float]]:
    """The least and the greatest value of each of an arm's statistics."""
    if bounds is None:
        return [(0, 1), (0, 0.5), (0, 1)]
    low, high = bounds
    return [(min(low, 0.5), max(high, 0.5)), (0, 1)]


def stats_space(n_arms: int, with_graph: bool, bounds: Bounds = None) -> Box:
    """The space. Its bound on the deviations tells it from a flattened round of the same size."""
    ranges = arm_ranges(bounds)
    sizes = [n_arms] * len(ranges) + [1 + with_graph * n_arms**2]
    low, high = np.array([*ranges, (0, 1)], np.float32).T
    return Box(low.repeat(sizes), high.repeat(sizes))


def has_graph(space: Space[Any], n_arms: int) -> bool:
    """Whether a space of statistics is long enough to hold a graph."""
    return space.shape == (PER_ARM * n_arms + 1 + n_arms**2,)


def is_stats(space: Space[Any], n_arms: int) -> bool:
    """Whether this is the space of statistics for that many arms, with a graph or without."""
    return stats_space(n_arms, has_graph(space, n_arms)) == space


def initial_stats(n_arms: int, bounds: Bounds = None) -> Stats:
    """The statistics and the progress before round 1."""
    prior = [1 / 2, math.sqrt(1 / 12), 1] if bounds is None else [1 / 2, 1]
    return np.append(np.repeat(prior, n_arms), 0).astype(np.float32)


@kernel
def record(sums: Floats, stats: Stats, arm: int, loss: float) -> None:
    """Add a revealed loss to ``sums``, which holds each arm's S and n, and refresh ``stats``."""
    n_arms = len(sums)
    sums[arm, 0] += float(loss)
    sums[arm, 1] += 1.0
    total = sums[arm, 0]
    count = sums[arm, 1]
    width = 1.0 / math.sqrt(count + 1.0)
    if len(stats) > PER_ARM * n_arms:
        mean = (total + 1.0) / (count + 2.0)
        stats[arm] = mean
        stats[n_arms + arm] = math.sqrt(mean * (1.0 - mean) / (count + 3.0))
        stats[2 * n_arms + arm] = width
    else:  # The shorter layout, for losses that can leave [0, 1].
        stats[arm] = (total + 0.5) / (count + 1.0)
        stats[n_arms + arm] = width


@kernel
def record_round(sums: Floats, stats: Stats, arms: Arms, losses: Floats, progress: float) -> None:
    """Add all that one round revealed."""
    for j in range(len(arms)):
        record(sums, stats, int(arms[j]), losses[j])
    stats[-1] = progress


@kernel
def record_all(sums: Floats, stats: Stats, active: Flags, observed: Bits, losses: Losses) -> None:
    """Count the losses that the last round of each active copy revealed."""
    for e in range(len(active)):
        mask = observed[e]
        for start in range(0, len(mask) if active[e] else 0, CHUNK):
            for arm in range(start, chunk_end(mask, start)):
                if mask[arm]:
                    record(sums[e], stats[e], arm, losses[e, arm])
