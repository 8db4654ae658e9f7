"""Where each arm goes in a picture. This module does not load matplotlib."""

from typing import Any

import networkx as nx
import numpy as np
from scipy.sparse.csgraph import shortest_path

from fbg_gym.arrays import Flags, Floats
from fbg_gym.errors import check_int
from fbg_gym.graphs.convert import as_graph

MAX_DRAWN_ARMS = 400
"""Above this, single arms cannot be told apart, and a summary is drawn instead."""


def circle_layout(n_arms: int) -> Floats:
    """The arms clockwise from the top of the unit circle. It suits graphs that change."""
    angles = 2 * np.pi * np.arange(check_int("n_arms", n_arms)) / n_arms
    radius = float(n_arms > 1)
    return np.column_stack((radius * np.sin(angles), radius * np.cos(angles)))


def layout(graph: Any) -> Floats:
    """A K x 2 array of positions in [-1, 1]. It uses no randomness, and ignores edge directions.

    Each connected part is laid out by Kamada and Kawai's method, or on a circle if it is dense,
    and the parts are set in rows. A graph with no edges, or with too many arms, is one circle.

    Example:
        >>> layout("bandit:2").round().tolist()
        [[0.0, 1.0], [0.0, -1.0]]
    """
    graph = as_graph(graph, "add")
    if graph.n_arms > MAX_DRAWN_ARMS or not graph.n_edges:
        return circle_layout(graph.n_arms)
    joined = graph.to_numpy() > 0
    joined = (joined | joined.T) & ~np.eye(graph.n_arms, dtype=bool)
    parts = [sorted(part) for part in nx.connected_components(nx.from_numpy_array(joined))]
    parts.sort(key=len, reverse=True)
    spots = [_lay_out_part(joined[np.ix_(part, part)]) for part in parts]
    boxes = [np.ptp(spot, axis=0) + 1.2 for spot in spots]
    width = max(boxes[0][0], 1.15 * np.sqrt(sum(box.prod() for box in boxes)))
    positions = np.zeros((graph.n_arms, 2))
    x = y = row_height = 0.0
    for part, spot, (wide, high) in zip(parts, spots, boxes, strict=True):
        if x and x + wide > width:
            x = 0.0
            y -= row_height
            row_height = 0.0
        positions[part] = spot - (spot[:, 0].min(), spot[:, 1].max()) + (x, y)
        x, row_height = x + wide, max(row_height, high)
    positions -= (positions.min(axis=0) + positions.max(axis=0)) / 2
    positions /= np.abs(positions).max()
    return positions


def _lay_out_part(joined: Flags) -> Floats:
    """Positions about one unit apart."""
    n = len(joined)
    spots = circle_layout(n)
    if n > 2 and joined.sum() <= n * (n - 1) / 2:
        # From a plain circle a grid ends up folded, so start near the classical scaling of the
        # distances. Power iteration finds it without an eigensolver's arbitrary choice of signs.
        squares = shortest_path(joined, unweighted=True) ** 2
        start = spots + 0.1 * np.sin(np.outer(np.arange(n) ** 2, (1, 2)))
        for _ in range(20):
            start = -squares @ (start - start.mean(axis=0))
            start = np.linalg.qr(start - start.mean(axis=0))[0]
        start = start / np.abs(start).max() + 0.05 * spots
        found = nx.kamada_kawai_layout(nx.from_numpy_array(joined), pos=dict(enumerate(start)))
        spots = np.array([found[v] for v in range(n)])
    spots *= 0.6 * np.sqrt(n)
    for _ in range(30):  # Arms with the same neighbours land on top of each other: part them.
        apart = spots[:, None] - spots
        distance = np.linalg.norm(apart, axis=2, keepdims=True)
        spots += 0.3 * (apart / (distance + 1e-9) * (0.65 - distance).clip(0)).sum(axis=1)
    return spots
