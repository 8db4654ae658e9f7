"""Joins the functions that are marked ``@intrinsic`` to their LLVM code, by name."""

from collections.abc import Callable
from typing import Any

from numba import types
from numba.extending import lower_builtin, type_callable

from fbg_gym.kernels._numba import failures, hints, lanes
from fbg_gym.kernels._numba.object_types import without_optional


def _type_whole(value: Any) -> Any:
    if isinstance(without_optional(value), types.Integer):
        return types.int64(types.int64)
    message = f"An agent's choice must be an integer, but this one gives {value}."
    raise failures.record(_type_whole, message)


_INTRINSICS: dict[str, tuple[Any, Any]] = {
    **hints.INTRINSICS,
    **lanes.INTRINSICS,
    "whole": (_type_whole, lambda context, builder, signature, args: args[0]),
}
"""For each name, what gives its signature from the arguments' types, and what builds its code."""


def register(function: Callable[..., Any]) -> None:
    """Let compiled code call ``function``."""
    typer, build = _INTRINSICS[function.__name__]
    type_callable(function)(lambda context: typer)
    lower_builtin(function, types.VarArg(types.Any))(build)
