"""Episodes with a graph or losses of their own, from ``instance=`` or the options of ``reset``.

Such an episode is played on a game of its own, which is built as the env's is. Learners are told
one ``Problem`` for all episodes, so each of these games must keep its promises.
"""

import contextlib
import copy
import threading
import zlib
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from fbg_gym.arrays import Floats
from fbg_gym.callables import check_arguments, name_of
from fbg_gym.envs.promises import broken_promise, shared_promises
from fbg_gym.envs.reset_options import PARTS, chosen_parts
from fbg_gym.errors import InputError, unknown
from fbg_gym.game import Episode, Game
from fbg_gym.graphs.process import GraphProcess, GraphStream, KernelGraphs, StoredGraphs
from fbg_gym.losses.process import KernelLosses, LossProcess, LossStream
from fbg_gym.seeding import Keys, Setup, draw_keys

SAMPLES = 16
"""The draws of an instance function from which the problem's size and promises are taken."""
_REPEATED_SAMPLES = 4
_ONE_AT_A_TIME = threading.RLock()
"""Compiled agents play in threads, which a user's function need not allow for."""

Build = Callable[[Mapping[str, Any]], Game]
"""Builds the env's game, with these parts in place of its own."""


class Instances:
    """Starts the episodes of a game that have parts of their own.

    Args:
        build: Builds their games.
        allowed: The parts that the problem leaves open.
        env_options: The env's keywords, which ``reset`` refuses.
        function: The user's ``instance(rng)``, or None.
    """

    def __init__(
        self, build: Build, allowed: Collection[str], env_options: Collection[str], function: Any
    ) -> None:
        if function is not None:
            check_arguments("The instance function", function, ("rng",))
        self.function = function
        self.build = build
        self._allowed = allowed
        self._env_options = env_options
        self._pinned: dict[str, Any] = {}
        self._scoring: tuple[str, ...] = ()
        self._draws = False

    def first_game(self, instance_seed: int | None, given: Collection[str]) -> Game:
        """The game that stands for all episodes. ``given`` are the parts that the user gave."""
        if self.function is None:
            game = self.build({})
        elif instance_seed is not None:
            self._pinned, episode = self._sample(instance_seed, twice=True)
            self._refuse_unused(given, [self._pinned])
            game = episode.game
        else:
            samples = [self._sample(seed, seed < _REPEATED_SAMPLES) for seed in range(SAMPLES)]
            draws, episodes = zip(*samples, strict=True)
            self._refuse_unused(given, draws)
            game = _summary([episode.game for episode in episodes], set().union(*draws))
            self._promised = game.facts
            self._scoring = _scoring(episodes[0])
            for seed, episode in enumerate(episodes):
                with self._blaming(lambda: f"seed {seed}"):  # noqa: B023
                    self._check_promises(episode.game)
                    self._check_scoring(episode)
            self._draws = True
        self._promised = game.facts
        return game

    def start(
        self, game: Game, keys: Keys, rng: np.random.Generator, options: Any
    ) -> Episode | None:
        """The episode with these keys, or None if it has no parts of its own."""
        chosen = chosen_parts(options, self._allowed, self._env_options)
        if chosen:
            parts = dict(self._pinned)
            if self._draws:
                with self._blaming(lambda: _episode_name(rng, keys)):
                    parts = self._draw(keys)
            try:
                return self._start(game, parts | chosen, keys, rng)
            except InputError as error:
                raise InputError(f"The options of reset do not fit. {error}") from None
        if not self._draws:
            return None
        with self._blaming(lambda: _episode_name(rng, keys)):
            parts = self._draw(keys)
            episode = self._start(game, parts, keys, rng)
            self._check_scoring(episode)
        episode.instance_digest = _digest(episode, parts)
        return episode

    def _start(
        self, game: Game, parts: Mapping[str, Any], keys: Keys, rng: np.random.Generator
    ) -> Episode:
        own = self.build(parts)
        self._check_promises(own)
        own.adopt(game)
        return own.start_from(keys, rng)

    def _draw(self, keys: Keys) -> dict[str, Any]:
        with _ONE_AT_A_TIME:
            drawn = self.function(np.random.default_rng(keys[:2]))
        if not isinstance(drawn, Mapping) or not drawn:
            found = (
                repr(drawn) if drawn is None or isinstance(drawn, dict) else type(drawn).__name__
            )
            raise InputError(f"It must return a dict with 'graph', 'losses' or both, got {found}.")
        for key in drawn:
            if key == "means":
                raise InputError("Unknown key 'means'. Return {'losses': Bernoulli(means)}.")
            if key not in PARTS:
                raise unknown("key", key, PARTS)
            if key not in self._allowed:
                raise InputError(f"It gives {key!r}, which this problem sets itself.")
        return {key: value for key, value in drawn.items() if value is not None}

    def _sample(self, seed: int, twice: bool) -> tuple[dict[str, Any], Episode]:
        """The draw of run ``seed``, and its episode."""
        with self._blaming(lambda: f"seed {seed}"):
            rng = np.random.default_rng(seed)
            keys = draw_keys(rng)
            parts = self._draw(keys)
            episode = self.build(parts).start_from(keys, rng)
        if twice and _digest(episode, parts) != _digest(self._sample(seed, False)[1], parts):
            raise InputError(
                f"The instance function {name_of(self.function)} gave two different problems for "
                f"seed {seed}, so agents would not face the same one. Draw only from the rng that "
                "is passed in, and keep no state between calls."
            )
        return parts, episode

    def _refuse_unused(self, given: Collection[str], draws: Sequence[Mapping[str, Any]]) -> None:
        for key in given:
            if all(key in parts for parts in draws):
                raise InputError(
                    f"{key}= is given, but the instance function {name_of(self.function)} returns "
                    f"{key!r} too. Keep one of them."
                )

    def _check_promises(self, own: Game) -> None:
        if broken := broken_promise(self._promised, own.facts):
            origin = f", those of the first {SAMPLES} draws" if self._scoring else ""
            raise InputError(
                f"{broken} All episodes have one size and one set of promises{origin}."
            )

    def _check_scoring(self, episode: Episode) -> None:
        if _scoring(episode) != self._scoring:
            found, wanted = (" and ".join(names) for names in (_scoring(episode), self._scoring))
            raise InputError(
                f"It is scored by {found}, but the first draw by {wanted}, so they cannot be "
                "averaged. Return one kind of losses."
            )

    @contextlib.contextmanager
    def _blaming(self, episode_name: Callable[[], str]) -> Iterator[None]:
        """Let an error name the function and the episode."""
        try:
            yield
        except Exception as error:
            source = f"the instance function {name_of(self.function)}, on {episode_name()}"
            if isinstance(error, InputError):
                raise InputError(f"There is a bad draw from {source}. {error}") from error
            error.add_note(f"It came from {source}.")
            raise


def _episode_name(rng: np.random.Generator, keys: Keys) -> str:
    seed = getattr(rng.bit_generator.seed_seq, "entropy", None)
    if draw_keys(np.random.default_rng(seed)) == keys:
        return f"seed {seed}"
    return f"a later episode of seed {seed}"


def _scoring(episode: Episode) -> tuple[str, ...]:
    """The regret that suits the episode's losses, and the measures that are shown beside it."""
    ledger = episode.losses.ledger()
    return ledger.kind, *(name for name, measure in ledger.measures().items() if measure.shown)


def _digest(episode: Episode, parts: Collection[str]) -> int:
    """A checksum of the parts of an episode that were drawn."""
    arrays: list[Any] = []
    if "losses" in parts and episode.losses.means is not None:
        arrays.append(episode.losses.means)
    elif "losses" in parts and isinstance(episode.losses, KernelLosses):
        arrays.append(episode.losses.params)
    if "graph" in parts:
        graphs = getattr(episode.graphs, "inner", episode.graphs)
        if isinstance(graphs, StoredGraphs):
            arrays += graphs.rows
        elif isinstance(graphs, KernelGraphs):
            arrays.append(graphs.params)
    checksum = 0
    for array in arrays:
        checksum = zlib.crc32(np.ascontiguousarray(array).data, checksum)
    return checksum


def _summary(games: Sequence[Game], drawn: Collection[str]) -> Game:
    """A game that says only what is true of all of ``games``, whose ``drawn`` parts differ."""
    game = copy.copy(games[0])
    game.facts = shared_promises([each.facts for each in games])
    game.problem = shared_promises([each.problem for each in games])
    game.notes = tuple(dict.fromkeys(note for each in games for note in each.notes))
    if any(list(each.labels) != list(game.labels) for each in games):
        game.labels = range(game.n_arms)
    if "graph" in drawn:
        game.graphs = _DrawnGraphs()
    if "losses" in drawn:
        game.losses = _DrawnLosses([each.losses for each in games])
    return game


class _DrawnGraphs(GraphProcess):
    """Stands for graphs that each episode draws. ``episode.game`` has the real ones."""

    def start(self, setup: Setup, losses: LossStream) -> GraphStream:
        raise TypeError("These graphs are drawn for each episode; use game.run(seed).graphs.")


class _DrawnLosses(LossProcess):
    """Stands for losses that each episode draws. ``episode.game`` has the real ones."""

    def __init__(self, samples: Sequence[LossProcess]) -> None:
        tables = [table for process in samples for table in process.tables()]
        self._recurring: list[Floats] = []
        for at, table in enumerate(tables):
            if sum(np.array_equal(table, earlier) for earlier in tables[:at]) == 1:
                self._recurring.append(table)

    def tables(self) -> list[Floats]:
        return self._recurring

    def start(self, setup: Setup) -> LossStream:
        raise TypeError("These losses are drawn for each episode; use game.run(seed).losses.")
