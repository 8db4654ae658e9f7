"""The weights or sigmas that a setting puts on a graph's edges."""

from numbers import Real
from typing import Any

import numpy as np

from fbg_gym.arrays import Floats
from fbg_gym.assemble import family_size
from fbg_gym.errors import InputError, check_real
from fbg_gym.graphs.convert import as_graph_or_process
from fbg_gym.graphs.graph import FeedbackGraph, SelfLoops
from fbg_gym.graphs.values import Labels, edge_values, refuse_cells
from fbg_gym.limits import check_dense_size


def settle_values(
    name: str,
    given: Any,
    absent: float,
    graph: Any,
    n_arms: int | None,
    self_loops: SelfLoops | None,
) -> tuple[Floats, Labels]:
    """As :func:`edge_values`, but one number goes on every edge of ``graph``, or of all pairs."""
    if given is None:
        raise InputError(f"graph= says only which edges exist here; give {name}= a number too.")
    if not isinstance(given, Real):
        if graph is not None:
            raise InputError(f"The array in {name}= is the graph too; leave graph= out.")
        return edge_values(name, given, absent)
    check_dense_size(name, family_size(graph) or 0, "Use fewer arms.")
    made = as_graph_or_process("complete" if graph is None else graph, self_loops, n_arms)
    fixed = made if isinstance(made, FeedbackGraph) else made.constant
    if fixed is None:
        raise InputError(
            f"This setting needs one fixed graph, but {graph!r} changes. Fix it with a seed, as "
            "in 'erdos-renyi:50,p=0.1,seed=0'."
        )
    return np.where(fixed.to_numpy(), check_real(name, given), absent), fixed.labels


def unit_weights(weights: Floats) -> Floats:
    """Check weights in place, and give each arm the weight 1 on itself."""
    refuse_cells(weights, (weights >= 0) & (weights <= 1), "Weights must lie in [0, 1]")
    own = np.eye(len(weights), dtype=bool)
    wanted = "An arm sees its own loss exactly, so the diagonal must hold 1, or 0 to stand for 1"
    refuse_cells(weights, ~own | (weights == 0) | (weights == 1), wanted)
    weights[own] = 1.0
    return weights
