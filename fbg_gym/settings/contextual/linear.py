"""Bernoulli losses whose means are linear in the features."""

import math

import numpy as np

from fbg_gym.arrays import Floats, Losses
from fbg_gym.errors import check_int
from fbg_gym.kernels.jit import kernel
from fbg_gym.kernels.random import fold, unit
from fbg_gym.kernels.samplers import normal
from fbg_gym.limits import check_table_size
from fbg_gym.seeding import Setup, setting_key
from fbg_gym.settings.contextual.rounds import ContextualLosses, ContextualProcess


class Linear(ContextualProcess):
    """Features x on the unit sphere, and means 1/2 + w(v).x with each w(v) of length 1/2."""

    def __init__(self, n_features: int) -> None:
        count = check_int("n_features", n_features, 1, 100_000)
        self.feature_names = tuple(f"x{j + 1}" for j in range(count))

    def start(self, setup: Setup) -> ContextualLosses:
        shape = setup.n_arms, len(self.feature_names)
        check_table_size("The model's table of arms x features", math.prod(shape))
        weights = setup.instance_rng().standard_normal(shape)
        weights /= 2 * np.linalg.norm(weights, axis=1, keepdims=True)
        return _Rounds(_loss, _mean, weights, setup)


class _Rounds(ContextualLosses):
    def features(self, first: int, count: int) -> Losses:
        normals = np.empty((count, self.params.shape[1]))
        _fill_directions(self.key, first, normals)
        return normals.astype(np.float32)


@kernel
def _fill_directions(key: int, first: int, out: Floats) -> None:
    for i in range(out.shape[0]):
        round_key, square = setting_key(key, first + i), 0.0
        for j in range(out.shape[1]):
            out[i, j] = normal(fold(round_key, j))
            square += out[i, j] ** 2
        for j in range(out.shape[1]):
            out[i, j] /= math.sqrt(square)


@kernel
def _mean(weights: Floats, key: int, t: int, arm: int) -> np.float32:
    round_key = setting_key(key, t)
    product = 0.0
    square = 0.0
    for j in range(weights.shape[1]):
        z = normal(fold(round_key, j))
        product, square = product + weights[arm, j] * z, square + z * z
    return np.float32(0.5 + product / math.sqrt(square))


@kernel
def _loss(weights: Floats, key: int, t: int, arm: int) -> np.float32:
    return np.float32(unit(fold(fold(key, t), arm)) < float(_mean(weights, key, t, arm)))
