"""A labelled table as a game: each round shows a row, and the arms guess its class."""

from typing import Any, Literal

import numpy as np

from fbg_gym.arrays import Floats, Ints, Losses
from fbg_gym.errors import InputError, check_choice
from fbg_gym.kernels.jit import kernel
from fbg_gym.kernels.random import below, fold
from fbg_gym.seeding import Setup
from fbg_gym.settings.contextual.labelled import read_labelled
from fbg_gym.settings.contextual.rounds import ContextualLosses, ContextualProcess

Order = Literal["shuffle", "replay", "iid"]
ORDERS: tuple[Order, ...] = ("shuffle", "replay", "iid")


class Classification(ContextualProcess):
    """A loss of 1 for each wrong class. The options are those of the Contextual env."""

    def __init__(self, data: Any, *, order: Order = "shuffle", **options: Any) -> None:
        self.order = check_choice("order", order, ORDERS)
        table = read_labelled(data, **options)
        self._features, self._classes = table.features, table.classes
        self.feature_names = table.names
        self.labels = table.labels
        self.notes = table.notes
        self.n_arms = len(table.labels)
        self.n_rows = len(table.classes)
        self.iid = order == "iid"
        self.reach = float(max(table.features.max(), -table.features.min()))
        self._table = table

    def check_horizon(self, horizon: int) -> None:
        """Refuse to show rows again, which a learner could know by heart, unless that is asked."""
        if horizon > self.n_rows and not self.iid:
            raise InputError(
                f"The horizon is {horizon:,}, but the table has {self.n_rows:,} rows. Shorten it, "
                "or set order='iid' to draw rows with replacement."
            )

    def _reorder(self, columns: list[int]) -> None:
        self._classes = np.argsort(columns)[self._classes]

    def tables(self) -> list[Floats]:
        return [np.column_stack([self._features, self._table.classes])]

    def start(self, setup: Setup) -> ContextualLosses:
        params = [self._classes]
        if self.order == "shuffle":
            params.append(setup.noise_rng().permutation(self.n_rows))
        elif self.order == "replay":
            params.append(np.arange(self.n_rows))
        return _Rounds(self._features, np.array(params, np.float64), setup)


class _Rounds(ContextualLosses):
    kind = "mistakes"

    def __init__(self, features: Losses, params: Floats, setup: Setup) -> None:
        super().__init__(_loss, _loss, params, setup)
        self._features = features

    def features(self, first: int, count: int) -> Losses:
        rows = np.empty(count, np.int64)
        _fill_rows(self.params, self.key, first, rows)
        return self._features[rows]


@kernel
def _row(params: Floats, key: int, t: int) -> int:
    """``params`` holds each row's class and, unless rows are drawn, the order of the rows."""
    return below(fold(key, t), params.shape[1]) if len(params) == 1 else int(params[1, t - 1])


@kernel
def _fill_rows(params: Floats, key: int, first: int, rows: Ints) -> None:
    for i in range(len(rows)):
        rows[i] = _row(params, key, first + i)


@kernel
def _loss(params: Floats, key: int, t: int, arm: int) -> np.float32:
    return np.float32(params[0, _row(params, key, t)] != arm)
