"""Losses from the user's own Python function."""

import math
import zlib
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fbg_gym.arrays import Arms, Floats, Ints
from fbg_gym.callables import Calls, UserFunction
from fbg_gym.errors import InputError, check_flag, check_int
from fbg_gym.kernels.jit import kernel
from fbg_gym.labels import match_labels, pandas_labels
from fbg_gym.losses.checks import LARGEST_LOSS, finite_array, unit_array
from fbg_gym.losses.process import LossProcess, LossStream
from fbg_gym.losses.regret import Ledger, ledger_for
from fbg_gym.seeding import Setup


class LossFunction(LossProcess):
    """The base of losses from a function.

    Attributes:
        arm_names: The arms' names in order, to which a Series of losses is matched.
    """

    arm_names: Sequence[Hashable] | None = None

    def __init__(
        self, function: UserFunction, n_arms: int | None, means: ArrayLike | None, bounded: bool
    ) -> None:
        self._function = function
        self._columns: list[int] | None = None
        self._means = None
        self.oblivious = not function.adaptive
        self.n_arms = None if n_arms is None else check_int("n_arms", n_arms)
        if not check_flag("bounded", bounded):
            self.bounded = False
            self.variance = math.inf
        if means is not None:
            self._means = (unit_array if bounded else finite_array)("The means", means, ("arm",))
            if self.n_arms not in (None, len(self._means)):
                raise InputError(f"n_arms={n_arms} disagrees with the {len(self._means)} means.")
            self.n_arms = len(self._means)
            self.labels = pandas_labels(means)

    def _reorder(self, columns: list[int]) -> None:
        """The means have named the arms, and plain arrays of losses follow their order."""
        self._means = None if self._means is None else self._means[columns]
        self._columns = columns

    def start(self, setup: Setup) -> LossStream:
        calls = Calls(setup.n_arms, setup.horizon)
        calls.add(self._function, setup.noise_key)
        calls.arm_names = self.arm_names
        calls.readers["losses"] = _LossReader(self, calls, setup.n_arms)
        return CalledLosses(calls, setup.n_arms, self._means)


class Oblivious(LossFunction):
    """An adversary that does not see the learner's actions.

    Args:
        function: ``function(t, rng)`` returns the K losses of round t = 1, 2, ... It is called in
            the order of the rounds, perhaps ahead of play, and must draw from ``rng`` alone. Each
            episode gets a fresh copy, closure and globals included, so it may keep state.
        n_arms: K, unless the graph or the env gives it.
        means: The mean losses, if the rounds are i.i.d. Regret is then by these, not in hindsight.
        bounded: False allows any finite loss. Agents that need [0, 1] are then refused.

    Example:
        >>> alternating = Oblivious(lambda t, rng: [t % 2, 1 - t % 2], n_arms=2)
        >>> heavy = Oblivious(lambda t, rng: rng.standard_t(3, 2), means=[0, 0], bounded=False)
    """

    def __init__(
        self,
        function: Callable[[int, np.random.Generator], ArrayLike],
        *,
        n_arms: int | None = None,
        means: ArrayLike | None = None,
        bounded: bool = True,
    ) -> None:
        fix = " To see the learner's actions, wrap it in fbg_gym.losses.Adaptive."
        user = UserFunction("loss function", function, ("losses",), adaptive=False, fix=fix)
        super().__init__(user, n_arms, means, bounded)
        if means is not None:
            self.iid = True


class Adaptive(LossFunction):
    """An adversary that sees the arms played in earlier rounds, but not the current one.

    Regret is in hindsight, on the losses as they came: it does not ask what the adversary would
    have done against a fixed arm.

    Args:
        function: ``function(t, actions, rng)`` returns the K losses of round t = 1, 2, ...
            ``actions`` is a read-only array of the t - 1 earlier arms. Otherwise as for
            :class:`Oblivious`.
        n_arms: K, unless the graph or the env gives it.
        means: The mean losses before the adversary corrupts them. Regret is then pseudo-regret by
            these, and learners are still not promised i.i.d. losses.
        bounded: As for :class:`Oblivious`.
    """

    iid = False

    def __init__(
        self,
        function: Callable[[int, Ints, np.random.Generator], ArrayLike],
        *,
        n_arms: int | None = None,
        means: ArrayLike | None = None,
        bounded: bool = True,
    ) -> None:
        user = UserFunction("adaptive adversary", function, ("losses",), adaptive=True)
        super().__init__(user, n_arms, means, bounded)


class AdversaryLosses(LossFunction):
    """The losses of an env's ``adversary=``, which returns them together with the graph."""

    iid = False

    def __init__(self, function: Any, means: ArrayLike | None) -> None:
        user = UserFunction("adversary", function, ("losses", "graph"), adaptive=True)
        super().__init__(user, None, means, bounded=True)


class CalledLosses(LossStream):
    """One episode of a function's losses.

    Attributes:
        latest: All losses of the last round played, for the teacher's view.
    """

    calls: Calls

    def __init__(self, calls: Calls, n_arms: int, means: Floats | None) -> None:
        self.calls = calls
        self.means = means
        self._n_arms = n_arms
        self._unscored: list[Floats] = []

    def play(self, t: int, arm: int, arms: Arms) -> tuple[float, Floats]:
        self.note_played(t, (arm,))
        return self.latest.item(arm), self.latest[arms]

    def table(self, first: int, count: int) -> Floats:
        """All losses of ``count`` rounds from round ``first`` on. Rounds come in order."""
        block = self.calls.block(first, count)
        start = first - block.first
        rows: Floats = block.values["losses"][start : start + count]
        if len(rows) == count:
            return rows
        return np.concatenate([rows, self.table(block.last + 1, count - len(rows))])

    def note_played(self, first: int, actions: Any) -> None:
        """Take note of the arms played from round ``first`` on."""
        rows = self.table(first, len(actions))
        self.latest: Floats = rows[-1]
        if self.means is None:
            self._unscored.append(rows)
        if self.calls.adaptive:
            self.calls.note_actions(first, actions)

    def ledger(self) -> Ledger:
        return ledger_for(self.means, self._n_arms, self._take_rows)

    def _take_rows(self, first: int, count: int) -> Floats:
        rows = np.concatenate(self._unscored)
        self._unscored = [rows[count:]]
        return rows[:count]


@kernel
def table_loss(table: Floats, first: int, t: int, arm: int) -> np.float32:
    """The loss kernel of a table whose rows start at round ``first``."""
    return np.float32(table[t - first, arm])


class _LossReader:
    """Checks a function's losses, and makes a rounds x arms table of them."""

    def __init__(self, process: LossFunction, calls: Calls, n_arms: int) -> None:
        self._calls = calls
        self._shape = (n_arms,)
        self._columns = process._columns
        self._by_name = process.match == "name"
        self._bounded = process.bounded
        self._advice = "Rescale them, or pass bounded=False to Oblivious or Adaptive."
        if isinstance(process, AdversaryLosses):  # It has no such option.
            self._advice = "Rescale them."
        self._range = (0.0, 1.0) if process.bounded else (-LARGEST_LOSS, LARGEST_LOSS)
        self._orders: dict[tuple[Hashable, ...], list[int] | None] = {}

    def snapshot(self, t: int, value: Any) -> Any:
        if type(value) in (list, tuple):
            return list(value)
        losses = self._checked(t, value)
        order = self._order_of(value)
        if order is None:
            return losses
        if self._columns is not None:  # Undo what read does to every row.
            return losses[order][np.argsort(self._columns)]
        return losses[order]

    def read(self, first: int, values: list[Any], checksum: int) -> tuple[Floats, int]:
        table = _real_table(values)
        fits = table is not None and table.shape[1:] == self._shape
        if table is None or not fits or not _round_if_within(table, *self._range):
            rows = [self._checked(t, value) for t, value in enumerate(values, first)]
            table = np.array(rows, np.float32).astype(np.float64)
        if self._columns is not None:
            table = table.take(self._columns, axis=1)
        return table, zlib.crc32(table.data, checksum)

    def _checked(self, t: int, given: Any) -> Floats:
        what = f"The losses of round {t}"
        if self._bounded:
            losses = unit_array(what, given, ("arm",), self._advice)
        else:
            losses = finite_array(what, given, ("arm",))
        if losses.shape != self._shape:
            raise InputError(
                f"There are {len(losses)} losses in round {t}, but the problem has "
                f"{self._shape[0]} arms. Return one loss per arm, or set n_arms={len(losses)}."
            )
        return losses

    def _order_of(self, given: Any) -> list[int] | None:
        """For each arm, its place in a Series that names the arms."""
        names = pandas_labels(given) if self._by_name else None
        if names is None:
            return None
        if names not in self._orders:
            order = match_labels(self._calls.arm_names or range(len(names)), names)
            if order is None:  # The arms are only numbered, so the first Series names them.
                order = match_labels(next(iter(self._orders), names), names)
            self._orders[names] = order
        return self._orders[names]


def _real_table(rows: list[Any]) -> Floats | None:
    """The rows as a new array of floats, or None if they are ragged or not real numbers."""
    try:
        table = np.array(rows)
    except ValueError:
        return None
    return table.astype(np.float64, copy=False) if table.dtype.kind in "biuf" else None


@kernel
def _round_if_within(table: Floats, low: float, high: float) -> bool:
    """Round ``table`` to float32 precision, and say whether all of it lay in the range."""
    within = True
    for row in range(table.shape[0]):
        for arm in range(table.shape[1]):
            within &= low <= table[row, arm] <= high
            table[row, arm] = np.float32(table[row, arm])
    return within
