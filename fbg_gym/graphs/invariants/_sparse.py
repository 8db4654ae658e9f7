"""Operations on sparse matrices in CSR form (``Rows``), for compiled code and linear programs."""

from __future__ import annotations

from collections.abc import Collection
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from fbg_gym.arrays import Flags, Ints
from fbg_gym.graphs.graph import FeedbackGraph, Rows

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Whole = NDArray[np.integer[Any]]


def size(rows: Rows) -> int:
    """The number of rows."""
    return len(rows.indptr) - 1


def lengths(rows: Rows) -> Ints:
    """The number of entries in each row."""
    return rows.indptr[1:] - rows.indptr[:-1]


def owners(rows: Rows) -> Ints:
    """The row of each entry."""
    return np.arange(size(rows)).repeat(lengths(rows))


def from_pairs(n_rows: int, tails: Whole, heads: Whole) -> Rows:
    """The rows that hold ``heads[i]`` in row ``tails[i]``; repeats count once."""
    cells = _cells(tails, heads)
    cells.sort()
    keep = np.ones(len(cells), np.bool_)
    keep[1:] = cells[1:] != cells[:-1]
    return _from_cells(n_rows, cells[keep])


def transpose(rows: Rows, n_columns: int) -> Rows:
    """For each column, the rows that hold it."""
    cells = _cells(rows.indices, owners(rows))
    cells.sort()
    return _from_cells(n_columns, cells)


def select(rows: Rows, keep: Flags) -> Rows:
    """The same rows with only the entries flagged in ``keep``."""
    before = np.zeros(len(keep) + 1, np.int64)
    keep.cumsum(out=before[1:])
    return Rows(before[rows.indptr], rows.indices[keep])


def without_loops(graph: FeedbackGraph) -> Rows:
    """What each arm reveals, apart from itself."""
    return select(graph.rows, graph.rows.indices != owners(graph.rows))


def with_loops(rows: Rows) -> Rows:
    """The same graph with every self-loop."""
    every = np.arange(size(rows))
    return from_pairs(size(rows), np.append(owners(rows), every), np.append(rows.indices, every))


def from_lists(lists: Collection[Collection[int]]) -> Rows:
    """The rows that hold these lists."""
    tails = np.arange(len(lists)).repeat(np.fromiter(map(len, lists), np.int64))
    return from_pairs(len(lists), tails, np.fromiter(chain.from_iterable(lists), np.int64))


def stack(first: Rows, second: Rows) -> Rows:
    """The rows of ``first``, then those of ``second``."""
    indptr = np.append(first.indptr, second.indptr[1:] + first.indptr[-1])
    return Rows(indptr, np.append(first.indices, second.indices))


def either_way(out: Rows, into: Rows) -> Rows:
    """The undirected graph that joins u and v if u -> v or v -> u; ``into`` is the transpose."""
    if same(out, into):
        return out
    tails = np.concatenate((owners(out), owners(into)))
    return from_pairs(size(out), tails, np.concatenate((out.indices, into.indices)))


def both_ways(out: Rows, into: Rows) -> Rows:
    """The undirected graph that joins u and v if u -> v and v -> u."""
    return out if same(out, into) else select(out, reciprocated(out, into))


def reciprocated(out: Rows, into: Rows) -> Flags:
    """For each edge, whether its reverse is an edge too."""
    forward = _cells(owners(out), out.indices)
    backward = _cells(owners(into), into.indices)
    found: Flags = backward.take(backward.searchsorted(forward), mode="clip") == forward
    return found


def same(first: Rows, second: Rows) -> bool:
    """Whether two graphs have the same edges."""
    return first is second or (
        np.array_equal(first.indptr, second.indptr)
        and np.array_equal(first.indices, second.indices)
    )


def restrict(rows: Rows, kept_rows: Flags, kept_columns: Flags) -> Rows:
    """The flagged rows and columns, each numbered from 0 in their old order."""
    indptr, indices = select(rows, kept_rows.repeat(lengths(rows)) & kept_columns[rows.indices])
    number = (kept_columns.cumsum() - 1).astype(np.int32)
    return Rows(indptr[np.append(kept_rows, True)], number[indices])


def matrix(rows: Rows, n_columns: int) -> csr_array:
    """The rows as a sparse array of ones."""
    from scipy.sparse import csr_array

    ones = np.ones(len(rows.indices))
    return csr_array((ones, rows.indices, rows.indptr), shape=(size(rows), n_columns))


def _cells(tails: Whole, heads: Whole) -> Ints:
    cells: Ints = tails.astype(np.int64) << 32
    cells |= heads
    return cells


def _from_cells(n_rows: int, cells: Ints) -> Rows:
    indptr = cells.searchsorted(np.arange(n_rows + 1) << 32).astype(np.int64, copy=False)
    return Rows(indptr, cells.astype(np.int32))  # The cast keeps the low half, the column.
