"""Covering programs: the cheapest plays that reveal each thing often enough.

``reveals`` is a sparse actions x things matrix, whose entry says how much of an observation of
the thing one play of the action gives. For a feedback graph it is ``graph.to_scipy()``.
"""

import hashlib
import threading
from collections import OrderedDict
from typing import Any

import numpy as np

from fbg_gym.arrays import Floats, Ints
from fbg_gym.errors import InputError
from fbg_gym.graphs import FeedbackGraph
from fbg_gym.graphs.invariants import highs

_KEPT_NUMBERS = 2**23
"""The most recently used solutions are kept, up to about this many numbers in all."""
_solutions: OrderedDict[bytes, Floats] = OrderedDict()
_lock = threading.Lock()  # Seeds run in threads: one solves, and the others wait for its answer.


def unrevealed(graph: FeedbackGraph) -> str | None:
    """A refusal that names an arm which no arm reveals, or None if there is no such arm."""
    revealers = np.bincount(graph.edges()[1], minlength=graph.n_arms)
    if revealers.all():
        return None
    label = graph.labels[int(revealers.argmin())]
    return f"it needs every arm to be revealed by some arm; none reveals {label!r}"


def exploration_weights(reveals: Any, rng: np.random.Generator | None = None) -> Floats:
    """The least plays z, in total, that give one observation of each thing.

    Example:
        >>> star = FeedbackGraph([[1, 1, 1], [0, 1, 0], [0, 0, 1]])
        >>> exploration_weights(star.to_scipy()).tolist()
        [1.0, 0.0, 0.0]
    """
    return cheapest_cover(reveals, np.ones(reveals.shape[0]), np.ones(reveals.shape[1]), rng)


def cheapest_cover(
    reveals: Any, cost: Floats, need: Floats, rng: np.random.Generator | None = None
) -> Floats:
    """An x >= 0 that minimises ``cost @ x`` subject to ``x @ reveals >= need``.

    A process solves each program once, and never reads the clock in doing so.

    Among twins, actions with the same cost that reveal the same things, a solver favours the same
    one every time. So ``rng`` deals their plays out at random; without it, each gets their average.

    Raises:
        InputError: Something is needed that no action reveals.
    """
    needed = np.flatnonzero(need > 0)
    if not needed.size:
        return np.zeros(len(cost))
    matrix = reveals.tocsr().astype(np.float64)[:, needed]
    unseen = needed[np.ravel(matrix.sum(axis=0)) == 0]
    if unseen.size:
        raise InputError(f"Arm {unseen[0]} must be observed, but nothing reveals it.")
    x = _solution(matrix, np.asarray(cost, np.float64), np.asarray(need[needed], np.float64))
    twins = _twins(matrix, cost)
    if rng is None:
        return (np.bincount(twins, x) / np.bincount(twins))[twins]
    dealt = np.empty_like(x)
    dealt[np.lexsort((rng.random(len(x)), twins))] = x[twins.argsort(kind="stable")]
    return dealt


def _twins(matrix: Any, cost: Floats) -> Ints:
    """A class number for each action. Rows are compared by their product with a random vector."""
    prints = matrix @ np.random.default_rng(0).uniform(1, 2, matrix.shape[1])
    return np.unique(prints + 1j * cost, return_inverse=True)[1]


def _solution(matrix: Any, cost: Floats, need: Floats) -> Floats:
    digest = hashlib.sha256(repr(matrix.shape).encode())
    for part in (matrix.indptr, matrix.indices, matrix.data, cost, need):
        digest.update(part.tobytes())
    key = digest.digest()
    with _lock:
        if key not in _solutions:
            _solutions[key] = _solve(matrix, cost, need)
            while len(_solutions) > max(2, _KEPT_NUMBERS // (len(cost) + 1000)):
                _solutions.popitem(last=False)
        _solutions.move_to_end(key)
        return _solutions[key]


def _solve(matrix: Any, cost: Floats, need: Floats) -> Floats:
    # Tiny gaps give tiny costs and huge needs, and the solver's tolerances are absolute.
    unit = max(1.0, need.max() / 1e9)
    paid = cost[cost > 0]
    price = np.sqrt(paid.min() * paid.max()) if paid.size else 1.0
    method = "highs-ipm" if min(matrix.shape) > 1000 else "highs-ds"
    result = highs.linprog(cost / price, A_ub=-matrix.T, b_ub=-need / unit, method=method)
    if not result.success:
        raise RuntimeError(f"HiGHS failed on a covering program: {result.message}")
    x: Floats = np.where(result.x > 0, result.x * unit, 0.0)
    return x
