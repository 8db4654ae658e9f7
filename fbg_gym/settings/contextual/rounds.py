"""What all contextual problems share: features before each round, and regret against a policy."""

import functools
from abc import abstractmethod
from collections.abc import Callable, Set
from typing import NamedTuple, cast

import numpy as np

from fbg_gym.arrays import Arms, Floats, Ints, Losses
from fbg_gym.game import Episode
from fbg_gym.graphs.graph import Rows
from fbg_gym.graphs.process import EdgeKernel, KernelGraphs, StoredGraphs, row_filler
from fbg_gym.graphs.view import GraphView
from fbg_gym.kernels.hints import part
from fbg_gym.kernels.jit import inlined, kernel
from fbg_gym.losses.process import KernelLosses, LossKernel, LossProcess
from fbg_gym.losses.regret import Ledger
from fbg_gym.records import Context, Feedback
from fbg_gym.seeding import Setup
from fbg_gym.setting import Rounds, Rule


class ContextualProcess(LossProcess):
    """Losses that come with features. Its ``start`` gives :class:`ContextualLosses`.

    Attributes:
        feature_names: One for each feature.
        reach: No feature is larger in size.
    """

    iid: bool | None = True
    feature_names: tuple[str, ...]
    reach: float = 1.0


class ContextualLosses(KernelLosses):
    """One episode. ``mean`` is a kernel like ``loss``: an arm's mean, given the features."""

    kind = "regret against the best policy"

    def __init__(self, loss: LossKernel, mean: LossKernel, params: Floats, setup: Setup) -> None:
        super().__init__(loss, params, setup)
        self._means = KernelLosses(mean, params, setup)

    @abstractmethod
    def features(self, first: int, count: int) -> Losses:
        """Those of ``count`` rounds from ``first`` on, as float32, like an observation's."""

    def ledger(self) -> Ledger:
        return _PolicyLedger(self.kind, self._means)


class _PolicyLedger(Ledger):
    """Adds up the mean of the arm played less the least mean, given each round's features."""

    def __init__(self, kind: str, means: KernelLosses) -> None:
        self.kind, self.batch = kind, max(1, 2**17 // means.n_arms)
        self._means = means
        self._rounds = 0
        self._total = 0.0

    def add(self, actions: Ints) -> Floats:
        means = self._means.rows(self._rounds + 1, len(actions)).astype(np.float64)
        gaps = means[np.arange(len(actions)), actions] - means.min(axis=1)
        regret = np.cumsum(np.append(self._total, gaps))[1:]
        self._rounds = self._rounds + len(actions)
        self._total = regret[-1]
        return regret


class Block(NamedTuple):
    """Some rounds, drawn ahead for the compiled loop. No learner ever gets one."""

    first: int
    features: Floats
    losses: Losses
    graphs: Rows  # Stacked, and played in a cycle:
    start: int  # the round that has the first of them,
    period: int  # and their number.
    before: bool  # Whether the graph is shown before a round,
    after: bool  # and after it.
    room: Floats  # For a round's revealed losses.


class ShowsFeatures(Rule):
    """Puts each round's features in its context."""

    def __init__(self, episode: Episode) -> None:
        self.losses, self._graphs = cast(ContextualLosses, episode.losses), episode.graphs
        self._reveal, k = episode.game.reveal, episode.game.n_arms
        edges = k * k if isinstance(self._graphs, KernelGraphs) else 0
        self.block = max(1, 2**18 // (k + edges + episode.game.facts.n_features))

    def inform(self, context: Context) -> None:
        context.features = self.losses.features(context.t, 1)[0].astype(np.float64)

    def concerns(self, fields: Set[str]) -> bool:
        return "features" in fields

    def has_rounds(self, fields: Set[str]) -> bool:
        return isinstance(self._graphs, StoredGraphs | KernelGraphs)

    def rounds(self, fields: Set[str], first: int, count: int) -> Rounds:
        graphs, k = self._graphs, self.losses.n_arms
        if isinstance(graphs, KernelGraphs):
            rows = Rows(np.zeros(count * k + 1, np.int64), np.empty(count * k * k, np.int32))
            _stacker(graphs.edge)(graphs.params, graphs.key, first, k, *rows)
            cycle = rows, first, count
        else:
            assert isinstance(graphs, StoredGraphs)
            cycle = graphs.rows, 1, len(graphs.graphs)
        features = self.losses.features(first, count).astype(np.float64)
        shown = self._reveal == "informed", self._reveal != "hidden"
        block = Block(first, features, self.losses.rows(first, count), *cycle, *shown, np.empty(k))
        return Rounds(context_of, feedback_of, block)


@inlined
def _graph(block: Block, t: int) -> Rows:
    k = len(block.room)
    start = (t - block.start) % block.period * k
    return Rows(part(block.graphs.indptr, start, start + k + 1), block.graphs.indices)


@kernel
def context_of(block: Block, t: int) -> Context:
    """The context of round t."""
    graph = GraphView(_graph(block, t)) if block.before else None
    return Context(t, graph, None, block.features[t - block.first])  # type: ignore[arg-type]


@kernel
def feedback_of(block: Block, t: int, arm: int) -> Feedback:
    """The feedback of round t."""
    rows = _graph(block, t)
    arms = part(rows.indices, rows.indptr[arm], rows.indptr[arm + 1])
    for j in range(len(arms)):
        block.room[j] = block.losses[t - block.first, arms[j]]
    graph = GraphView(rows) if block.after else None
    return Feedback(t, arm, arms, part(block.room, 0, len(arms)), graph)  # type: ignore[arg-type]


@functools.cache
def _stacker(edge: EdgeKernel) -> Callable[[Floats, int, int, int, Ints, Arms], None]:
    """The compiled loop that stacks the graphs of the rounds from ``first`` on."""
    fill_row = row_filler(edge)

    @kernel
    def stack(params: Floats, key: int, first: int, k: int, indptr: Ints, indices: Arms) -> None:
        for row in range(len(indptr) - 1):
            room = part(indices, indptr[row], len(indices))
            size = fill_row(params, key, first + row // k, row % k, k, room)
            indptr[row + 1] = indptr[row] + size

    return stack
