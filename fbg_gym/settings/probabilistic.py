"""The env of probabilistic graphs. They change no rule of the game, so any env can have one."""

from typing import Any

import numpy as np

from fbg_gym.assemble import Parts
from fbg_gym.envs.env import FeedbackGraphEnv
from fbg_gym.errors import InputError, check_flag, check_real
from fbg_gym.game import Game
from fbg_gym.graphs import FeedbackGraph, ProbabilisticGraph
from fbg_gym.graphs.convert import GRAPH_FAMILIES
from fbg_gym.graphs.graph import SelfLoops
from fbg_gym.limits import check_dense_size
from fbg_gym.records import Reveal


class Probabilistic(FeedbackGraphEnv):
    """Edges that each appear with a fixed probability, afresh in every round.

    Playing u reveals v with the probability G[u, v].
    The learner sees which arms were revealed, and is told G unless ``known=False``. By default
    there are 10 arms and 1,000 rounds. Each arm always reveals itself, and each other arm with
    probability 0.25. One arm, drawn each episode, has Bernoulli mean 0.3 and the rest 0.5.

    Args:
        graph: G, in any form that ``fbg_gym.graphs.ProbabilisticGraph`` takes: a K x K array or
            DataFrame, or a networkx graph or a file whose weights are probabilities.
        p: One probability for every edge between two arms of ``graph``, which is then any fixed
            graph, and complete by default. Its self-loops stay sure.
        known: Whether learners are told G, as ``problem.edge_probabilities``. True by default.
    """

    default_graph = "complete"
    default_losses = "bernoulli:gap=0.2"
    reveals = ("hidden", "uninformed")
    reveal_refusal = "would show a round's edges before they are drawn"

    def __init__(
        self,
        graph: Any = None,
        losses: Any = None,
        *,
        p: float | None = None,
        known: bool | None = None,
        self_loops: SelfLoops | None = None,
        **options: Any,
    ) -> None:
        self._p = None if p is None else check_real("p", p, 0, 1)
        self._known = known is None or check_flag("known", known)
        self._self_loops = self_loops
        if isinstance(graph, ProbabilisticGraph) and (p is not None or known is not None):
            raise InputError("A ProbabilisticGraph settles p= and known=; leave them out.")
        if options.get("adversary") is not None:
            raise self._sets_itself("graph", "adversary")
        super().__init__(graph, losses, self_loops=self_loops, **options)

    def _graph_option(self, graph: Any) -> Any:
        if graph is None or self._p is not None or isinstance(graph, ProbabilisticGraph):
            return super()._graph_option(graph)
        family = isinstance(graph, str) and graph.partition(":")[0].strip() in GRAPH_FAMILIES
        if family or isinstance(graph, FeedbackGraph):
            raise InputError(f"{graph!r} says only which edges exist; give their chance as p=.")
        return ProbabilisticGraph(graph, self._known, self_loops=self._self_loops)

    def _check_size(self, n_arms: int) -> None:
        check_dense_size("A probabilistic graph", n_arms, "Use fewer arms.")

    def _make_game(self, parts: Parts, reveal: Reveal, instance_seed: int | None) -> Game:
        if not isinstance(parts.graphs, ProbabilisticGraph):  # Only now is its size settled.
            p = 0.25 if self._p is None else self._p
            parts = parts._replace(graphs=self._on_edges(parts, p))
        return super()._make_game(parts, reveal, instance_seed)

    def _on_edges(self, parts: Parts, p: float) -> ProbabilisticGraph:
        if parts.graphs.constant is None:
            raise InputError(
                "p= needs one fixed graph, but this one changes. Fix it with a seed, as in "
                "'erdos-renyi:50,p=0.1,seed=0'."
            )
        self._check_size(parts.n_arms)
        G = parts.graphs.constant.to_numpy() * np.where(np.eye(parts.n_arms, dtype=bool), 1.0, p)
        revealed = G.any(axis=0)
        if not revealed.all():
            arm = int(np.argmin(revealed))
            raise InputError(f"Nothing can reveal arm {parts.labels[arm]!r} with p={p:g}.")
        return ProbabilisticGraph(G, self._known)
