"""Graphs with a number on each edge: reading and checking them."""

from collections.abc import Hashable, Sequence
from numbers import Real
from typing import Any

import numpy as np

from fbg_gym.arrays import Floats
from fbg_gym.errors import InputError, check_real
from fbg_gym.graphs.convert import as_graph_or_process
from fbg_gym.graphs.graph import FeedbackGraph, SelfLoops
from fbg_gym.labels import order_by_number
from fbg_gym.limits import check_dense_size

Labels = Sequence[Hashable] | None


def edge_values(name: str, given: Any, absent: float) -> tuple[Floats, Labels]:
    """A K x K array and its labels, from an array, a DataFrame or a networkx graph.

    Args:
        name: The option, for messages. A networkx graph has it, less a final s, on each edge.
        given: What the user gave.
        absent: The value where a networkx graph has no edge.
    """
    labels = None
    if hasattr(given, "is_directed"):
        import networkx as nx

        key, labels = name.removesuffix("s"), list(given)
        labels = [labels[at] for at in order_by_number(labels) or range(len(labels))]
        check_dense_size(name, len(labels), "Use fewer arms.")
        for u, v, value in given.edges(data=key):
            if not isinstance(value, Real) or given.number_of_edges(u, v) > 1:
                raise InputError(f"The edge ({u!r}, {v!r}) needs one number as its {key!r}.")
        given = nx.to_numpy_array(given, labels, weight=key, nonedge=absent)
    elif hasattr(given, "iloc"):
        labels = list(given.columns)
        given = given.loc[labels] if set(given.index) == set(labels) else given
    try:
        values = np.array(given, np.float64)
    except (TypeError, ValueError):
        values = np.empty(0)
    if values.ndim != 2 or values.shape[0] != values.shape[1] or not values.size:
        got = f"shape {values.shape}" if values.size > 1 else repr(given)[:60]
        raise InputError(
            f"{name}= must be a number, a K x K array or a networkx graph with values on its "
            f"edges, got {got}."
        )
    check_dense_size(name, len(values), "Use fewer arms.")
    return values, labels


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
    made = as_graph_or_process("complete" if graph is None else graph, self_loops, n_arms)
    fixed = made if isinstance(made, FeedbackGraph) else made.constant
    if fixed is None:
        raise InputError(
            f"This setting needs one fixed graph, but {graph!r} changes. Fix it with a seed, as "
            "in 'erdos-renyi:50,p=0.1,seed=0'."
        )
    return np.where(fixed.to_numpy(), check_real(name, given), absent), fixed.labels


def refuse_cells(values: Floats, valid: Any, wanted: str) -> None:
    """Refuse the first cell that is not ``valid``; ``wanted`` says what all must be."""
    for u, v in np.argwhere(~valid)[:1]:
        raise InputError(f"{wanted}, got {values[u, v]:g} at row {u}, column {v}.")


def unit_weights(weights: Floats) -> Floats:
    """Check weights in place, and give each arm the weight 1 on itself."""
    refuse_cells(weights, (weights >= 0) & (weights <= 1), "Weights must lie in [0, 1]")
    own = np.eye(len(weights), dtype=bool)
    wanted = "An arm sees its own loss exactly, so the diagonal must hold 1, or 0 to stand for 1"
    refuse_cells(weights, ~own | (weights == 0) | (weights == 1), wanted)
    weights[own] = 1.0
    return weights
