"""Readings in observations."""

from typing import Any

import numpy as np
from gymnasium import spaces

from fbg_gym.arrays import Floats
from fbg_gym.envs.extended import Extended, Fields, flags
from fbg_gym.envs.observations import Observer
from fbg_gym.graphs.graph import FeedbackGraph
from fbg_gym.records import Feedback
from fbg_gym.setting import Setting


class LastReadings(Extended):
    """Adds the last round's ``readings``, 0 where there is none, and the mask ``read``."""

    def __init__(self, inner: Observer, n_sources: int, low: float, high: float) -> None:
        self._n_sources = n_sources
        readings = spaces.Box(np.float32(low), np.float32(high), (n_sources,), np.float32)
        super().__init__(inner, {"readings": readings, "read": flags(n_sources)})

    def fields(self, feedback: Feedback | None) -> Fields:
        values = np.zeros(self._n_sources, np.float32)
        read = np.zeros(self._n_sources, np.int8)
        if feedback is not None and feedback.readings is not None:
            values[feedback.readings.sources] = feedback.readings.values
            read[feedback.readings.sources] = 1
        return {"readings": values, "read": read}


class ReadingStats(Observer):
    """``observation="stats"`` for readings: n weighted means, n widths, and the progress.

    A value x that u reads from v adds ``trust[u, v] * x`` to v's sum S and ``mass[u, v]`` to its
    mass W. The mean is (S + 1/2) / (W + 1) and the width 1 / sqrt(W + 1). The graph is left out,
    as these settings never change it.

    Args:
        trust: Arms x sources.
        mass: Arms x sources.
        reach: No mean can lie further than this outside [0, 1].
    """

    def __init__(self, horizon: int, trust: Floats, mass: Floats, reach: float) -> None:
        super().__init__(len(trust), horizon, False)
        self._trust = trust
        self._mass = mass
        n = trust.shape[1]
        low, high = np.repeat([[-reach, 0], [1 + reach, 1]], [n, n + 1], axis=1).astype(np.float32)
        self.space = spaces.Box(low, high)
        self._sums = np.full(n, 0.5)
        self._masses = np.ones(n)

    def observe(self, feedback: Feedback | None, graph: FeedbackGraph | None) -> Any:
        if feedback is None:
            self._sums[:], self._masses[:] = 0.5, 1.0
        else:
            sources, values = feedback.readings or (feedback.arms, feedback.losses)
            self._sums[sources] += self._trust[feedback.arm, sources] * values
            self._masses += self._mass[feedback.arm]
        progress = 0.0 if feedback is None else feedback.t / self.horizon
        parts = self._sums / self._masses, self._masses**-0.5, np.array([progress])
        return np.concatenate(parts, dtype=np.float32)


class WithReadings(Setting):
    """A setting whose observation has :class:`LastReadings`."""

    shows_readings = True
