"""Read a graph from a file."""

import os

import numpy as np

from fbg_gym.errors import InputError
from fbg_gym.graphs.graph import FeedbackGraph, SelfLoops

__all__ = ["read_graph"]


def read_graph(
    path: str | os.PathLike[str],
    directed: bool | None = None,
    *,
    self_loops: SelfLoops = "add",
    format: str | None = None,
) -> FeedbackGraph:
    """Read a list of edges between whole numbers, one edge a line."""
    try:
        edges = np.loadtxt(path, np.int64, comments=("#", "%"), usecols=(0, 1), ndmin=2)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read {path} as an edge list: {error}") from None
    ids, arms = np.unique(edges, return_inverse=True)
    sources, targets = arms.reshape(-1, 2).T
    if directed is None:
        forward, backward = sources * len(ids) + targets, targets * len(ids) + sources
        directed = bool(np.isin(forward[sources != targets], backward).any())
    return FeedbackGraph.from_edges(
        len(ids), sources, targets, directed=directed, labels=ids.tolist(), self_loops=self_loops
    )
