"""Observers: they write what a learner may know into Gymnasium observations."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from fbg_gym.arrays import Arms, Floats, Ints, Losses
from fbg_gym.envs.stats import Stats, initial_stats, record_round, stats_space
from fbg_gym.graphs.graph import FeedbackGraph
from fbg_gym.kernels.jit import kernel
from fbg_gym.records import Feedback

Bits = NDArray[np.int8]


class Observer(ABC):
    """Builds the observations of one env. Every array that it returns is new.

    Args:
        n_arms: K.
        horizon: T.
        with_graph: Whether observations hold the disclosed graph.
    """

    space: spaces.Space[Any]

    def __init__(self, n_arms: int, horizon: int, with_graph: bool) -> None:
        self.n_arms = n_arms
        self.horizon = horizon
        self.with_graph = with_graph

    @abstractmethod
    def observe(self, feedback: Feedback | None, graph: FeedbackGraph | None) -> Any:
        """The observation after ``feedback``, or at reset if it is None."""

    def flat_graph(self, graph: FeedbackGraph | None) -> Bits:
        """The row-major adjacency array; zeros if no graph is disclosed."""
        ready: Bits | None = getattr(graph, "_flat", None)  # Small random graphs come with it.
        if ready is not None:
            return ready.copy()
        flat = np.zeros(self.n_arms**2, np.int8)
        if graph is not None:
            _write_graph(*graph.rows, flat)
        return flat


class RoundObserver(Observer):
    """The last round, as a flat Dict of 1-D boxes."""

    def __init__(self, n_arms: int, horizon: int, with_graph: bool) -> None:
        super().__init__(n_arms, horizon, with_graph)
        boxes: dict[str, spaces.Space[Any]] = {
            "losses": spaces.Box(0, 1, (n_arms,), np.float32),
            "observed": spaces.Box(0, 1, (n_arms,), np.int8),
            "played": spaces.Box(0, 1, (n_arms,), np.int8),
            "progress": spaces.Box(0, 1, (1,), np.float32),
        }
        if with_graph:
            boxes["graph"] = spaces.Box(0, 1, (n_arms**2,), np.int8)
        self.space = spaces.Dict(boxes)
        # Copying these is quicker than making zeros, which counts in so small a step.
        self._blank = np.zeros(n_arms, np.float32), np.zeros(n_arms, np.int8), np.zeros(1, "f4")

    def observe(self, feedback: Feedback | None, graph: FeedbackGraph | None) -> dict[str, Any]:
        floats, bits, start = self._blank
        losses = floats.copy()
        observed = bits.copy()
        played = bits.copy()
        progress = start.copy()
        if feedback is not None:
            _write_round(feedback.arms, feedback.losses, losses, observed)
            played[feedback.arm] = 1
            progress[0] = feedback.t / self.horizon
        obs = {"losses": losses, "observed": observed, "played": played, "progress": progress}
        if self.with_graph:
            obs["graph"] = self.flat_graph(graph)
        return obs


class StatsObserver(Observer):
    """Per-arm sufficient statistics of all rounds so far, laid out as ``envs.stats`` says."""

    def __init__(self, n_arms: int, horizon: int, with_graph: bool) -> None:
        super().__init__(n_arms, horizon, with_graph)
        self.space = stats_space(n_arms, with_graph)
        self._forget()

    def observe(self, feedback: Feedback | None, graph: FeedbackGraph | None) -> Stats:
        if feedback is None:
            self._forget()
        else:
            progress = feedback.t / self.horizon
            record_round(self._tally, self._stats, feedback.arms, feedback.losses, progress)
        if self.with_graph:
            return np.concatenate([self._stats, self.flat_graph(graph)])
        return self._stats.copy()

    def _forget(self) -> None:
        self._tally = np.zeros((self.n_arms, 2))
        self._stats = initial_stats(self.n_arms)


OBSERVERS: dict[str, type[Observer]] = {"round": RoundObserver, "stats": StatsObserver}
"""The values of ``observation=``."""


@kernel
def _write_round(arms: Arms, revealed: Floats, losses: Losses, observed: Bits) -> None:
    for j in range(len(arms)):
        losses[arms[j]] = revealed[j]
        observed[arms[j]] = 1


@kernel
def _write_graph(indptr: Ints, indices: Arms, flat: Bits) -> None:
    n_arms = len(indptr) - 1
    for u in range(n_arms):
        for j in range(indptr[u], indptr[u + 1]):
            flat[u * n_arms + indices[j]] = 1
