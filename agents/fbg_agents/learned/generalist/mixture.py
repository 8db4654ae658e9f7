"""The random problems that the generalist trains on. None is a problem of the benchmark."""

import math
from typing import NamedTuple

import networkx as nx
import numpy as np

from fbg_agents.learned.generalist.simulator import NEVER, Episode, Graphs, Noise
from fbg_gym.arrays import Floats, Ints
from fbg_gym.graphs import FeedbackGraph, families
from fbg_gym.seeding import draw_key

# Each table gives the shares of its choices.
KINDS = {"stationary": 0.5, "changing": 0.3, "loopless": 0.14, "dependent": 0.06}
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
LOOPLESS_GRAPHS = {"dense": 0.3, "sparse": 0.3, "revealers": 0.4}
MEANS = {"uniform": 0.5, "gap": 0.15, "rare losses": 0.08, "rare rewards": 0.07, "clustered": 0.2}
CHANGES = {"all switch": 0.45, "some switch": 0.2, "walk": 0.2, "waves": 0.15}

MAX_WORK = 250_000
"""Horizons are cut so that simulating a game costs no more than drawing about this many losses."""
DRIFT_STEPS = 200
"""Means that drift move in this many steps."""


class Means(NamedTuple):
    """The law of the arms' means.

    They are Beta(a, b) if ``gap`` is 0. Otherwise all are a, but one is a - gap.
    """

    a: float = 1.0
    b: float = 1.0
    gap: float = 0.0

    def draw(self, rng: np.random.Generator, n_rows: int, n_arms: int) -> Floats:
        """Independent rows of means."""
        if not self.gap:
            return rng.beta(self.a, self.b, (n_rows, n_arms))
        means = np.full((n_rows, n_arms), self.a)
        means[np.arange(n_rows), rng.integers(n_arms, size=n_rows)] -= self.gap
        return means


class Family(NamedTuple):
    """A problem, up to what each of its episodes draws.

    Attributes:
        kind: A key of ``KINDS``.
        change: A key of ``CHANGES``, or "" if the means stay.
        pace: About how many times in a game the means are renewed.
        n_costly: The first arms, this many, have means of at least 1/2.
        bias: Where graphs depend on the losses, the size of an episode's ``biases``.
    """

    kind: str
    n_arms: int
    horizon: int
    graphs: Graphs
    means: Means = Means()
    noise: Noise = Noise()
    change: str = ""
    pace: float = 0.0
    n_costly: int = 0
    bias: float = 0.0

    def draw_episode(self, rng: np.random.Generator) -> Episode:
        """A new episode."""
        means, ends = self._draw_segments(rng)
        if self.n_costly:
            means[:, : self.n_costly] = np.minimum(rng.uniform(0.5, 1.2, self.n_costly), 1.0)
        biases = self._draw_biases(rng, means[0]) if self.bias else np.zeros(0)
        return Episode(self.graphs, self.noise, means, ends, biases, draw_key(rng))

    def _draw_segments(self, rng: np.random.Generator) -> tuple[Floats, Ints]:
        """The rows of means, and the last round of each."""
        K, T = self.n_arms, self.horizon
        if not self.change:
            return self.means.draw(rng, 1, K), np.array([T])
        if self.change in ("walk", "waves"):
            return self._draw_drift(rng), np.arange(1, DRIFT_STEPS + 1) * T // DRIFT_STEPS
        share = 1.0 if self.change == "all switch" else rng.uniform(0.1, 0.6)
        n_rows = 1 + math.ceil(self.pace / share**0.5)
        means = self.means.draw(rng, n_rows, K)
        stays = rng.random((n_rows, K)) > share
        for row in range(1, n_rows):
            means[row, stays[row]] = means[row - 1, stays[row]]
        lengths = rng.gamma(_log_uniform(rng, 1, 30), size=n_rows)
        return means, np.rint(T * lengths.cumsum() / lengths.sum()).astype(np.int64)

    def _draw_drift(self, rng: np.random.Generator) -> Floats:
        """Means that move between the least and the greatest of many that their law gives."""
        K = self.n_arms
        if self.change == "walk":
            steps = rng.normal(0, 0.4 * math.sqrt(self.pace / DRIFT_STEPS), (DRIFT_STEPS, K))
            position = rng.random(K) + steps.cumsum(axis=0)
            levels = np.abs(position % 2 - 1)  # Reflected at 0 and 1.
        else:
            cycles = self.pace / 4 * np.exp(rng.normal(0, 0.5 * rng.random(), K))
            phase = rng.random(K) + np.linspace(0, 1, DRIFT_STEPS)[:, None] * cycles
            levels = (1 + np.sin(2 * np.pi * phase)) / 2
        usual = self.means.draw(rng, 1, 20)
        drift: Floats = usual.min() + np.ptp(usual) * levels
        return drift

    def _draw_biases(self, rng: np.random.Generator, means: Floats) -> Floats:
        """Side observations that make the arms look alike, and that err besides."""
        log_odds = np.log((means + 0.01) / (1.01 - means))
        masking = rng.uniform(0, 1.3) * (np.median(log_odds) - log_odds)
        biases: Floats = masking + self.bias * rng.normal(rng.normal(), 1, self.n_arms)
        return biases


def draw_family(rng: np.random.Generator) -> Family:
    """A problem of 2 to 1,500 arms and 30 to 100,000 rounds."""
    kind = _pick(rng, KINDS)
    if kind == "stationary":
        sizes = {(2, 6): 0.1, (6, 60): 0.8, (60, 500): 0.09, (500, 1500): 0.01}
        K = round(_from_ranges(rng, sizes))
        T = _from_ranges(rng, {(30, 200): 0.08, (200, 20_000): 0.86, (20_000, 100_000): 0.06})
    else:
        K = round(_from_ranges(rng, {(2, 6): 0.2, (6, 40): 0.72, (40, 120): 0.08}))
        T = _log_uniform(rng, 600 if kind == "changing" else 200, 20_000)

    n_costly = 0
    if kind == "loopless":
        graphs, n_costly = _draw_loopless_graphs(rng, K)
    elif kind == "dependent":
        edges = rng.random((K, K)) < _log_uniform(rng, 0.1, 1)
        graphs = Graphs(FeedbackGraph(edges).rows, 0.0, NEVER)
    else:
        graphs = _draw_graphs(rng, K)
    T = round(min(T, MAX_WORK / max(_work(graphs, K), min(K, 500) / 4)))

    means = _draw_means(rng)
    family = Family(kind, K, T, graphs, means, _draw_noise(rng, kind), n_costly=n_costly)
    if kind == "changing":
        pace = _log_uniform(rng, 1, min(30, max(2, T / (10 * K))))
        return family._replace(change=_pick(rng, CHANGES), pace=pace)
    if kind == "dependent":
        return family._replace(bias=_log_uniform(rng, 0.05, 1.5))
    return family


def _draw_graphs(rng: np.random.Generator, K: int) -> Graphs:
    """Graphs with all self-loops."""
    shape = _pick(rng, GRAPHS)
    rows = _fixed_graph(rng, shape, K).rows
    if shape != "redrawn":
        return Graphs(rows, 0.0, _draw_mode(rng))
    edge_probability = min(_log_uniform(rng, 0.1, 4) / K, 0.8)
    informed = rng.random() < 0.12 and K <= 60
    return Graphs(rows, edge_probability, 1 if informed else NEVER)


def _fixed_graph(rng: np.random.Generator, shape: str, K: int) -> FeedbackGraph:
    seed = int(rng.integers(2**32))
    links = min(round(_log_uniform(rng, 1, 2 + K**0.4)), K - 1)
    match shape:
        case "star":
            return families.star(K, directed=rng.random() < 0.7)
        case "preferential":
            return FeedbackGraph.from_networkx(nx.barabasi_albert_graph(K, links, seed))
        case "clustered":
            return FeedbackGraph.from_networkx(nx.powerlaw_cluster_graph(K, links, 0.7, seed))
        case "cliques":
            count = round(_log_uniform(rng, max(2, K / 20), max(2, K / 2)))
            return families.cliques(K, count=count)
        case "random":
            return FeedbackGraph(rng.random((K, K)) < _log_uniform(rng, 0.5, min(K, 30)) / K)
        case "complete" if K <= 60:
            return families.complete(K)
    return families.bandit(K)


def _draw_loopless_graphs(rng: np.random.Generator, K: int) -> tuple[Graphs, int]:
    """A graph in which some arms lack self-loops, and how many of its first arms are costly."""
    shape = _pick(rng, LOOPLESS_GRAPHS)
    n_costly = 0
    if shape == "revealers":
        n_revealers = int(_log_uniform(rng, 1, 1 + K**0.5 / 1.5))
        edges = np.zeros((K, K), bool)
        edges[:n_revealers] = rng.random((n_revealers, K)) < rng.uniform(0.3, 1.5)
        n_costly = n_revealers if K > 2 and rng.random() < 0.6 else 0
    else:
        n_revealers = K
        density = rng.uniform(0.4, 1.3) if shape == "dense" else _log_uniform(rng, 0.5, 4) / K
        edges = rng.random((K, K)) < density
    np.fill_diagonal(edges, rng.random(K) < rng.uniform(-0.7, 0.7))
    for v in np.flatnonzero(~edges.any(axis=0)):  # Every arm must be revealed by some arm.
        edges[rng.integers(n_revealers), v] = True
    rows = FeedbackGraph(edges, self_loops="as-given").rows
    return Graphs(rows, 0.0, _draw_mode(rng)), n_costly


def _draw_mode(rng: np.random.Generator) -> int:
    """The round from which a fixed graph is known: informed, uninformed or hidden."""
    return int(rng.choice([1, 2, NEVER], p=[0.65, 0.1, 0.25]))


def _work(graphs: Graphs, K: int) -> float:
    """About how many draws a round costs."""
    if not graphs.edge_probability:
        return 1 + len(graphs.rows.indices) / K
    row = 1 + 4 * graphs.edge_probability * K
    return row * K if graphs.known_from == 1 else row


def _draw_means(rng: np.random.Generator) -> Means:
    match _pick(rng, MEANS):
        case "gap":
            base = rng.uniform(0.2, 0.9)
            return Means(base, gap=min(_log_uniform(rng, 0.03, 0.4), base))
        case "rare losses":
            base = _log_uniform(rng, 0.02, 0.15)
            return Means(base, gap=base * rng.uniform(0.3, 0.95))
        case "rare rewards":
            base = 1 - _log_uniform(rng, 0.003, 0.1)
            return Means(base, gap=_log_uniform(rng, 0.015, 0.15))
        case "clustered":
            centre = rng.uniform(0.03, 0.97)
            concentration = _log_uniform(rng, 3, 100)
            return Means(centre * concentration + 0.5, (1 - centre) * concentration + 0.5)
    return Means()


def _draw_noise(rng: np.random.Generator, kind: str) -> Noise:
    if rng.random() < 0.78:
        return Noise()
    least_share = 0.02 if kind == "changing" else 0.15
    share = _log_uniform(rng, least_share, 1) if rng.random() < 0.4 else 1.0
    scale = _log_uniform(rng, 0.15, 1) if rng.random() < 0.4 else 1.0
    return Noise(rng.random() < 0.25, share, scale)


def _pick(rng: np.random.Generator, shares: dict[str, float]) -> str:
    return str(rng.choice(list(shares), p=list(shares.values())))


def _from_ranges(rng: np.random.Generator, shares: dict[tuple[int, int], float]) -> float:
    """A log-uniform draw from one of the ranges."""
    low, high = list(shares)[rng.choice(len(shares), p=list(shares.values()))]
    return _log_uniform(rng, low, high)


def _log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))
