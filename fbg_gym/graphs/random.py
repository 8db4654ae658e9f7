"""Named random graphs, drawn each round, each episode, or once from a seed."""

import functools
from collections.abc import Callable
from typing import Literal

import numpy as np

from fbg_gym.arrays import Floats
from fbg_gym.errors import InputError, check_choice, check_flag, check_int, check_real
from fbg_gym.graphs import families
from fbg_gym.graphs.graph import FeedbackGraph
from fbg_gym.graphs.process import (
    EdgeKernel,
    GraphProcess,
    GraphStream,
    KernelGraphs,
    StoredGraphs,
)
from fbg_gym.kernels.jit import kernel
from fbg_gym.kernels.random import below, fold, unit
from fbg_gym.limits import check_graph_size
from fbg_gym.losses.process import LossStream
from fbg_gym.seeding import Setup

Redraw = Literal["round", "episode", "never"]
REDRAWS: tuple[Redraw, ...] = ("round", "episode", "never")
Draw = Callable[[np.random.Generator], FeedbackGraph]


def erdos_renyi(
    n_arms: int,
    *,
    p: float = 0.05,
    directed: bool = True,
    loops: bool = True,
    redraw: Redraw | None = None,
    seed: int | None = None,
) -> FeedbackGraph | GraphProcess:
    """Each edge exists with probability `p`. Directed and drawn each round by default."""
    p = check_real("p", p, 0, 1)
    directed = check_flag("directed", directed)
    loops = check_flag("loops", loops)
    redraw = _settled(redraw, seed, "round")
    if redraw != "round":
        check_graph_size("This Erdős-Rényi graph", n_arms, p * n_arms**2)
    draw = functools.partial(_draw_erdos_renyi, n_arms, p, directed, loops)
    if redraw == "never":
        return draw(np.random.default_rng(seed or 0))
    process: _Random = _Drawn(draw, n_arms, directed, redraw)
    if redraw == "round":
        process = _Sampled(_erdos_renyi_edge, [p, directed, loops], n_arms, directed)
        process.edge_probability = p
    process.self_loops, process.loopless_arm = loops, None if loops else 0
    process.full_information = loops and (p == 1 or n_arms == 1)
    return process


def barabasi_albert(
    n_arms: int, *, m: int = 2, redraw: Redraw | None = None, seed: int | None = None
) -> FeedbackGraph | GraphProcess:
    """Preferential attachment with `m` edges per new arm. Undirected, drawn each episode."""
    m = check_int("m", m, 1, check_int("The number of arms", n_arms, 2) - 1)
    check_graph_size("This Barabási-Albert graph", n_arms, 2 * m * n_arms)
    redraw = _settled(redraw, seed, "episode")
    draw = functools.partial(_draw_barabasi_albert, n_arms, m)
    if redraw == "never":
        return draw(np.random.default_rng(seed or 0))
    return _Drawn(draw, n_arms, False, redraw)


def random_cliques(n_arms: int, *, count: int = 3) -> GraphProcess:
    """Each round, every arm joins one of `count` cliques at random, so alpha <= count."""
    process = _Sampled(_same_clique, [check_int("count", count)], n_arms, directed=False)
    process.full_information, process.max_cliques = count == 1, min(int(count), n_arms)
    return process


def random_star(n_arms: int, *, directed: bool = True) -> GraphProcess:
    """A star whose hub is drawn each episode."""
    draw = functools.partial(_draw_star, n_arms, check_flag("directed", directed))
    return _Drawn(draw, n_arms, directed, "episode")


def _settled(redraw: Redraw | None, seed: int | None, default: Redraw) -> Redraw:
    """When to redraw. A seed fixes one graph for all episodes."""
    if seed is None:
        return default if redraw is None else check_choice("redraw", redraw, REDRAWS)
    if not isinstance(seed, int) or redraw not in (None, "never"):
        raise InputError(
            f"seed={seed!r} must be a whole number, and fixes one graph, so redraw={redraw!r} "
            "must be 'never' or left out."
        )
    check_int("seed", seed, 0)
    return "never"


class _Random(GraphProcess):
    self_loops: bool | None = True
    full_information: bool | None = False
    edge_probability: float | None = None
    """Set if each round draws every edge independently."""

    def __init__(self, n_arms: int, directed: bool) -> None:
        self.n_arms, self.undirected = n_arms, not directed


class _Sampled(_Random):
    """Drawn each round by a compiled function."""

    def __init__(self, edge: EdgeKernel, params: list[float], n_arms: int, directed: bool) -> None:
        super().__init__(n_arms, directed)
        self._edge, self._params = edge, np.array([params], np.float64)

    def start(self, setup: Setup, losses: LossStream) -> GraphStream:
        directed = not self.undirected
        key, k = setup.noise_key, setup.n_arms
        return KernelGraphs(self._edge, self._params, key, k, directed, setup.horizon)


class _Drawn(_Random):
    """Drawn by a plain function, each episode or each round."""

    def __init__(self, draw: Draw, n_arms: int, directed: bool, redraw: Redraw) -> None:
        super().__init__(n_arms, directed)
        self._draw, self.fixed = draw, redraw == "episode"

    def start(self, setup: Setup, losses: LossStream) -> GraphStream:
        if self.fixed:
            return StoredGraphs([self._draw(setup.instance_rng())])
        return _Redrawn(self._draw, setup.noise_key)


class _Redrawn(GraphStream):
    def __init__(self, draw: Draw, key: int) -> None:
        self._draw, self._key = draw, key
        self._last: tuple[int, FeedbackGraph] | None = None

    def graph(self, t: int) -> FeedbackGraph:
        if self._last is None or self._last[0] != t:
            self._last = t, self._draw(np.random.default_rng([self._key, t]))
        return self._last[1]


@kernel
def _erdos_renyi_edge(params: Floats, key: int, t: int, u: int, v: int) -> bool:
    p = params[0, 0]
    directed = params[0, 1]
    loops = params[0, 2]
    pair = u << 32 | v if directed else min(u, v) << 32 | max(u, v)
    return bool(loops if u == v else unit(fold(fold(key, t), pair)) < p)


@kernel
def _same_clique(params: Floats, key: int, t: int, u: int, v: int) -> bool:
    count = int(params[0, 0])
    round_key = fold(key, t)
    return below(fold(round_key, u), count) == below(fold(round_key, v), count)


def _draw_erdos_renyi(
    n_arms: int, p: float, directed: bool, loops: bool, rng: np.random.Generator
) -> FeedbackGraph:
    """Draws the number of edges and then their places, so a sparse graph never costs K^2."""
    cells = rng.choice(n_arms**2, rng.binomial(n_arms**2, p), replace=False, shuffle=False)
    sources, targets = np.divmod(cells, n_arms)
    keep = sources != targets if directed else sources < targets
    return FeedbackGraph.from_edges(
        n_arms,
        sources[keep],
        targets[keep],
        directed=directed,
        self_loops="add" if loops else "as-given",
    )


def _draw_barabasi_albert(n_arms: int, m: int, rng: np.random.Generator) -> FeedbackGraph:
    import networkx as nx

    graph = nx.barabasi_albert_graph(n_arms, m, seed=int(rng.integers(2**32)))
    ends = np.array([(u, v) for u, neighbours in graph.adjacency() for v in neighbours if u < v])
    return FeedbackGraph.from_edges(n_arms, ends[:, 0], ends[:, 1], directed=False)


def _draw_star(n_arms: int, directed: bool, rng: np.random.Generator) -> FeedbackGraph:
    return families.star(n_arms, hub=int(rng.integers(n_arms)), directed=directed)
