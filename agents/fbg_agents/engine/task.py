"""A task is a problem to play; a run is what one agent did on it with one seed."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from fbg_gym.arrays import Floats, Ints
from fbg_gym.envs.registry import resolve_id
from fbg_gym.errors import InputError, check_int
from fbg_gym.game import Game

SEED_LIMIT = 2**31
"""Evaluation seeds lie below this, and training seeds at or above it."""
MAX_CHECKPOINTS = 100_000


class Run(NamedTuple):
    """One agent's play of one seed."""

    regret: Floats
    """The regret at each checkpoint."""
    notes: tuple[str, ...] = ()
    metrics: Mapping[str, Any] = {}
    """An array for each metric that was recorded. Only ``seconds`` differs between two plays."""


@dataclass(frozen=True)
class Task:
    """A problem, with the rounds at which regret is kept. It pickles, so workers can take it."""

    env_id: str
    env_kwargs: Mapping[str, Any]
    game: Game
    checkpoints: Ints
    metrics: tuple[str, ...] = field(default=(), kw_only=True)
    """What to record besides regret. ``recorders.with_metrics`` checks and sets them."""

    @classmethod
    def create(
        cls, env: Any, env_kwargs: Mapping[str, Any], checkpoints: int | Iterable[int] = 200
    ) -> "Task":
        """Check and settle a problem. ``env`` is an id, or an env made by ``gymnasium.make``."""
        if isinstance(env, gym.Env) and env.unwrapped.spec is not None:
            env, env_kwargs = env.unwrapped.spec.id, {**env.unwrapped.spec.kwargs, **env_kwargs}
        if not isinstance(env, str):
            raise InputError(f"The env must be an id such as 'FeedbackGraph-Star-v0', got {env!r}.")
        env_id = resolve_id(env)
        game = _game(env_id, {**env_kwargs, "graph_in_obs": False})
        return cls(env_id, dict(env_kwargs), game, _checkpoints(checkpoints, game.horizon))

    def make_env(self, **changes: Any) -> gym.Env[Any, Any]:
        """The problem as an env, for players that need observations."""
        return gym.make(self.env_id, **{**self.env_kwargs, **changes})


def counted_notes(label: str, runs: Collection[Run]) -> list[str]:
    """Each note of an agent's runs once, with the number of runs that have it."""
    counts = Counter(note for run in runs for note in run.notes)
    return [f"{label}: {note} ({n} of {len(runs)} runs)." for note, n in counts.items()]


def check_seeds(seeds: int | Iterable[int]) -> list[int]:
    """The seeds as a list: n stands for 0 .. n - 1."""
    if isinstance(seeds, np.ndarray):
        seeds = seeds.tolist()
    if not isinstance(seeds, Iterable) or isinstance(seeds, str):
        return list(range(check_int("seeds", seeds, 1, 10_000_000)))
    listed = [check_int("An evaluation seed", seed, 0, SEED_LIMIT - 1) for seed in seeds]
    if not listed:
        raise InputError("seeds is empty; give a number of seeds, or a list of them.")
    values, counts = np.unique(listed, return_counts=True)
    if counts.max() > 1:
        raise InputError(
            f"Seed {values[counts.argmax()]} is repeated, which would make the intervals too "
            "narrow. Give each seed once."
        )
    return listed


def _game(env_id: str, env_kwargs: dict[str, Any]) -> Game:
    spec = gym.spec(env_id)
    if "fbg_gym" not in str(spec.entry_point) and not env_id.startswith("FeedbackGraph"):
        raise InputError(f"{env_id} is not a feedback-graph env; `fbg list` shows those.")
    game: Game = gym.make(spec, **env_kwargs).get_wrapper_attr("game")
    return game


def _checkpoints(checkpoints: int | Iterable[int], horizon: int) -> Ints:
    if isinstance(checkpoints, Iterable):
        rounds = [check_int("A checkpoint", t, 1, horizon) for t in checkpoints]
    else:
        count = min(check_int("checkpoints", checkpoints, 1, MAX_CHECKPOINTS), horizon)
        rounds = [horizon * i // count for i in range(1, count)]
    return np.unique(np.array([*rounds, horizon], np.int64))
