"""Checks on what a policy's ``predict`` is given."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from fbg_gym.errors import InputError


def episode_starts(episode_start: Any, count: int) -> Any:
    """A flag for each of ``count`` envs."""
    if episode_start is None:
        return [False] * count
    if np.shape(episode_start) not in ((), (1,), (count,)):
        raise InputError(f"episode_start needs a flag for each of {count} envs: {episode_start!r}.")
    return np.broadcast_to(episode_start, count)


def as_batch(observation: Any, shapes: Mapping[str, Any], size: str) -> tuple[dict[str, Any], bool]:
    """The checked arrays with a first axis for the envs, and whether they came with one.

    Args:
        observation: A dict of arrays, for one env or stacked.
        shapes: The shape of each for one env. A ``graph`` may be missing.
        size: The size of the problem in words, such as ``"10 arms"``.
    """
    keys = [key for key in shapes if key != "graph"]
    if not isinstance(observation, Mapping) or not all(key in observation for key in keys):
        hint = " reset() returns (obs, info): pass obs." if isinstance(observation, tuple) else ""
        raise InputError(
            f"predict needs the env's dict with the keys {', '.join(keys)}, "
            f"got {type(observation).__name__}.{hint}"
        )
    batch = {key: np.asarray(observation[key]) for key in shapes if key in observation}
    envs = batch["progress"].shape[:-1][:1]
    for key, values in batch.items():
        if values.shape != envs + shapes[key]:
            raise InputError(
                f"This policy was made for {size}, and for {key!r} of shape "
                f"{envs + shapes[key]}; got {values.shape}. Make a policy for this env."
            )
        kind = values.dtype.kind
        if kind not in "biuf" or (
            kind == "f" and np.count_nonzero(np.isfinite(values)) < values.size
        ):
            raise InputError(f"The observation's {key!r} must hold finite numbers, got {values}.")
    if envs:
        return batch, True
    return {key: values[None] for key, values in batch.items()}, False
