"""Turns the user's options into a graph process and a loss process that agree."""

from collections.abc import Callable, Hashable, Mapping, Sequence, Set
from typing import Any, NamedTuple

import numpy as np

from fbg_gym.errors import InputError, check_choice, check_int
from fbg_gym.graphs.convert import DEFAULT_ARMS, GRAPH_FAMILIES, as_graph_or_process
from fbg_gym.graphs.dense import quick_graph
from fbg_gym.graphs.given import GraphFunction, GraphSequence
from fbg_gym.graphs.graph import SELF_LOOPS, FeedbackGraph, SelfLoops
from fbg_gym.graphs.process import GraphProcess
from fbg_gym.io.cells import name_key
from fbg_gym.labels import MATCHES, Match, match_labels, spellings
from fbg_gym.limits import MAX_ARMS
from fbg_gym.losses.adversaries import LossFunction
from fbg_gym.losses.convert import as_loss_process
from fbg_gym.losses.process import LossProcess
from fbg_gym.strings import parse

MAX_HORIZON = 2**53


class Parts(NamedTuple):
    """The settled parts of a problem.

    Attributes:
        unmatched: The graphs and the losses before their arms were matched, by option.
    """

    graphs: GraphProcess
    losses: LossProcess
    n_arms: int
    horizon: int
    labels: Sequence[Hashable]
    notes: tuple[str, ...]
    unmatched: Mapping[str, Any] = {}


def assemble(
    graph: Any,
    losses: Any,
    *,
    n_arms: int | None,
    horizon: int | None,
    self_loops: SelfLoops | None,
    match: Match = "name",
    default_arms: int = DEFAULT_ARMS,
    default_horizon: int = 1000,
    check_size: Callable[[int], None] = lambda n_arms: None,
) -> Parts:
    """Convert ``graph`` and ``losses``, and infer the sizes. The defaults apply last.

    ``check_size`` can refuse a number of arms, before a graph of that size is built.
    """
    n_arms = None if n_arms is None else check_int("n_arms", n_arms, 1, MAX_ARMS)
    horizon = None if horizon is None else check_int("horizon", horizon, 1, MAX_HORIZON)
    check_choice("match", match, MATCHES)
    if self_loops is not None:
        check_choice("self_loops", self_loops, SELF_LOOPS)
    given = as_loss_process(losses)
    size = n_arms or given.n_arms or default_arms
    check_size(family_size(graph) or size)
    graphs = _as_graph_process(graph, self_loops, size)
    unmatched = {"graph": graphs, "losses": given}
    process = as_loss_process(given) if given.labels or isinstance(given, LossFunction) else given
    notes = graphs.notes + process.notes
    labels = graphs.labels
    by_name = "position" not in (match, process.match)
    # Losses that can name their arms can also reorder them; ``process`` is then our own copy.
    if process.labels is not None and hasattr(process, "_reorder"):
        if by_name and labels:
            labels = _names_in_use(labels, graphs.other_labels, process.labels)
        columns = match_labels(labels, process.labels) if by_name and labels else None
        counted = labels is None or list(labels) == list(range(len(labels)))
        if columns is not None:
            process._reorder(columns)
            names = [process.labels[at] for at in columns]
            process.labels = labels = names if counted and "0" not in spellings(names) else labels
        else:
            if by_name and isinstance(graphs, GraphFunction):
                graphs = graphs._in_order_of(process.labels)
            if not counted:
                notes += ("The graph's arms and the table's were matched by position.",)
            labels = process.labels
    if isinstance(process, LossFunction):  # It may return a Series, which names the arms.
        process.arm_names = labels
        process.match = match
    n_arms = _agreed(
        {"n_arms is": n_arms, "the graph has": graphs.n_arms, "the losses have": process.n_arms},
        "arms",
        "Leave n_arms out, and give a graph and losses of one size.",
    )
    horizon = _agreed(
        {
            "horizon is": horizon,
            "the sequence of graphs has": graphs.horizon,
            "the loss table has": process.horizon,
        },
        "rounds",
        "Leave horizon out, or cut the data to it. For any horizon, a table takes order='iid' "
        "and a GraphSequence takes cycle=True.",
    )
    n_arms = n_arms or default_arms
    labels = range(n_arms) if labels is None else labels
    return Parts(graphs, process, n_arms, horizon or default_horizon, labels, notes, unmatched)


def family_size(graph: Any) -> int | None:
    """The number of arms that a string such as ``"complete:500"`` asks for, or None."""
    if not isinstance(graph, str) or graph.partition(":")[0].strip() not in GRAPH_FAMILIES:
        return None
    values = parse(graph).values
    whole = values and isinstance(values[0], int | float) and 1 <= values[0] <= MAX_ARMS
    return int(values[0]) if whole else None


def _names_in_use(
    labels: Sequence[Hashable], others: Sequence[Sequence[Hashable]], columns: Sequence[Hashable]
) -> Sequence[Hashable]:
    """A graph's labels, or the other names of its arms if those are what the columns use."""
    if others:
        wanted = sorted(map(name_key, spellings(columns)))
        for names in (labels, *others):
            if sorted(map(name_key, spellings(names))) == wanted:
                return names
    return labels


def _as_graph_process(graph: Any, self_loops: SelfLoops | None, n_arms: int) -> GraphProcess:
    if isinstance(graph, GraphProcess):
        return graph
    if isinstance(graph, type):
        raise InputError(f"graph= got the class {graph.__name__}; give an instance of it.")
    if callable(graph) and not isinstance(graph, Set):  # networkx's views can be called.
        return GraphFunction(graph, self_loops=self_loops or "add")
    if _is_sequence(graph):
        return GraphSequence(graph, self_loops=self_loops)
    converted = _quickly(graph, self_loops) or as_graph_or_process(graph, self_loops, n_arms)
    if not isinstance(converted, FeedbackGraph):
        return converted
    process = GraphSequence([converted], cycle=True)
    if hasattr(graph, "is_directed"):
        nodes = [graph.nodes[node] for node in converted.labels]
        process.other_labels = tuple([node.get(key) for node in nodes] for key in ("label", "name"))
    return process


def _quickly(graph: Any, self_loops: SelfLoops | None) -> FeedbackGraph | None:
    """The graph of a plain array, unless it has just some loops, which may need asking about."""
    converted = quick_graph(graph, add_loops=self_loops != "as-given")
    if converted is None or self_loops is not None:
        return converted
    return converted if np.trace(graph) in (0, converted.n_arms) else None


def _is_sequence(graph: Any) -> bool:
    """Whether this is several graphs, as opposed to the rows of one adjacency array."""
    if not isinstance(graph, list | tuple):
        return getattr(graph, "ndim", 0) == 3
    if not graph or isinstance(graph[0], int | float):
        return False
    first = graph[0]
    if isinstance(first, list | tuple):
        return bool(first) and hasattr(first[0], "__len__")
    return getattr(first, "ndim", 2) == 2


def _agreed(sizes: dict[str, int | None], unit: str, fix: str) -> int | None:
    known = {source: size for source, size in sizes.items() if size is not None}
    if len(set(known.values())) > 1:
        found = ", ".join(f"{source} {size}" for source, size in known.items())
        raise InputError(f"The numbers of {unit} disagree: {found}. {fix}")
    return next(iter(known.values()), None)
