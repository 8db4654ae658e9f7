"""Graphs with a number on each edge: reading and checking them."""

from collections.abc import Hashable, Sequence
from numbers import Real
from typing import Any

import numpy as np

from fbg_gym.arrays import Floats
from fbg_gym.errors import InputError
from fbg_gym.graphs.readers import named_ends
from fbg_gym.labels import match_labels, order_by_number, spellings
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

        key = key or name.removesuffix("s")
        labels = list(given)
        labels = [labels[at] for at in order_by_number(labels) or range(len(labels))]
        check_dense_size(name, len(labels), "Use fewer arms.")
        for u, v, value in given.edges(data=key):
            if not isinstance(value, Real) or given.number_of_edges(u, v) > 1:
                raise InputError(f"The edge ({u!r}, {v!r}) needs one number as its {key!r}.")
        given = nx.to_numpy_array(given, labels, weight=key, nonedge=absent)
    elif hasattr(given, "columns") and hasattr(given, "iloc"):
        given, labels = frame_matrix(given)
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


def frame_matrix(frame: Any) -> tuple[Any, list[Hashable]]:
    """The cells of a K x K DataFrame, with its rows matched to its columns, and the arms' names."""
    rows = spellings(frame.index)
    columns = spellings(frame.columns)
    if len(rows) != len(columns) or (named_ends(columns) and set(rows) != set(columns)):
        raise InputError(
            f"A DataFrame must be a K x K adjacency table, got shape {frame.shape} with the "
            f"columns {columns[:4]}. For a list of edges, pass networkx.from_pandas_edgelist("
            "frame); if a column names the rows, make it the index."
        )
    unnamed = list(map(str, range(len(rows))))
    if set(rows) == set(columns) or unnamed not in (rows, columns):
        try:
            order = match_labels(columns, rows)
        except InputError:
            raise InputError(
                f"In the DataFrame, {min(set(rows) ^ set(columns))!r} does not name both a row and "
                "a column. Give the rows and the columns the same names."
            ) from None
        if order is not None:
            arms = order_by_number(columns) or list(range(len(columns)))
            frame = frame.iloc[[order[at] for at in arms], arms]
    numeric = all(dtype.kind in "biuf" for dtype in frame.dtypes)
    cells = frame.to_numpy(float, na_value=np.nan) if numeric else frame.to_numpy()
    by_rows = columns == unnamed and not all(map(str.isdecimal, rows))
    return cells, list(frame.index if by_rows else frame.columns)


def refuse_cells(values: Floats, valid: Any, wanted: str) -> None:
    """Refuse the first cell that is not ``valid``; ``wanted`` says what all must be."""
    if not valid.all():
        u, v = np.argwhere(~valid)[0]
        raise InputError(f"{wanted}, got {values[u, v]:g} at row {u}, column {v}.")
