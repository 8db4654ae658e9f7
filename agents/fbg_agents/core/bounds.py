"""Regret bounds as curves, and the facts about a problem that they are computed from."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, Literal

import numpy as np

from fbg_gym.arrays import Floats
from fbg_gym.game import Game
from fbg_gym.graphs import FeedbackGraph, invariants
from fbg_gym.graphs.process import StoredGraphs

Kind = Literal["finite-time", "rate only", "asymptotic"]


@dataclass(frozen=True)
class Bound:
    """A bound on expected regret.

    Attributes:
        formula: The bound in a few plain characters, for a legend.
        kind: ``"finite-time"`` holds as drawn. ``"rate only"`` leaves constants or logarithms out.
            ``"asymptotic"`` holds in the limit. Runs may lie on either side of the last two.
        curve: Maps an array of rounds, from 1 to the horizon, to the bound after each.
    """

    formula: str
    kind: Kind
    curve: Callable[[Floats], Floats]


def level_bound(formula: str, kind: Kind, level: float) -> Bound:
    """A bound for the horizon, drawn as the same ``level`` after every round."""
    return Bound(formula, kind, lambda t: np.full(np.shape(t), level))


class Instance:
    """The analyst's view of one episode, hidden parts included. No playing agent gets one."""

    def __init__(self, game: Game, seed: int = 0) -> None:
        self.game = game
        self.facts = game.facts
        self.n_arms = game.n_arms
        self.horizon = game.horizon
        episode = game.run(seed)
        self.losses = episode.game.losses
        self.means = episode.losses.means
        self.graphs = episode.graphs.graphs if isinstance(episode.graphs, StoredGraphs) else ()

    @property
    def graph(self) -> FeedbackGraph | None:
        """The graph, if it is fixed."""
        return self.graphs[0] if self.facts.fixed_graph else None

    @property
    def gaps(self) -> Floats:
        """Each arm's mean less the least mean. Ask only if the losses are i.i.d."""
        assert self.means is not None
        gaps: Floats = self.means - self.means.min()
        return gaps

    @cached_property
    def alpha(self) -> int:
        """An upper bound on the independence number of every round's graph."""
        return self._upper(invariants.independence_number)

    @cached_property
    def mas(self) -> int:
        """An upper bound on the mas number of every round's graph."""
        return self._upper(invariants.mas_number)

    def invariant(self, measure: Callable[..., Any], graph: FeedbackGraph) -> Any:
        """An invariant's bounds. A lone graph gets a short search, and others only quick bounds."""
        return _measured(measure, graph, 2.0 if len(self.graphs) == 1 else 0.0)

    def _upper(self, measure: Callable[..., Any]) -> int:
        uppers = (self.invariant(measure, graph).upper for graph in set(self.graphs))
        return int(max(uppers, default=self.game.graphs.max_cliques or self.n_arms))


@lru_cache(maxsize=16)
def _measured(measure: Callable[..., Any], graph: FeedbackGraph, time_limit: float) -> Any:
    return measure(graph, time_limit=time_limit)
