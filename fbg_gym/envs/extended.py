"""Observations to which a setting adds fields."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from fbg_gym.envs.observations import Observer
from fbg_gym.errors import InputError
from fbg_gym.graphs.graph import FeedbackGraph
from fbg_gym.records import Feedback

Fields = dict[str, NDArray[Any]]
_MASKS_OF_ARMS = ("awake", "played")
"""The fields that have one flag for each arm, and so fit the nodes of a graph."""


class Extended(Observer):
    """Another observer's observation with more fields.

    They become keys of a Dict, the end of a flat box, or further columns of a graph's nodes.

    Attributes:
        inner: The other observer.
        sizes: The length of each added field, by its key.
    """

    def __init__(self, inner: Observer, boxes: Mapping[str, spaces.Box]) -> None:
        super().__init__(inner.n_arms, inner.horizon, inner.with_graph, inner.bounds)
        self.inner = inner
        self.sizes = {key: math.prod(box.shape) for key, box in boxes.items()}
        if isinstance(inner.space, spaces.Dict):
            self.space = spaces.Dict({**inner.space.spaces, **boxes})
        elif isinstance(inner.space, spaces.Graph):
            unfit = [key for key in boxes if key not in _MASKS_OF_ARMS]
            if unfit:
                raise InputError(
                    f"observation='graph' has no place for this setting's {unfit[0]!r}. Use "
                    "observation='round' or 'stats'."
                )
            nodes = _joined([inner.space.node_space, *[flags(1)] * len(boxes)])
            self.space = spaces.Graph(nodes, inner.space.edge_space)
        else:
            self.space = _joined([inner.space, *boxes.values()])

    def fields(self, feedback: Feedback | None) -> Fields:
        """The added fields, as new arrays in the order of their boxes."""
        raise NotImplementedError

    def observe(self, feedback: Feedback | None, graph: FeedbackGraph | None) -> Any:
        return with_fields(self.inner.observe(feedback, graph), self.fields(feedback))


def with_fields(observation: Any, fields: Fields) -> Any:
    """An observation with ``fields`` added. Dicts and flat boxes may be stacked ones."""
    if isinstance(observation, dict):
        return observation | fields
    if isinstance(observation, spaces.GraphInstance):
        columns: list[Any] = [observation.nodes, *(mask[:, None] for mask in fields.values())]
        return observation._replace(nodes=np.concatenate(columns, axis=1, dtype=np.float32))
    return np.concatenate([observation, *fields.values()], axis=-1, dtype=np.float32)


def flags(size: int) -> spaces.Box:
    """The box of a mask."""
    return spaces.Box(0, 1, (size,), np.int8)


def _joined(boxes: list[Any]) -> spaces.Box:
    low = np.concatenate([box.low for box in boxes], dtype=np.float32)
    high = np.concatenate([box.high for box in boxes], dtype=np.float32)
    return spaces.Box(low, high)
