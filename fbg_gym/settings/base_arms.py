"""Actions that are made of base arms."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fbg_gym.arrays import Arms, Floats, Ints, Losses, read_only
from fbg_gym.assemble import Parts
from fbg_gym.envs.observations import Observer
from fbg_gym.errors import InputError
from fbg_gym.game import Game
from fbg_gym.graphs.graph import FeedbackGraph, Rows
from fbg_gym.kernels.jit import kernel
from fbg_gym.labels import match_labels
from fbg_gym.losses.checks import unit_array
from fbg_gym.losses.convert import as_loss_process, check_bounded
from fbg_gym.losses.process import KernelLosses, LossProcess, LossStream
from fbg_gym.losses.regret import Ledger, ledger_for
from fbg_gym.records import BaseArms, Context, Feedback, Problem, Reveal
from fbg_gym.seeding import Setup
from fbg_gym.setting import Drawing
from fbg_gym.settings.known_structure import PublicStructure
from fbg_gym.settings.observations import LastReadings, ReadingStats, WithReadings
from fbg_gym.settings.predrawn import Predrawn, PredrawnRule, losses_as_rule, readings, rows_of

MAX_ACTIONS = 5000
"""Actions are compared in pairs, to see which reveal which."""


class Combinations(PublicStructure):
    """Actions over base arms: each pays for some of them, and reveals at least those.

    The model of Buccapatnam, Liu, Eryilmaz and Shroff (2018), for linear costs. The loss of an
    action is a known weighted sum of the base arms' losses. Those that it reveals come under the
    keys ``readings`` and ``read``. The keys ``losses``, ``observed`` and ``graph`` are about the
    actions: one reveals another if it reveals all that the other pays for.

    By default the actions are the 15 pairs among 6 base arms, and a pair loses the mean of its
    two. There are 1,000 rounds, with Bernoulli base means drawn each episode.

    Args:
        costs: Actions x base arms weights, at least 0. Each row sums to at most 1.
        observes: Actions x base arms flags: what each action reveals besides what it pays for.
        losses: The losses of the base arms: a string, a built-in process or a table.
    """

    own_parts = ("graph",)

    def __init__(
        self,
        *,
        costs: ArrayLike | None = None,
        observes: ArrayLike | None = None,
        losses: Any = None,
        **options: Any,
    ) -> None:
        if costs is None:
            first, second = np.triu_indices(6, 1)
            costs = (np.eye(6)[first] + np.eye(6)[second]) / 2
        weights = unit_array("The costs", costs, ("action", "base arm"))
        wrong = (weights.sum(axis=1) > 1 + 1e-9) | ~weights.any(axis=1)
        if wrong.any():
            j = np.argmax(wrong)
            raise InputError(
                f"The costs of action {j} sum to {weights[j].sum():g}. Each row must sum to more "
                "than 0 and at most 1, so that losses lie in [0, 1]: rescale them."
            )
        seen = weights > 0
        if observes is not None:
            more = unit_array("observes=", observes, ("action", "base arm"))
            if more.shape != seen.shape or ((more > 0) & (more < 1)).any():
                raise InputError(f"observes= must hold 0 and 1 in the costs' shape, {seen.shape}.")
            seen |= more > 0
        self._begin(BaseArms(weights, seen, tuple(range(seen.shape[1]))), None, losses, options)

    def _begin(
        self,
        base: BaseArms,
        labels: Sequence[Hashable] | None,
        losses: Any,
        options: dict[str, Any],
    ) -> None:
        self._refuse_own_parts(options)
        if len(base.costs) > MAX_ACTIONS:
            raise InputError(
                f"There are {len(base.costs):,} actions; the limit is {MAX_ACTIONS:,}."
            )
        self._base = BaseArms(read_only(base.costs), read_only(base.observes), base.labels)
        unseen = (~base.observes).astype(np.float32) @ (base.costs > 0).T.astype(np.float32)
        graph = FeedbackGraph(unseen == 0, labels=labels)
        self._graph = graph
        self._match = options.get("match")
        super().__init__(graph, losses, **options)

    def _losses_option(self, losses: Any) -> Any:
        inner = as_loss_process(super()._losses_option(losses))
        check_bounded(type(self).__name__, inner)
        names = self._base.labels
        by_name = "position" not in (self._match, inner.match)
        if by_name and inner.labels and inner.n_arms == len(names):
            columns = match_labels(names, inner.labels)
            if columns is not None and hasattr(inner, "_reorder"):
                inner._reorder(columns)
        return _Combined(inner, self._base, self._graph)

    def _make_game(self, parts: Parts, reveal: Reveal, instance_seed: int | None) -> Game:
        parts.losses.start(Setup(parts.n_arms, parts.horizon, 0, 0))  # Refuses a Python function.
        game = Game(parts, reveal, instance_seed)
        return game.extended(_Setting(), losses_as_rule, base_arms=self._base)

    def _make_observer(self, observation: str, with_graph: bool) -> Observer:
        if observation == "stats":
            seen = self._base.observes.astype(np.float64)
            return ReadingStats(self.game.horizon, seen, seen, 0.0)
        inner = super()._make_observer(observation, with_graph)
        return LastReadings(inner, len(self._base.labels), 0.0, 1.0)


class _Setting(WithReadings):
    name = "base-arms"
    caveat = "it ignores the base arms"
    trial = "FeedbackGraph-Combinations-v0"
    keeps_guarantees = True

    def draw(self, problem: Problem, context: Context | None, feedback: Feedback | None) -> Drawing:
        if feedback is None or feedback.readings is None or problem.base_arms is None:
            return Drawing()
        names, pairs = problem.base_arms.labels, zip(*feedback.readings, strict=True)
        return Drawing(remark=("Base arms:", *(f"{names[i]} = {round(x, 2):g}" for i, x in pairs)))


class _Combined(LossProcess):
    def __init__(self, inner: LossProcess, base: BaseArms, graph: FeedbackGraph) -> None:
        self.n_arms, self._width = base.costs.shape
        if inner.n_arms not in (None, self._width):
            raise InputError(
                f"losses= covers {inner.n_arms} base arms, but there are {self._width}. Give the "
                "losses of the base arms, such as links, and not those of the actions."
            )
        self.horizon = inner.horizon
        self.notes = inner.notes
        self.iid = inner.iid
        self._inner = inner
        self.costs = base.costs
        self.graph = graph
        self.observes = rows_of(base.observes)
        self.paid = rows_of(base.costs > 0)
        self.weights = base.costs[base.costs > 0]

    def start(self, setup: Setup) -> LossStream:
        base = self._inner.start(setup._replace(n_arms=self._width))
        if not isinstance(base, KernelLosses):
            raise InputError(
                "The losses of base arms cannot come from a Python function. Give a string such "
                "as 'bernoulli', a built-in process, or a rounds x base arms table."
            )
        return _Sums(self, base)


class _Sums(LossStream, PredrawnRule):
    def __init__(self, process: _Combined, base: KernelLosses) -> None:
        super().__init__(max(process.costs.shape))
        self._process, self._base = process, base
        self.means = None if base.means is None else process.costs @ base.means

    def rows(self, first: int, count: int) -> Losses:
        process = self._process
        sums = np.empty((count, len(process.costs)), np.float32)
        _combine(process.paid, process.weights, self._base.rows(first, count), sums)
        return sums

    def play(self, t: int, arm: int, arms: Arms) -> tuple[float, Losses]:
        row = self.rows(t, 1)[0]
        return float(row[arm]), row[arms]

    def ledger(self) -> Ledger:
        return ledger_for(self.means, len(self._process.costs), self.rows)

    def settle(self, feedback: Feedback, loss: float) -> float:
        feedback.readings = readings(self.inexact(feedback.t, 1), feedback.arm)
        return loss

    def fees(self, arms: Ints) -> float:
        return 0.0

    def graph(self) -> Rows:
        return self._process.graph.rows

    def exact(self, first: int, count: int) -> Predrawn:
        return Predrawn(self.graph(), self.rows(first, count))

    def inexact(self, first: int, count: int) -> Predrawn:
        return Predrawn(self._process.observes, self._base.rows(first, count))


@kernel
def _combine(paid: Rows, weights: Floats, base: Losses, sums: Losses) -> None:
    for i in range(len(sums)):
        for j in range(sums.shape[1]):
            total = 0.0
            for e in range(paid.indptr[j], paid.indptr[j + 1]):
                total += weights[e] * base[i, paid.indices[e]]
            sums[i, j] = total
