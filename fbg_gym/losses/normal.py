"""Gaussian losses, which are not bounded."""

import math

import numpy as np
from numpy.typing import ArrayLike

from fbg_gym.arrays import Floats
from fbg_gym.errors import InputError, check_real
from fbg_gym.kernels.jit import inlined, kernel
from fbg_gym.kernels.random import fold
from fbg_gym.kernels.samplers import normal
from fbg_gym.losses.process import KernelLosses
from fbg_gym.losses.stochastic import WithMeans
from fbg_gym.seeding import Setup

TAIL = 40
"""Deviations. A normal draw beyond them has a chance below the least positive float."""


class Normal(WithMeans):
    """Each arm's loss is Normal(its mean, sigma^2), independently of all else.

    Losses are never clipped, so agents that need them in [0, 1] are refused. Learners are told
    sigma^2 as ``problem.variance``. String form: ``"normal:sigma=1"``.

    Args:
        means: Any real means. Otherwise they are set as for :class:`Bernoulli`.
        sigma: The standard deviation of every arm's loss.

    Attributes:
        reach: No loss is larger in size.
    """

    bounded = False
    independent_arms = True

    def __init__(
        self,
        means: ArrayLike | None = None,
        sigma: float = 1.0,
        *,
        gap: float | None = None,
        base: float | None = None,
    ) -> None:
        super().__init__(means, gap=gap, base=base)
        self.sigma = check_real("sigma", sigma, 1e-6, 1e12)
        self.variance = self.sigma**2
        size = 1.0
        if self._means is not None:
            size = np.abs(self._means).max()
        elif self._gap is not None:
            size = max(abs(self._base), abs(self._base - self._gap))
        if size > 1e6 * self.sigma:
            raise InputError(
                f"Losses have float32 precision, in which sigma={sigma:g} is lost beside a mean of "
                f"size {size:g}. Subtract a constant from the means, or raise sigma."
            )
        self.reach = max(1, math.ceil(size)) + TAIL * self.sigma

    def start(self, setup: Setup) -> KernelLosses:
        means = self._draw_means(setup)
        params = np.array([means, np.full(setup.n_arms, self.sigma)])
        return KernelLosses(_normal_loss, params, setup, means)


@inlined
def standard_noise(key: int, t: int, arm: int) -> float:
    """An arm's standard normal draw in round t."""
    return normal(fold(fold(key, t), arm))


@kernel
def _normal_loss(params: Floats, key: int, t: int, arm: int) -> np.float32:
    return np.float32(params[0, arm] + params[1, arm] * standard_noise(key, t, arm))
