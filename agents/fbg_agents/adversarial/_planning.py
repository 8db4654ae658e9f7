"""What the algorithms work out from a graph, once for each graph."""

import functools
import threading
from collections import deque
from collections.abc import Callable
from typing import Literal, TypeVar
from weakref import WeakKeyDictionary

from fbg_agents.core.bounds import Instance
from fbg_gym.errors import check_real
from fbg_gym.game import Game
from fbg_gym.graphs import FeedbackGraph, invariants
from fbg_gym.limits import MAX_ARMS

Value = TypeVar("Value")

_RECENT_BYTES = 2**23
"""Roughly the memory that each cache may spend on graphs that nobody else holds."""


def once_per_graph(compute: Callable[[FeedbackGraph], Value]) -> Callable[[FeedbackGraph], Value]:
    """Cache ``compute`` by a graph's edges, for all agents and threads of this process.

    A value is kept as long as its graph lives, so a stored cycle of any length is computed once.
    The latest graphs are kept alive, for cycles whose graphs are built anew each round.
    """
    values: WeakKeyDictionary[FeedbackGraph, Value] = WeakKeyDictionary()
    recent: deque[FeedbackGraph] = deque()
    lock = threading.Lock()
    held = 0

    @functools.wraps(compute)
    def cached(graph: FeedbackGraph) -> Value:
        nonlocal held
        with lock:
            value = values.get(graph)
            if value is None:
                value = values[graph] = compute(graph)
                recent.append(graph)
                held += _footprint(graph)
                while held > _RECENT_BYTES and len(recent) > 1:
                    held -= _footprint(recent.popleft())
            return value

    return cached


def _footprint(graph: FeedbackGraph) -> int:
    return 2048 + 16 * graph.n_arms + graph.rows.indices.nbytes


@once_per_graph
def alpha_bound(graph: FeedbackGraph) -> int:
    """An upper bound on the independence number that does not depend on the clock."""
    return invariants.independence_number(graph, time_limit=0).upper


@once_per_graph
def mas_bound(graph: FeedbackGraph) -> int:
    """An upper bound on the mas number that does not depend on the clock."""
    return invariants.mas_number(graph, time_limit=0).upper


@once_per_graph
def arms_by_class(graph: FeedbackGraph) -> dict[invariants.Observability, tuple[int, ...]]:
    """The strongly observable, the weakly observable and the unobservable arms."""
    return invariants.arms_by_observability(graph)


def checked_bound(name: str, value: float | None) -> float | None:
    """The user's upper bound on an invariant, if there is one."""
    return None if value is None else check_real(name, value, 1, MAX_ARMS)


def understated(name: Literal["alpha", "mas"], given: float | None, game: Game) -> str | None:
    """The user's bound on an invariant as an assumption in words, if the graphs may exceed it."""
    if given is None or given >= (found := getattr(Instance(game), name)):
        return None
    return f"{name} <= {given:g}, but it may be {found}"


def tuning_alpha(given: float | None, n_arms: int, graph: FeedbackGraph | None) -> float:
    """The alpha to tune with: the user's, else a bound for the fixed graph, else K."""
    return min(given or (n_arms if graph is None else alpha_bound(graph)), n_arms)
