"""Reads the masks and the flat graph of an observation back, as lists of arms and as rows."""

import numpy as np

from fbg_gym.arrays import Arms
from fbg_gym.envs.observations import Bits
from fbg_gym.graphs.graph import FeedbackGraph, Rows
from fbg_gym.kernels.jit import kernel
from fbg_gym.kernels.lanes import first_bit

_WORD = 32


@kernel
def nonzero(mask: Bits, out: Arms) -> int:
    """Write the indices at which ``mask`` is not 0, and return their number."""
    count = 0
    for start in range(0, len(mask), _WORD):
        word = np.uint32(0)  # Packing the bits is vectorised, and spares a branch for each cell.
        for j in range(min(_WORD, len(mask) - start)):
            bit = np.uint32(mask[np.uint64(start + j)] != 0)
            word = np.uint32(word | np.uint32(bit << np.uint32(j & 31)))
        left = int(np.int64(word))
        while left:
            out[np.uint64(count)] = start + first_bit(left)
            count += 1
            left &= left - 1
    return count


@kernel
def read_rows(flat: Bits, rows: Rows) -> int:
    """Write a row-major adjacency array into ``rows``, and return the number of edges."""
    indptr, indices = rows
    n_arms = len(indptr) - 1
    n_edges = nonzero(flat, indices)
    indptr[:] = 0
    per_cell = 1.0 / n_arms  # A product is quicker than a division.
    for j in range(n_edges):
        source = int((indices[j] + 0.5) * per_cell)
        indices[j] -= source * n_arms
        indptr[np.uint64(source + 1)] = j + 1
    for u in range(n_arms):  # An arm with no edges ends where the one before does.
        indptr[u + 1] = max(indptr[u], indptr[u + 1])
    return n_edges


def graph_of_flat(flat: Bits, n_arms: int, undirected: bool) -> FeedbackGraph:
    """The graph of a row-major adjacency array, which may have been promised ``undirected``."""
    mask = (flat != 0).view(np.int8)
    rows = Rows(np.empty(n_arms + 1, np.int64), np.empty(np.count_nonzero(mask), np.int32))
    read_rows(mask, rows)
    square = mask.reshape(n_arms, n_arms)
    return FeedbackGraph._from_rows(rows, not (undirected and np.array_equal(square, square.T)))
