"""Inventory control, in which sales tell what a smaller stock would have sold."""

import math
from typing import Any, ClassVar

import numpy as np

from fbg_gym.errors import check_int
from fbg_gym.mdp.env import MDPEnv
from fbg_gym.mdp.model import TabularMDP
from fbg_gym.mdp.pairs import RELATIONS, Relation

MAX_CAPACITY = 50
"""Up to here the demand's probabilities add up without rounding, so all pairs share one demand."""


class Inventory(MDPEnv):
    """A shop restocks each day, and its sales tell what any lower stock would have sold.

    The state s is the stock, which starts at 0. Action a orders up to the level y = max(s, a).
    With capacity n, demand is Binomial(n, 1/2), sales are x = min(y, demand), and y - x stays in
    stock. The loss is (0.3 (y - s) + 0.1 (y - x) + n - x) / (1.4 n): orders, storage, and the
    revenue that is missing to a full sale. With the defaults, the optimal value is 2.485240.

    Args:
        graph: ``"censored"``: a step reveals all pairs whose level is no higher.
            ``"complete"``: the demand is seen. ``"empty"``: only the step taken is. Any other
            graph on the pairs will do too.
        capacity: The largest stock, n.
        episode_length: The number of days of an episode.
        **options: ``horizon`` (in steps) or ``episodes``, ``reveal``, ``instance_seed``,
            ``graph_in_obs``, ``oracle_info``, ``render_mode`` and ``view``.
    """

    relations: ClassVar[dict[str, Relation]] = {
        "censored": lambda s, a, s2, a2: np.maximum(s2, a2) <= np.maximum(s, a),
        **RELATIONS,
    }

    def __init__(
        self, graph: Any = None, *, capacity: int = 5, episode_length: int = 5, **options: Any
    ) -> None:
        n = check_int("capacity", capacity, 1, MAX_CAPACITY)
        stock, order, left = np.indices((n + 1,) * 3)
        level = np.maximum(stock, order)
        transitions = np.zeros(level.shape)
        for demand in range(n + 1):
            transitions += (left == np.maximum(level - demand, 0)) * (math.comb(n, demand) / 2**n)
        tenths = 3 * (level - stock) + left + 10 * (n - (level - left))
        losses = np.where(left <= level, tenths / (14 * n), 0)
        # What is left falls as demand rises, so shared noise gives every pair the same demand.
        mdp = TabularMDP(transitions, losses, episode_length=episode_length, shared_noise=True)
        super().__init__(mdp, "censored" if graph is None else graph, **options)
