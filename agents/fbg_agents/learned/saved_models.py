"""Saved policies, as SB3 models and as agents."""

import inspect
import os
import pickle
import types
from pathlib import Path
from typing import Any

import gymnasium as gym
import torch
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.save_util import load_from_zip_file
from stable_baselines3.common.utils import ConstantSchedule
from stable_baselines3.common.vec_env import VecEnv, VecNormalize

from fbg_agents.engine.players import Player
from fbg_agents.learned import policy_file
from fbg_agents.learned.pretrained import FILES
from fbg_agents.learned.recipes import TUNED_HORIZON, policy_class, recipe_for
from fbg_agents.learned.scoring.from_sb3 import from_sb3
from fbg_agents.learned.scoring.sb3_player import Rescaling
from fbg_agents.learned.scoring.training_record import INHERITED
from fbg_agents.learned.torch_weights import load_weights
from fbg_agents.learned.wrapping import brief
from fbg_gym.envs.observations import make_observer
from fbg_gym.envs.training_tag import RANKED_BY_GRAPH
from fbg_gym.errors import InputError
from fbg_gym.wrappers.ranking import ranked_space

_SCHEDULES = dict.fromkeys(
    ["learning_rate", "lr_schedule", "clip_range", "clip_range_vf", "exploration_schedule"]
)
"""Playing needs none of these, and they may name a module that is missing, such as RL Zoo's."""


def load(source: str | os.PathLike[str], env: Any, **options: Any) -> BaseAlgorithm:
    """An SB3 model with saved weights, to inspect or to train further. No code is unpickled.

    Args:
        source: A file from ``fbg train``, or ``"ppo-hidden"`` or ``"ppo-informed"``.
        env: The model's env or ``VecEnv``, with the observation that it trained on. For the
            shared policy, it may have any number of arms.
        **options: Keywords of the algorithm that trained it, such as ``PPO``. They replace those
            of its recipe, whose rollouts are resized to suit the env, as ``fbg train`` does.
    """
    header, arrays = policy_file.read(FILES.get(str(source), source))
    if header["policy"] == "generalist":
        raise InputError(f"{source} is a generalist, which is no SB3 model; enter it as an agent.")
    space = getattr(env, "observation_space", None)
    if space is None:
        raise InputError(f"load takes an env or a VecEnv, got {env!r}; use gymnasium.make.")
    n_arms = int(env.action_space.n) if header["policy"] == "shared" else header["n_arms"]
    if space != _space(header, n_arms):
        reads = f"RankedArms with {n_arms} slots"
        fix = "Use a ranked id"
        if header["observation"] != "ranked":
            graph = "a" if header["reads_graph"] else "no"
            reads = f"observation={header['observation']!r} on {n_arms} arms with {graph} graph"
            fix = "Set observation=, reveal= and graph_in_obs= to fit"
        raise InputError(f"{source} reads {reads}, but the env gives {brief(space)}. {fix}.")
    tuned = recipe_for(header["algo"], header["policy"], header["observation"])
    tuned = tuned.resized(_horizon_of(env), getattr(env, "num_envs", 1))
    options["policy_kwargs"] = {**header["network"], **options.get("policy_kwargs", {})}
    model = tuned.model(env, **options)
    load_weights(model.policy, arrays)
    setattr(model, INHERITED, header["training"].get("data", []))
    return model


def mlp_player(saved: policy_file.Saved, deterministic: bool) -> Player:
    """The agent of a file from ``fbg train`` that holds one of SB3's own policies."""
    header, arrays = saved
    actions = gym.spaces.Discrete(header["n_arms"])
    if header["observation"] == "ranked":
        setattr(actions, RANKED_BY_GRAPH, header["reads_graph"])
    with torch.random.fork_rng(devices=[]):
        built = policy_class(header["algo"], header["policy"], header["observation"])
        policy = built(
            _space(header, header["n_arms"]), actions, ConstantSchedule(0), **header["network"]
        )
    load_weights(policy, arrays)
    return from_sb3(types.SimpleNamespace(policy=policy), deterministic=deterministic)


def zip_player(
    path: str,
    *,
    deterministic: bool = False,
    observation: str | None = None,
    normalize: str | None = None,
    in_sample: bool = False,
) -> Player:
    """The agent of a file from any SB3 model's ``save``. Like SB3's ``load``, it unpickles."""
    data, weights, _ = load_from_zip_file(path, custom_objects=_SCHEDULES, device="cpu")
    if not data or "policy_class" not in data:
        raise InputError(f"{path!r} names no policy class that can be loaded here.")
    arguments = [data["observation_space"], data["action_space"]]
    third = list(inspect.signature(data["policy_class"]).parameters.values())[2:3]
    if any(each.default is each.empty and each.kind is not each.VAR_KEYWORD for each in third):
        arguments.append(ConstantSchedule(0))  # ARS has no learning rate.
    with torch.random.fork_rng(devices=[]):
        policy = data["policy_class"](*arguments, **data["policy_kwargs"])
    state = weights["policy"]  # torch.compile adds to the names.
    policy.load_state_dict({name.replace("_orig_mod.", ""): state[name] for name in state})
    return from_sb3(
        types.SimpleNamespace(**data | {"policy": policy}),
        vec_wrappers=None if normalize is None else _rescaling(str(normalize)),
        observation=observation,
        deterministic=deterministic,
        in_sample=in_sample,
    )


def _rescaling(path: str) -> Rescaling:
    if not Path(path).is_file():
        raise InputError(f"There is no file {path!r}.")
    try:
        statistics = pickle.loads(Path(path).read_bytes())
    except (pickle.UnpicklingError, EOFError):
        statistics = None
    if not isinstance(statistics, VecNormalize):
        raise InputError(f"{path!r} is not a file from VecNormalize's save.")
    return Rescaling(statistics)


def _space(header: dict[str, Any], n_arms: int) -> gym.Space[Any]:
    if header["observation"] == "ranked":
        return ranked_space(n_arms)
    return make_observer(header["observation"], n_arms, 1, header["reads_graph"]).space


def _horizon_of(env: Any) -> int:
    if isinstance(env, VecEnv):
        game = env.get_attr("game", 0)[0] if env.has_attr("game") else None
    else:
        game = getattr(env.unwrapped, "game", None)
    return getattr(game, "horizon", TUNED_HORIZON)
