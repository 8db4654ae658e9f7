"""What a parser finds in a file, and the rules that make a graph of it in every format."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from fbg_gym.arrays import Ints
from fbg_gym.graphs.graph import FeedbackGraph, SelfLoops
from fbg_gym.io.files import InputFile
from fbg_gym.limits import check_graph_size

AS_DIRECTED = "directed=True (--directed)"
AS_UNDIRECTED = "directed=False (--undirected)"


@dataclass
class Listing:
    """The edges of a file, as it lists them.

    Attributes:
        n_arms: The number of arms.
        edges: One row of two arm numbers per edge.
        labels: The arms' names in the file, if it has any.
        directed: What the file says, or None if it does not.
        matrix: Whether the edges are cells of a matrix, where a missing reverse is deliberate.
        notes: What the parser assumed or left out.
    """

    n_arms: int
    edges: Ints
    labels: Sequence[Hashable] | None = None
    directed: bool | None = None
    matrix: bool = False
    notes: list[str] = field(default_factory=list)

    def set_directions(self, one_way: ArrayLike) -> None:
        """Take a direction for each edge; if they are mixed, a two-way edge becomes a pair."""
        flags = np.asarray(one_way, bool)
        self.directed = bool(flags.any())
        if self.directed and not flags.all():
            self.edges = np.concatenate([self.edges, self.edges[~flags, ::-1]])
            self.notes.append("The file mixes directed and undirected edges; each keeps its kind.")

    def to_graph(self, name: str, directed: bool | None, self_loops: SelfLoops) -> FeedbackGraph:
        """Build the graph; ``directed``, if given, overrules the file."""
        notes, edges = list(self.notes), self.edges
        if directed and self.matrix and self.directed is False:  # One triangle stands for both.
            edges = np.concatenate([edges, edges[:, ::-1]])
        if directed is None and self.directed is None:
            directed, reason = self._infer_direction()
            notes.append(reason)
        elif directed is None:
            directed = self.directed
        elif self.directed not in (None, directed):
            stated, asked = ("undirected", "directed") if directed else ("directed", "undirected")
            notes.append(f"The file says it is {stated}; it was read as {asked}, on request.")
        check_graph_size(name, self.n_arms, len(edges) * (1 if directed else 2))
        return FeedbackGraph.from_edges(
            self.n_arms,
            *edges.T,
            directed=bool(directed),
            labels=self.labels,
            self_loops=self_loops,
            notes=notes,
        )

    def _infer_direction(self) -> tuple[bool, str]:
        """An undirected graph lists every edge once or every edge twice, never a mixture."""
        listed = _distinct(self.edges[:, 0], self.edges[:, 1], self.n_arms)
        pairs = _distinct(self.edges.min(axis=1), self.edges.max(axis=1), self.n_arms)
        both_ways = listed - pairs
        if both_ways == pairs:
            return False, "Read as undirected: every edge is given both ways."
        if self.matrix:
            return True, (
                "Read as directed, row reveals column: the matrix is not symmetric. "
                f"To make every edge two-way, use {AS_UNDIRECTED}."
            )
        if not both_ways:
            return False, (
                "Assumed undirected: the file does not say, and no edge is listed both ways. "
                f"If 'u v' means only that u reveals v, use {AS_DIRECTED}."
            )
        return True, (
            f"Assumed directed: the file does not say, and {both_ways:,} of {pairs:,} linked "
            f"pairs are listed both ways. To make every edge two-way, use {AS_UNDIRECTED}."
        )


def _distinct(sources: Ints, targets: Ints, n_arms: int) -> int:
    """The number of different edges, loops aside."""
    cells = (sources * n_arms + targets)[sources != targets]
    cells.sort()
    return int(np.count_nonzero(cells[1:] != cells[:-1])) + bool(cells.size)


def as_edges(ends: ArrayLike) -> Ints:
    """Rows of two, from a flat run of source, target, source, target."""
    return np.asarray(ends, np.int64).reshape(-1, 2)


def as_labels(names: Sequence[str]) -> Sequence[Hashable]:
    """The names, as integers if that is all they are."""
    if all(name.isascii() and name.isdigit() and len(name) < 19 for name in names):
        numbers = [int(name) for name in names]
        if list(map(str, numbers)) == list(names):
            return numbers
    return names


def check_header(file: InputFile, n_arms: int, n_edges: int) -> None:
    """Refuse the counts that a header declares, if they are impossible or past a limit."""
    check_graph_size(f"{file.name}, by its header,", n_arms, n_edges)
    if n_arms < 1:
        raise file.error("its header declares no nodes; a graph needs one node per arm.")


def check_edge_count(file: InputFile, declared: int, found: int) -> list[str]:
    """Refuse a file that is cut short. Some headers count each edge twice, which is no cut."""
    if found == declared:
        return []
    counts = f"header declares {declared:,} edges, and the file lists {found:,}"
    if found < declared != 2 * found:
        raise file.error(f"its {counts}. It may be cut short; if it is whole, correct the header.")
    return [f"The {counts}."]
