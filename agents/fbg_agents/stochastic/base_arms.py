"""The statistics that UCB-N and the LP policies use where actions are made of base arms.

Each keeps its own rule over the actions. An action counts as observed as often as the least seen
base arm that it pays for, and its mean is its cost at the base means. The counts follow the proofs
of Buccapatnam, Liu, Eryilmaz and Shroff (JMLR 18, 2018); we derived their exact form.
"""

import math

import numpy as np

from fbg_agents.ops import argmin
from fbg_agents.ops.streams import Stream
from fbg_agents.stochastic.averages import Averages, RunningMeans
from fbg_gym.arrays import Flags, Floats
from fbg_gym.graphs.graph import Rows
from fbg_gym.kernels.jit import kernel
from fbg_gym.records import BaseArms, Feedback
from fbg_gym.settings.predrawn import rows_of


class BaseArmAverages(Averages):
    """The actions' counts and means, from the losses observed of the base arms."""

    def __init__(self, arms: BaseArms) -> None:
        super().__init__(len(arms.costs))
        # Not Averages: if no code names feedback.losses, the engine does not compute them.
        self._base = RunningMeans(len(arms.labels))
        self._paid = rows_of(arms.costs > 0)
        self._costs = arms.costs[arms.costs > 0]

    def observe_round(self, feedback: Feedback) -> None:
        """Count every base arm's loss that a round revealed."""
        readings, base = feedback.readings, self._base
        if readings is None:
            raise ValueError("This agent needs the base arms' losses, in feedback.readings.")
        for j, i in enumerate(readings.sources):
            base.observe(i, readings.values[j])
        _combine(self._paid, self._costs, base.counts, base.means, self.counts, self.means)


class BaseArmBounds(BaseArmAverages):
    """Those averages, with the methods of :class:`fbg_agents.ops.ConfidenceBounds`."""

    def __init__(self, arms: BaseArms, c: float) -> None:
        super().__init__(arms)
        self.c = c
        self._lower = np.zeros(len(arms.costs))

    def least(self, t: int, stream: Stream) -> int:
        """An action with the least index in round t."""
        width = math.sqrt(self.c * math.log(t))
        n = self.counts
        m = self.means
        for j in range(len(n)):
            self._lower[j] = m[j] - width * (1.0 / math.sqrt(max(n[j], 1.0)))
        return argmin(self._lower, stream)

    def intervals(self, t: int) -> tuple[Floats, Floats]:
        """The indices, and the upper bounds that lie as far above the means."""
        radius = np.sqrt(self.c * math.log(t) / np.maximum(self.counts, 1))
        return self.means - radius, np.where(self.counts > 0, self.means + radius, np.inf)


def paid_and_revealed(arms: BaseArms) -> Flags:
    """For each action, which it reveals of the base arms that some action pays for."""
    return arms.observes[:, arms.costs.any(axis=0)]


def informed_actions(arms: BaseArms) -> Rows:
    """For each action, those that pay for some base arm which it reveals."""
    return rows_of(arms.observes.astype(np.float32) @ (arms.costs > 0).T.astype(np.float32) > 0)


@kernel
def _combine(
    paid: Rows, costs: Floats, base_n: Floats, base_m: Floats, n: Floats, m: Floats
) -> None:
    for j in range(len(m)):
        count, mean = np.inf, 0.0
        for e in range(paid.indptr[j], paid.indptr[j + 1]):
            i = np.uint32(paid.indices[np.uint64(e)])  # Unsigned: no test for a negative index.
            count = min(count, base_n[i])
            mean += costs[np.uint64(e)] * base_m[i]
        n[j] = count
        m[j] = mean  # -inf while some base arm is unseen.
