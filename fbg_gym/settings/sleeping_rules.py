"""The rules of sleeping: what an arm that is asleep loses and reveals, and how play is scored."""

from collections.abc import Callable, Set
from typing import cast

import numpy as np

from fbg_gym.arrays import Arms, Flags, Floats, Ints, Losses
from fbg_gym.assemble import Parts
from fbg_gym.errors import InputError
from fbg_gym.game import Episode, Game
from fbg_gym.graphs.graph import FeedbackGraph, Rows
from fbg_gym.graphs.process import GraphProcess, GraphStream, KernelGraphs, StoredGraphs
from fbg_gym.losses.convert import check_bounded
from fbg_gym.losses.process import KernelLosses, LossProcess, LossStream
from fbg_gym.losses.regret import Ledger
from fbg_gym.records import Context, Feedback, Problem, Reveal
from fbg_gym.seeding import Setup
from fbg_gym.setting import Drawing, Rounds, Rule, Setting
from fbg_gym.settings.availability import Listed, Schedule
from fbg_gym.settings.sleeping_rounds import sleeping_rounds

SLEEPING_REGRET = "sleeping regret"
GENERALISED_REGRET = "generalised sleeping regret"
ASLEEP = 1.0
"""The loss of an arm that is asleep."""


def sleeping_game(
    parts: Parts,
    reveal: Reveal,
    instance_seed: int | None,
    schedule: Schedule,
    dependent: bool = False,
    by_set: Floats | None = None,
) -> Game:
    """The game in which the arms of ``parts`` sleep.

    Args:
        dependent: Whether the losses depend on the awake set.
        by_set: Sets x arms means to score by, in place of each arm's overall mean.
    """
    check_bounded("Sleeping", parts.losses)
    graphs = _AwakeGraphs(parts.graphs)
    losses = _AwakeLosses(parts.losses, schedule, by_set)
    graphs.independent &= not dependent
    game = Game(parts._replace(graphs=graphs, losses=losses), reveal, instance_seed)
    losses.start(Setup(parts.n_arms, parts.horizon, 0, 0))  # Refuses losses without means.
    return game.extended(_Setting(), _join, awake_sets=schedule.variety(parts.horizon))


class _Setting(Setting):
    name, caveat = "sleeping", "it assumes that every arm is always awake"
    trial = "FeedbackGraph-Sleeping-v0"
    shows_awake = True

    def draw(self, problem: Problem, context: Context | None, feedback: Feedback | None) -> Drawing:
        asleep = np.full(problem.n_arms, context is not None)
        if context is not None:
            asleep[context.awake] = False
        return Drawing(asleep=asleep)


def _join(episode: Episode, rng: np.random.Generator) -> None:
    episode.rules += (_Sleep(episode),)


class _AwakeLosses(LossProcess):
    def __init__(self, inner: LossProcess, schedule: Schedule, by_set: Floats | None) -> None:
        self._inner = inner
        self._schedule = schedule
        self._by_set = by_set
        self.iid = inner.iid
        self.oblivious = inner.oblivious

    def start(self, setup: Setup) -> LossStream:
        return Sleepers(self._inner.start(setup), self._schedule, setup.noise_key, self._by_set)


class Sleepers(LossStream):
    """The losses of ``inner`` for the arms that are awake."""

    means: Floats

    def __init__(
        self, inner: LossStream, schedule: Schedule, key: int, by_set: Floats | None
    ) -> None:
        if inner.means is None:
            raise InputError(
                "Sleeping regret is measured by constant mean losses, which these losses lack. "
                "Use i.i.d. losses such as 'bernoulli', or give a table order='iid'."
            )
        self.inner = inner
        self.means = inner.means
        self.calls = inner.calls
        self._schedule = schedule
        self._key = key
        self._by_set = by_set
        self._last = 0, np.zeros(0, np.bool_)

    def awake(self, t: int) -> Flags:
        """Who is awake in round t. The array is shared."""
        if self._last[0] != t:
            self._last = t, self.awake_rows(t, 1)[0]
        return self._last[1]

    def awake_rows(self, first: int, count: int) -> Flags:
        """Who is awake in ``count`` rounds from round ``first`` on."""
        return self._schedule.rows(self._key, first, count)

    def play(self, t: int, arm: int, arms: Arms) -> tuple[float, Losses | Floats]:
        loss, losses = self.inner.play(t, arm, arms)
        return (loss, losses) if self.awake(t)[arm] else (ASLEEP, np.full_like(losses, ASLEEP))

    def ledger(self) -> Ledger:
        kind = SLEEPING_REGRET if self._by_set is None else GENERALISED_REGRET
        return _AwakeLedger(kind, len(self.means), self._mean_rows)

    def _mean_rows(self, first: int, count: int) -> Floats:
        means = self.means
        if self._by_set is not None:
            means = self._by_set[cast(Listed, self._schedule).drawn(self._key, first, count)]
        return np.where(self.awake_rows(first, count), means, ASLEEP)


class _AwakeLedger(Ledger):
    """Regret against each round's best awake arm."""

    def __init__(self, kind: str, n_arms: int, means: Callable[[int, int], Floats]) -> None:
        self.kind = kind
        self.batch = max(1, 2**17 // n_arms)
        self._means = means
        self._rounds, self._total = 0, 0.0

    def add(self, actions: Ints) -> Floats:
        means = self._means(self._rounds + 1, len(actions))
        gaps = means[np.arange(len(actions)), actions] - means.min(axis=1)
        gaps[0] += self._total
        regret: Floats = np.cumsum(gaps)
        self._rounds = self._rounds + len(actions)
        self._total = regret[-1]
        return regret


class _AwakeGraphs(GraphProcess):
    full_information = False

    def __init__(self, inner: GraphProcess) -> None:
        self._inner, self.independent = inner, inner.independent
        self.self_loops, self.loopless_arm = inner.self_loops, inner.loopless_arm
        self.undirected = inner.undirected

    def start(self, setup: Setup, losses: LossStream) -> GraphStream:
        sleepers = cast(Sleepers, losses)
        return _Among(self._inner.start(setup, sleepers.inner), sleepers)


class _Among(GraphStream):
    """The self-loops of ``inner``, and its edges among the arms that are awake."""

    def __init__(self, inner: GraphStream, sleepers: Sleepers) -> None:
        self.inner = inner
        self.calls = inner.calls
        self._sleepers = sleepers
        self._last: tuple[int, FeedbackGraph] | None = None

    def reveals(self, t: int, arm: int) -> Arms:
        arms = self.inner.reveals(t, arm)
        awake = self._sleepers.awake(t)
        revealed: Arms = arms[awake[arms] if awake[arm] else arms == arm]
        return revealed

    def graph(self, t: int) -> FeedbackGraph:
        if self._last is None or self._last[0] != t:
            whole = self.inner.graph(t)
            awake = self._sleepers.awake(t)
            sources, targets = whole.edges()
            kept = (sources == targets) | (awake[sources] & awake[targets])
            indptr = np.append(0, np.cumsum(kept))[whole.rows.indptr]
            self._last = t, FeedbackGraph._from_rows(Rows(indptr, targets[kept]), whole.directed)
        return self._last[1]


class _Sleep(Rule):
    def __init__(self, episode: Episode) -> None:
        self._sleepers = cast(Sleepers, episode.losses)
        self._graphs = cast(_Among, episode.graphs).inner
        self._reveal = episode.game.reveal
        self.block = max(1, 2**16 // episode.game.n_arms)

    def inform(self, context: Context) -> None:
        context.awake = np.flatnonzero(self._sleepers.awake(context.t)).astype(np.int32)

    def has_rounds(self, fields: Set[str]) -> bool:
        compiled_graphs = isinstance(self._graphs, StoredGraphs | KernelGraphs)
        return compiled_graphs and isinstance(self._sleepers.inner, KernelLosses)

    def rounds(self, fields: Set[str], first: int, count: int) -> Rounds:
        assert isinstance(self._graphs, StoredGraphs | KernelGraphs)
        awake = self._sleepers.awake_rows(first, count)
        losses = np.where(
            awake, cast(KernelLosses, self._sleepers.inner).rows(first, count), ASLEEP
        )
        reveal = self._reveal if "graph" in fields else "hidden"
        return sleeping_rounds(self._graphs, first, awake, losses, reveal)
