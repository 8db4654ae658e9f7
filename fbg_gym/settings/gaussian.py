"""Side observations with Gaussian noise."""

from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike

from fbg_gym.arrays import Arms, Floats, read_only
from fbg_gym.assemble import Parts
from fbg_gym.envs.observations import Observer, make_observer
from fbg_gym.errors import InputError, check_int
from fbg_gym.game import Game
from fbg_gym.graphs.graph import FeedbackGraph, Rows, SelfLoops
from fbg_gym.graphs.values import refuse_cells
from fbg_gym.kernels.jit import kernel
from fbg_gym.limits import MAX_DENSE_ARMS
from fbg_gym.losses.normal import TAIL, standard_noise
from fbg_gym.losses.process import LossProcess, LossStream
from fbg_gym.losses.regret import GapLedger, Ledger
from fbg_gym.losses.stochastic import Bernoulli
from fbg_gym.records import Reveal
from fbg_gym.seeding import Setup
from fbg_gym.setting import Setting
from fbg_gym.settings.known_structure import PublicStructure
from fbg_gym.settings.observations import ReadingStats
from fbg_gym.settings.predrawn import Predrawn, PredrawnRule, losses_as_rule, readings, rows_of
from fbg_gym.settings.weights import settle_values


class Gaussian(PublicStructure):
    """Gaussian observations whose precision depends on the arm played.

    The model of Wu, György and Szepesvári (2015). Playing u gives an independent draw from
    Normal(mean(v), sigma[u, v]^2) for each arm v with a finite sigma. The draws come as
    ``losses`` and are never clipped: the box reaches 40 deviations past [0, 1]. The reward is
    minus the played arm's own draw, or minus its mean if it does not see itself.

    By default there are 10 arms and 1,000 rounds. Arm 0 is a probe that reads every arm with
    sigma 0.25; each other arm reads itself with sigma 0.5 and the rest with sigma 4. One arm,
    drawn each episode, has mean 0.2 and the rest 0.5.

    Args:
        sigma: A K x K array, with ``inf`` for unseen, or a networkx graph whose edges (loops too)
            have a ``sigma``; or one number for every edge of ``graph=``, which is complete by
            default. Some arm must see each arm.
        means: One mean in [0, 1] per arm.
        gap: In place of ``means``: one arm is better than 0.5 by this.
    """

    own_parts = ("graph", "losses")

    def __init__(
        self,
        *,
        sigma: Any = None,
        means: ArrayLike | None = None,
        gap: float | None = None,
        graph: Any = None,
        n_arms: int | None = None,
        self_loops: SelfLoops | None = None,
        **options: Any,
    ) -> None:
        if options.pop("losses", None) is not None:
            raise InputError("The Gaussian problem draws its own losses; give means= or gap=.")
        centres = Bernoulli(means, gap=0.3 if means is None and gap is None else gap)
        size = (centres.n_arms or self.default_arms) if n_arms is None else n_arms
        size, labels = check_int("n_arms", size, 1, MAX_DENSE_ARMS), None
        if sigma is None and graph is None:
            values = np.where(np.eye(size), 0.5, 4.0)
            values[0] = 0.25
        else:
            values, labels = settle_values("sigma", sigma, np.inf, graph, size, self_loops)
        valid = (values == np.inf) | ((values >= 1e-6) & (values <= 1e6))
        refuse_cells(values, valid, "sigma must be from 1e-6 to 1e6, or inf for unseen")
        seen = FeedbackGraph(np.isfinite(values), labels=labels, self_loops="as-given")
        unseen = np.isinf(values).all(axis=0)
        if unseen.any():
            v = int(np.argmax(unseen))
            raise InputError(f"No arm sees arm {seen.labels[v]!r}; give it a finite sigma.")
        self._sigma = read_only(values)
        super().__init__(seen, _Normal(centres, values), n_arms=n_arms, **options)

    def _make_game(self, parts: Parts, reveal: Reveal, instance_seed: int | None) -> Game:
        game = Game(parts, reveal, instance_seed)
        return game.extended(_Setting(), losses_as_rule, sigma=self._sigma)

    def _make_observer(self, observation: str, with_graph: bool) -> Observer:
        reach, precision = TAIL * self._sigma[np.isfinite(self._sigma)].max(), self._sigma**-2.0
        if observation == "stats":
            return ReadingStats(self.game.horizon, precision, precision, reach)
        game = self.game
        return make_observer(
            observation, game.n_arms, game.horizon, with_graph, (-reach, 1 + reach)
        )


class _Setting(Setting):
    name, caveat = "gaussian", "it assumes exact losses in [0, 1]"
    trial = "FeedbackGraph-Gaussian-v0"


class _Normal(LossProcess):
    """``centres`` only supplies the means."""

    iid = True
    bounded = False

    def __init__(self, centres: Bernoulli, sigma: Floats) -> None:
        self._centres, self.n_arms = centres, centres.n_arms
        self._rows = rows_of(np.isfinite(sigma))
        self._spread = sigma[np.isfinite(sigma)]
        self.labels = centres.labels

    def _reorder(self, columns: list[int]) -> None:
        self._centres._reorder(columns)

    def start(self, setup: Setup) -> LossStream:
        means = cast(Floats, self._centres.start(setup).means)
        ones = np.ones((1, len(means)), np.float32)  # The gains hold the means, in full precision.
        blank = Predrawn(self._rows, ones, means[self._rows.indices], self._spread)
        return _Draws(means, blank, setup.noise_key)


class _Draws(LossStream, PredrawnRule):
    means: Floats

    def __init__(self, means: Floats, blank: Predrawn, key: int) -> None:
        super().__init__(len(means))
        self.means = means
        self._blank = blank
        self._key = key

    def play(self, t: int, arm: int, arms: Arms) -> tuple[float, Floats]:
        sources, values = readings(self.exact(t, 1), arm)
        own = values[sources == arm]
        return float(own[0] if len(own) else self.means[arm]), values

    def ledger(self) -> Ledger:
        return GapLedger(self.means)

    def graph(self) -> Rows:
        return self._blank.rows

    def exact(self, first: int, count: int) -> Predrawn:
        noise = np.empty((count, len(self.means)))
        _fill_normal(self._key, first, noise)
        return self._blank._replace(values=self._blank.values.repeat(count, axis=0), noise=noise)


@kernel
def _fill_normal(key: int, first: int, noise: Floats) -> None:
    for i in range(noise.shape[0]):
        for v in range(noise.shape[1]):
            noise[i, v] = standard_noise(key, first + i, v)
