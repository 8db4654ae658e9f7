"""A compiled simulator of the problems that the generalist trains on.

It differs from the envs in one way: while the means stay the same, an arm's n-th revealed loss is
the same whenever it is revealed. For independent losses that is the same game, and it keeps two
similar policies on similar histories, so that their regrets are far easier to compare.
"""

import math
from typing import NamedTuple

import numpy as np

from fbg_agents.learned.generalist.beliefs import Beliefs, new_beliefs
from fbg_agents.learned.generalist.network import Network
from fbg_agents.learned.generalist.rule import decide, end_round, observe
from fbg_agents.ops.streams import Stream
from fbg_gym.arrays import Floats, Ints
from fbg_gym.graphs.graph import Rows
from fbg_gym.kernels.jit import inlined, kernel
from fbg_gym.kernels.random import fold, unit

NEVER = 2**62


class Graphs(NamedTuple):
    """The feedback graphs of a problem.

    Attributes:
        rows: The fixed graph, if ``edge_probability`` is 0.
        edge_probability: Above 0, each round draws a directed Erdős-Rényi graph with self-loops.
        known_from: The first round in which the learner knows the graph: 1 in the informed mode,
            2 for a fixed graph in the uninformed mode, and otherwise ``NEVER``.
    """

    rows: Rows
    edge_probability: float
    known_from: int


class Noise(NamedTuple):
    """How a loss scatters around its mean. The defaults give Bernoulli losses.

    Attributes:
        coins: Whether the noise has two values, or a density.
        share: A loss is its mean plus this share of the noise's distance from it.
        scale: All losses are then drawn towards 1/2 by this factor.
    """

    coins: bool = True
    share: float = 1.0
    scale: float = 1.0


class Episode(NamedTuple):
    """One game.

    Attributes:
        means: A row of the arms' means for each segment of the game.
        ends: The last round of each segment. The last of them is the horizon.
        biases: For each arm, the log of how much likelier another arm is to reveal a loss above
            its mean than one below. It is empty if the graphs do not depend on the losses.
        key: Decides all that is drawn during the game.
    """

    graphs: Graphs
    noise: Noise
    means: Floats
    ends: Ints
    biases: Floats
    key: int


def simulate(network: Network, episode: Episode) -> float:
    """The network's pseudo-regret in the episode, against each round's best arm."""
    K = episode.means.shape[1]
    beliefs = new_beliefs(K, episode.ends[-1], dependent=len(episode.biases) > 0)
    whole_graphs = episode.graphs.known_from == 1 and episode.graphs.edge_probability > 0
    drawn = Rows(np.zeros(K + 1, np.int64), np.empty(K * K if whole_graphs else K, np.int32))
    stream = np.array([episode.key, 0])
    return _play(network, beliefs, episode, drawn, stream, np.empty(K, np.int64))


@kernel
def _play(
    network: Network, beliefs: Beliefs, episode: Episode, drawn: Rows, stream: Stream, draws: Ints
) -> float:
    """Play the episode. ``drawn`` is room for a random graph, and ``draws`` for counters."""
    K = len(draws)
    graphs = episode.graphs
    fixed = graphs.edge_probability == 0
    graph = graphs.rows if fixed else drawn
    unknown = Rows(drawn.indptr[:1], drawn.indices)
    pace = 1.0 / math.log1p(-graphs.edge_probability) if not fixed else 0.0
    edge_key = fold(episode.key, NEVER)
    loss_key = fold(edge_key, NEVER)
    regret = 0.0
    t = 0
    for segment in range(len(episode.ends)):
        means = episode.means[segment]
        best = 1.0
        for v in range(K):
            best = min(best, means[v])
            draws[v] = (segment * K + v) << 32
        while t < episode.ends[segment]:
            t += 1
            known = t >= graphs.known_from
            if known and not fixed:
                for u in range(K):
                    row_key = fold(edge_key, t * K + u)
                    drawn.indptr[u + 1] = _draw_row(row_key, pace, u, drawn, drawn.indptr[u])
            played = decide(network, beliefs, graph if known else unknown, fixed, stream)
            regret += means[played] - best
            if known or fixed:
                start = graph.indptr[played]
                end = graph.indptr[played + 1]
            else:
                start = 0
                end = _draw_row(fold(edge_key, t), pace, played, drawn, 0)

            n_revealed = 0
            revealed_itself = False
            for j in range(start, end):
                v = graph.indices[j]
                key = fold(loss_key, draws[v])
                draws[v] += 1
                draw = unit(key)
                may_hide = len(episode.biases) > 0 and v != played
                if may_hide and _is_hidden(episode.biases[v], draw < means[v], key):
                    continue
                observe(network, beliefs, played, v, noisy_loss(episode.noise, means[v], draw))
                n_revealed += 1
                revealed_itself |= v == played
            end_round(network, beliefs, played, n_revealed, revealed_itself)
    return regret * episode.noise.scale


@inlined
def _draw_row(key: int, pace: float, arm: int, drawn: Rows, place: int) -> int:
    """Write the arm itself and its random out-neighbours from ``place`` on, and return the end."""
    drawn.indices[place] = arm
    place += 1
    v = -1
    while True:
        v += 1 + int(pace * math.log(1.0 - unit(fold(key, v + 1))))  # A geometric jump.
        if v >= len(drawn.indptr) - 1:
            return place
        if v != arm:
            drawn.indices[place] = v
            place += 1


@inlined
def _is_hidden(bias: float, above_mean: bool, key: int) -> bool:
    """Whether a side observation goes missing, which depends on its loss."""
    return above_mean != (bias > 0) and unit(fold(key, 0)) > math.exp(-abs(bias))


@inlined
def noisy_loss(noise: Noise, mean: float, draw: float) -> float:
    """The loss for a uniform ``draw``. It is above the mean if the draw is below it."""
    if noise.coins:
        value = 1.0 if draw < mean else 0.0
    elif draw < mean:
        value = mean + (1.0 - mean) * draw / mean
    else:
        value = mean * (draw - mean) / (1.0 - mean)
    value += (1.0 - noise.share) * (mean - value)
    return value + (1.0 - noise.scale) * (0.5 - value)
