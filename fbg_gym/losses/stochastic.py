"""Independent, identically distributed losses."""

import math
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike

from fbg_gym.arguments import KeepsArguments
from fbg_gym.arrays import Floats
from fbg_gym.errors import InputError, check_real
from fbg_gym.kernels.jit import inlined, kernel
from fbg_gym.kernels.random import fold, unit
from fbg_gym.kernels.samplers import beta, normal
from fbg_gym.labels import pandas_labels
from fbg_gym.losses.checks import finite_array, unit_array
from fbg_gym.losses.process import KernelLosses, LossProcess
from fbg_gym.seeding import Setup


class WithMeans(LossProcess, KeepsArguments):
    """Losses around means that are given, or drawn for each episode."""

    iid = True

    def __init__(
        self, means: ArrayLike | None = None, *, gap: float | None = None, base: float | None = None
    ) -> None:
        if means is not None and gap is not None:
            raise InputError("Give either means or gap, not both.")
        if base is not None and gap is None:
            raise InputError(f"base={base!r} is the mean of all arms but the best; give gap too.")
        checked = unit_array if self.bounded else finite_array
        low, high = (0, 1) if self.bounded else (-math.inf, math.inf)
        self._means = None if means is None else checked("The means", means, ("arm",))
        self._base = 0.5 if base is None else check_real("base", base, low, high)
        self._gap = None if gap is None else check_real("gap", gap, 0, self._base - low)
        self.n_arms = None if self._means is None else len(self._means)
        if labels := pandas_labels(means):
            self.labels = labels

    def _reorder(self, columns: list[int]) -> None:
        self._means = None if self._means is None else self._means[columns]

    def _draw_means(self, setup: Setup) -> Floats:
        if self._means is not None:
            return self._means.copy()
        if self._gap is None:
            return setup.instance_uniforms(setup.n_arms)
        means = np.full(setup.n_arms, self._base)
        means[setup.instance_rng().integers(setup.n_arms)] -= self._gap
        return means


class Bernoulli(WithMeans):
    """Each arm's loss is 1 with its own probability, else 0, independently of all else.

    String forms: ``"bernoulli"``, ``"bernoulli:0.3,0.6,0.6"``, ``"bernoulli:gap=0.2"``.

    Args:
        means: One mean per arm. By default each episode draws them uniformly from [0, 1]. The
            index of a Series names the arms.
        gap: In place of ``means``: one arm, drawn each episode, is better than the rest by this.
        base: With ``gap``, the mean of the other arms; 0.5 by default.
    """

    independent_arms = True

    def start(self, setup: Setup) -> KernelLosses:
        means = self._draw_means(setup)
        return KernelLosses(bernoulli_loss, means, setup, means)


@kernel
def bernoulli_loss(means: Floats, key: int, t: int, arm: int) -> np.float32:
    return coin(fold(key, t), arm, means[0, arm])


@inlined
def coin(round_key: int, arm: int, mean: float) -> np.float32:
    """An arm's Bernoulli loss in the round that has this key."""
    return np.float32(1) if unit(fold(round_key, arm)) < mean else np.float32(0)


class Beta(WithMeans):
    """The loss of an arm with mean m is Beta(c m, c (1 - m)), of variance m (1 - m) / (c + 1).

    String form: ``"beta:concentration=10"``. The means are set as for :class:`Bernoulli`.

    Args:
        concentration: c, above zero.
    """

    independent_arms = True

    def __init__(
        self,
        means: ArrayLike | None = None,
        *,
        concentration: float = 4.0,
        gap: float | None = None,
        base: float | None = None,
    ) -> None:
        super().__init__(means, gap=gap, base=base)
        self._concentration = check_real("concentration", concentration, 0, above=True)

    def start(self, setup: Setup) -> KernelLosses:
        means = self._draw_means(setup)
        shapes = self._concentration * np.stack([means, 1 - means])
        return KernelLosses(_beta_loss, shapes, setup, means)


@kernel
def _beta_loss(shapes: Floats, key: int, t: int, arm: int) -> np.float32:
    a = shapes[0, arm]
    b = shapes[1, arm]
    if a == 0.0 or b == 0.0:
        return np.float32(b == 0.0)
    return np.float32(beta(fold(fold(key, t), arm), a, b))


class Correlated(WithMeans):
    """Bernoulli losses that tend to be high together: a Gaussian copula with one shared factor.

    String form: ``"correlated:rho=0.8"``. The means are set as for :class:`Bernoulli`.

    Args:
        rho: The correlation, in [0, 1], of the normal variables behind any two arms.
    """

    def __init__(
        self,
        means: ArrayLike | None = None,
        *,
        rho: float = 0.5,
        gap: float | None = None,
        base: float | None = None,
    ) -> None:
        super().__init__(means, gap=gap, base=base)
        self._rho = check_real("rho", rho, 0, 1)

    def start(self, setup: Setup) -> KernelLosses:
        means = self._draw_means(setup)
        quantile = NormalDist().inv_cdf
        cuts = [quantile(m) if 0 < m < 1 else math.copysign(math.inf, m - 0.5) for m in means]
        params = np.stack([cuts, np.full(setup.n_arms, self._rho)])
        return KernelLosses(_correlated_loss, params, setup, means)


@kernel
def _correlated_loss(params: Floats, key: int, t: int, arm: int) -> np.float32:
    cut = params[0, arm]
    rho = params[1, arm]
    shared = normal(fold(fold(key, t), 0))
    own = normal(fold(fold(key, t), arm + 1))
    return np.float32(math.sqrt(rho) * shared + math.sqrt(1.0 - rho) * own < cut)
