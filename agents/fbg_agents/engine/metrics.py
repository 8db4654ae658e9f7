"""What can be measured in a run. Each metric turns the run's blocks of actions into one array.

There are three ways to add one, and each touches one file.

- For every problem: subclass :class:`Metric` here, and list it in ``BUILT_IN``.
- For one setting: return a :class:`fbg_gym.losses.regret.Measure` from its ledger's
  ``measures()``. The ledger is handed every action, whoever plays. A measure with ``shown=True``
  is recorded unasked, and gets a column in every summary; a line of text under the summary is
  one of the game's ``notes``. A measure takes the place of a built-in metric of the same name.
- For one agent: return it from the agent's ``metrics()``, and if more of it is better, list
  it in the agent's ``more_is_better``.

A run may end before the horizon, with a last action of K or more that is no arm. Its curves then
keep their last value, and ``actions`` is filled up with -1.
"""

import time
from collections.abc import Collection, Mapping
from typing import Any, ClassVar, Protocol

import numpy as np
from numpy.typing import NDArray

from fbg_agents.engine.outcomes import Replay
from fbg_agents.engine.task import Task
from fbg_gym.arrays import Floats, Ints
from fbg_gym.errors import InputError
from fbg_gym.game import Episode
from fbg_gym.losses.regret import DYNAMIC_REGRET, Measure

Axes = tuple[str, ...]
"""What the axes after the seeds run over: "t" (the checkpoints), "arm" or "round"."""


class RunSoFar(Protocol):
    """What a metric reads of a run. ``recorders.Recorder`` describes these attributes."""

    task: Task
    episode: Any
    t: int
    actions: Ints
    regret: Floats
    passed: slice
    places: Ints
    replay: Replay
    reported: Mapping[str, Any]
    overhead: float
    share: float


class Metric:
    """Measures one run, of which ``run`` holds the latest block."""

    axes: ClassVar[Axes] = ()
    more_is_better: ClassVar[bool] = False
    """Whether a larger value is the better one. Tuning, tables and the worst run follow it."""
    replays = False
    """Whether it asks ``run.replay`` what was paid or revealed."""

    def __init__(self, run: RunSoFar) -> None:
        self.start(run)

    @staticmethod
    def refusal(episode: Any) -> str | None:
        """Why the problem of ``episode`` has no such metric, or None if it has."""
        return None

    def start(self, run: RunSoFar) -> None:
        """Get ready for round 1."""

    def add(self, run: RunSoFar) -> None:
        """Take in the latest block."""

    def result(self, run: RunSoFar) -> NDArray[Any] | None:
        """The measurement, or None if this player gives none."""
        raise NotImplementedError


class Curve(Metric):
    """A number that each round has, kept at the checkpoints."""

    axes = ("t",)

    def start(self, run: RunSoFar) -> None:
        self._curve, self._last = np.empty(len(run.task.checkpoints)), 0.0

    def values(self, run: RunSoFar) -> Floats:
        """Its value after each round of the latest block."""
        raise NotImplementedError

    def add(self, run: RunSoFar) -> None:
        values = self.values(run)
        self._curve[run.passed] = values[run.places]
        self._last = values[-1]

    def result(self, run: RunSoFar) -> Floats:
        self._curve[run.passed.stop :] = self._last
        return self._curve


class Regret(Curve):
    """The regret that the problem's ledger keeps. Every run has it."""

    def values(self, run: RunSoFar) -> Floats:
        return run.regret


class DynamicRegret(Regret):
    """Regret against each round's best arm. A ledger with another comparator brings its own."""

    @staticmethod
    def refusal(episode: Any) -> str | None:
        if not isinstance(episode, Episode):
            return "its regret is against the best policy"
        return "it scores an answer, and no losses" if episode.game.facts.takes_answers else None


class Loss(Curve):
    """All that the learner has paid, which is minus the sum of the env's rewards."""

    replays = True

    def values(self, run: RunSoFar) -> Floats:
        return np.cumsum(np.append(self._last, run.replay.paid()))[1:]


class Pulls(Metric):
    """How often each arm was played."""

    axes = ("arm",)

    def start(self, run: RunSoFar) -> None:
        self._counts = np.zeros(run.task.game.n_arms, np.int64)

    def add(self, run: RunSoFar) -> None:
        self._counts += np.bincount(run.actions, minlength=len(self._counts))[: len(self._counts)]

    def result(self, run: RunSoFar) -> Ints:
        return self._counts


class Observations(Pulls):
    """How often each arm was among the feedback's ``arms``."""

    replays = True

    @staticmethod
    def refusal(episode: Any) -> str | None:
        return None if isinstance(episode, Episode) else "its feedback is not by arm"

    def add(self, run: RunSoFar) -> None:
        self._counts += run.replay.seen()


class Means(Metric):
    """Each arm's mean loss."""

    axes = ("arm",)

    @staticmethod
    def refusal(episode: Any) -> str | None:
        known = isinstance(episode, Episode) and episode.losses.means is not None
        return None if known else "its losses have no constant means"

    def result(self, run: RunSoFar) -> Floats:
        return np.array(run.episode.losses.means, np.float64)


class Actions(Metric):
    """The action of every round."""

    axes = ("round",)

    def start(self, run: RunSoFar) -> None:
        self._actions = np.full(run.task.game.horizon, -1, np.int32)

    def add(self, run: RunSoFar) -> None:
        self._actions[run.t - len(run.actions) : run.t] = run.actions

    def result(self, run: RunSoFar) -> NDArray[np.int32]:
        return self._actions


class Seconds(Metric):
    """The time on the clock that playing took. It is the one metric that no seed fixes."""

    def start(self, run: RunSoFar) -> None:
        self._started = time.perf_counter()

    def result(self, run: RunSoFar) -> Floats:
        return np.array((time.perf_counter() - self._started - run.overhead) * run.share)


class Reported(Metric):
    """What the player itself reports under ``name``, at each checkpoint."""

    axes = ("t",)

    def __init__(self, run: RunSoFar, name: str) -> None:
        self._name = name
        self._values: Floats | None = None

    def add(self, run: RunSoFar) -> None:
        if (reported := run.reported.get(self._name)) is None:
            return
        try:
            value = np.asarray(reported, np.float64)
        except (TypeError, ValueError):
            raise InputError(
                f"The metric {self._name!r} must be a number or an array of numbers, got "
                f"{reported!r}."
            ) from None
        if self._values is None:
            self._values = np.full((len(run.task.checkpoints), *value.shape), np.nan)
        if value.shape != self._values.shape[1:]:
            raise InputError(
                f"The metric {self._name!r} changed its shape from {self._values.shape[1:]} to "
                f"{value.shape} by round {run.t:,}. Give it one shape throughout."
            )
        self._values[run.passed] = value

    def result(self, run: RunSoFar) -> Floats | None:
        return self._values


class LedgerCurve(Curve):
    """A ledger's measure of each round."""

    def __init__(self, run: RunSoFar, measure: Measure) -> None:
        super().__init__(run)
        self._read = measure.read

    def values(self, run: RunSoFar) -> Floats:
        return np.asarray(self._read())


class LedgerTotal(Metric):
    """A ledger's measure of the whole run."""

    def __init__(self, run: RunSoFar, measure: Measure) -> None:
        self._read = measure.read

    def result(self, run: RunSoFar) -> NDArray[Any]:
        return np.array(self._read())


BUILT_IN: dict[str, type[Metric]] = {
    "loss": Loss,
    DYNAMIC_REGRET: DynamicRegret,
    "pulls": Pulls,
    "observations": Observations,
    "means": Means,
    "actions": Actions,
    "seconds": Seconds,
}
PROBABILITIES = "probabilities"


def measures_of(episode: Any) -> Mapping[str, Measure]:
    """The metrics that the problem brings."""
    return episode.ledger.measures() if isinstance(episode, Episode) else {}


def start(name: str, run: RunSoFar, measures: Mapping[str, Measure]) -> Metric:
    """The metric ``name``, ready for round 1."""
    if name in measures:
        return (LedgerCurve if measures[name].axes == ("t",) else LedgerTotal)(run, measures[name])
    return BUILT_IN[name](run) if name in BUILT_IN else Reported(run, name)


def axes_of(name: str, measures: Mapping[str, Measure]) -> Axes:
    """The axes of the metric ``name``. An agent's own may have further ones."""
    if name in measures:
        return measures[name].axes
    return ("t", "arm") if name == PROBABILITIES else BUILT_IN.get(name, Reported).axes


def more_is_better(name: str, measures: Mapping[str, Measure], claimed: Collection[str]) -> bool:
    """Whether more of the metric ``name`` is better. ``claimed`` holds the agents' own such."""
    if name in measures:
        return measures[name].more_is_better
    return BUILT_IN[name].more_is_better if name in BUILT_IN else name in claimed
