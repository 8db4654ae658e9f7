"""Each arm's number of observations and mean loss, which many rules start from."""

from typing import NamedTuple

import numpy as np

from fbg_agents.compiled import Seen
from fbg_gym.arrays import Floats
from fbg_gym.kernels.jit import inlined


class Averages(NamedTuple):
    counts: Floats
    total: Floats
    mean: Floats  # -inf until the arm is observed, so that it is tried first.


def no_averages(n_arms: int) -> Averages:
    """Those of a learner that has observed nothing."""
    return Averages(np.zeros(n_arms), np.zeros(n_arms), np.full(n_arms, -np.inf))


@inlined
def observe(averages: Averages, i: int, loss: float) -> None:
    """Count one loss of arm i."""
    at = np.uint32(i)  # Unsigned, which spares the test for a negative index.
    n, total = averages.counts[at] + 1.0, averages.total[at] + loss
    averages.counts[at], averages.total[at], averages.mean[at] = n, total, total / n


@inlined
def observe_revealed(averages: Averages, seen: Seen) -> None:
    """Count every loss of a round."""
    for j in range(len(seen.arms)):
        observe(averages, seen.arms[j], np.float64(seen.losses[j]))
