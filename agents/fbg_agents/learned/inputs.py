"""Fingerprints of all that decides a training run besides its options."""

import hashlib
import os
from collections.abc import Iterator, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

import gymnasium as gym

import fbg_gym
from fbg_agents.engine.leaks import data_of
from fbg_agents.engine.task import SEED_LIMIT
from fbg_gym.strings import parse_path

_LIBRARIES = ("numpy", "torch", "stable-baselines3")
_PROBED_ROUNDS = 1000


def fingerprints(env: gym.Env[Any, Any]) -> dict[str, Any]:
    """What a run's plan holds so that it is neither resumed stale nor scored on its own data.

    Args:
        env: A spare env from ``gymnasium.make``, like those that the run trains on.

    Returns:
        ``data``, from :func:`~fbg_agents.engine.leaks.data_of`. ``inputs``, which covers the files
        that the env's options name and, for the sake of Python graphs and adversaries, how an
        episode begins. ``code``, which covers the envs, the trainers and the libraries.
    """
    spec, inputs, code = env.unwrapped.spec, hashlib.sha256(), hashlib.sha256()
    for path in _files(spec.kwargs if spec else {}):
        inputs.update(path.read_bytes())
    for step in _probe(env):
        inputs.update(step)
    for folder in (Path(fbg_gym.__file__).parent, Path(__file__).parent):
        for path in sorted([*folder.rglob("*.py"), *folder.glob("*.toml")]):
            code.update(path.read_bytes())
    code.update(" ".join(map(version, _LIBRARIES)).encode())
    data = sorted(data_of(env.get_wrapper_attr("game")))
    return {"data": data, "inputs": inputs.hexdigest()[:32], "code": code.hexdigest()[:32]}


def _files(option: Any) -> Iterator[Path]:
    if isinstance(option, Mapping):
        option = [option[key] for key in sorted(option, key=str)]
    if isinstance(option, list | tuple):
        for item in option:
            yield from _files(item)
    elif isinstance(option, str | os.PathLike):
        path = parse_path(os.fspath(option)).name
        if os.path.isfile(path):
            yield Path(path)


def _probe(env: Any) -> Iterator[bytes]:
    """What an episode shows and pays when the arms are played in turn."""
    env.reset(seed=SEED_LIMIT)
    n_arms = env.get_wrapper_attr("game").n_arms
    for t in range(_PROBED_ROUNDS):
        observation, reward, terminated, truncated, _ = env.step(t % n_arms)
        flat: Any = gym.spaces.flatten(env.observation_space, observation)
        yield flat.tobytes() + repr(reward).encode()
        if terminated or truncated:
            return
