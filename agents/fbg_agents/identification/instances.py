"""The instances of Russo, Song and Pacchiano (2025), checked against their code.

Each function takes K, and gives the chances of the edges and the mean losses. Sigma is 1.
"""

from collections.abc import Callable

import numpy as np

from fbg_gym.arrays import Floats


def clique(K: int) -> tuple[Floats, Floats]:
    """No self-loops. Arm u reveals odd arms with chance x = 1 / (2u + 2), even ones with 1 - x."""
    odd = 0.5 / np.arange(1, K + 1)[:, None]
    return np.where(np.arange(K) % 2, odd, 1 - odd) * (1 - np.eye(K)), np.linspace(1, 0, K)


def star(K: int) -> tuple[Floats, Floats]:
    """The hub reveals each arm about a quarter of the time, and the last leaf is the best."""
    return _loopy_star(K, 0.2, 0.25, 0.25), 0.5 * (np.arange(K) != K - 1)


def alt_star(K: int) -> tuple[Floats, Floats]:
    """The hub is the best arm, and reveals little."""
    return _loopy_star(K, 0.0, 0.25, 0.125 / (K - 1)), 0.5 * (np.arange(K) != 0)


def ring(K: int) -> tuple[Floats, Floats]:
    """No self-loops. An arm reveals the next with chance 0.3, and the one before with 0.7."""
    loops = np.eye(K)
    return 0.3 * np.roll(loops, 1, 1) + 0.7 * np.roll(loops, -1, 1), np.linspace(1, 0, K)


def _loopy_star(K: int, p: float, q: float, r: float) -> Floats:
    G = (1 - 2 * p) * np.eye(K)
    G[0] = r
    G[0, 0] = q
    G[0, -1] = p
    G[-1, -1] = 1 - p
    return G


INSTANCES: dict[str, Callable[[int], tuple[Floats, Floats]]] = {
    "Clique": clique,
    "Star": star,
    "Alt star": alt_star,
    "Ring": ring,
}
