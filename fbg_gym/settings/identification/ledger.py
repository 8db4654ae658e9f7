"""The score of a run of identification."""

import numpy as np

from fbg_gym.arrays import Floats, Ints
from fbg_gym.losses.regret import Ledger, Measure


class AnswerLedger(Ledger):
    """The cost of a run: the rounds played before a right answer, or else the whole horizon.

    So a guess gains nothing by being quick. Any of several best arms is a right answer.
    """

    kind = "cost"

    def __init__(self, means: Floats, horizon: int) -> None:
        self._best, self._horizon = means == means.min(), horizon
        self._rounds = 0
        self._latest = 0
        self._answered = False
        self._correct = False

    def add(self, actions: Ints) -> Floats:
        cost = self._rounds + np.arange(1.0, len(actions) + 1)
        named = int(actions[-1]) - len(self._best)
        self._latest, self._answered = len(actions), named >= 0
        self._rounds += len(actions) - self._answered
        if self._answered:
            self._correct = bool(self._best[named])
            cost[-1] = self._rounds if self._correct else self._horizon
        return cost

    def best_arm(self) -> int:
        return int(self._best.argmax())

    def reward(self) -> float:
        """The env's one reward: after a right answer, the share of the horizon that it saved."""
        return 1 - self._rounds / self._horizon if self._correct else 0.0

    def measures(self) -> dict[str, Measure]:
        return {
            "stopping-time": Measure(lambda: self._rounds, shown=True),
            "correct": Measure(lambda: self._correct, shown=True, more_is_better=True),
            "capped": Measure(lambda: not self._answered, shown=True),
            "wrong": Measure(lambda: self._answered and not self._correct),
            "loss": Measure(self._losses, ("t",)),
        }

    def _losses(self) -> Floats:
        """Minus the sum of the rewards, as in every env."""
        return np.append(np.zeros(self._latest - 1), 0.0 - self.reward())
