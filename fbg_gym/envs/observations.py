"""Observers: they write what a learner may know into Gymnasium observations."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from gymnasium import spaces

from fbg_gym.arrays import Arms, Bits, Floats, Ints, Losses
from fbg_gym.envs.stats import Bounds, Stats, arm_ranges, initial_stats, record_round, stats_space
from fbg_gym.errors import InputError, check_choice
from fbg_gym.graphs.graph import FeedbackGraph, Rows
from fbg_gym.graphs.masks import SPARE, read_rows
from fbg_gym.kernels.jit import kernel
from fbg_gym.limits import check_dense_size
from fbg_gym.records import Feedback


class Observer(ABC):
    """Builds the observations of one env. Every array that it returns is new.

    Args:
        n_arms: K.
        horizon: T.
        with_graph: Whether observations hold the disclosed graph.
        bounds: The least and the greatest loss, where losses can leave [0, 1].
    """

    space: spaces.Space[Any]

    def __init__(self, n_arms: int, horizon: int, with_graph: bool, bounds: Bounds = None) -> None:
        self.n_arms = n_arms
        self.horizon = horizon
        self.with_graph = with_graph
        self.bounds = bounds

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
            write_graph(*graph.rows, flat)
        return flat


class RoundObserver(Observer):
    """The last round, as a flat Dict of 1-D boxes."""

    def __init__(self, n_arms: int, horizon: int, with_graph: bool, bounds: Bounds = None) -> None:
        super().__init__(n_arms, horizon, with_graph, bounds)
        low, high = bounds or (0, 1)
        boxes: dict[str, spaces.Space[Any]] = {
            # An arm that was not revealed shows 0.
            "losses": spaces.Box(np.float32(min(low, 0)), np.float32(max(high, 0)), (n_arms,)),
            "observed": spaces.Box(0, 1, (n_arms,), np.int8),
            "played": spaces.Box(0, 1, (n_arms,), np.int8),
            "progress": spaces.Box(0, 1, (1,), np.float32),
        }
        if with_graph:
            boxes["graph"] = spaces.Box(0, 1, (n_arms**2,), np.int8)
        self.space = spaces.Dict(boxes)
        # Copying these is quicker than making zeros, which counts in so small a step.
        self._no_losses = np.zeros(n_arms, np.float32)
        self._no_arms = np.zeros(n_arms, np.int8)
        self._no_progress = np.zeros(1, np.float32)

    def observe(self, feedback: Feedback | None, graph: FeedbackGraph | None) -> dict[str, Any]:
        losses = self._no_losses.copy()
        observed = self._no_arms.copy()
        played = self._no_arms.copy()
        progress = self._no_progress.copy()
        if feedback is not None:
            _write_round(feedback.arms, feedback.losses, losses, observed)
            played[feedback.arm] = 1
            progress[0] = feedback.t / self.horizon
        obs = {"losses": losses, "observed": observed, "played": played, "progress": progress}
        if self.with_graph:
            obs["graph"] = self.flat_graph(graph)
        return obs


class _WithStats(Observer):
    """Keeps the statistics of the episode so far."""

    def __init__(self, n_arms: int, horizon: int, with_graph: bool, bounds: Bounds = None) -> None:
        super().__init__(n_arms, horizon, with_graph, bounds)
        self._initial = initial_stats(n_arms, bounds)
        self._stats = self._initial.copy()
        self._sums = np.zeros((n_arms, 2))

    def _record(self, feedback: Feedback | None) -> None:
        if feedback is None:
            self._stats = self._initial.copy()
            self._sums = np.zeros((self.n_arms, 2))
        else:
            progress = feedback.t / self.horizon
            record_round(self._sums, self._stats, feedback.arms, feedback.losses, progress)


class StatsObserver(_WithStats):
    """Per-arm sufficient statistics of all rounds so far, laid out as ``envs.stats`` says."""

    def __init__(self, n_arms: int, horizon: int, with_graph: bool, bounds: Bounds = None) -> None:
        super().__init__(n_arms, horizon, with_graph, bounds)
        self.space = stats_space(n_arms, with_graph, bounds)

    def observe(self, feedback: Feedback | None, graph: FeedbackGraph | None) -> Stats:
        self._record(feedback)
        if self.with_graph:
            return np.concatenate([self._stats, self.flat_graph(graph)])
        return self._stats.copy()


class GraphObserver(_WithStats):
    """The statistics and the disclosed graph in Gymnasium's ``Graph`` space, for graph networks.

    ``nodes`` has a row for each arm: its statistics as in ``envs.stats`` (mean, deviation and
    width), and the progress. ``edge_links`` has a row (u, v) for each edge u -> v, self-loops
    included, and ``edges`` a 1 for each. Both have no rows where no graph is disclosed.

    Gymnasium's checker looks at each edge of the first two observations, in Python. On a graph of
    very many edges, give ``gymnasium.make`` ``disable_env_checker=True``.
    """

    def __init__(self, n_arms: int, horizon: int, with_graph: bool, bounds: Bounds = None) -> None:
        super().__init__(n_arms, horizon, with_graph, bounds)
        low, high = np.array([*arm_ranges(bounds), (0, 1)], np.float32).T
        self.space = spaces.Graph(spaces.Box(low, high), spaces.Box(0, 1, (1,), np.float32))
        self._n_columns = len(low)

    def observe(
        self, feedback: Feedback | None, graph: FeedbackGraph | None
    ) -> spaces.GraphInstance:
        self._record(feedback)
        return self.instance(self._stats, graph)

    def instance(self, stats: Stats, graph: FeedbackGraph | None) -> spaces.GraphInstance:
        """The observation that holds these flat statistics and this graph."""
        nodes = np.empty((self.n_arms, self._n_columns), np.float32)
        _write_nodes(stats, nodes)
        n_edges = 0 if graph is None else len(graph.rows.indices)
        edges = np.empty((n_edges, 1), np.float32)
        links = np.empty((n_edges, 2), np.int32)
        if graph is not None:
            edges.fill(1)
            _write_links(*graph.rows, links.reshape(-1))
        return spaces.GraphInstance(nodes, edges, links)


OBSERVERS: dict[str, type[Observer]] = {
    "round": RoundObserver,
    "stats": StatsObserver,
    "graph": GraphObserver,
}
"""The values of ``observation=``."""


def make_observer(
    observation: str, n_arms: int, horizon: int, with_graph: bool, bounds: Bounds = None
) -> Observer:
    """The observer that ``observation=`` names. The other arguments are those of ``Observer``."""
    if observation == "ranked":
        raise InputError(
            "observation='ranked' changes the actions too, so it has ids of its own: "
            "FeedbackGraph-HiddenRanked-v0, -UninformedRanked-v0 and -InformedRanked-v0. Wrap any "
            "other problem in fbg_gym.wrappers.RankedArms."
        )
    observer = OBSERVERS[check_choice("observation", observation, OBSERVERS)]
    if with_graph and observer is not GraphObserver:
        fix = "Pass graph_in_obs=False, or observation='graph', which lists the edges."
        check_dense_size("The observation's graph", n_arms, fix)
    return observer(n_arms, horizon, with_graph, bounds)


def graph_of_flat(flat: Bits, n_arms: int, undirected: bool) -> FeedbackGraph:
    """The graph that an observation holds, and that may have been promised to be ``undirected``."""
    if flat.size != n_arms**2:  # The kernel checks no index.
        raise InputError(
            f"The observation's 'graph' has {flat.size:,} cells, and {n_arms:,} arms need "
            f"{n_arms**2:,}. Give predict the graph as the env writes it."
        )
    mask = flat.ravel() != 0
    room = Rows(np.empty(n_arms + 1, np.int64), np.empty(len(mask) + SPARE, np.int32))
    n_edges = read_rows(mask.view(np.int8), 0, n_arms, room)
    rows = Rows(room.indptr, room.indices[:n_edges].copy())
    square = mask.reshape(n_arms, n_arms)
    return FeedbackGraph._from_rows(rows, not (undirected and np.array_equal(square, square.T)))


@kernel
def _write_round(arms: Arms, revealed: Floats, losses: Losses, observed: Bits) -> None:
    for j in range(len(arms)):
        losses[arms[j]] = revealed[j]
        observed[arms[j]] = 1


@kernel
def write_graph(indptr: Ints, indices: Arms, flat: Bits) -> None:
    """Mark the edges of a graph in CSR form in a row-major adjacency array."""
    n_arms = len(indptr) - 1
    for u in range(n_arms):
        for j in range(indptr[u], indptr[u + 1]):
            flat[u * n_arms + indices[j]] = 1


@kernel
def _write_nodes(stats: Stats, nodes: Stats) -> None:
    n_arms, n_columns = nodes.shape
    for column in range(n_columns - 1):
        for arm in range(n_arms):
            nodes[arm, column] = stats[np.uint64(column * n_arms + arm)]
    nodes[:, -1] = stats[-1]


@kernel
def _write_links(indptr: Ints, indices: Arms, links: Arms) -> None:
    """Write each edge's source and target, one after the other."""
    for u in range(len(indptr) - 1):
        for j in range(indptr[u], indptr[u + 1]):
            links[np.uint64(2 * j)] = u
            links[np.uint64(2 * j + 1)] = indices[np.uint64(j)]
