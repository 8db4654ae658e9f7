"""The core of both vector envs: many copies of one env, with no rule about when they reset."""

import inspect
import math
import operator
from collections.abc import Iterable
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.utils import seeding
from gymnasium.wrappers import OrderEnforcing, PassiveEnvChecker

from fbg_gym.arrays import Bits, Flags, Floats, Ints
from fbg_gym.envs.env import FeedbackGraphEnv
from fbg_gym.envs.extended import Extended, Fields, with_fields
from fbg_gym.envs.observations import OBSERVERS, GraphObserver, Observer, RoundObserver
from fbg_gym.envs.stats import Stats, initial_stats, record_all
from fbg_gym.envs.switching_cost import ShowsPlayed, SwitchingCost, remove_switching_cost
from fbg_gym.envs.vector.rounds import StandardRounds
from fbg_gym.envs.vector.scores import Scores
from fbg_gym.envs.vector.setting_rounds import SettingRounds, field_keys
from fbg_gym.errors import InputError
from fbg_gym.game import Episode, Game
from fbg_gym.kernels.jit import kernel
from fbg_gym.record_checks import check_arm
from fbg_gym.seeding import quick_rng
from fbg_gym.setting import Setting

MAX_OBSERVATION_CELLS = 2**30
"""The most numbers in the stacked observations of one step."""

_PER_EPISODE = ("episode", "feedback", "disclosed_graph", "unwrapped")
_RANDOMNESS = ("np_random", "np_random_seed")
_REPLACED_METHODS = ("reset", "step", "_observe", "_score")
"""What a batch does in place of the env. An env that overrides one is played copy by copy."""


def batchable(env: gym.Env[Any, Any], *, any_setting: bool = False) -> FeedbackGraphEnv | None:
    """The bare env, if a :class:`Batch` of it would do exactly what ``env`` does.

    Without ``any_setting`` it must also be of the standard setting, though switches may cost.
    """
    while isinstance(env, OrderEnforcing | PassiveEnvChecker):
        env = env.env
    if not isinstance(env, FeedbackGraphEnv) or env.render_mode is not None:
        return None
    game = env.game
    for name in _REPLACED_METHODS:
        if getattr(type(env), name) is not getattr(FeedbackGraphEnv, name):
            return None
    if type(game).start is not Game.start:
        return None
    if settings := _settings(game):
        plain_rule = settings == [game.setting] and not game.setting.has_own_decoding
        if not (any_setting and plain_rule and game.facts.self_loops):
            return None
    if hasattr(env, "action_masks") and not game.setting.shows_awake:
        return None
    basic, sizes = _observer_parts(env)
    if type(basic) not in OBSERVERS.values() or list(sizes) != field_keys(game.setting):
        return None
    return env


def check_batch_size(env: gym.Env[Any, Any], n_envs: int) -> None:
    """Refuse more copies of ``env`` than their stacked observations leave room for."""
    space = env.observation_space
    if isinstance(space, gym.spaces.Graph):
        cells = env.get_wrapper_attr("game").n_arms * math.prod(space.node_space.shape or ())
    else:
        cells = gym.spaces.flatdim(space)
    if n_envs * cells > MAX_OBSERVATION_CELLS:
        raise InputError(
            f"The observations of {n_envs:,} envs would hold {n_envs * cells:,} numbers; the limit "
            f"is {MAX_OBSERVATION_CELLS:,}. Use fewer envs. If the K x K graph takes the room, "
            "pass observation='graph' or graph_in_obs=False."
        )


class Batch:
    """``n_envs`` copies of a batchable env. Copy e has the episodes of one env with its seed.

    The arrays below are updated in place: read them, and copy what you keep.

    Attributes:
        t: The number of rounds that each copy has played.
        observed: Copies x arms: which arms each last round revealed.
        losses: Their losses, and 0 elsewhere.
        episodes: Each copy's running episode, for its losses and graphs. It is not for learners.
    """

    def __init__(self, env: FeedbackGraphEnv, n_envs: int) -> None:
        check_batch_size(env, n_envs)
        self.game = env.game
        self.n_envs = n_envs
        self._env = env
        self._observer, sizes = _observer_parts(env)
        self._keys = list(getattr(env.observation_space, "spaces", ()))
        self._rounds: StandardRounds | SettingRounds
        if _settings(self.game):
            dense_graphs = self._observer.with_graph and type(self._observer) is not GraphObserver
            self._rounds = SettingRounds(self.game, n_envs, sizes, dense_graphs)
        else:
            self._rounds = StandardRounds(self.game, n_envs)
        self.t = self._rounds.t
        self.observed = self._rounds.observed
        self.losses = self._rounds.losses
        self.episodes: dict[int, Episode] = {}
        self._scores = Scores(n_envs, self.game.n_arms, self.game.facts.switching_cost)
        self._rngs: dict[int, tuple[np.random.Generator, int]] = {}
        self._arms = np.zeros(n_envs, np.int64)
        self._with_stats = not isinstance(self._observer, RoundObserver)
        if self._with_stats:
            self._initial = initial_stats(self.game.n_arms, self._observer.bounds)
            self._stats = np.tile(self._initial, (n_envs, 1))
            self._sums = np.zeros((n_envs, self.game.n_arms, 2))

    @property
    def over(self) -> Flags:
        """Which episodes have played their last round."""
        over: Flags = self.t == self.game.horizon
        return over

    def reset(
        self, envs: Iterable[int], seeds: list[int | None] | None = None, options: Any = None
    ) -> None:
        """Start an episode in each of ``envs``, with the ``options`` that an env's reset takes.

        Without a seed, an env's generator goes on.
        """
        for e in map(int, envs):
            seed = None if seeds is None else seeds[e]
            if seed is not None:
                self._rngs[e] = _seeded(operator.index(seed))
            episode = self.game.start(self._rng(e)[0], options)
            remove_switching_cost(episode)
            self.episodes[e] = episode
            self._rounds.start(e, episode)
            self._scores.start(e, episode.ledger)
            if self._with_stats:
                self._stats[e] = self._initial
                self._sums[e] = 0

    def step(self, actions: Any) -> Floats:
        """Play a round in each episode that is not over, and return the rewards."""
        if len(self.episodes) < self.n_envs:
            raise gym.error.ResetNeeded("The episodes have not begun; call reset() before step().")
        active = self.t != self.game.horizon
        self._arms = self._checked(actions, active)
        paid = self._rounds.play(self._arms, active)
        self._scores.add(self._arms, active, paid)
        if self._with_stats:
            record_all(self._sums, self._stats, active, self.observed, self.losses)
        return 0.0 - paid

    def observe(self) -> Any:
        """The stacked observations, as new arrays. Those of a ``Graph`` space come as a tuple."""
        progress = np.empty((self.n_envs, 1), np.float32)
        played = np.zeros(self.observed.shape, np.int8)
        _write_last_round(self.t, self.game.horizon, self._arms, progress, played)
        fields = self._rounds.fields()
        if not self._with_stats:
            if self._observer.with_graph:
                fields["graph"] = self.disclosed_graphs()
            fields["losses"] = self.losses.copy()
            fields["observed"] = self.observed.copy()
            fields["played"] = played
            fields["progress"] = progress
            return {key: fields[key] for key in self._keys}
        self._stats[:, -1:] = progress
        if self.game.facts.switching_cost:
            fields["played"] = played
        if isinstance(self._observer, GraphObserver):
            return tuple(self._graph_instance(e, fields) for e in range(self.n_envs))
        if self._observer.with_graph:
            fields = {"graph": self.disclosed_graphs(), **fields}
        return with_fields(self._stats, fields)

    def disclosed_graphs(self) -> Bits:
        """Each copy's disclosed graph as a row-major row of a new array; zeros for none."""
        return self._rounds.disclosed_graphs()

    def awake(self) -> Flags:
        """Copies x arms: which arms are awake in the coming round, where arms can sleep."""
        return self._rounds.fields()["awake"].astype(np.bool_)

    def saw_own_loss(self) -> Flags:
        """In which episodes the last round revealed the arm that it played."""
        return self.observed[np.arange(self.n_envs), self._arms].astype(np.bool_)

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

    def _graph_instance(self, e: int, fields: Fields) -> Any:
        assert isinstance(self._observer, GraphObserver)
        graph = None
        if self._observer.with_graph and e in self.episodes:
            episode = self.episodes[e]
            episode.t = self.t.item(e)  # The compiled loops count rounds only in the array.
            graph = episode.disclosed_graph()
        instance = self._observer.instance(self._stats[e], graph)
        return with_fields(instance, row_of(fields, e)) if fields else instance

    def _rng(self, e: int) -> tuple[np.random.Generator, int]:
        if e not in self._rngs:
            self._rngs[e] = seeding.np_random()
        return self._rngs[e]

    def _checked(self, actions: Any, active: Flags) -> Ints:
        """The arms as a new array. The action of an env that is not active may be anything."""
        given = np.asarray(actions)
        if given.shape != (self.n_envs,):
            raise InputError(
                f"The actions have shape {given.shape}; give one per env, {(self.n_envs,)}."
            )
        n_arms = self.game.n_arms
        if given.dtype.kind in "iu":
            arms = given.astype(np.int64)
            if _keep_active(arms, active, n_arms):
                return arms
        arms = np.zeros(self.n_envs, np.int64)
        for e in np.flatnonzero(active):
            arms[e] = check_arm(given.item(e), n_arms, f"The action of env {e}")
        return arms


def row_of(observations: Any, e: int) -> Any:
    """The observation of env e, as a view of stacked ones."""
    if isinstance(observations, dict):
        return {key: value[e] for key, value in observations.items()}
    return observations[e]


def _seeded(seed: int) -> tuple[np.random.Generator, int]:
    """As Gymnasium's ``np_random``, but quicker. Only a seed that it refuses goes to it."""
    return (quick_rng(seed), seed) if seed >= 0 else seeding.np_random(seed)


def _settings(game: Game) -> list[Setting]:
    """The game's settings but for a switching cost, which a batch charges itself."""
    return [setting for setting in game.settings if not isinstance(setting, SwitchingCost)]


def _observer_parts(env: FeedbackGraphEnv) -> tuple[Observer, dict[str, int]]:
    """The env's innermost observer, and the length of each field that its setting adds."""
    observer = env.observer.inner if type(env.observer) is ShowsPlayed else env.observer
    sizes: dict[str, int] = {}
    while isinstance(observer, Extended) and type(observer).observe is Extended.observe:
        sizes = observer.sizes | sizes
        observer = observer.inner
    return observer, sizes


@kernel
def _keep_active(arms: Ints, active: Flags, n_arms: int) -> bool:
    """Set the arms of inactive envs to 0, and return whether the others exist."""
    valid = True
    for e in range(len(arms)):
        arms[e] *= active[e]
        valid &= (arms[e] >= 0) & (arms[e] < n_arms)
    return valid


@kernel
def _write_last_round(t: Ints, horizon: int, arms: Ints, progress: Stats, played: Bits) -> None:
    for e in range(len(t)):
        progress[e, 0] = t[e] / horizon
        played[e, arms[e]] = t[e] > 0
