"""Observations to which a setting adds fields."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from fbg_gym.envs.observations import Observer
from fbg_gym.graphs.graph import FeedbackGraph
from fbg_gym.records import Feedback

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
        observation = self._inner.observe(feedback, graph)
        fields = self.fields(feedback)
        if isinstance(observation, dict):
            return observation | fields
        return np.concatenate([observation, *fields.values()], dtype=np.float32)


def flags(size: int) -> spaces.Box:
    """The box of a mask."""
    return spaces.Box(0, 1, (size,), np.int8)
