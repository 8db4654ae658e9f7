"""A cost for each change of arm, which goes on any problem."""

from collections.abc import Set

import numpy as np
from gymnasium import spaces

from fbg_gym.arrays import Flags, Floats, Ints
from fbg_gym.envs.extended import Extended, Fields, flags
from fbg_gym.envs.observations import Observer
from fbg_gym.game import Episode, Game
from fbg_gym.losses.regret import DYNAMIC_REGRET, Ledger, Measure
from fbg_gym.records import Context, Feedback, Problem
from fbg_gym.setting import Drawing, Rule, Setting

NO_ARM = -1
"""The arm held before round 1, which thus counts as a switch."""


def with_switching_cost(game: Game, observer: Observer, cost: float) -> tuple[Game, Observer]:
    """The game in which switches cost ``cost``, and an observer that shows the arm held."""
    if not isinstance(observer.space, spaces.Dict):
        observer = ShowsPlayed(observer, {"played": flags(game.n_arms)})
    return game.extended(SwitchingCost(), _join, switching_cost=cost), observer


def remove_switching_cost(episode: Episode) -> None:
    """Make switches free in a new episode, for a vector env that charges for them itself."""
    if isinstance(episode.ledger, _SwitchingLedger):
        episode.ledger = episode.ledger.inner
        episode.rules = tuple(rule for rule in episode.rules if not isinstance(rule, _Fee))


class SwitchingCost(Setting):
    """The setting."""

    name = "switching"
    caveat = "it assumes that switching arms is free"
    stacks = True

    def draw(self, problem: Problem, context: Context | None, feedback: Feedback | None) -> Drawing:
        return Drawing(caption=f"a switch costs {problem.switching_cost:g}")


class ShowsPlayed(Extended):
    """Adds the mask ``played`` to an observation that lacks it."""

    def fields(self, feedback: Feedback | None) -> Fields:
        played = np.zeros(self.n_arms, np.int8)
        if feedback is not None:
            played[feedback.arm] = 1
        return {"played": played}


def _join(episode: Episode, rng: np.random.Generator) -> None:
    cost = episode.game.facts.switching_cost
    episode.rules += (_Fee(cost),)
    episode.ledger = _SwitchingLedger(episode.ledger, cost)


def _switches(held: int, arms: Ints) -> Flags:
    """Which of ``arms`` differ from the arm before, where ``held`` came before the first."""
    switched: Flags = np.diff(arms, prepend=held) != 0
    return switched


class _Fee(Rule):
    def __init__(self, cost: float) -> None:
        self._cost = cost
        self._held = NO_ARM

    def settle(self, feedback: Feedback, loss: float) -> float:
        switched = feedback.arm != self._held
        self._held = feedback.arm
        return loss + self._cost * switched

    def fees(self, arms: Ints) -> Floats:
        fees = self._cost * _switches(self._held, arms).astype(np.float64)
        self._held = int(arms[-1])
        return fees

    def concerns(self, fields: Set[str]) -> bool:
        return False


class _SwitchingLedger(Ledger):
    """Another ledger's regret plus the switches. Round 1 is one; the comparator pays for none."""

    def __init__(self, inner: Ledger, cost: float) -> None:
        self.inner = inner
        self.kind = f"{inner.kind} with switching costs"
        self.batch = inner.batch
        self._cost = cost
        self._held = NO_ARM
        self._switches = 0

    def add(self, actions: Ints) -> Floats:
        switches = self._switches + np.cumsum(_switches(self._held, actions))
        self._held = int(actions[-1])
        self._switches = int(switches[-1])
        self._fees = self._cost * switches
        regret: Floats = self.inner.add(actions) + self._fees
        return regret

    def measures(self) -> dict[str, Measure]:
        measures = self.inner.measures()
        if free := measures.get(DYNAMIC_REGRET):
            measures[DYNAMIC_REGRET] = free._replace(read=lambda: free.read() + self._fees)
        return measures
