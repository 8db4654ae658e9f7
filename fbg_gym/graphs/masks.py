"""Kernels that find what dense masks mark, and turn them, or adjacency arrays, into CSR rows.

Masks are mostly 0, at places that a processor cannot predict. So they are read 64 cells at a
time, with no branch for each cell.
"""

import numpy as np

from fbg_gym.arrays import Arms, Bits, Floats, Losses
from fbg_gym.graphs.graph import Rows
from fbg_gym.kernels.jit import inlined, kernel
from fbg_gym.kernels.lanes import bit_count, first_bit, marked

SPARE = 8
"""How many entries :func:`nonzero` may write past those that it counts."""
CHUNK = 32


@inlined
def nonzero(mask: Bits, start: int, size: int, out: Arms) -> int:
    """Write the indices at which ``mask[start : start + size]`` is not 0; return their number."""
    count = 0
    for offset in range(0, size, 64):
        bits = _packed(mask, start + offset, min(64, size - offset))
        place = count
        count += bit_count(bits)
        while place < count:
            for j in range(SPARE):
                out[np.uint64(place + j)] = offset + first_bit(bits)
                bits &= bits - 1
            place += SPARE
    return count


@kernel
def read_rows(flat: Bits, start: int, width: int, rows: Rows) -> int:
    """Write the row-major mask at ``start`` into ``rows``, and return how many cells it marks."""
    count = nonzero(flat, start, (len(rows.indptr) - 1) * width, rows.indices)
    _split_cells(count, width, rows)
    return count


@kernel
def read_marked(mask: Bits, dense: Losses, width: int, rows: Rows, values: Floats) -> int:
    """As :func:`read_rows`, and copy what ``dense`` holds in the marked cells to ``values``."""
    count = nonzero(mask, 0, len(mask), rows.indices)
    for j in range(count):
        values[j] = dense[np.uint32(rows.indices[j])]
    _split_cells(count, width, rows)
    return count


@inlined
def chunk_end(mask: Bits, start: int) -> int:
    """The end of the ``CHUNK`` cells from ``start`` on, or ``start`` itself if they are all 0.

    The test is vectorised, so a loop over chunks passes quickly over a long mask with few ones.
    """
    if start + CHUNK > len(mask):
        return len(mask)
    marks = np.int8(0)
    for v in range(CHUNK):
        marks = np.int8(marks | mask[np.uint64(start + v)])
    return start + CHUNK if marks else start


@inlined
def _split_cells(count: int, width: int, rows: Rows) -> None:
    """Turn the first ``count`` indices, which are row-major cells, into rows and columns."""
    indptr, indices = rows
    for row in range(len(indptr)):
        indptr[row] = 0
    per_cell = 1.0 / width  # A product is quicker than a division.
    for j in range(count):
        row = int((indices[j] + 0.5) * per_cell)
        indices[j] -= row * width
        indptr[np.uint64(row + 1)] = j + 1
    end = 0
    for row in range(len(indptr)):  # An empty row ends where the one before does.
        end = max(end, indptr[row])
        indptr[row] = end


@inlined
def _packed(mask: Bits, start: int, size: int) -> int:
    """Up to 64 cells as bits: bit j says whether ``mask[start + j]`` is not 0."""
    if start + 64 <= len(mask):
        bits = marked(mask, start)
        return bits if size == 64 else bits & ~(-1 << size)
    bits = 0
    for j in range(size):  # Fewer than 64, as the array ends here.
        bits |= int(mask[start + j] != 0) << j
    return bits
