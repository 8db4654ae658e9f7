"""Calls from one compiled function to another."""

import inspect
from collections.abc import Callable
from typing import Any

from numba import types
from numba.core import typing
from numba.core.imputils import lower_constant
from numba.extending import models, register_model

from fbg_gym.kernels._numba.fingerprints import note_translated
from fbg_gym.kernels._numba.llvm_pipeline import compile_part


class Routine:
    """A Python function, translated once for each tuple of types that it is called with.

    Args:
        function: The function.
        options: Those of ``numba.njit``.
    """

    def __init__(self, function: Callable[..., Any], **options: Any) -> None:
        self.function: Any = function
        # Numba would take the last two from whichever caller happens to be compiled first.
        self.options = {"error_model": "numpy", "_nrt": True, "forceinline": False, **options}
        self._parts: dict[tuple[Any, ...], Any] = {}

    @property
    def _numba_type_(self) -> Any:
        return Call(self, None)

    def part(self, arguments: tuple[Any, ...]) -> Any:
        """The description of its translation for these types."""
        if arguments not in self._parts:
            self._parts[arguments] = self.translate(arguments)
        return self._parts[arguments]

    def translate(self, arguments: tuple[Any, ...]) -> Any:
        """Translate it for these types."""
        note_translated(self.function)
        return compile_part(self.function, arguments, self.options)


class Call(types.Callable):  # type: ignore[misc]
    """The type of a routine, or of a method with the ``receiver`` that it is bound to."""

    def __init__(self, routine: Routine, receiver: Any) -> None:
        self.routine, self.receiver = routine, receiver
        super().__init__(routine.function.__qualname__)

    @property
    def key(self) -> Any:
        return self.routine, self.receiver

    def get_call_type(self, context: Any, args: Any, kws: Any) -> Any:
        bound = () if self.receiver is None else (self.receiver,)
        python = inspect.signature(self.routine.function)
        python = python.replace(parameters=list(python.parameters.values())[len(bound) :])
        arguments = typing.fold_arguments(
            python,
            args,
            dict(kws),
            lambda place, parameter, kind: types.unliteral(kind),
            lambda place, parameter, default: types.Omitted(default),
            lambda place, parameter, kinds: types.StarArgTuple(kinds),
        )
        result = self.routine.part((*bound, *arguments)).restype
        return typing.signature(result, *arguments, recvr=self.receiver).replace(pysig=python)

    def get_call_signatures(self) -> tuple[list[Any], bool]:
        return [], True

    def get_impl_key(self, signature: Any) -> Any:
        return self.routine.part(tuple(signature.as_function().args))


@register_model(Call)  # type: ignore[untyped-decorator]
def _model(manager: Any, kind: Call) -> Any:
    if kind.receiver is None:
        return models.OpaqueModel(manager, kind)
    model = models.ProxyModel(manager, kind)
    model._proxied_model = manager.lookup(kind.receiver)
    return model


lower_constant(Call)(lambda context, builder, kind, value: context.get_dummy_value())
