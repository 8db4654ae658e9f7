"""Fractional domination, a linear program."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fbg_gym.arrays import Floats
from fbg_gym.errors import check_real
from fbg_gym.graphs.graph import Rows, SelfLoops
from fbg_gym.graphs.invariants import _greedy, _sparse, _targets


@dataclass(frozen=True, eq=False)
class FractionalDomination:
    """Weights on the arms, such that the arms that cover any target weigh 1 or more in all.

    Attributes:
        value: The sum of the weights: an upper bound, and the optimum if ``exact``.
        lower: A proved lower bound on the optimum.
        weights: One per arm, read-only. The optimum is unique, but these need not be.
    """

    value: float
    lower: float
    weights: Floats = field(repr=False)

    @property
    def exact(self) -> bool:
        """Whether the bounds meet, to one part in a million."""
        return self.value <= self.lower * (1 + 1e-6)


def fractional_domination(
    graph: Any,
    *,
    loopless_only: bool = False,
    time_limit: float | None = None,
    self_loops: SelfLoops | None = None,
) -> FractionalDomination:
    """Minimise sum(x) over x >= 0, such that the arms that cover each arm weigh 1 or more.

    This relaxes :func:`domination_number`, and as there an arm covers itself. Playing from
    ``weights / value`` reveals each target with probability at least ``1 / value``, given the
    self-loops or ``loopless_only``.

    Args:
        graph: A FeedbackGraph, or anything that ``as_graph`` takes.
        loopless_only: Cover just the arms without a self-loop, by the arms that reveal them. If
            there are none, the value is 0.
        time_limit: Seconds after which bounds will do. None solves the program, with the same
            result on every run; 0 gives greedy bounds.
        self_loops: Applies if ``graph`` needs converting.

    Raises:
        InputError: ``loopless_only`` is set and nothing reveals some arm.

    Example:
        >>> import networkx as nx
        >>> round(fractional_domination(nx.cycle_graph(4)).value, 4)
        1.3333
    """
    seconds = math.inf if time_limit is None else check_real("time_limit", time_limit, 0)
    sets, holders = _targets.by_option(graph, loopless_only, self_loops)
    weights = _greedy.set_cover(sets, holders).astype(np.float64)
    spread = np.zeros(len(weights))  # Each target asks the same of all the arms that cover it.
    np.maximum.at(spread, _sparse.owners(sets), 1 / _sparse.lengths(holders)[sets.indices])
    if spread.sum() < weights.sum() - 1e-9:
        weights = spread
    best = _record(weights, _greedy.set_cover_prices(sets, holders).sum())
    return best if best.exact or not seconds else _solve(holders, best, seconds)


def _solve(holders: Rows, greedy: FractionalDomination, seconds: float) -> FractionalDomination:
    from fbg_gym.graphs.invariants._exact import programs
    from fbg_gym.graphs.invariants._exact.clock import Clock

    n = len(greedy.weights)
    need = np.ones(_sparse.size(holders))
    found = []
    with Clock.start(seconds) as clock:
        if seconds < math.inf:
            share = 0.4 if programs.worth_trying(holders, clock.share(0.6), whole=False) else 1
            found.append(programs.relax(holders, need, n, n + 1, clock.share(share)))
        weights, bound = programs.solve(holders, need, n, clock, whole=False)
    if weights is not None:
        found = [(weights, bound)]
    for weights, bound in found:
        weights = weights.clip(0)
        short = 1 - np.add.reduceat(weights[holders.indices], holders.indptr[:-1])
        extra = np.zeros(n)
        np.maximum.at(extra, holders.indices[holders.indptr[:-1]], short)
        lightest = min(greedy.weights, weights + extra, key=np.sum)
        return _record(lightest, max(bound, greedy.lower))
    return greedy


def _record(weights: Floats, lower: float) -> FractionalDomination:
    weights.flags.writeable = False
    value = float(weights.sum())
    return FractionalDomination(value, min(float(lower), value), weights)
