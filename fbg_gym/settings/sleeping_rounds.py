"""The rounds of a sleeping problem as kernels, for the compiled loop."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from fbg_gym.arrays import Arms, Flags, Floats, Losses
from fbg_gym.graphs.graph import Rows
from fbg_gym.graphs.process import KernelGraphs, RowFiller, StoredGraphs, row_filler
from fbg_gym.graphs.view import GraphView
from fbg_gym.kernels.hints import part
from fbg_gym.kernels.jit import kernel
from fbg_gym.records import Context, Feedback, Reveal
from fbg_gym.setting import Rounds

_NO_ROWS = Rows(np.zeros(1, np.int64), np.zeros(0, np.int32))


class _Block(NamedTuple):
    """Some rounds, drawn ahead. No learner gets to see it."""

    first: int
    awake: Flags  # Rounds x arms.
    losses: Losses  # Rounds x arms.
    period: int  # The number of stored graphs, or 0 if each round samples its own.
    stored: Rows
    edge_params: Floats
    edge_key: int
    before: bool  # Whether the graph is shown before a round.
    after: bool  # Whether it is shown after it.
    graph: Rows  # From here on, buffers for a round's records.
    awake_arms: Arms
    arms: Arms
    revealed: Floats


def sleeping_rounds(
    graphs: StoredGraphs | KernelGraphs, first: int, awake: Flags, losses: Losses, reveal: Reveal
) -> Rounds:
    """The rounds from ``first`` on, with ``graphs`` cut down to the arms that are awake."""
    k = awake.shape[1]
    source: tuple[int, Rows, Floats, int]
    if isinstance(graphs, KernelGraphs):
        source = 0, _NO_ROWS, graphs.params, graphs.key
        kernels = _kernels(row_filler(graphs.edge))
        most_edges = k * k
    else:
        source = len(graphs.graphs), graphs.rows, np.zeros((0, 0)), 0
        kernels = _kernels(_no_row)
        most_edges = len(graphs.rows.indices)
    before = reveal == "informed"
    after = reveal != "hidden"
    graph = Rows(np.zeros(k + 1, np.int64), np.empty(most_edges if after else 0, np.int32))
    buffers = np.empty(k, np.int32), np.empty(k, np.int32), np.empty(k)
    return Rounds(*kernels, _Block(first, awake, losses, *source, before, after, graph, *buffers))


@kernel
def _no_row(params: Floats, key: int, t: int, u: int, n_arms: int, out: Arms) -> int:
    return 0


@functools.cache
def _kernels(fill_row: RowFiller) -> tuple[Callable[..., Context], Callable[..., Feedback]]:
    @kernel
    def reveal(block: _Block, t: int, u: int, out: Arms) -> int:
        """Write the arms that u reveals in round t, and return their number."""
        awake = block.awake[t - block.first]
        if block.period:
            at = (t - 1) % block.period * len(awake) + u
            row = part(block.stored.indices, block.stored.indptr[at], block.stored.indptr[at + 1])
        else:
            row = part(out, 0, fill_row(block.edge_params, block.edge_key, t, u, len(awake), out))
        count = 0
        for v in row:
            out[count] = v
            count += (v == u) | (awake[u] & awake[v])
        return count

    @kernel
    def draw_graph(block: _Block, t: int) -> None:
        indptr, indices = block.graph
        for u in range(len(indptr) - 1):
            indptr[u + 1] = indptr[u] + reveal(block, t, u, part(indices, indptr[u], len(indices)))

    @kernel
    def context(block: _Block, t: int) -> Context:
        count = 0
        for v in range(len(block.awake_arms)):
            block.awake_arms[count] = v
            count += block.awake[t - block.first, v]
        if block.before:
            draw_graph(block, t)
        graph: Any = GraphView(block.graph) if block.before else None
        return Context(t, graph, part(block.awake_arms, 0, count))

    @kernel
    def feedback(block: _Block, t: int, arm: int) -> Feedback:
        count = reveal(block, t, arm, block.arms)
        for j in range(count):
            block.revealed[j] = block.losses[t - block.first, block.arms[j]]
        if block.after and not block.before:
            draw_graph(block, t)
        graph: Any = GraphView(block.graph) if block.after else None
        return Feedback(t, arm, part(block.arms, 0, count), part(block.revealed, 0, count), graph)

    return context, feedback
