"""A quick conversion of plain adjacency arrays, for graphs that come every round or episode."""

import contextlib
from typing import Any

import numpy as np

from fbg_gym.arrays import Arms, Flags, Ints
from fbg_gym.graphs.graph import FeedbackGraph, Rows
from fbg_gym.kernels.jit import kernel

_TYPES = frozenset(map(np.dtype, ("bool", "int8", "uint8", "int32", "int64", "float32", "float64")))


def quick_graph(matrix: Any, add_loops: bool) -> FeedbackGraph | None:
    """The graph of a square 0/1 array or list. Anything else gives None, and needs ``as_graph``."""
    if type(matrix) is list:
        with contextlib.suppress(ValueError):  # It is ragged.
            matrix = np.array(matrix)
    if type(matrix) is not np.ndarray or matrix.ndim != 2 or matrix.dtype not in _TYPES:
        return None
    k, width = matrix.shape
    if k != width or not 0 < k <= 2048:
        return None
    indptr = np.empty(k + 1, np.int64)
    indices = np.empty(k * k + 1, np.int32)
    loops = np.empty(k, np.bool_)
    valid, symmetric = _fill_csr(np.ascontiguousarray(matrix), add_loops, indptr, indices, loops)
    if not valid:
        return None
    graph = FeedbackGraph._from_rows(Rows(indptr, indices[: indptr[k]].copy()), not symmetric)
    loops.flags.writeable = False
    vars(graph).update(has_self_loop=loops, symmetric=symmetric)  # Its cached properties.
    return graph


@kernel
def _fill_csr(
    matrix: Any, add_loops: bool, indptr: Ints, indices: Arms, loops: Flags
) -> tuple[bool, bool]:
    """Write the CSR form. Returns whether all cells are 0 or 1, and whether they are symmetric."""
    count = 0
    valid = True
    indptr[0] = 0
    for u in range(len(matrix)):
        row = matrix[u]
        loops[u] = add_loops or row[u] != 0
        for v in range(len(row)):
            valid &= (row[v] == 0) | (row[v] == 1)
        for v in range(len(row)):
            indices[np.uint64(count)] = v
            count += int((row[v] != 0) | (add_loops & (u == v)))
        indptr[u + 1] = count
    for u in range(len(matrix)):
        for edge in range(indptr[u], indptr[u + 1]):
            if indices[edge] != u and matrix[indices[edge], u] == 0:
                return valid, False
    return valid, True
