"""A cost for each change of arm, which goes on any problem."""

from collections.abc import Set

import numpy as np
from gymnasium import spaces

from fbg_gym.arrays import Floats, Ints
from fbg_gym.envs.extended import Extended, Fields, flags
from fbg_gym.envs.observations import Observer
from fbg_gym.game import Episode, Game
from fbg_gym.losses.regret import DYNAMIC_REGRET, Ledger, Measure
from fbg_gym.records import Context, Feedback, Problem
from fbg_gym.setting import Drawing, Rule, Setting


def with_switching_cost(game: Game, observer: Observer, cost: float) -> tuple[Game, Observer]:
    """The game in which switches cost ``cost``, and an observer that shows the arm held."""
    if not isinstance(observer.space, spaces.Dict):
        observer = _Held(observer, {"played": flags(game.n_arms)})
    return game.extended(_Switching(), _join, switching_cost=cost), observer


class _Switching(Setting):
    name = "switching"
    caveat = "it assumes that switching arms is free"
    stacks = True

    def draw(self, problem: Problem, context: Context | None, feedback: Feedback | None) -> Drawing:
        return Drawing(caption=f"a switch costs {problem.switching_cost:g}")


def _join(episode: Episode, rng: np.random.Generator) -> None:
    cost = episode.game.facts.switching_cost
    episode.rules += (_Fee(cost),)
    episode.ledger = _SwitchingLedger(episode.ledger, cost)


class _Fee(Rule):
    def __init__(self, cost: float) -> None:
        self._cost, self._held = cost, -1

    def settle(self, feedback: Feedback, loss: float) -> float:
        switched, self._held = feedback.arm != self._held, feedback.arm
        return loss + self._cost * switched

    def concerns(self, fields: Set[str]) -> bool:
        return False


class _SwitchingLedger(Ledger):
    """Another ledger's regret plus the switches. Round 1 is one; the comparator pays for none."""

    def __init__(self, inner: Ledger, cost: float) -> None:
        self.kind, self.batch = f"{inner.kind} with switching costs", inner.batch
        self._inner, self._cost = inner, cost
        self._held, self._switches = -1, 0

    def add(self, actions: Ints) -> Floats:
        switches = self._switches + np.cumsum(np.diff(actions, prepend=self._held) != 0)
        self._held = int(actions[-1])
        self._switches = int(switches[-1])
        self._fees = self._cost * switches
        regret: Floats = self._inner.add(actions) + self._fees
        return regret

    def measures(self) -> dict[str, Measure]:
        measures = self._inner.measures()
        if free := measures.get(DYNAMIC_REGRET):
            measures[DYNAMIC_REGRET] = free._replace(read=lambda: free.read() + self._fees)
        return measures


class _Held(Extended):
    def fields(self, feedback: Feedback | None) -> Fields:
        played = np.zeros(self.n_arms, np.int8)
        if feedback is not None:
            played[feedback.arm] = 1
        return {"played": played}
