"""Graphs whose edges each appear with a probability of their own."""

import os
from typing import Any

import numpy as np

from fbg_gym.arguments import KeepsArguments
from fbg_gym.arrays import Floats
from fbg_gym.errors import InputError, check_choice, check_flag, unknown_option
from fbg_gym.graphs.graph import SELF_LOOPS, WEIGHTS_NOTE, FeedbackGraph, SelfLoops
from fbg_gym.graphs.process import GraphProcess, GraphStream, KernelGraphs, StoredGraphs
from fbg_gym.graphs.readers import read_graph, read_weights
from fbg_gym.graphs.values import Labels, edge_values
from fbg_gym.kernels.jit import kernel
from fbg_gym.kernels.random import fold, unit
from fbg_gym.limits import check_dense_size
from fbg_gym.losses.process import LossStream
from fbg_gym.seeding import Setup
from fbg_gym.strings import keywords, parse_path


class ProbabilisticGraph(GraphProcess, KeepsArguments):
    """Playing u reveals v with the probability G[u, v]. It is a ``graph=`` of any env.

    Each edge is drawn afresh every round, independently of the others and of the losses. So are
    the two directions of an undirected edge.

    Args:
        matrix: G, as a K x K array or DataFrame, or as the edge weights of a networkx graph or of
            a graph file.
        known: Whether learners are told G, as ``problem.edge_probabilities``.
        self_loops: ``"add"`` gives a sure self-loop to each arm that has none. By default that is
            done only for a networkx graph or a file that lists no self-loop at all.
        **options: For a file, those of :func:`read_graph`. For a networkx graph, ``weight`` names
            the attribute of its edges.

    Attributes:
        matrix: G, known or not. It is read-only.

    Raises:
        InputError: A probability lies outside [0, 1], or nothing can reveal some arm.

    Example:
        >>> graph = ProbabilisticGraph([[1, 0.5], [0, 0.1]])
        >>> graph.self_loops, graph.edge_probabilities[0].tolist()
        (False, [1.0, 0.5])
    """

    def __init__(
        self,
        matrix: Any,
        known: bool = True,
        *,
        self_loops: SelfLoops | None = None,
        **options: Any,
    ) -> None:
        if isinstance(matrix, str):
            matrix, _, written = parse_path(matrix)
            known = written.pop("known", known)
            self_loops = written.pop("self_loops", self_loops)
            written.pop("probabilistic", None)  # As other envs need it, a path may well say so.
            options = written | options
        known = check_flag("known", known)
        if self_loops is not None:
            check_choice("self_loops", self_loops, SELF_LOOPS)
        G, self.labels, self.notes = _read(matrix, options)
        listed = isinstance(matrix, str | os.PathLike) or hasattr(matrix, "is_directed")
        if self_loops is None and listed and not G.diagonal().any():
            self_loops = "add"
            self.notes += ("The graph lists no self-loops, so each arm was given a sure one.",)
        if self_loops == "add":
            np.fill_diagonal(G, np.where(G.diagonal() == 0, 1, G.diagonal()))
        _check(G, self.labels)

        self.n_arms = len(G)
        self._params = G
        self.matrix = G.copy()
        self.matrix.flags.writeable = False
        self.edge_probabilities = self.matrix if known else None
        self.self_loops = bool(G.diagonal().min() == 1)
        self.full_information = bool(G.min() == 1)
        self.loopless_arm = None if self.self_loops else int(np.argmax(G.diagonal() < 1))
        sides = G[~np.eye(len(G), dtype=bool)]
        if self.self_loops and sides.size and sides.min() == sides.max():
            self.edge_probability = float(sides[0])  # It is an Erdős-Rényi graph.
        self.fixed = bool(((G == 0) | (G == 1)).all())
        self.undirected = self.fixed and np.array_equal(G, G.T)
        if self.fixed:
            self.constant = FeedbackGraph(G == 1, labels=self.labels, self_loops="as-given")

    def start(self, setup: Setup, losses: LossStream) -> GraphStream:
        if self.constant is not None:
            return StoredGraphs([self.constant])
        key, k = setup.noise_key, setup.n_arms
        return KernelGraphs(_edge, self._params, key, k, horizon=setup.horizon)

    def __repr__(self) -> str:
        known = "unknown" if self.edge_probabilities is None else "known"
        return f"<ProbabilisticGraph: {self.n_arms:,} arms, {known}>"


@kernel
def _edge(G: Floats, key: int, t: int, u: int, v: int) -> bool:
    return bool(unit(fold(fold(key, t), u << 32 | v)) < G[u, v])


def _read(given: Any, options: dict[str, Any]) -> tuple[Floats, Labels, tuple[str, ...]]:
    """The numbers on the edges as they are given, the arms' names, and what was assumed."""
    if not isinstance(given, str | os.PathLike):
        key = options.pop("weight", "weight") if hasattr(given, "is_directed") else None
        if options:
            option = next(iter(options))
            raise InputError(f"ProbabilisticGraph takes no option {option!r} with these data.")
        G, labels = edge_values("graph", given, 0.0, key)
        return np.ascontiguousarray(G), labels, ()
    allowed = keywords(read_graph)[1:]
    if unexpected := options.keys() - set(allowed):
        raise unknown_option(min(unexpected), [*allowed, "known"])
    graph, weights = read_weights(given, self_loops="as-given", **options)
    check_dense_size("A probabilistic graph", graph.n_arms, "Use fewer arms.")
    notes = tuple(note for note in graph.notes if note != WEIGHTS_NOTE)
    if (weights.data == 1).all():
        notes += ("The file has no weights other than 1, so every edge is sure.",)
    return np.array(weights.toarray(), np.float64, order="C"), graph.labels, notes


def _check(G: Floats, labels: Labels) -> None:
    names = range(len(G)) if labels is None else labels
    valid = (G >= 0) & (G <= 1)
    if not valid.all():
        u, v = np.argwhere(~valid)[0].tolist()
        raise InputError(
            f"Edge probabilities must lie in [0, 1], but the edge from arm {names[u]!r} to arm "
            f"{names[v]!r} has {G[u, v]}.{' For no edge, put 0.' if np.isnan(G[u, v]) else ''}"
        )
    revealed = G.any(axis=0)
    if not revealed.all():
        v = int(np.argmin(revealed))
        raise InputError(
            f"Nothing can reveal arm {names[v]!r}: every edge into it has probability 0. Give one "
            "of them a positive probability, or pass self_loops='add'."
        )
