"""What a parser finds in a file, and the rules that make a graph of it in every format."""

import os
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fbg_gym.arrays import Floats, Ints
from fbg_gym.errors import AmbiguousInput, InputError
from fbg_gym.graphs.graph import (
    ASK_SELF_LOOPS,
    WEIGHTS_NOTE,
    FeedbackGraph,
    SelfLoops,
    loops_open,
    noting_loops,
)
from fbg_gym.io.files import InputFile
from fbg_gym.labels import order_by_number
from fbg_gym.limits import check_graph_size

ASK_DIRECTION = (
    "It does not say whether 'u v' also means that v reveals u. If so, set directed=false "
    "(--undirected); if not, directed=true (--directed)."
)


@dataclass
class Listing:
    """The edges of a file, as it lists them.

    Attributes:
        labels: The name or number of each arm.
        edges: One row of two arm numbers per edge.
        weights: One per edge, if the file has any; NaN where an edge's is missing.
        directed: What the file says, for all edges or for each, or None if it does not.
        matrix: Whether the edges are cells of a matrix, where a missing reverse is deliberate.
        maybe_undirected: Whether a comment uses that word, though not as a statement.
        notes: What the parser assumed or left out.
        questions: What only the user can settle, by the option that answers it.
    """

    labels: Sequence[Hashable]
    edges: Ints
    weights: Floats | None = None
    directed: ArrayLike | None = None
    matrix: bool = False
    maybe_undirected: bool = False
    notes: list[str] = field(default_factory=list)
    questions: dict[str, str] = field(default_factory=dict)

    def settle(
        self, file: InputFile, directed: bool | None, self_loops: SelfLoops | None
    ) -> tuple[FeedbackGraph, Ints, Floats]:
        """The graph, and its listed edges (two-way ones both ways) with their weights."""
        labels = self.labels
        edges = self.edges
        notes = self.notes
        weights = np.ones(len(edges)) if self.weights is None else self.weights
        one_way: Any = np.array(self.directed, bool)
        if not (linked := weights != 0).all():
            notes.append(f"{np.count_nonzero(~linked):,} edge(s) of weight 0 were left out.")
            edges = edges[linked]
            weights = weights[linked]
            one_way = one_way[linked] if one_way.ndim else one_way
        if (order := order_by_number(labels)) is not None:
            labels = [labels[arm] for arm in order]
            edges = np.argsort(order)[edges]
        if directed is not None:
            if self.directed is not None and one_way.any() != directed:
                stated = "undirected" if directed else "directed"
                notes.append(f"The file says it is {stated}; that was overruled, on request.")
            one_way = np.array(directed)
        elif self.directed is None:
            one_way = np.array(self._direction(edges))
        elif one_way.any() != one_way.all() and one_way.size:
            notes.append("The file mixes directed and undirected edges; each keeps its kind.")
        back = ~one_way & (edges[:, 0] != edges[:, 1])
        check_graph_size(file.name, len(labels), len(edges) + int(back.sum()))
        both = np.concatenate([edges, edges[back, ::-1]])
        if self_loops is None and loops_open(len(labels), *both.T):
            self.questions["self_loops"] = ASK_SELF_LOOPS
        if self.questions:
            asked = " ".join(self.questions.values())
            message = f"{file.name} can be read in several ways. {asked}"
            raise AmbiguousInput(message, self.questions, os.path.abspath(file.path))
        if (weights != 1).any():
            notes.append(WEIGHTS_NOTE)
        graph = FeedbackGraph.from_edges(
            len(labels),
            *(both if one_way.any() else edges).T,
            directed=bool(one_way.any()),
            labels=None if labels == range(len(labels)) else labels,
            self_loops=self_loops or "add",
            notes=notes,
        )
        return noting_loops(graph, self_loops), both, np.concatenate([weights, weights[back]])

    def _direction(self, edges: Ints) -> bool:
        """An undirected graph lists every edge once or every edge twice, never a mixture."""
        u, v = edges[edges[:, 0] != edges[:, 1]].T
        listed = self._n_distinct(u, v)
        pairs = self._n_distinct(np.minimum(u, v), np.maximum(u, v))
        if listed == 2 * pairs:
            self.notes.append("Read as undirected: every edge is given both ways.")
            return False
        if self.matrix or (listed > pairs and not self.maybe_undirected):
            self.notes.append(
                f"Read as directed: {listed - pairs:,} of {pairs:,} linked pairs are given both "
                "ways. To make every edge two-way, set directed=false (--undirected)."
            )
            return True
        self.questions["directed"] = ASK_DIRECTION
        return False

    def _n_distinct(self, u: Ints, v: Ints) -> int:
        codes = np.sort(u * len(self.labels) + v)
        return int(np.count_nonzero(np.diff(codes, prepend=-1)))


def check_header(name: str, n_arms: int, n_edges: int = 0, found: int | None = None) -> list[str]:
    """Refuse counts that are impossible or past a limit, or above the edges that were ``found``."""
    check_graph_size(f"{name}, by its header,", n_arms, n_edges)
    if n_arms < 1:
        raise InputError(f"{name} declares no nodes; a graph needs one node per arm.")
    if found in (None, n_edges):
        return []
    counts = f"header declares {n_edges:,} edges, and the file lists {found:,}"
    if found < n_edges:
        raise InputError(f"{name}: its {counts}. It may be cut short; if not, correct the header.")
    return [f"The {counts}."]
