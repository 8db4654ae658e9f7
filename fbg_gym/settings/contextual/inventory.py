"""Stocking a shop whose demand depends on the kind of day."""

from typing import Any

import numpy as np

from fbg_gym.arrays import Floats, Ints, Losses
from fbg_gym.errors import check_int
from fbg_gym.graphs.graph import FeedbackGraph
from fbg_gym.kernels.jit import kernel
from fbg_gym.kernels.random import below, fold, unit
from fbg_gym.limits import MAX_DENSE_ARMS
from fbg_gym.seeding import Setup, setting_key
from fbg_gym.settings.contextual.base import ContextualEnv
from fbg_gym.settings.contextual.rounds import ContextualLosses, ContextualProcess

_KINDS = 4
_STEP = 0.2
_SPAN = 0.4
"""On a day of kind k, demand is uniform from ``k * _STEP`` to ``_SPAN`` above that."""


class ContextualInventory(ContextualEnv):
    """Choose the day's stock, and learn what every smaller stock would have sold.

    After the inventory example of Zhang, Zhang, Vrousgou, Luo and Mineiro (2023); the numbers are
    ours. The arms are stock levels a, evenly spaced from 0 to 1. A day is one of four equally
    likely kinds k = 0..3, which the ``features`` show as four 0/1 flags. Its demand d is
    0.2 k + Uniform(0, 0.4), and the loss is 3/4 + a/4 - min(a, d). Sales show demand up to the
    stock, so a level reveals all lower ones.

    Regret is against the best level for each kind of day. By default there are 11 levels and
    2,000 rounds.
    """

    default_arms = 11
    default_horizon = 2000
    own_parts = ("graph", "losses")

    def __init__(self, *, n_arms: int | None = None, **options: Any) -> None:
        self._refuse_own_parts(options)
        k = check_int("n_arms", self.default_arms if n_arms is None else n_arms, 2, MAX_DENSE_ARMS)
        levels = np.arange(k) / (k - 1)
        labels = levels.round(10).tolist()
        graph = FeedbackGraph.from_edges(k, *np.tril_indices(k), labels=labels)
        super().__init__(graph, _Demand(levels), **options)


class _Demand(ContextualProcess):
    feature_names = tuple(f"kind={kind}" for kind in range(_KINDS))

    def __init__(self, levels: Floats) -> None:
        self._levels, self.n_arms = levels, len(levels)

    def start(self, setup: Setup) -> ContextualLosses:
        return _Days(_loss, _mean, self._levels, setup)


class _Days(ContextualLosses):
    def features(self, first: int, count: int) -> Losses:
        kinds = np.empty(count, np.int64)
        _fill_kinds(self.key, first, kinds)
        return np.eye(_KINDS, dtype=np.float32)[kinds]


@kernel
def _kind(key: int, t: int) -> int:
    return below(setting_key(key, t), _KINDS)


@kernel
def _fill_kinds(key: int, first: int, kinds: Ints) -> None:
    for i in range(len(kinds)):
        kinds[i] = _kind(key, first + i)


@kernel
def _loss(levels: Floats, key: int, t: int, arm: int) -> np.float32:
    stock = levels[0, arm]
    demand = _STEP * _kind(key, t) + _SPAN * unit(fold(key, t))
    return np.float32(max(0.0, 0.75 + stock / 4 - min(stock, demand)))


@kernel
def _mean(levels: Floats, key: int, t: int, arm: int) -> np.float32:
    stock = levels[0, arm]
    least = _STEP * _kind(key, t)
    at_risk = min(max(stock - least, 0.0), _SPAN)
    sales = min(stock, least) + at_risk - at_risk**2 / (2 * _SPAN)
    return np.float32(0.75 + stock / 4 - sales)
