"""Losses given as a table."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from fbg_gym.arrays import Floats, Losses
from fbg_gym.errors import check_choice
from fbg_gym.io.sharing import shared
from fbg_gym.kernels.jit import kernel
from fbg_gym.kernels.random import below, fold
from fbg_gym.labels import checked_labels, in_order_of, pandas_labels, refuse_missing_labels
from fbg_gym.limits import check_table_size
from fbg_gym.losses.checks import unit_array
from fbg_gym.losses.process import KernelLosses, LossProcess
from fbg_gym.seeding import Setup

Order = Literal["replay", "iid"]
ORDERS: tuple[Order, ...] = ("replay", "iid")


class Table(LossProcess):
    """Losses from a rounds x arms table.

    Args:
        losses: The table, with values in [0, 1]. They are kept to float32 precision.
        labels: One name per arm. If the graph names its arms too, they are matched by name.
            By default, the columns of a DataFrame, or the index of rows that are Series.
        order: ``"replay"`` plays the rows in order, so the horizon is their number and regret is
            in hindsight. ``"iid"`` draws a row each round, for any horizon, with pseudo-regret
            by the column means.
        notes: What was assumed in reading the table; results repeat it.
    """

    def __init__(
        self,
        losses: ArrayLike,
        *,
        labels: Iterable[Hashable] | None = None,
        order: Order = "replay",
        notes: Iterable[str] = (),
    ) -> None:
        losses = _aligned(losses)
        check_table_size("The loss table", getattr(losses, "size", 0))
        self._rows = unit_array("The loss table", losses, ("round", "arm"))
        self._rows[:] = self._rows.astype(np.float32)
        self.order = check_choice("order", order, ORDERS)
        self.iid = order == "iid"
        self.n_arms = self._rows.shape[1]
        self.horizon = None if self.iid else len(self._rows)
        self.labels = checked_labels(labels, self._rows.shape[1]) or pandas_labels(losses)
        self.notes = tuple(notes)
        self._means = self._rows.mean(axis=0) if self.iid else None

    @property
    def losses(self) -> Losses:
        """A copy of the table."""
        return self._rows.astype(np.float32)

    def _reorder(self, columns: list[int]) -> None:
        self._rows = _with_columns(self._rows, tuple(map(int, columns)))
        self._means = None if self._means is None else self._means[columns]

    def tables(self) -> list[Floats]:
        return [self._rows]

    def start(self, setup: Setup) -> KernelLosses:
        loss = _drawn_loss if self.iid else _replayed_loss
        return KernelLosses(loss, self._rows, setup, self._means)


def _aligned(losses: Any) -> Any:
    """Rows that are Series as a DataFrame, in which each name has its column."""
    if not isinstance(losses, list | tuple) or not losses or pandas_labels(losses[0]) is None:
        return losses
    import pandas as pd

    names = list(losses[0].index)
    rows = [np.asarray(in_order_of(names, row)) for row in losses]
    return pd.DataFrame(unit_array("The loss table", rows, ("round", "arm")), columns=names)


@shared
def _with_columns(rows: Floats, columns: tuple[int, ...]) -> Floats:
    in_order = columns == tuple(range(rows.shape[1]))
    return rows if in_order else np.ascontiguousarray(rows[:, columns])


class Log(Table):
    """Losses from a log with one row per loss. Each arm draws i.i.d. from its own rows.

    Args:
        arms: The arm of each row. Arms follow these numbers in increasing order, or these names
            in order of first appearance.
        losses: The loss of each row, in [0, 1].
        notes: As for :class:`Table`.
    """

    independent_arms = True

    def __init__(
        self, arms: Sequence[Hashable], losses: ArrayLike, *, notes: Iterable[str] = ()
    ) -> None:
        super().__init__(np.reshape(losses, (-1, 1)), order="iid", notes=notes)
        names: list[Any] = list(dict.fromkeys(arms))
        refuse_missing_labels(names, "The log")
        self.labels = tuple(sorted(names) if all(isinstance(n, int) for n in names) else names)
        self.n_arms = len(names)
        arm_of = {name: arm for arm, name in enumerate(self.labels)}
        self._owners = np.array([arm_of[name] for name in arms])

    def _reorder(self, columns: list[int]) -> None:
        self._owners = np.argsort(columns)[self._owners]

    def tables(self) -> list[Floats]:
        """Each loss beside its arm's number of rows, which no order of the arms changes."""
        return [np.column_stack([self._rows, np.bincount(self._owners)[self._owners]])]

    def start(self, setup: Setup) -> KernelLosses:
        losses = self._rows[:, 0]
        sizes = np.bincount(self._owners)
        bounds = len(sizes) + 1 + np.append(0, sizes.cumsum())
        params = np.append(bounds, losses[self._owners.argsort(kind="stable")])
        return KernelLosses(_logged_loss, params, setup, np.bincount(self._owners, losses) / sizes)


@kernel
def _logged_loss(params: Floats, key: int, t: int, arm: int) -> np.float32:
    """``params`` is one row: where each arm's losses start in it, and then the losses."""
    first = int(params[0, arm])
    end = int(params[0, arm + 1])
    return np.float32(params[0, first + int(below(fold(fold(key, t), arm), end - first))])


@kernel
def _replayed_loss(rows: Floats, key: int, t: int, arm: int) -> np.float32:
    return np.float32(rows[t - 1, arm])


@kernel
def _drawn_loss(rows: Floats, key: int, t: int, arm: int) -> np.float32:
    return np.float32(rows[below(fold(key, t), len(rows)), arm])
