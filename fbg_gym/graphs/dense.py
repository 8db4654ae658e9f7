"""A quick conversion of plain adjacency arrays, for graphs that come every round or episode."""

import contextlib
from typing import Any, NamedTuple

import numpy as np

from fbg_gym.arrays import Arms, Flags, Ints, read_only
from fbg_gym.graphs.graph import FeedbackGraph, Rows
from fbg_gym.kernels.jit import kernel

_TYPES = frozenset(map(np.dtype, ("bool", "int8", "uint8", "int32", "int64", "float32", "float64")))
_MOST_CELLS = 2**22


class GraphStack(NamedTuple):
    """Several graphs of one size.

    Attributes:
        rows: Their CSR rows, one graph after the other.
        directed: For each graph, whether it counts as directed.
    """

    rows: Rows
    directed: Flags

    def graph(self, at: int) -> FeedbackGraph:
        """One of them."""
        if len(self.directed) == 1:
            return FeedbackGraph._from_rows(self.rows, self.directed.item(0))
        k = (len(self.rows.indptr) - 1) // len(self.directed)
        indptr = self.rows.indptr[at * k : (at + 1) * k + 1]
        rows = Rows(indptr - indptr[0], self.rows.indices[indptr[0] : indptr[k]])
        return FeedbackGraph._from_rows(rows, self.directed.item(at))


def quick_stack(matrices: list[Any], add_loops: bool) -> GraphStack | None:
    """The graphs of square 0/1 arrays or lists, or None for anything else."""
    cells: Any = np.zeros(0)
    if set(map(type, matrices)) <= {np.ndarray, list}:
        with contextlib.suppress(ValueError):  # They are ragged.
            cells = np.array(matrices, order="C")
    if cells.ndim != 3 or cells.dtype not in _TYPES:
        return None
    count, k, width = cells.shape
    if k != width or not 0 < cells.size <= _MOST_CELLS:
        return None
    indptr = np.empty(count * k + 1, np.int64)
    indices = np.empty(cells.size + 1, np.int32)
    directed = np.empty(count, np.bool_)
    edges = _fill_csr(cells, add_loops, indptr, indices, directed)
    return None if edges < 0 else GraphStack(Rows(indptr, indices[:edges].copy()), directed)


def quick_graph(matrix: Any, add_loops: bool) -> FeedbackGraph | None:
    """As :func:`quick_stack`, for one NumPy array."""
    if type(matrix) is not np.ndarray or matrix.size > _MOST_CELLS:
        return None
    stack = quick_stack([matrix], add_loops)
    if stack is None:
        return None
    graph = stack.graph(0)
    loops = np.logical_or(np.diagonal(matrix), add_loops)
    vars(graph).update(has_self_loop=read_only(loops), symmetric=not graph.directed)  # Its caches.
    return graph


@kernel
def _fill_csr(cells: Any, add_loops: bool, indptr: Ints, indices: Arms, directed: Flags) -> int:
    """Write the stacked CSR rows. Returns the number of edges, or -1 if a cell is not 0 or 1."""
    k = cells.shape[1]
    count = 0
    valid = True
    indptr[0] = 0
    for at in range(len(cells)):
        for u in range(k):
            row = cells[at, u]
            for v in range(k):
                valid &= (row[v] == 0) | (row[v] == 1)
            for v in range(k):
                indices[np.uint64(count)] = v
                count += int((row[v] != 0) | (add_loops & (u == v)))
            indptr[at * k + u + 1] = count
        directed[at] = not _is_symmetric(cells[at], indptr[at * k :], indices)
    return count if valid else -1


@kernel
def _is_symmetric(matrix: Any, indptr: Ints, indices: Arms) -> bool:
    for u in range(len(matrix)):
        for edge in range(indptr[u], indptr[u + 1]):
            if indices[edge] != u and matrix[indices[edge], u] == 0:
                return False
    return True
