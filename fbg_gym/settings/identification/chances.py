"""When the numbers of a graph are the chances of its edges."""

import contextlib
import os
from typing import Any

import numpy as np

from fbg_gym.errors import InputError
from fbg_gym.graphs import FeedbackGraph, ProbabilisticGraph
from fbg_gym.graphs.convert import GRAPH_FAMILIES, as_graph, as_graph_or_process
from fbg_gym.graphs.graph import WEIGHTS_NOTE, SelfLoops


def with_chances(graph: Any, self_loops: SelfLoops | None = None) -> Any:
    """``graph`` for identification: a matrix holds chances, and its diagonal is taken as it is.

    The weights of a file or a networkx graph may be chances too, so they are not silently dropped.
    """
    if (cells := _cells(graph)) is not None:
        if np.isin(cells, (0, 1)).all():
            return as_graph(graph, self_loops or "as-given")
        return ProbabilisticGraph(graph, self_loops=self_loops)
    if isinstance(graph, str):
        listed = graph.partition(":")[0].strip() not in GRAPH_FAMILIES
        listed &= "probabilistic=" not in graph
    else:
        listed = isinstance(graph, os.PathLike) or hasattr(graph, "is_directed")
    if listed:
        read = as_graph_or_process(graph, self_loops or "add")
        if isinstance(read, FeedbackGraph) and WEIGHTS_NOTE in read.notes:
            raise InputError(
                "The graph has weights. If they are the chances of its edges, pass "
                "ProbabilisticGraph(graph), and if not, as_graph(graph); both are in "
                "fbg_gym.graphs. After a path, write probabilistic=true or probabilistic=false."
            )
    return graph


def _cells(graph: Any) -> Any:
    """The graph's numbers, if it is a dense or sparse array, a DataFrame or a list of rows."""
    if hasattr(graph, "tocoo"):
        return graph.tocoo().data
    if isinstance(graph, list | tuple) or hasattr(graph, "__array__"):
        with contextlib.suppress(TypeError, ValueError):
            matrix = np.asarray(graph, np.float64)
            return matrix if matrix.ndim == 2 else None
    return None
