"""The random problems that the generalist trains on, and a compiled simulator of them.

The simulator differs from the envs in one way: an arm's n-th revealed loss is the same whenever it
is revealed. For i.i.d. losses that is the same game, and it keeps two similar policies on similar
histories, so that their regrets are far easier to compare.
"""

import math
from typing import NamedTuple

import networkx as nx
import numpy as np

from fbg_agents.learned.generalist.rule import Beliefs, Network, decide, end_round, observe
from fbg_agents.ops.streams import Stream
from fbg_gym.arrays import Floats, Ints
from fbg_gym.graphs import FeedbackGraph, families
from fbg_gym.graphs.graph import Rows
from fbg_gym.kernels.jit import compiled, inlined, kernel
from fbg_gym.kernels.random import fold, unit

NEVER = 2**62
MAX_WORK = 250_000
"""Horizons are cut so that simulating a game costs no more than drawing about this many losses."""
GRAPHS = {
    "bandit": 0.22,
    "redrawn": 0.25,
    "star": 0.13,
    "preferential": 0.11,
    "clustered": 0.11,
    "cliques": 0.09,
    "random": 0.07,
    "complete": 0.02,
}
MEANS = {"uniform": 0.5, "gap": 0.15, "rare losses": 0.08, "rare rewards": 0.07, "clustered": 0.2}


class Family(NamedTuple):
    """A problem, up to the means that each of its episodes draws.

    Attributes:
        graph: The fixed graph, if ``edge_probability`` is 0.
        edge_probability: Above 0, each round draws a directed Erdős-Rényi graph.
        known_from: The first round in which the learner knows the graph: 1 in the informed mode,
            2 for a fixed graph in the uninformed mode, and otherwise ``NEVER``.
        a, b: The means are Beta(a, b) if ``gap`` is 0. Otherwise all are a, but one is a - gap.
        coins: Whether the noise has two values, or a density.
        noise: A loss is its mean plus this share of the noise's distance from it.
        scale: All losses are then drawn towards 1/2 by this factor.
    """

    n_arms: int
    horizon: int
    graph: Rows
    edge_probability: float
    known_from: int
    a: float
    b: float
    gap: float
    coins: bool = True
    noise: float = 1.0
    scale: float = 1.0

    def draw_means(self, rng: np.random.Generator) -> Floats:
        """One episode's means."""
        if not self.gap:
            return rng.beta(self.a, self.b, self.n_arms)
        means = np.full(self.n_arms, self.a)
        means[rng.integers(self.n_arms)] -= self.gap
        return means


def draw_family(rng: np.random.Generator) -> Family:
    """A problem of 2 to 500 arms and 30 to 100,000 rounds."""
    sizes = (2, 6), (6, 60), (60, 500)
    k = round(_log_uniform(rng, *sizes[rng.choice(3, p=[0.1, 0.81, 0.09])]))
    spans = (30, 200), (200, 20_000), (20_000, 100_000)
    horizon = _log_uniform(rng, *spans[rng.choice(3, p=[0.08, 0.86, 0.06])])
    kind, p = _pick(rng, GRAPHS), 0.0
    graph = _graph(rng, kind, k)
    known_from, work = int(rng.choice([1, 2, NEVER], p=[0.65, 0.1, 0.25])), 1 + graph.n_edges / k
    if kind == "redrawn":
        p = min(_log_uniform(rng, 0.1, 4) / k, 0.8)
        known_from = 1 if rng.random() < 0.12 and k <= 60 else NEVER
        work = (1 + 4 * p * k) * (k if known_from == 1 else 1)
    horizon = round(min(horizon, MAX_WORK / max(work, k / 4)))
    family = Family(k, horizon, graph.rows, p, known_from, *_means(rng, _pick(rng, MEANS)))
    if rng.random() < 0.78:
        return family
    noise, scale = (_log_uniform(rng, 0.15, 1) if rng.random() < 0.4 else 1.0 for _ in range(2))
    return family._replace(coins=rng.random() < 0.25, noise=noise, scale=scale)


def _graph(rng: np.random.Generator, kind: str, k: int) -> FeedbackGraph:
    seed, links = int(rng.integers(2**32)), min(round(_log_uniform(rng, 1, 2 + k**0.4)), k - 1)
    match kind:
        case "star":
            return families.star(k, directed=rng.random() < 0.7)
        case "preferential":
            return FeedbackGraph.from_networkx(nx.barabasi_albert_graph(k, links, seed))
        case "clustered":
            return FeedbackGraph.from_networkx(nx.powerlaw_cluster_graph(k, links, 0.7, seed))
        case "cliques":
            return families.cliques(
                k, count=round(_log_uniform(rng, max(2, k / 20), max(2, k / 2)))
            )
        case "random":
            return FeedbackGraph(rng.random((k, k)) < _log_uniform(rng, 0.5, min(k, 30)) / k)
        case "complete" if k <= 60:
            return families.complete(k)
    return families.bandit(k)


def _means(rng: np.random.Generator, kind: str) -> tuple[float, float, float]:
    match kind:
        case "gap":
            base = rng.uniform(0.2, 0.9)
            return base, 0.0, min(_log_uniform(rng, 0.03, 0.4), base)
        case "rare losses":
            base = _log_uniform(rng, 0.02, 0.15)
            return base, 0.0, base * rng.uniform(0.3, 0.95)
        case "rare rewards":
            return 1 - _log_uniform(rng, 0.003, 0.1), 0.0, _log_uniform(rng, 0.015, 0.15)
        case "clustered":
            centre, concentration = rng.uniform(0.03, 0.97), _log_uniform(rng, 3, 100)
            return centre * concentration + 0.5, (1 - centre) * concentration + 0.5, 0.0
    return 1.0, 1.0, 0.0


def _pick(rng: np.random.Generator, shares: dict[str, float]) -> str:
    return str(rng.choice(list(shares), p=list(shares.values())))


def _log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


@compiled
def simulate(network: Network, beliefs: Beliefs, family: Family, means: Floats, key: int) -> float:
    """The pseudo-regret of one episode, from fresh ``beliefs``."""
    k, room = family.n_arms, family.n_arms ** (1 + (family.known_from == 1))
    drawn = Rows(
        np.zeros(k + 1, np.int64), np.empty(room * (family.edge_probability > 0), np.int32)
    )
    keys = np.array([fold(key, arm + 2) for arm in range(k)])
    _play(network, beliefs, family, means, keys, drawn, np.array([fold(key, 0), 0]), fold(key, 1))
    regret, best = 0.0, means.min()
    for arm in range(k):
        regret += beliefs.arms[arm]["plays"] * (means[arm] - best)
    return regret * family.scale


@kernel
def _play(
    network: Network,
    beliefs: Beliefs,
    family: Family,
    means: Floats,
    loss_keys: Ints,
    drawn: Rows,
    stream: Stream,
    edge_key: int,
) -> None:
    k, fixed = family.n_arms, family.edge_probability == 0
    graph, unknown = family.graph if fixed else drawn, Rows(drawn.indptr[:1], drawn.indices)
    pace = 1.0 / math.log1p(-family.edge_probability)
    for t in range(1, family.horizon + 1):
        known = t >= family.known_from
        if known and not fixed:
            for u in range(k):
                start = drawn.indptr[u]
                drawn.indptr[u + 1] = _draw_row(fold(edge_key, t * k + u), pace, u, drawn, start)
        arm = decide(network, beliefs, graph if known else unknown, fixed, stream)
        if known or fixed:
            start, end = graph.indptr[arm], graph.indptr[arm + 1]
        else:
            start, end = 0, _draw_row(fold(edge_key, t), pace, arm, drawn, 0)
        for j in range(start, end):
            v = graph.indices[j]
            draw = unit(fold(loss_keys[v], int(beliefs.arms[v]["count"])))
            observe(network, beliefs, v, _loss(family, means[v], draw))
        end_round(beliefs, arm, end - start, True)


@inlined
def _draw_row(key: int, pace: float, arm: int, drawn: Rows, place: int) -> int:
    """Write the arm itself and its random out-neighbours from ``place`` on, and return the end."""
    drawn.indices[place], v = arm, -1
    place += 1
    while True:
        v += 1 + int(pace * math.log(1.0 - unit(fold(key, v + 1))))  # A geometric jump.
        if v >= len(drawn.indptr) - 1:
            return place
        if v != arm:
            drawn.indices[place] = v
            place += 1


@inlined
def _loss(family: Family, mean: float, draw: float) -> float:
    if family.coins:
        value = 1.0 if draw < mean else 0.0
    elif draw < mean:  # Uniform above the mean,
        value = mean + (1.0 - mean) * draw / mean
    else:  # or below it.
        value = mean * (draw - mean) / (1.0 - mean)
    value += (1.0 - family.noise) * (mean - value)
    return value + (1.0 - family.scale) * (0.5 - value)
