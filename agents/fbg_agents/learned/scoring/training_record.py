"""What an SB3 model, live or from its file, shows of how it was trained."""

import sys
from collections.abc import Iterator
from typing import Any

import gymnasium as gym
import numpy as np
from stable_baselines3.common import vec_env as sb3

from fbg_agents.engine.held_out import Training
from fbg_agents.engine.task import SEED_LIMIT
from fbg_gym.envs.fingerprints import data_of
from fbg_gym.envs.training_tag import DATA
from fbg_gym.wrappers.layers import is_passive, wrappers_of

RECORD = "fbg_training"
"""The attribute of the action space in which our ``make_vec_env`` notes its ``seeds``, ``data`` and
``wrappers``. SB3 saves that space with a model, so these lists reach the model's file."""
INHERITED = "fbg_data"
"""The attribute in which ``load`` lists the data that a model's first weights were trained on."""


def vec_layers_of(envs: Any) -> Iterator[Any]:
    """A VecEnv and all that it wraps, outermost first."""
    while envs is not None:
        yield envs
        envs = envs.venv if isinstance(envs, sb3.VecEnvWrapper) else None


def has_trained(model: Any) -> bool:
    """Whether it has taken a step of training."""
    return bool(getattr(model, "num_timesteps", 0))


def training_of(model: Any) -> Training:
    """The seeds and the data that it is known to have trained on."""
    inherited = frozenset(getattr(model, INHERITED, ()))
    if not has_trained(model):
        return Training(data=inherited)
    record = getattr(model.action_space, RECORD, {})
    seeds = set(record.get("seeds", ()))
    data = {*record.get("data", ()), *getattr(model.action_space, DATA, ()), *inherited}
    if not record:
        starts = getattr(model, "_last_episode_starts", None)  # Loading may have changed n_envs.
        n_envs = model.n_envs if starts is None else len(starts)
        for first in model.seed, _seed_of(model.action_space):
            seeds.update(() if first is None else range(first, first + n_envs))
    envs = _open_envs(model)
    # SB3 drops the last observation when a model is given an env, until it trains there.
    if envs is not None and model._last_obs is not None:
        if record := getattr(envs.action_space, RECORD, {}):
            seeds.update(record["seeds"])
            data.update(record["data"])
        elif envs.has_attr("game"):
            seeds.update(envs.get_attr("np_random_seed"))
            data.update(*map(data_of, envs.get_attr("game")))
    return Training(frozenset(int(s) for s in seeds if 0 <= s < SEED_LIMIT), frozenset(data))


def _seed_of(space: Any) -> int | None:
    """SB3 gives the action space the seed of its first env, and saves the space with a model."""
    return None if space._np_random is None else space._np_random.bit_generator.seed_seq.entropy


def wrappers_it_needs(model: Any) -> list[str]:
    """The names of the wrappers of its training env that may change what it sees or plays."""
    record = getattr(getattr(model, "action_space", None), RECORD, {})
    envs = _open_envs(model)
    live = [] if envs is None else active_wrappers(envs)
    return list(dict.fromkeys([*record.get("wrappers", ()), *live]))


def active_wrappers(envs: Any) -> list[str]:
    """The names of the wrappers of a VecEnv's single envs that scoring cannot do without."""
    if isinstance(envs, sb3.DummyVecEnv):
        found = [(type(layer).__name__, type(layer)) for layer in wrappers_of(envs.envs[0])]
    else:  # They may live in another process.
        found = []
        specs = envs.get_attr("spec", 0) if envs.has_attr("spec") else [None]
        for layer in getattr(specs[0], "additional_wrappers", ()):
            module, _, name = layer.entry_point.partition(":")
            found.append((name, getattr(sys.modules.get(module), name, object)))
    for_training = gym.RewardWrapper, gym.wrappers.NormalizeReward, gym.wrappers.TimeLimit
    return [
        name for name, cls in found if not is_passive(cls) and not issubclass(cls, for_training)
    ]


def saw_rescaled(model: Any, *, wrapped: bool) -> bool:
    """Whether it trained on rescaled observations, and not by wrappers that were passed on."""
    last = getattr(model, "_last_obs", None)
    space = model.policy.observation_space
    original = getattr(model, "_last_original_obs", None)
    traced = original is not None and not hasattr(model, "train_freq")  # DQN always keeps one.
    if last is None:  # Giving a model an env drops its last observation.
        layers = vec_layers_of(getattr(model, "env", None))
        scales = [layer.norm_obs for layer in layers if isinstance(layer, sb3.VecNormalize)]
        return has_trained(model) and (any(scales) if scales else traced)
    if original is None and wrapped:
        return False
    if hasattr(model, "n_delta"):  # ARS keeps only its first observation, which may be in bounds.
        return traced and not np.array_equal(last, original)  # type: ignore[arg-type]
    pairs = [(last[key], space[key]) for key in last] if isinstance(last, dict) else [(last, space)]
    return any(  # The widest bounds, since VecFrameStack lists them in another order.
        part.min() < box.low.min() or part.max() > box.high.max()
        for part, box in pairs
        if isinstance(box, gym.spaces.Box)
    )


def is_blank(layer: sb3.VecNormalize) -> bool:
    """Whether it is to rescale observations but has seen none, as when it is new."""
    statistics = layer.obs_rms if layer.norm_obs else {}
    parts = statistics.values() if isinstance(statistics, dict) else [statistics]
    return any(part.count < 1 for part in parts)


def _open_envs(model: Any) -> Any:
    """The innermost VecEnv that it holds, if that can still be asked."""
    envs = [None, *vec_layers_of(getattr(model, "env", None))][-1]
    return None if getattr(envs, "closed", False) else envs
