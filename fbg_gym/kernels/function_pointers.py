"""Calls by address, which let one compiled loop use any kernel without being compiled again.

Numba's first-class functions do the same, but look the address up anew on each entry from Python,
which costs as much as a thousand rounds.
"""

import functools
from collections.abc import Callable
from typing import Any

from fbg_gym.kernels.jit import JIT_ENABLED

if JIT_ENABLED:
    from fbg_gym.kernels._numba import pointers


def by_address(signature: Any) -> tuple[Callable[[Any], Any], Callable[..., Any]]:
    """``address(kernel)``, for Python, and ``call(address, arguments)``, for compiled code.

    The kernel must not be ``inlined``, which leaves no code at an address.
    """
    if JIT_ENABLED:
        return pointers.by_address(signature)
    return lambda function: function, _call


def with_state(signature: Any) -> tuple[Callable[[Any, Any], Any], Callable[..., Any]]:
    """As :func:`by_address`, for kernels whose first argument is a named tuple of any type.

    Returns:
        ``bind(kernel, state)``, which gives an array that stands for both, and
        ``call(bound, arguments)``. Keep ``state`` alive for as long as the array is used.
    """
    if JIT_ENABLED:
        return pointers.with_state(signature)
    return functools.partial, _call


def _call(function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    return function(*arguments)
