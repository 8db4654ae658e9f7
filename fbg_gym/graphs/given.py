"""Graph processes made of graphs that the user gives."""

import copy
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from fbg_gym.callables import check_arguments, check_repeatable, fresh_copy, snapshot
from fbg_gym.errors import InputError, check_choice, check_flag, check_int
from fbg_gym.graphs.convert import as_graph
from fbg_gym.graphs.graph import SELF_LOOPS, FeedbackGraph, SelfLoops
from fbg_gym.graphs.process import GraphProcess, GraphStream, StoredGraphs
from fbg_gym.labels import match_labels
from fbg_gym.seeding import Setup

if TYPE_CHECKING:
    from fbg_gym.losses.process import LossStream


class GraphSequence(GraphProcess):
    """One given graph per round.

    Args:
        graphs: The graphs, each in any form that ``graph=`` takes for a fixed graph.
        cycle: Start again after the last graph. Otherwise their number is the horizon.
        self_loops: Settles the loops of graphs that are not yet a :class:`FeedbackGraph`.
    """

    def __init__(
        self, graphs: Iterable[Any], *, cycle: bool = False, self_loops: SelfLoops | None = None
    ) -> None:
        given = [as_graph(graph, self_loops) for graph in graphs]
        if not given:
            raise InputError("The sequence of graphs is empty; give at least one.")
        first = given[0]
        given = [_aligned(graph, first, f"Graph {t}") for t, graph in enumerate(given, 1)]
        self._stream = StoredGraphs(given)
        self.n_arms, self.labels = first.n_arms, first.labels
        self.notes = tuple(dict.fromkeys(note for graph in given for note in graph.notes))
        self.horizon = None if check_flag("cycle", cycle) else len(given)
        looped = np.all([graph.has_self_loop for graph in given], axis=0)
        self.self_loops = bool(looped.all())
        self.loopless_arm = None if self.self_loops else int(np.argmin(looped))
        self.full_information = len(self._stream.rows.indices) == len(given) * first.n_arms**2
        self.undirected = all(graph.symmetric for graph in given)
        self.fixed = all(graph == first for graph in given)
        self.constant = first if self.fixed else None

    def start(self, setup: Setup, losses: "LossStream") -> GraphStream:
        return self._stream


class GraphFunction(GraphProcess):
    """A graph from the user's function each round.

    Args:
        function: ``function(t, rng)`` returns the graph of round t = 1, 2, ... as a
            :class:`FeedbackGraph`, a networkx graph or an adjacency array. It is called once a
            round, in order. It must draw from ``rng`` alone. Each episode gets a fresh copy,
            closure and globals included, so it may keep state.
        n_arms: K, unless the losses or the env give it.
        self_loops: With ``"add"``, the problem promises all self-loops.
    """

    fixed = None
    _names: Sequence[Hashable] | None = None

    def __init__(
        self,
        function: Callable[[int, np.random.Generator], Any],
        *,
        n_arms: int | None = None,
        self_loops: SelfLoops = "add",
    ) -> None:
        check_arguments("The graph function", function, ("t", "rng"))
        self._function = snapshot(function)
        check_repeatable(
            "The graph function", function, lambda f, t, rng: as_graph(f(t, rng), "as-given")
        )
        self._loops = check_choice("self_loops", self_loops, SELF_LOOPS)
        self.n_arms = None if n_arms is None else check_int("n_arms", n_arms)
        self.self_loops = True if self_loops == "add" else None

    def _in_order_of(self, names: Sequence[Hashable]) -> "GraphFunction":
        """A copy whose graphs, if they name their nodes, are matched to these arms by name."""
        matched = copy.copy(self)
        matched._names = names
        return matched

    def start(self, setup: Setup, losses: "LossStream") -> GraphStream:
        function = fresh_copy("The graph function", self._function)
        return _CalledGraphs(function, setup, self._loops, self._names)


class _CalledGraphs(GraphStream):
    def __init__(
        self,
        function: Callable[..., Any],
        setup: Setup,
        self_loops: SelfLoops,
        names: Sequence[Hashable] | None,
    ) -> None:
        self._names = names
        self._function = function
        self._n_arms = setup.n_arms
        self._rng = setup.noise_rng()
        self._self_loops = self_loops
        self._last: tuple[int, FeedbackGraph] | None = None

    def graph(self, t: int) -> FeedbackGraph:
        if self._last is None or self._last[0] != t:
            graph = as_graph(self._function(t, self._rng), self._self_loops)
            what = f"The graph of round {t}"
            if graph.n_arms != self._n_arms:
                raise InputError(
                    f"{what} has {graph.n_arms} arms, but the problem has {self._n_arms}. "
                    f"Return graphs of that size, or set n_arms={graph.n_arms}."
                )
            if self._self_loops == "add" and not graph.has_self_loop.all():
                raise InputError(
                    f"{what} has no self-loop on arm {np.argmin(graph.has_self_loop)}, and a "
                    "FeedbackGraph is never altered. Pass self_loops='as-given' to allow that."
                )
            before = self._last[1] if self._last else _first_order(graph, self._names)
            self._last = t, _aligned(graph, before, what)
        return self._last[1]


def _first_order(graph: FeedbackGraph, names: Sequence[Hashable] | None) -> FeedbackGraph:
    """A graph whose nodes are in the order of the arms: by the losses' names, or by number."""
    arms = None if names is None else match_labels(graph.labels, names)
    if arms is not None:
        labels = [graph.labels[node] for node in np.argsort(arms)]
        return FeedbackGraph.from_edges(graph.n_arms, [], [], labels=labels)
    if set(graph.labels) != set(range(graph.n_arms)):
        return graph
    return FeedbackGraph.from_edges(graph.n_arms, [], [])


def _aligned(graph: FeedbackGraph, first: FeedbackGraph, what: str) -> FeedbackGraph:
    """``graph`` with its arms in the order of ``first``, where both have the same labels."""
    if graph.n_arms != first.n_arms:
        raise InputError(
            f"{what} has {graph.n_arms} arms, but the first has {first.n_arms}; all need the same."
        )
    if graph.labels == first.labels or list(graph.labels) == list(first.labels):
        return graph
    arm_of = {label: arm for arm, label in enumerate(first.labels)}
    strange = [label for label in graph.labels if label not in arm_of]
    if strange and any(isinstance(g.labels, range) for g in (graph, first)):
        return graph
    if strange:
        raise InputError(f"{what} has the arm {strange[0]!r}, which the first graph lacks.")
    order = np.array([arm_of[label] for label in graph.labels])
    sources, targets = graph.edges()
    return FeedbackGraph.from_edges(
        graph.n_arms,
        order[sources],
        order[targets],
        directed=graph.directed,
        labels=first.labels,
        self_loops="as-given",
    )
