"""Fingerprints of all that decides a training run besides its options."""

import contextlib
import hashlib
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path
from typing import Any

import gymnasium as gym

import fbg_gym
from fbg_agents.engine.task import SEED_LIMIT
from fbg_gym.io.named_files import named_files
from fbg_gym.source_code import source_digest

_LIBRARIES = ("numpy", "numba", "torch", "stable-baselines3", "sb3-contrib")
_PROBED_ROUNDS = 1000


def inputs_digest(env: gym.Env[Any, Any]) -> str:
    """Covers the files that an env's options name and, for Python functions, how it plays.

    Args:
        env: A spare env from ``gymnasium.make``, like those that the run trains on.
    """
    spec = env.unwrapped.spec
    digest = hashlib.sha256()
    for path in named_files(spec.kwargs if spec else {}):
        digest.update(path.read_bytes())
    for step in _probe(env):
        digest.update(step)
    return digest.hexdigest()[:32]


def code_digest() -> str:
    """Covers this project's source, and the versions of the libraries that training runs on."""
    parts = [source_digest(Path(fbg_gym.__file__).parent, Path(__file__).parents[2])]
    for name in _LIBRARIES:
        with contextlib.suppress(metadata.PackageNotFoundError):
            parts.append(metadata.version(name))
    return hashlib.sha256(" ".join(parts).encode()).hexdigest()[:32]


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
