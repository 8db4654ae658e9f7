"""What the settings add to observations, and how to read that back into records."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from fbg_gym.arrays import Arms, Floats
from fbg_gym.envs.observations import Observer
from fbg_gym.graphs.graph import FeedbackGraph
from fbg_gym.records import Feedback, Readings

Fields = dict[str, NDArray[Any]]


class Extended(Observer):
    """Another observer's observation with more fields: keys of a Dict, or the end of a flat box."""

    def __init__(self, inner: Observer, boxes: Mapping[str, spaces.Box]) -> None:
        super().__init__(inner.n_arms, inner.horizon, inner.with_graph)
        self._inner = inner
        if isinstance(inner.space, spaces.Dict):
            self.space = spaces.Dict({**inner.space.spaces, **boxes})
        else:
            parts: list[Any] = [inner.space, *boxes.values()]
            low = np.concatenate([part.low for part in parts], dtype=np.float32)
            high = np.concatenate([part.high for part in parts], dtype=np.float32)
            self.space = spaces.Box(low, high)

    def fields(self, feedback: Feedback | None) -> Fields:
        """The added fields, as new arrays in the order of their boxes."""
        raise NotImplementedError

    def observe(self, feedback: Feedback | None, graph: FeedbackGraph | None) -> Any:
        observation, fields = self._inner.observe(feedback, graph), self.fields(feedback)
        if isinstance(observation, dict):
            return observation | fields
        return np.concatenate([observation, *fields.values()], dtype=np.float32)


class LastReadings(Extended):
    """Adds the last round's ``readings``, 0 where there is none, and the mask ``read``."""

    def __init__(self, inner: Observer, n_sources: int, low: float, high: float) -> None:
        self._n_sources = n_sources
        readings = spaces.Box(np.float32(low), np.float32(high), (n_sources,), np.float32)
        super().__init__(inner, {"readings": readings, "read": flags(n_sources)})

    def fields(self, feedback: Feedback | None) -> Fields:
        values, read = np.zeros(self._n_sources, np.float32), np.zeros(self._n_sources, np.int8)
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
        self._trust, self._mass, n = trust, mass, trust.shape[1]
        low, high = np.repeat([[-reach, 0], [1 + reach, 1]], [n, n + 1], axis=1).astype(np.float32)
        self.space = spaces.Box(low, high)
        self._sums, self._masses = np.full(n, 0.5), np.ones(n)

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


def flags(size: int) -> spaces.Box:
    """The box of a mask."""
    return spaces.Box(0, 1, (size,), np.int8)


def awake_in(observation: Mapping[str, Any]) -> Arms | None:
    """The ``Context.awake`` that an observation holds."""
    if "awake" not in observation:
        return None
    return np.flatnonzero(observation["awake"]).astype(np.int32)


def readings_in(observation: Mapping[str, Any]) -> Readings | None:
    """The ``Feedback.readings`` that an observation holds."""
    if "readings" not in observation:
        return None
    sources = np.flatnonzero(observation["read"]).astype(np.int32)
    return Readings(sources, observation["readings"][sources])
