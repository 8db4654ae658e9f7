"""Named fixed graphs. Each brings its own self-loops: all of them, unless it says otherwise."""

import functools
import math
from collections.abc import Callable

import numpy as np

from fbg_gym.errors import InputError, check_flag, check_int
from fbg_gym.graphs.graph import FeedbackGraph
from fbg_gym.limits import check_graph_size


def bandit(n_arms: int) -> FeedbackGraph:
    """Every arm reveals only itself."""
    return FeedbackGraph.from_edges(n_arms, [], [], directed=False)


def complete(n_arms: int) -> FeedbackGraph:
    """Every arm reveals all arms."""
    return cliques(n_arms, count=1)


def cliques(n_arms: int, *, count: int | None = None, size: int | None = None) -> FeedbackGraph:
    """Disjoint cliques of consecutive arms: `count` nearly equal ones, or each of `size` arms."""
    arms = np.arange(n_arms)
    if size is None:
        clique = arms * check_int("count", min(2, n_arms) if count is None else count, 1, n_arms)
        clique //= n_arms
    elif count is None:
        clique = arms // check_int("size", size, 1, n_arms)
    else:
        raise InputError("Give cliques either count or size, not both.")
    later = np.searchsorted(clique, clique, side="right") - arms - 1
    check_graph_size("This graph of cliques", n_arms, 2 * int(later.sum()) + n_arms)
    sources = np.repeat(arms, later)
    steps = np.arange(len(sources)) - np.repeat(np.cumsum(later) - later, later) + 1
    return FeedbackGraph.from_edges(n_arms, sources, sources + steps, directed=False)


def star(n_arms: int, *, hub: int = 0, directed: bool = True) -> FeedbackGraph:
    """The hub reveals every arm; if undirected, every arm reveals the hub too."""
    hubs = np.full(n_arms, check_int("hub", hub, 0, n_arms - 1))
    directed = check_flag("directed", directed)
    return FeedbackGraph.from_edges(n_arms, hubs, np.arange(n_arms), directed=directed)


def cycle(n_arms: int, *, directed: bool = False) -> FeedbackGraph:
    """Each arm reveals the next; if undirected, the previous one too."""
    arms = np.arange(n_arms)
    directed = check_flag("directed", directed)
    return FeedbackGraph.from_edges(n_arms, arms, (arms + 1) % n_arms, directed=directed)


def grid(n_arms: int, *, rows: int | None = None) -> FeedbackGraph:
    """Each arm reveals its four neighbours on a grid, by default the squarest that fits."""
    if rows is None:
        rows = max(r for r in range(1, math.isqrt(n_arms) + 1) if n_arms % r == 0)
    if n_arms % check_int("rows", rows, 1, n_arms):
        raise InputError(f"A grid of {n_arms} arms cannot have {rows} equal rows; use a divisor.")
    cells = np.arange(n_arms).reshape(int(rows), -1)
    sources = np.append(cells[:, :-1], cells[:-1])
    targets = np.append(cells[:, 1:], cells[1:])
    return FeedbackGraph.from_edges(n_arms, sources, targets, directed=False)


def total_order(n_arms: int) -> FeedbackGraph:
    """Arm i reveals every arm j >= i."""
    check_graph_size("This total order", n_arms, n_arms * (n_arms + 1) // 2)
    sources, targets = np.triu_indices(n_arms)
    return FeedbackGraph.from_edges(n_arms, sources, targets)


def revealing_action(n_arms: int) -> FeedbackGraph:
    """Arm 0 reveals every arm; the others reveal nothing, not even themselves."""
    hubs = np.zeros(n_arms, np.int64)
    return FeedbackGraph.from_edges(n_arms, hubs, np.arange(n_arms), self_loops="as-given")


def loopless_clique(n_arms: int) -> FeedbackGraph:
    """Every arm reveals all arms but itself."""
    check_graph_size("This loopless clique", n_arms, n_arms * (n_arms - 1))
    sources, targets = np.triu_indices(n_arms, 1)
    return FeedbackGraph.from_edges(n_arms, sources, targets, directed=False, self_loops="as-given")


def _network(builder: str, description: str) -> Callable[[], FeedbackGraph]:
    @functools.cache
    def build() -> FeedbackGraph:
        import networkx as nx

        network = getattr(nx, builder)()
        for *_, attributes in network.edges(data=True):
            attributes.clear()  # A family has no weights to leave a note about.
        return FeedbackGraph.from_networkx(network)

    build.__doc__ = description
    return build


NETWORKS = {
    "karate": _network("karate_club_graph", "Zachary's karate club: 34 members."),
    "florentine": _network("florentine_families_graph", "Marriages of 15 Florentine families."),
    "davis": _network("davis_southern_women_graph", "18 Southern women and their 14 events."),
    "les-miserables": _network("les_miserables_graph", "77 characters who share chapters."),
}
"""The real social networks that ship with networkx."""
