"""Size limits, checked before anything is allocated."""

from fbg_gym.errors import InputError

MAX_ARMS = 10_000_000
MAX_EDGES = 200_000_000
"""Directed edges, self-loops included: an undirected edge counts twice."""
MAX_DENSE_ARMS = 10_000
"""Arms for which a K x K array is built."""
MAX_TABLE_CELLS = 250_000_000
MAX_FILE_BYTES = 4 * 2**30
"""The size of an input file, after decompression."""


def check_graph_size(what: str, n_arms: int, n_edges: float = 0) -> None:
    """Refuse a graph, described to the user as ``what``, that is past a limit."""
    if n_arms > MAX_ARMS:
        raise InputError(f"{what} has {n_arms:,} arms; the limit is {MAX_ARMS:,}.")
    if n_edges > MAX_EDGES:
        raise InputError(
            f"{what} has {round(n_edges):,} directed edges; the limit is {MAX_EDGES:,}. "
            "Use fewer arms or a sparser graph."
        )


def check_dense_size(what: str, n_arms: int, fix: str) -> None:
    """Refuse a K x K array that is past the limit; ``fix`` says what to do instead."""
    if n_arms > MAX_DENSE_ARMS:
        raise InputError(
            f"{what} would hold {n_arms:,} x {n_arms:,} cells; the limit is "
            f"{MAX_DENSE_ARMS:,} arms. {fix}"
        )


def check_table_size(what: str, n_cells: int) -> None:
    """Refuse a table that is past the limit."""
    if n_cells > MAX_TABLE_CELLS:
        raise InputError(f"{what} has {n_cells:,} cells; the limit is {MAX_TABLE_CELLS:,}.")
