"""What a learner knows of a probabilistic graph."""

import numpy as np

from fbg_agents.ops.covering import cheapest_cover
from fbg_agents.ops.linear_algebra import add_rows
from fbg_gym.arrays import Arms, Floats
from fbg_gym.errors import InputError
from fbg_gym.records import Problem

LEAST_CHANCE = 1e-100
"""What a smaller chance counts as, so that dividing by it stays finite."""
_SOLVED_WHOLE = 2**14
"""The most edges for which a program gets all its constraints at once."""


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
        self.known = told is not None
        self.plays = np.zeros(K)
        self.G = np.ones((K, K)) if told is None else np.array(told, np.float64, order="C")
        if self.G.shape != (K, K) or not ((self.G >= 0) & (self.G <= 1)).all():
            raise InputError(f"edge_probabilities must be {K} x {K} numbers in [0, 1].")
        revealed = self.G.any(axis=0)
        if not revealed.all():
            arm = revealed.argmin()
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
        seen[:] = 0.0
        add_rows(self.G, x, seen)


def cheapest_plays(
    G: Floats, cost: Floats, need: Floats, rng: np.random.Generator | None = None
) -> Floats:
    """An x >= 0 that minimises ``cost @ x`` subject to ``x @ G >= need``.

    A large dense program is slow to solve whole, and few of its constraints bind. So it starts
    from the greatest needs, and adds those that the solution breaks most until it breaks none.
    """
    from scipy.sparse import csr_array

    best = G.max(axis=0)  # The solver takes tiny entries for 0, so each column is scaled up to 1.
    scale = np.maximum(best, LEAST_CHANCE)
    need = need / scale
    if np.count_nonzero(G) <= _SOLVED_WHOLE:
        return cheapest_cover(csr_array(G / best), cost, need, rng)

    x = np.zeros(len(G))
    chosen = np.zeros(len(G), np.bool_)
    while True:
        seen = np.zeros(len(G))
        add_rows(G, x, seen)
        shortfall = np.where(chosen, 0.0, need * (1 - 1e-9) - seen / scale)
        broken = np.flatnonzero(shortfall > 0)
        if not broken.size:
            return x
        worst_first = broken[np.argsort(-shortfall[broken], kind="stable")]
        chosen[worst_first[: max(8, 2 * chosen.sum())]] = True
        x = cheapest_cover(csr_array(G[:, chosen] / best[chosen]), cost, need[chosen], rng)
