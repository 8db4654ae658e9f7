"""Everything that stands for a graph, turned into a FeedbackGraph."""

import os
from collections.abc import Callable
from typing import Any

from fbg_gym.errors import AmbiguousInput, InputError, check_choice, check_flag, check_int
from fbg_gym.graphs import families, random
from fbg_gym.graphs.graph import (
    ASK_SELF_LOOPS,
    SELF_LOOPS,
    FeedbackGraph,
    SelfLoops,
    _adjacency_edges,
    loops_open,
    noting_loops,
)
from fbg_gym.graphs.probabilistic import ProbabilisticGraph
from fbg_gym.graphs.process import GraphProcess
from fbg_gym.graphs.readers import read_graph
from fbg_gym.graphs.values import frame_matrix
from fbg_gym.io.sharing import shared
from fbg_gym.limits import check_graph_size
from fbg_gym.strings import Parsed, call, parse_name_or_path

DEFAULT_ARMS = 10
GRAPH_FAMILIES: dict[str, Callable[..., FeedbackGraph | GraphProcess]] = {
    "bandit": families.bandit,
    "complete": families.complete,
    "star": families.star,
    "cliques": families.cliques,
    "cycle": families.cycle,
    "grid": families.grid,
    "total-order": families.total_order,
    "revealing-action": families.revealing_action,
    "loopless-clique": families.loopless_clique,
    "erdos-renyi": random.erdos_renyi,
    "barabasi-albert": random.barabasi_albert,
    "random-cliques": random.random_cliques,
    "random-star": random.random_star,
    **families.NETWORKS,
}


def as_graph(graph: Any, self_loops: SelfLoops | None = None) -> FeedbackGraph:
    """Convert a networkx graph, an adjacency array, a path or a string such as ``"star:20"``.

    A ``FeedbackGraph`` is returned as it is, and a named family brings its own self-loops.
    ``self_loops`` is as for :func:`read_graph`.
    """
    converted = as_graph_or_process(graph, self_loops)
    if isinstance(converted, GraphProcess):
        if converted.constant is not None:
            return converted.constant
        raise InputError(
            f"One graph is needed here, but {graph!r} changes between rounds or episodes. "
            "Fix it with a seed where the family takes one, as in 'erdos-renyi:50,p=0.1,seed=0'."
        )
    return converted


def as_judged_graph(graph: Any, self_loops: SelfLoops | None = None) -> FeedbackGraph:
    """As :func:`as_graph`, for questions about what can be observed.

    By default a source that lists some self-loops keeps just those, and one with none gets all.
    """
    converted = as_graph(graph, self_loops or "add")
    if self_loops is None and converted.loops_completed:
        return as_graph(graph, "as-given")
    return converted


@shared
def as_graph_or_process(
    graph: Any, self_loops: SelfLoops | None = None, n_arms: int | None = None
) -> FeedbackGraph | GraphProcess:
    """As :func:`as_graph`, but a random family stays random. ``n_arms`` sizes a bare name."""
    if self_loops is not None:
        check_choice("self_loops", self_loops, SELF_LOOPS)
    if isinstance(graph, FeedbackGraph | GraphProcess):
        return graph
    if isinstance(graph, str):
        parsed, is_path = parse_name_or_path("graph", graph, GRAPH_FAMILIES)
        if is_path and check_flag("probabilistic", parsed.options.pop("probabilistic", False)):
            return ProbabilisticGraph(parsed.name, **{"self_loops": self_loops, **parsed.options})
        if is_path:
            return _read(parsed.name, {"self_loops": self_loops, **parsed.options})
        return _from_family(parsed, n_arms or DEFAULT_ARMS)
    if isinstance(graph, os.PathLike):
        return _read(graph, {"self_loops": self_loops})
    if hasattr(graph, "is_directed"):
        return FeedbackGraph.from_networkx(graph, self_loops=self_loops)
    if hasattr(graph, "iloc") and graph.ndim == 2:
        return _from_array(*frame_matrix(graph), self_loops)
    if hasattr(graph, "shape") or isinstance(graph, list | tuple):
        return _from_array(graph, None, self_loops)
    raise InputError(
        f"A graph cannot be {graph!r}. Give a string such as 'star:20', a path, a networkx "
        "graph, an adjacency array or a FeedbackGraph."
    )


def _from_family(parsed: Parsed, n_arms: int) -> FeedbackGraph | GraphProcess:
    name, values, options = parsed
    if name in families.NETWORKS:
        if values:
            raise InputError(f"The network {name!r} has a size of its own; drop {values[0]!r}.")
        return call(GRAPH_FAMILIES[name], name, [], options)
    size = check_int(f"The number of arms after '{name}:'", values[0]) if values else n_arms
    check_graph_size(f"The graph '{name}:{size}'", size)
    return call(GRAPH_FAMILIES[name], name, [size, *values[1:]], options)


def _from_array(cells: Any, labels: Any, self_loops: SelfLoops | None) -> FeedbackGraph:
    if self_loops is None and loops_open(*_adjacency_edges(cells)):
        message = f"The adjacency array can be read in two ways. {ASK_SELF_LOOPS}"
        raise AmbiguousInput(message, ["self_loops"])
    return noting_loops(
        FeedbackGraph(cells, labels=labels, self_loops=self_loops or "add"), self_loops
    )


def _read(path: Any, options: dict[str, Any]) -> FeedbackGraph:
    return call(read_graph, "a graph file", [path], options)
