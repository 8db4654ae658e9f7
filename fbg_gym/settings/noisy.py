"""Side observations with bounded noise."""

import math
from collections.abc import Set
from typing import Any

import numpy as np

from fbg_gym.arrays import Arms, Floats, Ints, Losses, read_only
from fbg_gym.assemble import Parts
from fbg_gym.envs.observations import Observer
from fbg_gym.errors import check_int, check_real
from fbg_gym.game import Episode, Game
from fbg_gym.graphs.graph import FeedbackGraph, Rows
from fbg_gym.kernels.jit import kernel
from fbg_gym.kernels.random import fold, unit
from fbg_gym.limits import MAX_DENSE_ARMS
from fbg_gym.losses.convert import as_loss_process, check_bounded
from fbg_gym.losses.process import KernelLosses, LossStream
from fbg_gym.losses.regret import Ledger
from fbg_gym.records import Context, Feedback, Problem, Reveal
from fbg_gym.seeding import draw_key
from fbg_gym.setting import Drawing
from fbg_gym.settings.known_structure import PublicStructure
from fbg_gym.settings.observations import LastReadings, ReadingStats, WithReadings
from fbg_gym.settings.predrawn import Predrawn, PredrawnRule, readings, rows_of
from fbg_gym.settings.weights import settle_values, unit_weights


class Noisy(PublicStructure):
    """Side observations mixed with noise, by the weights of a graph.

    The model of Kocák, Neu and Valko (2016). Playing u gives, for each arm v with a weight
    s = S[u, v] above 0, the reading ``s * loss(v) + (1 - s) * noise``. The noise is uniform on
    [-N, N], drawn afresh for each arm and round. Readings can leave [0, 1] and are never clipped.
    They come under the keys ``readings`` and ``read``, while ``losses``, ``observed`` and
    ``graph`` keep to the exact ones, of weight 1.

    By default 25 arms stand on a 5 x 5 grid, with S = min(3 / distance^2, 1) as in the paper,
    for 1,000 rounds. One arm, drawn each episode, has Bernoulli mean 0.3 and the rest 0.5. The
    weights are fixed and public, where the paper also lets them change.

    Args:
        weights: S, as a K x K array or a networkx graph whose edges have a ``weight``; or one
            number for every edge of ``graph=``, which is complete by default. An arm always has
            the weight 1 on itself.
        noise: N.
    """

    default_losses = "bernoulli:gap=0.2"
    default_arms = 25
    own_parts = ("graph",)

    def __init__(
        self,
        *,
        weights: Any = None,
        noise: float = 1.0,
        graph: Any = None,
        losses: Any = None,
        n_arms: int | None = None,
        **options: Any,
    ) -> None:
        self._noise = check_real("noise", noise, 0, 1e6)
        size = n_arms
        if losses is not None:
            losses = as_loss_process(losses)
            size = losses.n_arms if size is None else size
        size = self.default_arms if size is None else size
        size, labels = check_int("n_arms", size, 1, MAX_DENSE_ARMS), None
        if weights is None and graph is None:
            values = _grid_weights(size)
        else:
            values, labels = settle_values("weights", weights, 0.0, graph, size, "add")
            if np.isscalar(weights):
                np.fill_diagonal(values, 1.0)
        self._weights = read_only(unit_weights(values))
        super().__init__(
            FeedbackGraph(values == 1, labels=labels), losses, n_arms=n_arms, **options
        )

    def _make_game(self, parts: Parts, reveal: Reveal, instance_seed: int | None) -> Game:
        check_bounded("Noisy", parts.losses)
        game = Game(parts, reveal, instance_seed)
        join = _Channel(self._weights, self._noise)
        return game.extended(_Setting(), join, weights=self._weights, noise=self._noise)

    def _make_observer(self, observation: str, with_graph: bool) -> Observer:
        weights, noise = self._weights, self._noise
        if observation == "stats":
            reach = noise / weights[weights > 0].min()
            return ReadingStats(self.game.horizon, weights, weights**2, min(reach, 1e30))
        inner = super()._make_observer(observation, with_graph)
        return LastReadings(inner, len(weights), -noise, max(1.0, noise))


class _Setting(WithReadings):
    name = "noisy"
    caveat = "it ignores the noisy observations"
    trial = "FeedbackGraph-Noisy-v0"
    keeps_guarantees = True

    def draw(self, problem: Problem, context: Context | None, feedback: Feedback | None) -> Drawing:
        values = np.full(problem.n_arms, np.nan)
        if feedback is not None and feedback.readings is not None:
            values[feedback.readings.sources] = feedback.readings.values
            values[feedback.arms] = np.nan
        return Drawing(readings=values)


def _grid_weights(n_arms: int) -> Floats:
    rows, columns = np.divmod(np.arange(n_arms), math.isqrt(n_arms - 1) + 1)
    squares = (rows[:, None] - rows) ** 2 + (columns[:, None] - columns) ** 2
    weights: Floats = 3 / np.maximum(squares, 3)
    return weights


class _Channel:
    """The weights by edge. Called on an episode, it makes that one's observations noisy."""

    def __init__(self, weights: Floats, noise: float) -> None:
        self.rows = rows_of(weights > 0)
        self.gain = weights[weights > 0]
        self.spread = (1 - self.gain) * noise

    def __call__(self, episode: Episode, rng: np.random.Generator) -> None:
        if not isinstance(episode.losses, KernelLosses):
            episode.losses = _Remembered(episode.losses, episode.game.n_arms)
        key = draw_key(rng)
        exact = episode.graphs.graph(1).rows
        episode.rules += (_Noise(self, exact, episode.losses, key),)


class _Remembered(LossStream):
    """Keeps the last round of losses that can be asked for only once."""

    def __init__(self, inner: LossStream, n_arms: int) -> None:
        self._inner = inner
        self.means = inner.means
        self.calls = inner.calls
        self._all = np.arange(n_arms, dtype=np.int32)
        self._row = np.zeros(n_arms, np.float32)

    def play(self, t: int, arm: int, arms: Arms) -> tuple[float, Losses]:
        loss, row = self._inner.play(t, arm, self._all)
        self._row = np.asarray(row, np.float32)
        return loss, self._row[arms]

    def rows(self, first: int, count: int) -> Losses:
        return self._row[None]

    def ledger(self) -> Ledger:
        return self._inner.ledger()


class _Noise(PredrawnRule):
    def __init__(
        self, channel: _Channel, exact: Rows, losses: KernelLosses | _Remembered, key: int
    ) -> None:
        super().__init__(len(exact.indptr) - 1)
        self._channel = channel
        self._exact = exact
        self._losses = losses
        self._key = key

    def settle(self, feedback: Feedback, loss: float) -> float:
        feedback.readings = readings(self.inexact(feedback.t, 1), feedback.arm)
        return loss

    def fees(self, arms: Ints) -> float:
        return 0.0

    def concerns(self, fields: Set[str]) -> bool:
        return "readings" in fields

    def has_rounds(self, fields: Set[str]) -> bool:
        return isinstance(self._losses, KernelLosses)

    def graph(self) -> Rows:
        return self._exact

    def exact(self, first: int, count: int) -> Predrawn:
        return Predrawn(self._exact, self._losses.rows(first, count))

    def inexact(self, first: int, count: int) -> Predrawn:
        channel, losses = self._channel, self._losses.rows(first, count)
        noise = np.empty(losses.shape)
        _fill_noise(self._key, first, noise)
        return Predrawn(channel.rows, losses, channel.gain, channel.spread, noise)


@kernel
def _fill_noise(key: int, first: int, noise: Floats) -> None:
    for i in range(noise.shape[0]):
        for v in range(noise.shape[1]):
            noise[i, v] = 2.0 * unit(fold(fold(key, first + i), v)) - 1.0
