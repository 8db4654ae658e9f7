"""Fractional domination, a linear program."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fbg_gym._arrays import Floats
from fbg_gym.graphs.graph import SelfLoops
from fbg_gym.graphs.invariants import _sparse, _targets


@dataclass(frozen=True, eq=False)
class FractionalDomination:
    """Weights on the arms under which every target is revealed with a total weight of 1 or more."""

    value: float
    weights: Floats = field(repr=False)


def fractional_domination(
    graph: Any, *, loopless_only: bool = False, self_loops: SelfLoops = "add"
) -> FractionalDomination:
    """Minimise sum(x) over x >= 0, such that the arms that cover each arm weigh 1 or more."""
    from scipy.optimize import linprog

    graph = _sparse.coerce(graph, self_loops)
    _, holders = _targets.by_option(graph, loopless_only)
    if not _sparse.size(holders):
        return FractionalDomination(0.0, np.zeros(graph.n_arms))
    covers = _sparse.matrix(holders, graph.n_arms)
    weights = linprog(np.ones(graph.n_arms), -covers, -np.ones(covers.shape[0])).x.clip(0)
    weights /= (covers @ weights).min()
    return FractionalDomination(float(weights.sum()), weights)
