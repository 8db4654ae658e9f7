"""Records: dataclasses that compiled code can build and read."""

from collections.abc import Callable
from typing import Any, TypeVar

from numba import types

from fbg_gym.kernels.jit import JIT_ENABLED

if JIT_ENABLED:
    from fbg_gym.kernels._numba.structs import register_record

Class = TypeVar("Class", bound=type)


def record(**fields: Any) -> Callable[[Class], Class]:
    """Let compiled code build and read this dataclass, whose fields have these types."""

    def register(cls: Any) -> Any:
        cls._record = register_record(cls, fields) if JIT_ENABLED else types.pyobject
        return cls

    return register


def kind_of(cls: Any) -> Any:
    """The type in compiled code of a class that :func:`record` has registered."""
    return cls._record
