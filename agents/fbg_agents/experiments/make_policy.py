"""Agents as policies for an env."""

from typing import Any

import gymnasium as gym

from fbg_agents.experiments.resolve_agents import as_player, check_fit, label_of
from fbg_gym.envs.registry import resolve_id
from fbg_gym.errors import InputError, check_int
from fbg_gym.game import Game


def make(agent: Any, env: Any, *, seed: int | None = None, **options: Any) -> Any:
    """A policy with SB3's ``predict``, for one env or a vector of them.

    With ``seed=s`` and ``env.reset(seed=s)``, it replays run s of :func:`compare`.

    Args:
        agent: Anything that :func:`compare` takes as one agent.
        env: An env, a Gymnasium vector env or an SB3 ``VecEnv``. The policy keeps only what is
            public about it.
        seed: Seeds the agent's own random stream.
        **options: Options of the agent, as in ``make("exp3-set", env, eta=0.01)``.

    Example:
        >>> env = gym.make("FeedbackGraph-Hidden-v0")
        >>> policy = make("ucb-n", env, seed=0)
        >>> obs, _ = env.reset(seed=0)
        >>> action, _ = policy.predict(obs)
        >>> env.action_space.contains(action)
        True
    """
    label = label_of(agent)
    player = as_player(agent, options)
    if isinstance(env, str):
        env = gym.make(resolve_id(env))
    game = game_of(env)
    check_fit(label, player, game)
    return player.policy(env, game, None if seed is None else check_int("seed", seed, 0))


def game_of(env: Any) -> Game:
    """The game behind an env, a Gymnasium vector env or an SB3 ``VecEnv``."""
    base = getattr(env, "unwrapped", env)
    try:
        game: Game = base.game if hasattr(base, "game") else base.get_attr("game")[0]
    except AttributeError:
        raise InputError(f"{env!r} is not a feedback-graph env; `fbg list` shows those.") from None
    return game
