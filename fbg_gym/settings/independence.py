"""The effective independence number of a graph with weights."""

import heapq
import math
import time
from dataclasses import dataclass
from typing import Any

import numpy as np

from fbg_gym.errors import check_real
from fbg_gym.graphs.graph import FeedbackGraph
from fbg_gym.graphs.values import edge_values
from fbg_gym.settings.weights import unit_weights

_THRESHOLDS = 64
"""The most thresholds that a greedy search tries."""


@dataclass(frozen=True)
class EffectiveIndependence:
    """What is proved about alpha*: ``lower <= alpha* <= upper``.

    Attributes:
        lower: A proved lower bound.
        upper: A proved upper bound. Regret bounds need this side.
        threshold: The eps that gives ``upper``.
    """

    lower: float
    upper: float
    threshold: float

    @property
    def exact(self) -> bool:
        """Whether the bounds meet."""
        return self.lower == self.upper


def effective_independence_number(
    weights: Any, *, time_limit: float = 10.0
) -> EffectiveIndependence:
    """alpha*: the least alpha(eps) / eps^2, where alpha(eps) counts edges of weight eps or more.

    It takes the place of alpha in the regret with noisy side observations (Kocák, Neu and Valko
    2016). Since alpha(eps) grows with eps, whole ranges of thresholds are ruled out at once.

    Args:
        weights: A K x K array, or a networkx graph whose edges have a ``weight``, in [0, 1].
        time_limit: About how many seconds to spend. With 0, the bounds come from a fixed number
            of greedy passes, and are the same on every run.

    Example:
        >>> effective_independence_number(np.full((10, 10), 0.5) + 0.5 * np.eye(10))
        EffectiveIndependence(lower=4.0, upper=4.0, threshold=0.5)
    """
    from fbg_gym.graphs.invariants import independence_number

    limit = math.inf if time_limit == math.inf else check_real("time_limit", time_limit, 0)
    values = unit_weights(edge_values("weights", weights, 0.0)[0])
    levels = np.unique(values[values > 0]).tolist()
    end = time.monotonic() + limit
    tried = 0
    best = (math.inf, 1.0)
    settled = math.inf
    ranges = [(1.0, 0, len(levels) - 1, 1)]  # A lower bound, the ends, and one on alpha there.
    while ranges and ranges[0][0] < best[0]:
        left = max(0.0, end - time.monotonic()) if limit else 0.0
        if tried >= _THRESHOLDS and not left:
            break
        _, first, last, floor = heapq.heappop(ranges)
        middle = (first + last + 1) // 2
        eps = levels[middle]
        alpha = independence_number(FeedbackGraph(values >= eps), time_limit=left / 4)
        tried, least = tried + 1, max(floor, alpha.lower)
        best = min(best, (alpha.upper / eps**2, eps))
        settled = min(settled, least / eps**2)
        for low, high, bound in (first, middle - 1, floor), (middle + 1, last, least):
            if low <= high:
                heapq.heappush(ranges, (bound / levels[high] ** 2, low, high, bound))
    return EffectiveIndependence(min([settled, *(bound for bound, *_ in ranges)]), *best)
