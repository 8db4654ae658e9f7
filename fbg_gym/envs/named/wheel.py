"""A problem on which the cheapest exploration shows itself only at the finest scale."""

import math
from typing import Any

import numpy as np

from fbg_gym.envs.env import FeedbackGraphEnv
from fbg_gym.errors import InputError, check_int
from fbg_gym.graphs.graph import FeedbackGraph
from fbg_gym.limits import MAX_ARMS
from fbg_gym.losses.stochastic import Bernoulli


class ReinforcedWheel(FeedbackGraphEnv):
    """A wheel-shaped graph on which regret at practical horizons is far above its asymptotic rate.

    Arms 0 to 2k - 1 form an undirected cycle, and arm 2k, the hub, is joined to the even ones.
    Losses are Bernoulli. The hub is best, with mean 1/2; the odd arms are worse by 1/4, and the
    even arms by only 1 / (4 sqrt k).

    The cheap way to rule out the odd arms is to play their even neighbours, so the asymptotic
    constant c* is just 2 sqrt k. But a learner sees how cheap those are only once it can resolve
    the finest gap, and the finite-time constant d* is 4 (k + 1) for k >= 4.
    ``fbg_agents.lower_bounds`` computes both. The shape is recalled from Marinov, Mohri and
    Zimmert (2022), not checked against their paper; the means and the two values are ours.

    By default there are 33 arms (k = 16) and 10,000 rounds. Every episode has the same means.

    Args:
        n_arms: 2k + 1, an odd number from 5 up.
    """

    default_arms = 33
    default_horizon = 10_000
    own_parts = ("graph", "losses")

    def __init__(self, *, n_arms: int | None = None, **options: Any) -> None:
        self._refuse_own_parts(options)
        n_arms = self.default_arms if n_arms is None else check_int("n_arms", n_arms, 5, MAX_ARMS)
        if n_arms % 2 == 0:
            raise InputError(
                f"The wheel has an even cycle and a hub, so n_arms must be odd, got {n_arms}. "
                f"Use {n_arms - 1} or {n_arms + 1}."
            )
        hub, k = n_arms - 1, n_arms // 2
        rim = np.arange(hub)
        ends = np.append(rim, rim[::2]), np.append((rim + 1) % hub, np.full(k, hub))
        gaps = np.append(np.tile([1 / (4 * math.sqrt(k)), 1 / 4], k), 0.0)
        graph = FeedbackGraph.from_edges(n_arms, *ends, directed=False)
        super().__init__(graph, Bernoulli(0.5 + gaps), **options)
