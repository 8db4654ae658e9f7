"""Losses from the user's own Python function."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fbg_gym.arrays import Arms, Floats, Ints, Losses
from fbg_gym.callables import check_arguments, check_repeatable, fresh_copy, snapshot
from fbg_gym.errors import InputError, check_int
from fbg_gym.losses.checks import unit_array
from fbg_gym.losses.process import LossProcess, LossStream
from fbg_gym.losses.regret import Ledger, ledger_for
from fbg_gym.seeding import Setup


class Oblivious(LossProcess):
    """An adversary that does not see the learner's actions.

    Args:
        function: ``function(t, rng)`` returns the K losses of round t = 1, 2, ... It is called
            once a round, in order. It must draw from ``rng`` alone. Each episode gets a fresh
            copy, closure and globals included, so it may keep state.
        n_arms: K, unless the graph or the env gives it.
        means: The mean losses, if the rounds are i.i.d. Regret is then by these, not in hindsight.

    Example:
        >>> alternating = Oblivious(lambda t, rng: [t % 2, 1 - t % 2], n_arms=2)
    """

    def __init__(
        self,
        function: Callable[[int, np.random.Generator], ArrayLike],
        *,
        n_arms: int | None = None,
        means: ArrayLike | None = None,
    ) -> None:
        fix = " To see the learner's actions, wrap it in fbg_gym.losses.Adaptive."
        check_arguments("The loss function", function, ("t", "rng"), fix)
        self._function = snapshot(function)
        check_repeatable("The loss function", function, lambda f, t, rng: _bytes(f(t, rng)))
        self._means = None if means is None else unit_array("The means", means, ("arm",))
        self.n_arms = None if n_arms is None else check_int("n_arms", n_arms)
        if self._means is not None:
            if self.n_arms not in (None, len(self._means)):
                raise InputError(f"n_arms={n_arms} disagrees with the {len(self._means)} means.")
            self.n_arms, self.iid = len(self._means), True

    def start(self, setup: Setup) -> LossStream:
        return _CalledLosses(self._function, setup, adaptive=False, means=self._means)


class Adaptive(LossProcess):
    """An adversary that sees the arms played in earlier rounds, but not the current one.

    Regret is in hindsight, on the losses as they came: it does not ask what the adversary would
    have done against a fixed arm.

    Args:
        function: ``function(t, actions, rng)`` returns the K losses of round t = 1, 2, ...
            ``actions`` is a read-only array of the t - 1 earlier arms. Otherwise as for
            :class:`Oblivious`.
        n_arms: K, unless the graph or the env gives it.
    """

    iid = False
    oblivious = False

    def __init__(
        self,
        function: Callable[[int, Ints, np.random.Generator], ArrayLike],
        *,
        n_arms: int | None = None,
    ) -> None:
        check_arguments("The adaptive adversary", function, ("t", "actions", "rng"))
        self._function = snapshot(function)
        check_repeatable(
            "The adaptive adversary",
            function,
            lambda f, t, rng: _bytes(f(t, np.zeros(t - 1, np.int64), rng)),
        )
        self.n_arms = None if n_arms is None else check_int("n_arms", n_arms)

    def start(self, setup: Setup) -> LossStream:
        return _CalledLosses(self._function, setup, adaptive=True)


def _bytes(losses: ArrayLike) -> bytes:
    return np.asarray(losses, np.float32).tobytes()


class _CalledLosses(LossStream):
    def __init__(
        self,
        function: Callable[..., Any],
        setup: Setup,
        adaptive: bool,
        means: Floats | None = None,
    ) -> None:
        self.means = means
        self._function = fresh_copy("The loss function", function)
        self._n_arms = setup.n_arms
        self._rng = setup.noise_rng()
        self._actions = np.zeros(16, np.int64) if adaptive else None
        self._unscored: list[Losses] = []

    def play(self, t: int, arm: int, arms: Arms) -> tuple[float, Losses]:
        if self._actions is None:
            values = self._function(t, self._rng)
        else:
            if t > len(self._actions):
                self._actions = np.pad(self._actions, (0, t))
            earlier = self._actions[: t - 1]
            earlier.flags.writeable = False
            values = self._function(t, earlier, self._rng)
            self._actions[t - 1] = arm
        losses = unit_array(f"The losses of round {t}", values, ("arm",)).astype(np.float32)
        if len(losses) != self._n_arms:
            raise InputError(
                f"The loss function gave {len(losses)} losses in round {t}, but the problem has "
                f"{self._n_arms} arms. Return one loss per arm, or set n_arms={len(losses)}."
            )
        self.latest = losses  # For the teacher's view.
        if self.means is None:
            self._unscored.append(losses)
        return float(losses[arm]), losses[arms]

    def ledger(self) -> Ledger:
        return ledger_for(self.means, self._n_arms, self._take_rows)

    def _take_rows(self, first: int, count: int) -> Losses:
        rows = self._unscored[:count]
        self._unscored = self._unscored[count:]
        return np.stack(rows)
