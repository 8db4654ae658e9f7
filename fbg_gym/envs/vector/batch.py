"""The core of both vector envs: many copies of one env, with no rule about when they reset."""

import inspect
import operator
from collections.abc import Iterable
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.utils import seeding
from gymnasium.wrappers import OrderEnforcing, PassiveEnvChecker

from fbg_gym.arrays import Flags, Floats, Ints, Losses
from fbg_gym.envs.env import FeedbackGraphEnv
from fbg_gym.envs.observations import Bits, RoundObserver, StatsObserver
from fbg_gym.envs.stats import Stats, initial_stats, record
from fbg_gym.envs.vector.rounds import Rounds
from fbg_gym.errors import InputError
from fbg_gym.game import Game
from fbg_gym.kernels.jit import kernel
from fbg_gym.losses.regret import GapLedger, Ledger
from fbg_gym.record_checks import check_arm

_LOG_ROUNDS = 256
_PER_EPISODE = ("episode", "feedback", "disclosed_graph", "unwrapped")
_RANDOMNESS = ("np_random", "np_random_seed")


def batchable(env: gym.Env[Any, Any]) -> FeedbackGraphEnv | None:
    """The bare env, if a :class:`Batch` of it would do exactly what ``env`` does."""
    while isinstance(env, OrderEnforcing | PassiveEnvChecker):
        env = env.env
    if not isinstance(env, FeedbackGraphEnv) or env.render_mode is not None or env.game.settings:
        return None
    # A batch stands in for these methods, so whatever has its own plays single envs.
    observer = StatsObserver if isinstance(env.observer, StatsObserver) else RoundObserver
    replaced: list[Any] = [(env.game, Game, "start"), (env.observer, observer, "observe")]
    replaced += [(env, FeedbackGraphEnv, name) for name in ("reset", "step", "_observe", "_score")]
    own = any(getattr(type(it), name) is not getattr(base, name) for it, base, name in replaced)
    return None if own or hasattr(env, "action_masks") else env


class Batch:
    """``n_envs`` copies of a batchable env. Copy e has the episodes of one env with its seed."""

    def __init__(self, env: FeedbackGraphEnv, n_envs: int) -> None:
        self.game = env.game
        self.n_envs = n_envs
        self._env = env
        self._with_graph = env.observer.with_graph
        self._with_stats = isinstance(env.observer, StatsObserver)
        self._rounds = Rounds(self.game, n_envs)
        self._scores = _Scores(n_envs, self.game.n_arms)
        self._rngs: dict[int, tuple[np.random.Generator, int]] = {}
        self._begun: set[int] = set()
        self._arms = np.zeros(n_envs, np.int64)
        if self._with_stats:
            self._initial = initial_stats(self.game.n_arms)
            self._stats = np.tile(self._initial, (n_envs, 1))
            self._tally = np.zeros((n_envs, self.game.n_arms, 2))

    @property
    def over(self) -> Flags:
        """Which episodes have played their last round."""
        over: Flags = self._rounds.t == self.game.horizon
        return over

    def reset(self, envs: Iterable[int], seeds: list[int | None] | None = None) -> None:
        """Start an episode in each of ``envs``. Without a seed, an env's generator goes on."""
        for e in map(int, envs):
            seed = None if seeds is None else seeds[e]
            if seed is not None:
                self._rngs[e] = seeding.np_random(operator.index(seed))
            episode = self.game.start(self._rng(e)[0])
            self._begun.add(e)
            self._rounds.start(e, episode)
            self._scores.start(e, episode.ledger)
            if self._with_stats:
                self._stats[e], self._tally[e] = self._initial, 0

    def step(self, actions: Any) -> Floats:
        """Play a round in each episode that is not over, and return the rewards."""
        if len(self._begun) < self.n_envs:
            raise gym.error.ResetNeeded("The episodes have not begun; call reset() before step().")
        rounds, active = self._rounds, ~self.over
        self._arms = self._checked(actions, active)
        paid = rounds.play(self._arms, active)
        self._scores.add(self._arms, active)
        if self._with_stats:
            _record_all(self._tally, self._stats, active, rounds.observed, rounds.losses)
        return 0.0 - paid

    def observe(self) -> Any:
        """The stacked observations, as new arrays."""
        rounds = self._rounds
        progress = (rounds.t / self.game.horizon).astype(np.float32)
        graphs = [rounds.disclosed_graphs()] if self._with_graph else []
        if self._with_stats:
            self._stats[:, -1] = progress
            return np.concatenate([self._stats, *graphs], axis=1, dtype=np.float32)
        played = np.zeros_like(rounds.observed)
        played[np.arange(self.n_envs), self._arms] = rounds.t > 0
        return dict(zip(["graph"], graphs, strict=False)) | {
            "losses": rounds.losses.copy(),
            "observed": rounds.observed.copy(),
            "played": played,
            "progress": progress[:, None],
        }

    def saw_own_loss(self) -> Flags:
        """In which episodes the last round revealed the arm that it played."""
        return self._rounds.observed[np.arange(self.n_envs), self._arms].astype(np.bool_)

    def regret(self) -> Floats:
        """Each episode's regret so far. It is not for learners."""
        return self._scores.regret()

    def attribute(self, name: str, fix: str) -> tuple[Any, ...]:
        """Each copy's generator or its seed, or an attribute that they share, such as ``game``."""
        if name in _RANDOMNESS:
            return tuple(self._rng(e)[_RANDOMNESS.index(name)] for e in range(self.n_envs))
        value = getattr(self._env, name)
        if name in _PER_EPISODE or inspect.ismethod(value):
            raise AttributeError(
                f"A native vector env has no single envs to ask for {name!r}. {fix}"
            )
        return (value,) * self.n_envs

    def _rng(self, e: int) -> tuple[np.random.Generator, int]:
        if e not in self._rngs:
            self._rngs[e] = seeding.np_random()
        return self._rngs[e]

    def _checked(self, actions: Any, active: Flags) -> Ints:
        given = np.asarray(actions)
        if given.shape != (self.n_envs,):
            raise InputError(
                f"The actions have shape {given.shape}; give one per env, {(self.n_envs,)}."
            )
        arms = np.where(active, given, 0) if given.dtype.kind in "iu" else None
        if arms is None or arms.min() < 0 or arms.max() >= self.game.n_arms:
            n_arms, arms = self.game.n_arms, np.zeros(self.n_envs, np.int64)
            for e in np.flatnonzero(active):
                arms[e] = check_arm(given.item(e), n_arms, f"The action of env {e}")
        return arms.astype(np.int64, copy=False)


class _Scores:
    """The regrets of a batch. Constant gaps are summed for all envs at once, as a ledger would."""

    def __init__(self, n_envs: int, n_arms: int) -> None:
        self._gaps = np.zeros((n_envs, n_arms))
        self._regret = np.zeros(n_envs)
        self._envs = np.arange(n_envs)
        self._ledgers: dict[int, Ledger] = {}
        self._log = np.zeros((n_envs, _LOG_ROUNDS), np.int64)
        self._logged = np.zeros(n_envs, np.int64)

    def start(self, e: int, ledger: Ledger) -> None:
        self._regret[e] = self._logged[e] = 0
        if type(ledger) is GapLedger:
            self._gaps[e] = ledger._gaps
            self._ledgers.pop(e, None)
        else:
            self._gaps[e], self._ledgers[e] = 0, ledger

    def add(self, arms: Ints, active: Flags) -> None:
        self._regret += self._gaps[self._envs, arms] * active
        if self._ledgers:
            self._log[self._envs, self._logged] = arms
            self._logged += active
            if self._logged.max() >= min(_LOG_ROUNDS, next(iter(self._ledgers.values())).batch):
                self.regret()

    def regret(self) -> Floats:
        for e, ledger in self._ledgers.items():
            if self._logged[e]:
                self._regret[e] = ledger.add(self._log[e, : self._logged[e]])[-1]
        self._logged[:] = 0
        return self._regret.copy()


@kernel
def _record_all(tally: Floats, stats: Stats, active: Flags, observed: Bits, losses: Losses) -> None:
    for e in range(len(active)):
        for arm in range(observed.shape[1]):
            if active[e] and observed[e, arm]:
                record(tally[e], stats[e], arm, losses[e, arm])


def row_of(observations: Any, e: int) -> Any:
    """The observation of env e, as a view of stacked ones."""
    if isinstance(observations, dict):
        return {key: value[e] for key, value in observations.items()}
    return observations[e]
