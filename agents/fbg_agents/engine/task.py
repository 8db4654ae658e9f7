"""A task is a problem to play; a run is what one agent did on it with one seed."""

import inspect
import itertools
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec, load_env_creator

from fbg_gym.arrays import Floats, Ints
from fbg_gym.callables.calls import UNREPEATABLE
from fbg_gym.envs.registry import resolve_id, unranked
from fbg_gym.errors import InputError, UnknownOption, check_int
from fbg_gym.game import Game
from fbg_gym.wrappers.layers import is_passive, wrappers_of

SEED_LIMIT = 2**31
"""Evaluation seeds lie below this, and training seeds at or above it."""
MAX_LISTED = 10_000_000
"""The most seeds, and the most checkpoints that can be given one by one."""
MAX_CHECKPOINTS = 100_000
_VIEWS = {"graph_in_obs", "oracle_info", "render_mode"}
"""Options that leave the game as it is, and that an env from elsewhere need not take."""


class Run(NamedTuple):
    """One agent's play of one seed."""

    regret: Floats
    """The regret at each checkpoint."""
    notes: tuple[str, ...] = ()
    metrics: Mapping[str, Any] = {}
    """An array for each metric that was recorded. Only ``seconds`` differs between two plays."""
    digest: int | None = None
    """A checksum of what users' functions gave, where every agent should meet the same."""


@dataclass(frozen=True)
class Task:
    """A problem, with the rounds at which regret is kept. It pickles, so workers can take it."""

    env_id: str
    env_kwargs: Mapping[str, Any]
    game: Game
    checkpoints: Ints
    spec: EnvSpec | None = field(default=None, kw_only=True)
    """How to make the env in a process that has not registered it."""
    metrics: tuple[str, ...] = field(default=(), kw_only=True)
    """What to record besides regret. ``recorders.with_metrics`` checks and sets them."""

    @classmethod
    def create(
        cls, env: Any, env_kwargs: Mapping[str, Any], checkpoints: int | Iterable[int] = 200
    ) -> "Task":
        """Check and settle a problem.

        Args:
            env: The id of any env that has a ``game``, or such an env from ``gymnasium.make``.
                Its wrappers and time limit must leave the game as it is.
            env_kwargs: The env's options. They replace those of an env that is already made.
            checkpoints: The rounds at which regret is kept, or how many evenly spaced ones.
        """
        options, given = dict(env_kwargs), []
        if isinstance(env, str):
            spec = gym.spec(resolve_id(env))
        elif isinstance(env, gym.Env) and env.unwrapped.spec is not None:
            spec, given = env.unwrapped.spec, [env]
            options = {**spec.kwargs, **options}
            spec = replace(spec, kwargs={})
        else:
            raise InputError(
                "The env must be an id such as 'FeedbackGraph-Star-v0', or one env from "
                f"gymnasium.make, got {env!r}."
            )
        if env_kwargs or not given:
            env = _made(spec, options, {"graph_in_obs": False})
        if not env.has_wrapper_attr("game"):
            raise InputError(f"{spec.id} is not a feedback-graph env; `fbg list` shows those.")
        game = env.get_wrapper_attr("game")
        for wrapper in (wrapper for each in [*given, env] for wrapper in wrappers_of(each)):
            _check_wrapper(wrapper, game.horizon)
        return cls(spec.id, options, game, _checkpoints(checkpoints, game.horizon), spec=spec)

    @property
    def takes_answers(self) -> bool:
        """Whether a run may end early, with an answer."""
        return isinstance(self.game, Game) and self.game.facts.takes_answers

    def make_env(self, **changes: Any) -> gym.Env[Any, Any]:
        """The problem as an env, for players that need observations."""
        spec, options = unranked(self.spec or gym.spec(self.env_id), self.env_kwargs)
        changes = unranked(self.spec or gym.spec(self.env_id), changes)[1]
        env = _made(spec, options, changes)
        if changes.keys() <= _VIEWS | {"observation"}:  # A file may have changed since it was read.
            env.set_wrapper_attr("game", self.game)
        return env


def counted_notes(label: str, runs: Collection[Run]) -> list[str]:
    """Each note of an agent's runs once, with the number of runs that have it."""
    counts = Counter(note for run in runs for note in run.notes)
    return [f"{label}: {note} ({n} of {len(runs)} runs)." for note, n in counts.items()]


def check_same_sequences(runs: Mapping[str, Mapping[int, Run]]) -> None:
    """Refuse runs, by label and seed, in which a user's function treated two agents differently."""
    first: dict[int, tuple[str, int]] = {}
    for label, by_seed in runs.items():
        for seed, run in by_seed.items():
            if run.digest is None:
                continue
            other, digest = first.setdefault(seed, (label, run.digest))
            if digest != run.digest:
                raise InputError(
                    f"For {other} and {label} on seed {seed}, the function that makes the losses, "
                    f"the graphs or the instance {UNREPEATABLE}"
                )


def check_seeds(seeds: int | Iterable[int]) -> list[int]:
    """The seeds as a list: n stands for 0 .. n - 1."""
    if isinstance(seeds, np.ndarray):
        seeds = seeds.tolist()
    if not isinstance(seeds, Iterable) or isinstance(seeds, str):
        return list(range(check_int("seeds", seeds, 1, MAX_LISTED)))
    given = _at_most("seeds", seeds, MAX_LISTED)
    listed = [check_int("An evaluation seed", seed, 0, SEED_LIMIT - 1) for seed in given]
    if not listed:
        raise InputError("seeds is empty; give a number of seeds, or a list of them.")
    values, counts = np.unique(listed, return_counts=True)
    if counts.max() > 1:
        raise InputError(
            f"Seed {values[counts.argmax()]} is repeated, which would make the intervals too "
            "narrow. Give each seed once."
        )
    return listed


def _at_most(name: str, values: Iterable[int], limit: int) -> list[int]:
    """``values`` as a list. A range that is too long is refused before it is listed."""
    too_many = isinstance(values, range) and bool(values[limit:])
    listed = [] if too_many else list(itertools.islice(values, limit + 1))
    if too_many or len(listed) > limit:
        raise InputError(f"{name} has more than {limit:,} entries, which is the limit.")
    return listed


def _made(
    spec: EnvSpec, options: Mapping[str, Any], changes: Mapping[str, Any]
) -> gym.Env[Any, Any]:
    maker: Any = spec.entry_point
    taken = inspect.signature(load_env_creator(maker) if isinstance(maker, str) else maker)
    if not any(each.kind is each.VAR_KEYWORD for each in taken.parameters.values()):
        changes = {key: changes[key] for key in changes.keys() - (_VIEWS - set(taken.parameters))}
    try:
        return gym.make(spec, **{**options, **changes})
    except UnknownOption as error:  # Gymnasium has added every option's value to the message.
        raise error.__context__ or error from None


def _check_wrapper(wrapper: Any, horizon: int) -> None:
    if type(wrapper) is gym.wrappers.TimeLimit:
        if (limit := wrapper._max_episode_steps) < horizon:
            raise InputError(
                f"The env's time limit (max_episode_steps={limit}) cuts its {horizon:,} rounds "
                f"short, and agents tune themselves to the horizon. Use horizon={limit} instead."
            )
    elif not is_passive(type(wrapper)):
        raise InputError(
            f"The env is wrapped in {type(wrapper).__name__}, which may change the game. Agents "
            "play the game itself: pass env.unwrapped to score without it. A wrapper that belongs "
            "to a model goes in from_sb3(model, wrappers=[...]), or likewise in from_policy."
        )


def _checkpoints(checkpoints: int | Iterable[int], horizon: int) -> Ints:
    if isinstance(checkpoints, Iterable):
        given = _at_most("checkpoints", checkpoints, MAX_LISTED)
        rounds = [check_int("A checkpoint", t, 1, horizon) for t in given]
    else:
        count = min(check_int("checkpoints", checkpoints, 1, MAX_CHECKPOINTS), horizon)
        rounds = [horizon * i // count for i in range(1, count)]
    return np.unique(np.array([*rounds, horizon], np.int64))
