"""Each arm's number of observations and mean loss, which many rules start from."""

import math

import numpy as np

from fbg_gym.arrays import Floats
from fbg_gym.kernels.jit import kernel
from fbg_gym.records import Feedback


class RunningMeans:
    """What has been observed of each arm, or of each base arm.

    Attributes:
        counts: n, the number of its observations.
        means: m, their mean; -inf until there is one, so that the arm is tried first.
    """

    def __init__(self, n_arms: int) -> None:
        self.counts = np.zeros(n_arms)
        self.means = np.full(n_arms, -np.inf)
        self._totals = np.zeros(n_arms)

    def observe(self, i: int, loss: float) -> None:
        """Count one loss of arm i."""
        at = np.uint32(i)  # Unsigned, which spares the test for a negative index.
        n = self.counts[at] + 1.0
        total = self._totals[at] + loss
        self.counts[at] = n
        self._totals[at] = total
        self.means[at] = total / n


class Averages(RunningMeans):
    """Running means that take in a whole round's feedback."""

    def observe_round(self, feedback: Feedback) -> None:
        """Count every loss that a round revealed."""
        for j in range(len(feedback.arms)):
            self.observe(feedback.arms[j], feedback.losses[j])


class RecentAverages(Averages):
    """Running means over only the last ``window`` rounds."""

    def __init__(self, n_arms: int, window: int) -> None:
        super().__init__(n_arms)
        self._losses = np.full((window, n_arms), np.nan)  # A row a round; NaN where unobserved.
        self._oldest = 0

    def observe_round(self, feedback: Feedback) -> None:
        """Forget the oldest round, and count every loss that this one revealed."""
        row = self._losses[self._oldest]
        for i in range(len(row)):
            if not math.isnan(row[i]):
                n = self.counts[i] - 1.0
                total = self._totals[i] - row[i] if n else 0.0
                self.counts[i] = n
                self._totals[i] = total
                row[i] = np.nan
                self.means[i] = total / n if n else -np.inf
        for j, v in enumerate(feedback.arms):
            row[v] = feedback.losses[j]
        super().observe_round(feedback)
        self._oldest = (self._oldest + 1) % len(self._losses)


@kernel
def lower_bounds(n: Floats, m: Floats, width: float, out: Floats) -> None:
    """Set ``out`` to ``m - sqrt(width / n)``, which is -inf for an arm not yet observed."""
    for v in range(len(n)):
        out[v] = m[v] - math.sqrt(width / max(n[v], 1.0))
