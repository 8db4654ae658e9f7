"""What a learner knows of a probabilistic graph."""

import numpy as np

from fbg_agents.ops.covering import cheapest_cover
from fbg_gym.arrays import Arms, Floats
from fbg_gym.errors import InputError
from fbg_gym.kernels.jit import kernel
from fbg_gym.limits import check_dense_size
from fbg_gym.records import Problem

LEAST_CHANCE = 1e-100
"""What a smaller chance counts as, so that dividing by it stays finite."""


class EdgeChances:
    """The chance G(u, v) that playing u reveals v: as told, or else estimated from past rounds.

    The estimate is (1 + hits(u, v)) / (1 + plays(u)), which starts at 1.

    Attributes:
        G: The K x K chances.
        known: Whether they were told.
        plays: How often each arm has been played.
    """

    def __init__(self, problem: Problem) -> None:
        K, told = problem.n_arms, problem.edge_probabilities
        check_dense_size("A matrix of edge probabilities", K, "Use fewer arms, or another agent.")
        self.known, self.plays = told is not None, np.zeros(K)
        self.G = np.ones((K, K)) if told is None else np.array(told, np.float64, order="C")
        if self.G.shape != (K, K) or not ((self.G >= 0) & (self.G <= 1)).all():
            raise InputError(f"edge_probabilities must be {K} x {K} numbers in [0, 1].")
        for arm in np.flatnonzero(~self.G.any(axis=0))[:1]:
            raise InputError(f"By these edge_probabilities, nothing can reveal arm {arm}.")
        self._hits = np.zeros((0 if self.known else K, K))

    def observe(self, u: int, arms: Arms) -> None:
        """Count a play of u that revealed ``arms``."""
        self.plays[u] += 1
        if not self.known:
            for v in arms:
                self._hits[u, v] += 1
            for arm in range(len(self.plays)):
                self.G[u, arm] = (1 + self._hits[u, arm]) / (1 + self.plays[u])

    def expect(self, x: Floats, seen: Floats) -> None:
        """Set ``seen = x @ G``: how often, on average, the plays x reveal each arm."""
        _times(x, self.G, seen)


def cheapest_plays(
    G: Floats, cost: Floats, need: Floats, rng: np.random.Generator | None = None
) -> Floats:
    """An x >= 0 that minimises ``cost @ x`` subject to ``x @ G >= need``."""
    from scipy.sparse import csr_array

    best = G.max(axis=0)  # The solver takes tiny entries for 0, so each column is scaled up to 1.
    return cheapest_cover(csr_array(G / best), cost, need / np.maximum(best, LEAST_CHANCE), rng)


@kernel
def _times(x: Floats, G: Floats, out: Floats) -> None:
    out[:] = 0.0
    for u in range(len(x)):
        weight = x[u]
        for v in range(len(out)):
            out[v] += weight * G[u, v]
