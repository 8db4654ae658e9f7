"""A quick conversion of plain adjacency arrays, for graphs that come every round or episode."""

import contextlib
from typing import Any, NamedTuple

import numpy as np

from fbg_gym.arrays import Arms, Bits, Flags, Ints, read_only
from fbg_gym.graphs.graph import FeedbackGraph, Rows
from fbg_gym.graphs.masks import SPARE, read_rows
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
    indices = np.empty(cells.size + SPARE, np.int32)
    marks = np.empty(cells.size, np.int8)
    directed = np.empty(count, np.bool_)
    edges = _fill_csr(cells.ravel(), k, add_loops, marks, indptr, indices, directed)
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
def _fill_csr(
    cells: Any, k: int, add_loops: bool, marks: Bits, indptr: Ints, indices: Arms, directed: Flags
) -> int:
    """Write the stacked CSR rows. Returns the number of edges, or -1 if a cell is not 0 or 1."""
    valid = True
    for cell in range(len(cells)):
        valid &= (cells[cell] == 0) | (cells[cell] == 1)
        marks[cell] = cells[cell] != 0
    for at in range(len(directed) if add_loops else 0):
        for u in range(k):
            marks[(at * k + u) * k + u] = 1
    count = read_rows(marks, 0, k, Rows(indptr, indices))
    for at in range(len(directed)):
        directed[at] = not _is_symmetric(marks[at * k * k :], k, indptr[at * k :], indices)
    return count if valid else -1


@kernel
def _is_symmetric(marks: Bits, k: int, indptr: Ints, indices: Arms) -> bool:
    for u in range(k):
        for edge in range(indptr[u], indptr[u + 1]):
            if not marks[indices[edge] * k + u]:
                return False
    return True
