"""Lists of wrappers, as users give them, and the envs and spaces that they make."""

import re
from collections.abc import Callable, Sequence
from typing import Any

import gymnasium as gym

from fbg_gym.errors import InputError

Wrapper = Callable[[Any], Any]


def check_wrappers(name: str, wrappers: Any) -> list[Wrapper]:
    """``wrappers`` as a list, if it is a callable or a sequence of them."""
    listed = list(wrappers) if isinstance(wrappers, list | tuple) else [wrappers]
    if not all(map(callable, listed)):
        raise InputError(
            f"{name} must be a list of wrapper classes or functions of an env, such as "
            f"[FlatObservation], got {wrappers!r}."
        )
    return listed


def class_of(wrapper: Wrapper) -> Any:
    """The class behind a wrapper that may be a ``functools.partial``."""
    return getattr(wrapper, "func", wrapper)


def wrapped(env: Any, wrappers: Sequence[Wrapper]) -> Any:
    """``env`` under ``wrappers``, innermost first."""
    for wrap in wrappers:
        env = wrap(env)
    return env


def layers_of(env: Any) -> list[Any]:
    """The wrappers of a single env, outermost first."""
    layers = []
    while isinstance(env, gym.Wrapper):
        layers.append(env)
        env = env.env
    return layers


def brief(space: gym.Space[Any]) -> str:
    """A space as messages show it, without its arrays of bounds."""
    return re.sub(r"\[[^()]*\]", "[...]", str(space))
