"""Graph processes made of graphs that the user gives."""

import copy
import functools
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any

import numpy as np

from fbg_gym.arrays import Arms, Ints
from fbg_gym.callables import Calls, UserFunction
from fbg_gym.errors import InputError, check_choice, check_flag, check_int
from fbg_gym.graphs.convert import as_graph
from fbg_gym.graphs.dense import GraphStack, quick_stack
from fbg_gym.graphs.graph import SELF_LOOPS, FeedbackGraph, SelfLoops
from fbg_gym.graphs.process import GraphProcess, GraphStream, StoredGraphs, stacked_rows
from fbg_gym.kernels.jit import kernel
from fbg_gym.kernels.random import fold
from fbg_gym.labels import match_labels
from fbg_gym.losses.process import LossStream
from fbg_gym.seeding import Setup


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
        given = [g if type(g) is FeedbackGraph else as_graph(g, self_loops) for g in graphs]
        if not given:
            raise InputError("The sequence of graphs is empty; give at least one.")
        first = given[0]
        given = [_aligned(graph, first, f"Graph {t}") for t, graph in enumerate(given, 1)]
        self._stream = StoredGraphs(given)
        self.n_arms, self.labels = first.n_arms, first.labels
        self.notes = tuple(dict.fromkeys(note for graph in given for note in graph.notes))
        self.horizon = None if check_flag("cycle", cycle) else len(given)
        looped = functools.reduce(np.logical_and, (graph.has_self_loop for graph in given))
        self.self_loops = bool(looped.all())
        self.loopless_arm = None if self.self_loops else int(np.argmin(looped))
        self.full_information = len(self._stream.rows.indices) == len(given) * first.n_arms**2
        self.undirected = all(graph.symmetric for graph in given)
        self.fixed = all(graph == first for graph in given)
        self.constant = first if self.fixed else None

    def start(self, setup: Setup, losses: LossStream) -> GraphStream:
        return self._stream


class GraphFunction(GraphProcess):
    """A graph from the user's function each round.

    Args:
        function: ``function(t, rng)`` returns the graph of round t = 1, 2, ... as a
            :class:`FeedbackGraph`, a networkx graph or an adjacency array. It is called in the
            order of the rounds, perhaps ahead of play, and must draw from ``rng`` alone. Each
            episode gets a fresh copy, closure and globals included, so it may keep state.
        n_arms: K, unless the losses or the env give it.
        self_loops: With ``"add"``, the problem promises all self-loops.
    """

    fixed = None
    _function: UserFunction | None
    _names: Sequence[Hashable] | None = None

    def __init__(
        self,
        function: Callable[[int, np.random.Generator], Any],
        *,
        n_arms: int | None = None,
        self_loops: SelfLoops = "add",
    ) -> None:
        self._function = UserFunction("graph function", function, ("graph",), adaptive=False)
        self._loops = check_choice("self_loops", self_loops, SELF_LOOPS)
        self.n_arms = None if n_arms is None else check_int("n_arms", n_arms)
        self.self_loops = True if self_loops == "add" else None

    def _in_order_of(self, names: Sequence[Hashable]) -> "GraphFunction":
        """A copy whose graphs, if they name their nodes, are matched to these arms by name."""
        matched = copy.copy(self)
        matched._names = names
        return matched

    def start(self, setup: Setup, losses: LossStream) -> GraphStream:
        calls = losses.calls or Calls(setup.n_arms, setup.horizon)
        if self._function is not None:
            calls.add(self._function, setup.noise_key)
        calls.readers["graph"] = _GraphReader(calls, setup.n_arms, self._loops, self._names)
        return CalledGraphs(calls)


class AdversaryGraphs(GraphFunction):
    """The graphs of an env's ``adversary=``. The losses call it, and it returns both."""

    independent = False

    def __init__(self, self_loops: SelfLoops) -> None:
        self._function = None
        self._loops = check_choice("self_loops", self_loops, SELF_LOOPS)
        self.self_loops = True if self_loops == "add" else None


class CalledGraphs(GraphStream):
    """One episode of a function's graphs."""

    calls: Calls

    def __init__(self, calls: Calls) -> None:
        self.calls = calls
        self._last: tuple[int, FeedbackGraph] | None = None

    def graph(self, t: int) -> FeedbackGraph:
        if self._last is None or self._last[0] != t:
            block = self.calls.block(t)
            stack, graphs = block.values["graph"]
            at = t - block.first
            self._last = t, graphs[at] if graphs else stack.graph(at)
        return self._last[1]


class _GraphReader:
    """Checks a function's graphs, and stacks them with their nodes in the order of the arms.

    A block is that stack, and the list of its graphs if they had to be built one by one.
    """

    def __init__(
        self, calls: Calls, n_arms: int, self_loops: SelfLoops, names: Sequence[Hashable] | None
    ) -> None:
        self._calls = calls
        self._n_arms = n_arms
        self._self_loops = self_loops
        self._names = names
        self._order: FeedbackGraph | None = None

    def snapshot(self, t: int, value: Any) -> Any:
        if type(value) is list and all(type(row) is list for row in value):
            return [row.copy() for row in value]
        return self._converted(t, value)

    def read(self, first: int, values: list[Any], checksum: int) -> tuple[Any, int]:
        graphs: list[FeedbackGraph] = []
        stack = quick_stack(values, self._self_loops == "add")
        if stack is None or len(values[0]) != self._n_arms:
            graphs = [
                value if type(value) is FeedbackGraph else self._converted(t, value)
                for t, value in enumerate(values, first)
            ]
            stack = GraphStack(stacked_rows(graphs), np.array([each.directed for each in graphs]))
        return (stack, graphs), _checksum(*stack.rows, checksum)

    def _converted(self, t: int, given: Any) -> FeedbackGraph:
        try:
            graph = given if type(given) is FeedbackGraph else as_graph(given, self._self_loops)
        except InputError as error:
            raise InputError(f"The graph of round {t} cannot be used. {error}") from None
        if graph.n_arms != self._n_arms:
            raise InputError(
                f"The graph of round {t} has {graph.n_arms} arms, but the problem has "
                f"{self._n_arms}. Return graphs of that size, or set n_arms={graph.n_arms}."
            )
        if self._self_loops == "add" and not graph.has_self_loop.all():
            raise InputError(
                f"The graph of round {t} has no self-loop on arm {np.argmin(graph.has_self_loop)}, "
                "and a FeedbackGraph is never altered. Pass self_loops='as-given' to allow that."
            )
        if graph.labels == range(self._n_arms):
            return graph
        if self._order is None:
            self._order = _first_order(graph, self._names)
            self._calls.arm_names = self._calls.arm_names or self._order.labels
        return _aligned(graph, self._order, f"The graph of round {t}")


@kernel
def _checksum(indptr: Ints, indices: Arms, checksum: int) -> int:
    """``checksum`` with these CSR rows taken in."""
    for row in range(len(indptr) - 1):
        total = 0
        for edge in range(indptr[row], indptr[row + 1]):
            total ^= fold(1, indices[edge])
        checksum = fold(checksum, total)
    return checksum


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
