"""The five whole-number invariants, and the record in which they come."""

import math
import reprlib
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Generic, TypeVar

import numpy as np

from fbg_gym.arrays import Flags
from fbg_gym.errors import check_real
from fbg_gym.graphs.convert import as_graph, as_judged_graph
from fbg_gym.graphs.graph import FeedbackGraph, Rows, SelfLoops
from fbg_gym.graphs.invariants import _greedy, _sparse, _targets
from fbg_gym.graphs.invariants._exact.clock import Clock

Witness = TypeVar("Witness")
ArmSet = tuple[int, ...]


@dataclass(frozen=True, repr=False)
class Invariant(Generic[Witness]):
    """What is proved about a number: ``lower <= number <= upper``.

    Attributes:
        lower: A proved lower bound.
        upper: A proved upper bound. Regret bounds and learning rates need this side.
        witness: The best solution found, in arm numbers. Its length is ``lower`` where the
            number is a maximum (independence, mas) and ``upper`` where it is a minimum.
    """

    lower: int
    upper: int
    witness: Witness

    @property
    def exact(self) -> bool:
        """Whether the bounds meet, so that the witness is optimal."""
        return self.lower == self.upper

    def __str__(self) -> str:
        return f"{self.lower}" if self.exact else f"{self.lower} to {self.upper}"

    def __repr__(self) -> str:
        bounds = f"lower={self.lower}, upper={self.upper}, exact={self.exact}"
        return f"Invariant({bounds}, witness={reprlib.repr(self.witness)})"


def independence_number(graph: Any, *, time_limit: float = 10.0) -> Invariant[ArmSet]:
    """alpha: the most arms with no edge between any two, in either direction.

    Args:
        graph: A FeedbackGraph, or anything that ``as_graph`` takes. Self-loops are ignored.
        time_limit: Seconds to spend on closing the gap between the bounds. With 0, they come from
            one greedy pass, which is the same on every run. ``math.inf`` sets no limit.

    Example:
        >>> import networkx as nx
        >>> independence_number(nx.star_graph(3))
        Invariant(lower=3, upper=3, exact=True, witness=(1, 2, 3))
    """
    with _clock(time_limit) as clock:
        joined = _sparse.either_way(*_directions(as_graph(graph, "add")))
        return _largest_acyclic(joined, joined, clock)


def mas_number(graph: Any, *, time_limit: float = 10.0) -> Invariant[ArmSet]:
    """mas: the most arms among which the edges form no directed cycle.

    Self-loops are ignored. An undirected edge is a cycle of two, so on an undirected graph mas is
    alpha. The arguments are those of :func:`independence_number`.

    Example:
        >>> mas_number([[0, 1, 0], [0, 0, 1], [1, 0, 0]]).upper  # A directed triangle.
        2
    """
    with _clock(time_limit) as clock:
        return _largest_acyclic(*_directions(as_graph(graph, "add")), clock)


def clique_cover_number(graph: Any, *, time_limit: float = 10.0) -> Invariant[tuple[ArmSet, ...]]:
    """The fewest cliques that hold all arms. In a clique, every two arms reveal each other.

    The witness is a partition of the arms, ordered by each clique's first arm. Self-loops are
    ignored. The arguments are those of :func:`independence_number`.

    Example:
        >>> clique_cover_number([[0, 0, 1], [1, 0, 0], [1, 0, 0]]).witness
        ((0, 2), (1,))
    """
    with _clock(time_limit) as clock:
        mutual = _sparse.both_ways(*_directions(as_graph(graph, "add")))
        clique = _greedy.clique_partition(mutual)
        lower = int(_greedy.acyclic_set(mutual, mutual).sum())
        if clock and lower <= clique.max() and clock.has_time_to_repeat():
            from fbg_gym.graphs.invariants._exact import clique_cover

            better, bound = clique_cover.solve(mutual, clock)
            clique = min(clique, better, key=lambda each: np.count_nonzero(np.bincount(each)))
            lower = max(lower, bound)
    arms = clique.argsort(kind="stable").tolist()
    ends = [0, *np.bincount(clique).cumsum().tolist()]
    cliques = sorted(tuple(arms[start:end]) for start, end in pairwise(ends) if start < end)
    return Invariant(lower, len(cliques), tuple(cliques))


def domination_number(graph: Any, *, time_limit: float = 10.0) -> Invariant[ArmSet]:
    """gamma: the fewest arms that between them reveal all the others.

    An arm covers itself, with or without a self-loop. The arguments are those of
    :func:`independence_number`.

    Example:
        >>> import networkx as nx
        >>> domination_number(nx.star_graph(3))
        Invariant(lower=1, upper=1, exact=True, witness=(0,))
    """
    with _clock(time_limit) as clock:
        return _smallest_cover(*_targets.every_arm(as_graph(graph, "add")), clock)


def weak_domination_number(
    graph: Any, *, time_limit: float = 10.0, self_loops: SelfLoops | None = None
) -> Invariant[ArmSet]:
    """delta: the fewest arms that between them reveal every weakly observable arm.

    It is 0 if no arm is weakly observable, as when all have self-loops. Arms that nothing reveals
    are not counted: see :func:`observability`.

    Args:
        graph: A FeedbackGraph, or anything that ``as_graph`` takes.
        time_limit: As for :func:`independence_number`.
        self_loops: As for :func:`observability`; ``"add"`` makes the number 0.

    Example:
        >>> weak_domination_number([[1, 1, 1], [0, 0, 0], [0, 0, 0]], self_loops="as-given").witness
        (0,)
    """
    with _clock(time_limit) as clock:
        return _smallest_cover(*_targets.weak_arms(as_judged_graph(graph, self_loops)), clock)


def greedy_dominating_set(
    graph: Any, *, loopless_only: bool = False, self_loops: SelfLoops | None = None
) -> ArmSet:
    """Repeatedly take the arm that covers the most uncovered arms; ties go to the lowest number.

    This is greedy set cover, so the set is at most 1 + ln K times the size of the smallest. An arm
    covers itself, as in :func:`domination_number`. The arms come in increasing order.

    Args:
        graph: A FeedbackGraph, or anything that ``as_graph`` takes.
        loopless_only: Cover just the arms without a self-loop, each by an arm that reveals it.
        self_loops: Applies if ``graph`` needs converting.

    Raises:
        InputError: ``loopless_only`` is set and nothing reveals some arm.

    Example:
        >>> import networkx as nx
        >>> greedy_dominating_set(nx.path_graph(6))
        (1, 4)
    """
    sets, holders = _targets.by_option(graph, loopless_only, self_loops)
    return _arms(_greedy.set_cover(sets, holders))


def _largest_acyclic(out: Rows, into: Rows, clock: Clock | None) -> Invariant[ArmSet]:
    kept = _greedy.acyclic_set(out, into)
    upper = len(kept)
    if not kept.all():
        mutual = _sparse.both_ways(out, into)
        clique = _greedy.clique_partition(mutual)
        undirected = mutual is out
        upper = int(clique.max()) + 1 if undirected else _greedy.acyclic_upper_bound(out, clique)
    if clock and kept.sum() < upper and clock.has_time_to_repeat():
        from fbg_gym.graphs.invariants._exact import acyclic

        better, bound = acyclic.solve(out, into, clock)
        kept = max(kept, better, key=np.sum)
        upper = min(upper, bound)
    return Invariant(int(kept.sum()), upper, _arms(kept))


def _smallest_cover(sets: Rows, holders: Rows, clock: Clock | None) -> Invariant[ArmSet]:
    taken = _greedy.set_cover(sets, holders)
    lower = _greedy.round_up(_greedy.set_cover_prices(sets, holders).sum())
    if clock and lower < taken.sum() and clock.has_time_to_repeat():
        from fbg_gym.graphs.invariants._exact import set_cover

        better, bound = set_cover.solve(sets, holders, clock)
        taken = min(taken, better, key=np.sum)
        lower = max(lower, bound)
    return Invariant(lower, int(taken.sum()), _arms(taken))


def _clock(time_limit: float) -> AbstractContextManager[Clock | None]:
    seconds = math.inf if time_limit == math.inf else check_real("time_limit", time_limit, 0)
    return Clock.start(seconds) if seconds else nullcontext()


def _directions(graph: FeedbackGraph) -> tuple[Rows, Rows]:
    """The edges out of and into each arm, without self-loops."""
    out = _sparse.without_loops(graph)
    return out, _sparse.transpose(out, graph.n_arms) if graph.directed else out


def _arms(flags: Flags) -> ArmSet:
    return tuple(flags.nonzero()[0].tolist())
