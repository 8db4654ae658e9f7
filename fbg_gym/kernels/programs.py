"""Compiles the methods of a Python object, for the types that its attributes have."""

from typing import TYPE_CHECKING

from fbg_gym.kernels.jit import JIT_ENABLED

__all__ = ["Functions", "Program", "Resident", "array_at", "keep_source"]

if TYPE_CHECKING or JIT_ENABLED:
    from fbg_gym.kernels._numba.methods import keep_source
    from fbg_gym.kernels._numba.programs import Program
    from fbg_gym.kernels._numba.resident import Functions, Resident, array_at
else:

    class Functions:
        """None is compiled while the compiler is off."""

        def __init__(self, *functions: object) -> None:
            pass

    class Program:
        """None is made while the compiler is off."""

    class Resident:
        """None is made while the compiler is off."""

    def array_at(address: int, length: int, dtype: type) -> object:
        """Only compiled code has addresses."""
        raise NotImplementedError

    def keep_source(function: object) -> None:
        """No source is needed while the compiler is off."""
