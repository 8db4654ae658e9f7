"""Trained SB3 models as agents."""

import copy
import functools
from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from stable_baselines3.common import vec_env as sb3
from stable_baselines3.common.policies import BasePolicy

from fbg_agents.engine.players import Player
from fbg_agents.learned.model_player import OBSERVATIONS, ModelPlayer, layers_of
from fbg_agents.learned.policy import SharedArmPolicy
from fbg_agents.learned.rules import frozen
from fbg_agents.learned.shared import SharedAgent, SharedPlayer
from fbg_agents.learned.storage import Saved
from fbg_agents.learned.vec_env import Wrapper, check_wrappers
from fbg_gym.envs.stats import has_graph
from fbg_gym.errors import InputError, check_choice, check_flag
from fbg_gym.wrappers import FlatObservation, RegretReward


def from_sb3(
    model: Any,
    *,
    wrappers: Wrapper | Sequence[Wrapper] = (),
    vec_wrappers: Wrapper | Sequence[Wrapper] | None = None,
    observation: str | None = None,
    deterministic: bool = False,
) -> Player:
    """Turn a trained SB3 model into an agent for ``compare`` and ``make``.

    The agent holds a copy of the model's weights, plays many seeds with each pass of the network,
    and samples from the agent's own random stream. A value-based model, such as DQN, plays its
    greedy arm. A model with a ``SharedArmPolicy`` and no wrappers plays any number of arms.

    Args:
        model: A model from stable-baselines3 or sb3-contrib, recurrent or not.
        wrappers: The wrappers of its training env, innermost first, as classes or functions of an
            env. ``FlatObservation`` alone is inferred, and ``RegretReward`` is left out.
        vec_wrappers: Likewise for its ``VecEnv``. By default, ``VecNormalize`` (frozen) and
            ``VecFrameStack`` are copied from the env that the model still holds.
        observation: ``"round"`` or ``"stats"``, where the model's space does not tell.
        deterministic: Play the likeliest arm, in place of a sample.

    Example:
        >>> from stable_baselines3 import A2C
        >>> from fbg_agents import compare
        >>> model = A2C("MlpPolicy", gym.make("FeedbackGraph-Hidden-v0", observation="stats"))
        >>> compare("hidden", [from_sb3(model), "ucb-n"], seeds=3, horizon=20).labels
        ('A2C', 'ucb-n')
    """
    policy = getattr(model, "policy", None)
    if not isinstance(policy, BasePolicy):
        raise InputError(f"from_sb3 takes a stable-baselines3 model, got {model!r}.")
    if not isinstance(policy.action_space, gym.spaces.Discrete):
        raise InputError(f"The model's actions are {policy.action_space}; arms are Discrete.")
    if observation is not None:
        check_choice("observation", observation, OBSERVATIONS)
    check_flag("deterministic", deterministic)
    layers = list(layers_of(getattr(model, "env", None)))
    inner = [wrap for wrap in check_wrappers("wrappers", wrappers) if wrap is not RegretReward]
    outer = (
        _copied(layers) if vec_wrappers is None else check_wrappers("vec_wrappers", vec_wrappers)
    )
    if not inner and not outer and _saw_rescaled(model):
        raise InputError(
            "The model was trained on rescaled observations. Give from_sb3 its wrappers, such as "
            "vec_wrappers=[lambda envs: VecNormalize.load(path, envs)]; on the command line, "
            "write model.zip:normalize=path."
        )
    player: SharedPlayer | ModelPlayer
    if type(policy) is SharedArmPolicy and not outer and all(w is FlatObservation for w in inner):
        reads_graph = has_graph(policy.observation_space, int(policy.action_space.n))
        arrays = {name: part.cpu().numpy().copy() for name, part in policy.state_dict().items()}
        saved = Saved({"reads_graph": reads_graph, "training": {}}, arrays)
        player = SharedPlayer(SharedAgent(saved, deterministic))
    else:
        player = ModelPlayer(frozen(policy), inner, outer, observation, deterministic)
    player.label = type(model).__name__
    if getattr(model, "seed", None) is not None and not (layers and _is_training(layers[-1])):
        player.trained_on = range(model.seed, model.seed + (model.n_envs or 1))
    return player


def _is_training(envs: Any) -> bool:
    return bool(getattr(envs, "seed_offset", 0))


def _copied(layers: list[Any]) -> list[Wrapper]:
    """Functions that rebuild the wrappers of a training VecEnv, innermost first."""
    wrappers: list[Wrapper] = []
    for layer in reversed(layers[:-1]):
        if type(layer) is sb3.VecNormalize:
            if layer.norm_obs:  # A copy leaves the envs behind.
                wrappers.append(functools.partial(_normalised, copy.deepcopy(layer)))
        elif type(layer) is sb3.VecFrameStack:
            stack = layer.stacked_obs
            wrappers.append(functools.partial(sb3.VecFrameStack, n_stack=stack.n_stack))
        elif not isinstance(layer, sb3.VecMonitor | sb3.VecCheckNan):
            raise InputError(
                f"The model's env is wrapped in {type(layer).__name__}. List what evaluation "
                "needs in from_sb3(model, vec_wrappers=[...])."
            )
    return wrappers


def _normalised(statistics: sb3.VecNormalize, envs: sb3.VecEnv) -> sb3.VecNormalize:
    wrapper = object.__new__(sb3.VecNormalize)
    wrapper.__dict__.update(vars(statistics))
    wrapper.set_venv(envs)
    return wrapper


def _saw_rescaled(model: Any) -> bool:
    """Whether the last training observation, which a saved model keeps, lies outside its space."""
    last, space = getattr(model, "_last_obs", None), model.policy.observation_space
    pairs = [(last[key], space[key]) for key in last] if isinstance(last, dict) else [(last, space)]
    return last is not None and any(
        np.any((part < box.low) | (part > box.high))
        for part, box in pairs
        if isinstance(box, gym.spaces.Box)
    )
