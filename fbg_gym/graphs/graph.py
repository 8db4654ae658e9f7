"""The immutable sparse graph that every other part works on."""

from __future__ import annotations

import zlib
from collections.abc import Hashable, Iterable, Sequence
from functools import cached_property
from numbers import Real
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fbg_gym.arrays import Arms, Flags, Floats, Ints
from fbg_gym.errors import AmbiguousInput, InputError, check_choice, check_int
from fbg_gym.labels import checked_labels, order_by_number, refuse_missing_labels
from fbg_gym.limits import check_dense_size, check_graph_size

if TYPE_CHECKING:
    import networkx as nx
    from scipy.sparse import csr_array

SelfLoops = Literal["add", "as-given"]
SELF_LOOPS: tuple[SelfLoops, ...] = ("add", "as-given")
ASK_SELF_LOOPS = (
    "Only some arms have a self-loop. Set self_loops=as-given if the others do not reveal "
    "themselves, or self_loops=add if all do."
)
WEIGHTS_NOTE = "Weights were ignored, except that 0 is no edge."
_LOOPS_NOTE = (
    "Only some arms list a self-loop, and nothing reveals some others, so every arm got one; "
    "self_loops=as-given keeps the graph as it is."
)


class Rows(NamedTuple):
    """A graph in CSR form: u reveals ``indices[indptr[u]:indptr[u + 1]]``, sorted."""

    indptr: Ints
    indices: Arms


class FeedbackGraph:
    """A graph on the arms, in which an edge u -> v means that playing u reveals the loss of v.

    Nothing alters it once built, so self-loops are settled here.

    Args:
        adjacency: A square 0/1 array, dense or sparse, with ``adjacency[u, v] = 1`` for u -> v.
            The graph counts as undirected if the array is symmetric.
        labels: One name per arm, for display.
        self_loops: ``"add"`` lets every arm reveal itself; ``"as-given"`` keeps the diagonal.

    Attributes:
        n_arms: The number of arms, K.
        directed: Whether the source gave edges a direction.
        notes: What was assumed or left out in reading the graph from a file.
        loops_completed: Whether the source gave some arms a self-loop, and the others got one here.

    Example:
        >>> graph = FeedbackGraph([[0, 1, 1], [0, 0, 0], [0, 0, 0]])
        >>> graph.reveals(0).tolist(), graph.reveals(1).tolist()
        ([0, 1, 2], [1])
    """

    n_arms: int
    directed: bool
    notes: tuple[str, ...] = ()
    loops_completed: bool = False
    rows: Rows
    _labels: tuple[Hashable, ...] | None = None

    def __init__(
        self,
        adjacency: Any,
        *,
        labels: Iterable[Hashable] | None = None,
        self_loops: SelfLoops = "add",
    ) -> None:
        n_arms, sources, targets = _adjacency_edges(adjacency)
        built = self.from_edges(n_arms, sources, targets, labels=labels, self_loops=self_loops)
        vars(self).update(vars(built), directed=not built.symmetric)

    @classmethod
    def from_edges(
        cls,
        n_arms: int,
        sources: ArrayLike,
        targets: ArrayLike,
        *,
        directed: bool = True,
        labels: Iterable[Hashable] | None = None,
        self_loops: SelfLoops = "add",
        notes: Iterable[str] = (),
    ) -> FeedbackGraph:
        """Build a graph from the edges ``sources[i] -> targets[i]``; repeats count once."""
        n_arms = check_int("n_arms", n_arms)
        check_choice("self_loops", self_loops, SELF_LOOPS)
        check_graph_size("The graph", n_arms, np.size(sources) * (1 if directed else 2))
        tails = _arm_numbers(sources, n_arms)
        heads = _arm_numbers(targets, n_arms)
        if tails.size != heads.size:
            raise InputError(f"Got {tails.size} sources but {heads.size} targets; give as many.")
        parts = [tails * n_arms + heads]
        if not directed:
            parts.append(heads * n_arms + tails)
        if self_loops == "add":
            parts.append(np.arange(n_arms) * (n_arms + 1))
        cells = np.concatenate(parts)
        cells.sort()
        if cells.size:
            cells = cells[np.append(True, cells[1:] != cells[:-1])]
        indptr = np.searchsorted(cells, np.arange(n_arms + 1) * n_arms).astype(np.int64)
        graph = cls._from_rows(Rows(indptr, (cells % n_arms).astype(np.int32)), directed)
        vars(graph).update(_labels=checked_labels(labels, n_arms), notes=tuple(notes))
        if self_loops == "add" and 0 < _n_looped(tails, heads) < n_arms:
            vars(graph).update(loops_completed=True)
        return graph

    @classmethod
    def from_networkx(
        cls, graph: nx.Graph, *, self_loops: SelfLoops | None = None
    ) -> FeedbackGraph:
        """Convert a networkx graph, by the rules of :func:`read_graph`.

        Nodes 0 .. K-1 or 1 .. K go by number, and others by the graph's order. An edge of weight 0
        is no edge, and other weights are ignored.
        """
        nodes = list(graph)
        if not nodes:
            raise InputError("The networkx graph has no nodes; it needs one node per arm.")
        refuse_missing_labels(nodes, "The networkx graph")
        arm_of = {
            nodes[at]: arm for arm, at in enumerate(order_by_number(nodes) or range(len(nodes)))
        }
        listed = [(u, v, w if isinstance(w, Real) else 1) for u, v, w in graph.edges(data="weight")]
        pairs = [(arm_of[u], arm_of[v]) for u, v, w in listed if w]
        edges = np.array(pairs, np.int64).reshape(-1, 2)
        directed = graph.is_directed()
        both = edges if directed else np.concatenate([edges, edges[:, ::-1]])
        if self_loops is None and loops_open(len(nodes), *both.T):
            message = f"The networkx graph can be read in two ways. {ASK_SELF_LOOPS}"
            raise AmbiguousInput(message, ["self_loops"])
        converted = cls.from_edges(
            len(nodes),
            *edges.T,
            directed=directed,
            labels=arm_of,
            self_loops=self_loops or "add",
            notes=[WEIGHTS_NOTE] if any(weight != 1 for *_, weight in listed) else [],
        )
        return noting_loops(converted, self_loops)

    @classmethod
    def _from_rows(cls, rows: Rows, directed: bool = True) -> FeedbackGraph:
        """Wrap rows that are known to be valid, without checking or copying them."""
        graph = object.__new__(cls)
        own = graph.__dict__  # Envs do this every step, and update() takes twice as long.
        own["rows"] = rows
        own["n_arms"] = len(rows[0]) - 1
        own["directed"] = directed
        return graph

    @property
    def labels(self) -> Sequence[Hashable]:
        """The name of each arm, which is its number unless the source named it."""
        return range(self.n_arms) if self._labels is None else self._labels

    @property
    def n_edges(self) -> int:
        """The number of edges, without self-loops; an undirected edge counts once."""
        count = len(self.rows.indices) - int(self.has_self_loop.sum())
        return count if self.directed else count // 2

    @cached_property
    def has_self_loop(self) -> Flags:
        """For each arm, whether playing it reveals its own loss."""
        sources, targets = self.edges()
        flags = np.zeros(self.n_arms, bool)
        flags[targets[sources == targets]] = True
        flags.flags.writeable = False
        return flags

    @cached_property
    def symmetric(self) -> bool:
        """Whether every edge has its reverse, whatever the source declared."""
        if not self.directed:
            return True
        sources, targets = (ends.astype(np.int64) for ends in self.edges())
        reverse = np.sort(targets * self.n_arms + sources)
        return bool(np.array_equal(sources * self.n_arms + targets, reverse))

    def reveals(self, arm: int) -> Arms:
        """The arms whose losses playing ``arm`` reveals, in increasing order."""
        arm = check_int("arm", arm, 0, self.n_arms - 1)
        indptr, indices = self.rows
        return indices[indptr[arm] : indptr[arm + 1]].copy()

    def reveal_probabilities(self, p: ArrayLike) -> Floats:
        """q: each arm's chance of being revealed, if the arm played is drawn from ``p``.

        Example:
            >>> FeedbackGraph([[0, 1], [0, 0]]).reveal_probabilities([0.25, 0.75]).tolist()
            [0.25, 1.0]
        """
        chances = np.asarray(p, np.float64)
        if chances.shape != (self.n_arms,):
            raise InputError(f"p must have shape ({self.n_arms},), got {chances.shape}.")
        weights = np.repeat(chances, np.diff(self.rows.indptr))
        return np.bincount(self.rows.indices, weights, self.n_arms).astype(np.float64, copy=False)

    def edges(self) -> tuple[Arms, Arms]:
        """The sources and targets of all edges: loops too, and an undirected edge both ways."""
        indptr, indices = self.rows
        return np.repeat(np.arange(self.n_arms, dtype=np.int32), np.diff(indptr)), indices.copy()

    def to_numpy(self) -> Ints:
        """The dense K x K adjacency array, of int64, so that products such as A @ A are right."""
        check_dense_size("A dense adjacency array", self.n_arms, "Use to_scipy().")
        dense = np.zeros((self.n_arms, self.n_arms), np.int64)
        dense[self.edges()] = 1
        return dense

    def to_scipy(self) -> csr_array:
        """The sparse K x K adjacency array, of ones as floats."""
        from scipy.sparse import csr_array

        indptr, indices = self.rows
        shape = (self.n_arms, self.n_arms)
        return csr_array((np.ones(len(indices)), indices, indptr), shape=shape, copy=True)

    def to_networkx(self) -> nx.Graph:
        """A networkx ``Graph`` or ``DiGraph`` on the labels, self-loops included."""
        import networkx as nx

        graph = nx.DiGraph() if self.directed else nx.Graph()
        labels = self.labels
        graph.add_nodes_from(labels)
        sources, targets = (ends.tolist() for ends in self.edges())
        graph.add_edges_from((labels[u], labels[v]) for u, v in zip(sources, targets, strict=True))
        return graph

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"A FeedbackGraph cannot be changed; build a new one to set {name}.")

    def __eq__(self, other: object) -> bool:
        """Two graphs are equal if they have the same edges, whatever their labels."""
        if not isinstance(other, FeedbackGraph):
            return NotImplemented
        mine, theirs = self.rows, other.rows
        return self is other or (
            np.array_equal(mine.indptr, theirs.indptr)
            and np.array_equal(mine.indices, theirs.indices)
        )

    def __hash__(self) -> int:
        return self._digest

    @cached_property
    def _digest(self) -> int:  # It is pickled, and hash(bytes) differs between processes.
        return zlib.crc32(self.rows.indices.tobytes(), zlib.crc32(self.rows.indptr.tobytes()))

    def __deepcopy__(self, memo: dict[int, object]) -> FeedbackGraph:
        return self

    def __repr__(self) -> str:
        kind = "directed" if self.directed else "undirected"
        return f"<FeedbackGraph: {self.n_arms:,} arms, {self.n_edges:,} {kind} edges>"


def loops_open(n_arms: int, sources: Ints, targets: Ints) -> bool:
    """Whether the edges make a game as they stand, and another if every arm gets a self-loop."""
    looped = _n_looped(sources, targets)
    return 0 < looped < n_arms and bool(np.bincount(targets, minlength=n_arms).all())


def noting_loops(graph: FeedbackGraph, self_loops: SelfLoops | None) -> FeedbackGraph:
    """The new graph, with a note if its self-loops were completed without being asked for."""
    if self_loops is None and graph.loops_completed:
        vars(graph).update(notes=(*graph.notes, _LOOPS_NOTE))
    return graph


def _n_looped(sources: Ints, targets: Ints) -> int:
    return int(np.count_nonzero(np.bincount(targets[sources == targets])))


def _adjacency_edges(adjacency: Any) -> tuple[int, Ints, Ints]:
    """The size and the edges of a dense or sparse 0/1 array."""
    sparse = hasattr(adjacency, "tocoo")
    try:
        matrix: Any = adjacency.tocoo(copy=True) if sparse else np.asarray(adjacency)
    except ValueError:
        raise InputError("The adjacency array has rows of different lengths.") from None
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or matrix.shape[0] == 0:
        raise InputError(
            f"An adjacency array must be K x K, got shape {matrix.shape}. "
            "For a list of edges, use FeedbackGraph.from_edges or networkx."
        )
    if matrix.dtype.kind not in "biuf":
        raise InputError(f"An adjacency array must hold 0 and 1, got type {matrix.dtype}.")
    if sparse:
        matrix.eliminate_zeros()
    sources, targets = (matrix.row, matrix.col) if sparse else np.nonzero(matrix)
    values = matrix.data if sparse else matrix[sources, targets]
    if (values != 1).any():
        at = (values != 1).argmax()
        raise InputError(
            f"An adjacency array must hold 0 and 1, got {values[at]} at row {sources[at]}, "
            f"column {targets[at]}. To drop weights, pass `array > 0`; if they are the chances of "
            "the edges, pass `ProbabilisticGraph(array)`."
        )
    return matrix.shape[0], sources, targets


def _arm_numbers(ends: ArrayLike, n_arms: int) -> Ints:
    arms = np.asarray(ends).ravel()
    if arms.size and arms.dtype.kind not in "iu":
        raise InputError(f"Edges must join whole arm numbers, got type {arms.dtype}.")
    if arms.size and not 0 <= arms.min() <= arms.max() < n_arms:
        wrong = arms.min() if arms.min() < 0 else arms.max()
        raise InputError(f"An edge ends at arm {wrong}, but arms run from 0 to {n_arms - 1}.")
    return arms.astype(np.int64, copy=False)
