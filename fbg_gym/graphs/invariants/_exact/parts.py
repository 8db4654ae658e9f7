"""Connected parts, and the sharing of time between them."""

from collections.abc import Iterable, Iterator
from typing import Protocol, TypeVar

import numpy as np

from fbg_gym.arrays import Flags, Ints
from fbg_gym.graphs.graph import Rows
from fbg_gym.graphs.invariants import _sparse
from fbg_gym.graphs.invariants._exact.clock import Clock


class Part(Protocol):
    """A connected piece of a problem, with bounds that only ever tighten."""

    lower: int
    upper: int

    def attempt(self, clock: Clock) -> None:
        """Tighten the bounds by the cheap methods only."""

    def finish(self, clock: Clock) -> None:
        """Work until the bounds meet or the time is up."""


SomePart = TypeVar("SomePart", bound=Part)


def settle(parts: Iterable[SomePart], clock: Clock) -> list[SomePart]:
    """Work on the parts, and return those that there was time to start."""
    started = []
    for part in () if clock.expired else parts:
        part.attempt(clock.share(0.5))
        started.append(part)
        if clock.expired:
            break
    for _ in range(2):  # The second round hands on the time that easy parts did not need.
        waiting = [part for part in started if part.lower < part.upper]
        for done, part in enumerate(waiting):
            if not clock.expired:
                part.finish(clock.share(1 / (len(waiting) - done)))
    return started


def components(graph: Rows, *, strong: bool = False) -> Ints:
    """The number of each vertex's connected component."""
    from scipy.sparse.csgraph import connected_components

    matrix = _sparse.matrix(graph, _sparse.size(graph))
    labels: Ints = connected_components(matrix, connection="strong" if strong else "weak")[1]
    return labels.astype(np.int64)


def split(
    rows: Rows, row_label: Ints, column_label: Ints, wanted: Flags
) -> Iterator[tuple[int, Ints, Rows]]:
    """The label, old row numbers and renumbered rows of each wanted part, small to large."""
    row_order, row_starts = _group(row_label, len(wanted))
    column_order, column_starts = _group(column_label, len(wanted))
    number = np.empty(len(column_label), np.int32)
    number[column_order] = np.arange(len(number)) - column_starts[column_label[column_order]]
    lengths = _sparse.lengths(rows)
    labels = np.flatnonzero(wanted)
    for label in labels[np.diff(row_starts)[labels].argsort(kind="stable")]:
        members = row_order[row_starts[label] : row_starts[label + 1]]
        indptr = np.append(0, lengths[members].cumsum())
        shift = (rows.indptr[members] - indptr[:-1]).repeat(lengths[members])
        yield label, members, Rows(indptr, number[rows.indices[np.arange(indptr[-1]) + shift]])


def _group(label: Ints, count: int) -> tuple[Ints, Ints]:
    return label.argsort(kind="stable"), np.append(0, np.bincount(label, minlength=count).cumsum())
