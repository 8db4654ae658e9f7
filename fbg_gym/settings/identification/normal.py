"""Gaussian losses of one known deviation, and their statistics as an observation."""

import math
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from fbg_gym.arrays import Floats
from fbg_gym.envs.observations import Observer
from fbg_gym.errors import InputError, check_real
from fbg_gym.graphs.graph import FeedbackGraph
from fbg_gym.kernels.jit import kernel
from fbg_gym.kernels.random import fold
from fbg_gym.kernels.samplers import normal
from fbg_gym.labels import pandas_labels
from fbg_gym.losses.process import KernelLosses, LossProcess
from fbg_gym.records import Feedback
from fbg_gym.seeding import Setup

_TAIL = 40
"""Deviations. A normal draw beyond them has a chance below the least positive float."""


def checked_means(means: ArrayLike) -> Floats:
    """``means`` as a new array of one finite number per arm."""
    try:
        array = np.array(means, np.float64)
    except (TypeError, ValueError):
        array = np.zeros(0)
    if array.ndim != 1 or not array.size or not np.isfinite(array).all():
        raise InputError(f"means must be a list of one finite number per arm, got {means!r}.")
    return array


class NormalLosses(LossProcess):
    """Each arm's loss is Normal(its mean, sigma^2), independently of all else.

    Attributes:
        reach: No loss is larger in size.
    """

    iid = independent_arms = True

    def __init__(self, means: ArrayLike, sigma: float) -> None:
        self._means = checked_means(means)
        self.sigma = check_real("sigma", sigma, 1e-6, 1e6)
        self.n_arms = len(self._means)
        self.labels = pandas_labels(means) or None
        if (size := np.abs(self._means).max()) > 1e4 * self.sigma:
            raise InputError(
                f"Losses have float32 precision, in which sigma={sigma:g} is lost beside a mean of "
                f"size {size:g}. Subtract a constant from the means, or raise sigma."
            )
        self.reach = max(1, math.ceil(size)) + _TAIL * self.sigma

    def _reorder(self, columns: list[int]) -> None:
        self._means = self._means[columns]

    def start(self, setup: Setup) -> KernelLosses:
        params = np.stack([self._means, np.full(setup.n_arms, self.sigma)])
        return KernelLosses(_normal_loss, params, setup, self._means.copy())


@kernel
def _normal_loss(params: Floats, key: int, t: int, arm: int) -> np.float32:
    return np.float32(params[0, arm] + params[1, arm] * normal(fold(fold(key, t), arm)))


class NormalStats(Observer):
    """K means (S + 1/2) / (n + 1), K widths 1 / sqrt(n + 1), the progress, and any graph."""

    def __init__(self, n_arms: int, horizon: int, with_graph: bool, reach: float) -> None:
        super().__init__(n_arms, horizon, with_graph)
        sizes = [n_arms, n_arms + 1 + with_graph * n_arms**2]
        low, high = np.repeat([[-reach, 0], [reach, 1]], sizes, axis=1).astype(np.float32)
        self.space = spaces.Box(low, high)
        self._sums = np.full(n_arms, 0.5)
        self._counts = np.ones(n_arms)

    def observe(self, feedback: Feedback | None, graph: FeedbackGraph | None) -> Any:
        if feedback is None:
            self._sums[:], self._counts[:] = 0.5, 1.0
        else:
            self._sums[feedback.arms] += feedback.losses
            self._counts[feedback.arms] += 1
        progress = 0.0 if feedback is None else feedback.t / self.horizon
        parts: list[Any] = [self._sums / self._counts, self._counts**-0.5, [progress]]
        if self.with_graph:
            parts.append(self.flat_graph(graph))
        return np.concatenate(parts, dtype=np.float32)
