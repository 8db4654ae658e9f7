"""Graphs with a number on each edge: reading and checking them."""

from collections.abc import Hashable, Sequence
from numbers import Real
from typing import Any

import numpy as np

from fbg_gym.arrays import Floats
from fbg_gym.errors import InputError
from fbg_gym.labels import order_by_number, spellings
from fbg_gym.limits import check_dense_size

Labels = Sequence[Hashable] | None


def edge_values(
    name: str, given: Any, absent: float, key: str | None = None
) -> tuple[Floats, Labels]:
    """A K x K array and its labels, from an array, a DataFrame or a networkx graph.

    Args:
        name: The option, for messages. A networkx graph has it, less a final s, on each edge.
        given: What the user gave.
        absent: The value where a networkx graph has no edge.
        key: The attribute on a networkx graph's edges, if it has another name.
    """
    labels = None
    if hasattr(given, "is_directed"):
        import networkx as nx

        key, labels = key or name.removesuffix("s"), list(given)
        labels = [labels[at] for at in order_by_number(labels) or range(len(labels))]
        check_dense_size(name, len(labels), "Use fewer arms.")
        for u, v, value in given.edges(data=key):
            if not isinstance(value, Real) or given.number_of_edges(u, v) > 1:
                raise InputError(f"The edge ({u!r}, {v!r}) needs one number as its {key!r}.")
        given = nx.to_numpy_array(given, labels, weight=key, nonedge=absent)
    elif hasattr(given, "columns") and hasattr(given, "iloc"):
        labels = list(given.columns)
        given = _rows_as_columns(name, given)
    elif hasattr(given, "toarray"):
        check_dense_size(name, max(given.shape), "Use fewer arms.")
        given = given.toarray()
    try:
        values = np.array(given, np.float64)
    except (TypeError, ValueError):
        values = np.empty(0)
    if values.ndim != 2 or values.shape[0] != values.shape[1] or not values.size:
        got = f"shape {values.shape}" if values.size > 1 else repr(given)[:60]
        raise InputError(
            f"{name}= needs a K x K array, or a networkx graph with values on its edges; got {got}."
        )
    check_dense_size(name, len(values), "Use fewer arms.")
    return values, labels


def _rows_as_columns(name: str, frame: Any) -> Any:
    """A DataFrame with its rows in the order of its columns, if they have names."""
    rows, columns = spellings(frame.index), spellings(frame.columns)
    if sorted(rows) == sorted(columns):
        row_of = {row: at for at, row in enumerate(rows)}
        return frame.iloc[[row_of[column] for column in columns]]
    strays = set(rows) ^ set(columns)
    if strays and list(frame.index) != list(range(len(rows))) and set(rows) & set(columns):
        raise InputError(f"In {name}=, {min(strays)!r} does not name both a row and a column.")
    return frame


def refuse_cells(values: Floats, valid: Any, wanted: str) -> None:
    """Refuse the first cell that is not ``valid``; ``wanted`` says what all must be."""
    for u, v in np.argwhere(~valid)[:1]:
        raise InputError(f"{wanted}, got {values[u, v]:g} at row {u}, column {v}.")
