"""Routing: the actions are paths, and the base arms are links."""

from typing import Any

import numpy as np

from fbg_gym.errors import check_int
from fbg_gym.limits import check_table_size
from fbg_gym.losses.stochastic import Bernoulli
from fbg_gym.records import BaseArms
from fbg_gym.settings.base_arms import MAX_ACTIONS, Combinations
from fbg_gym.settings.networks import Network

PAPER_NETWORK = (
    *((1, 2, 0.81), (1, 3, 0.24), (2, 3, 0.35), (3, 2, 0.62), (2, 4, 0.20), (3, 4, 0.47)),
    *((4, 3, 0.59), (3, 5, 0.35), (4, 5, 0.55), (5, 4, 0.75), (4, 6, 0.92), (5, 6, 0.75)),
)
"""The links of the paper's benchmark, with their mean delays."""
_UNASKED_PATHS = 1000


class Routing(Combinations):
    """Send a packet along a path, and see the delay on each of its links.

    The actions are the simple paths from ``source`` to ``target``, with the fewest links first.
    The loss is the path's total delay, divided by the number of links of the longest path. The
    links' delays come under the keys ``readings`` and ``read``, so a round also teaches about
    every path that shares a link with the one taken.

    The default is the benchmark of Buccapatnam, Liu, Eryilmaz and Shroff (2018): 13 paths over 12
    links with Bernoulli delays, for 10,000 rounds. Its longest path has 5 links, so the paper's
    regret, in units of delay, is 5 times ours.

    Args:
        network: A networkx graph, whose edges may have a mean ``delay`` in [0, 1]; a list of
            ``(u, v)`` or ``(u, v, delay)``; or the path of such an edge list.
        source: The node at which paths start.
        target: The node at which they end.
        directed: Whether links run one way. Those of a list or a file do by default.
        n_paths: Keep so many paths with the fewest links. Needed past 1,000 paths.
        losses: The links' delays, in the order of the network's edges, in place of Bernoulli ones
            with the given means. Without either, each episode draws Bernoulli means.
    """

    default_horizon = 10_000

    def __init__(
        self,
        *,
        network: Any = None,
        source: Any = None,
        target: Any = None,
        directed: bool | None = None,
        n_paths: int | None = None,
        losses: Any = None,
        **options: Any,
    ) -> None:
        if network is None:
            network = PAPER_NETWORK
            source = 1 if source is None else source
            target = 6 if target is None else target
        net = Network(network, directed)
        count = None if n_paths is None else check_int("n_paths", n_paths, 1, MAX_ACTIONS)
        paths = net.paths(source, target, count, _UNASKED_PATHS)
        check_table_size("The table of paths by links", len(paths) * len(net.links))
        uses = np.zeros((len(paths), len(net.links)), np.bool_)
        for row, path in zip(uses, paths, strict=True):
            row[net.numbers(path)] = True
        base = BaseArms(uses / uses.sum(axis=1).max(), uses, tuple(map(net.name, net.links)))
        self.default_losses = Bernoulli(net.delays)
        self._begin(base, [net.name(path) for path in paths], losses, options)
