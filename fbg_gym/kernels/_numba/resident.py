"""Objects that stay in compiled form between calls.

``Program.call`` reads an object's attributes before each call and writes them back after it, which
takes longer than most rounds do. A :class:`Resident` reads them once, into a struct on the heap.
"""

import functools
import sys
from collections.abc import Callable, Iterator
from types import FunctionType
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic

from fbg_gym.kernels._numba.dispatcher import Compiled
from fbg_gym.kernels._numba.object_types import Struct
from fbg_gym.kernels._numba.programs import Program, entry_point
from fbg_gym.kernels._numba.structs import field_pointer, layout_of

INT = types.int64
BOOL = types.boolean


class Functions:
    """Functions of an object, each with its signature, in which the object is an ``INT``."""

    def __init__(self, *functions: tuple[Any, Any]) -> None:
        self._functions = functions
        self._codes: WeakKeyDictionary[Program, _Code] = WeakKeyDictionary()

    def code_for(self, program: Program) -> "_Code":
        """Their machine code for the objects of ``program``."""
        code = self._codes.get(program)
        if code is None:
            build = functools.partial(self._compile, cache=program.is_cacheable())
            code = self._codes[program] = program.compiled(build)
        return code

    def _compile(self, struct: Struct, cache: bool) -> "_Code":
        addresses = tuple(_address(*pair, struct, cache) for pair in self._functions)
        target = cpu_target.target_context
        size = target.get_abi_sizeof(layout_of(target.data_model_manager, struct))
        return _Code(size, entry_point(_move, (struct, INT[::1], BOOL), cache), addresses)


class _Code(NamedTuple):
    """The machine code for one program."""

    size: int  # Of the struct, in bytes.
    move: Any  # The compiled form of _move.
    addresses: tuple[int, ...]


class Resident:
    """The fields of ``root`` in native memory, where ``functions`` can be called on them.

    Until :meth:`write_back`, the attributes of ``root`` are out of date and must be left alone.

    Attributes:
        address: That of the struct. Pass it to a function in place of the object.
        functions: The address of each function, to be called through ``by_address``.
    """

    _root: Any = None

    def __init__(self, program: Program, root: Any, functions: Functions) -> None:
        self._code = functions.code_for(program)
        self._memory = np.empty(self._code.size // 8 + 1, np.int64)
        self.functions = self._code.addresses
        program.prepare(root)
        self.address: int = self._code.move(root, self._memory, True)
        self._root = root

    def write_back(self) -> None:
        """Bring the attributes of ``root`` up to date. The struct must not be used again."""
        root, self._root = self._root, None
        if root is not None:
            self._code.move(root, self._memory, False)

    def __del__(self, exiting: Callable[[], bool] = sys.is_finalizing) -> None:
        if not exiting():
            self.write_back()  # The struct holds references to the object's arrays.


def _address(function: Any, signature: Any, struct: Struct, cache: bool) -> int:
    """A struct is passed as a pointer, so a caller can pass its address as an integer."""
    result = _compiled(function, signature.return_type(struct, *signature.args[1:]), cache)
    return int(result.library.get_pointer_to_function(result.fndesc.llvm_func_name))


@functools.cache
def _compiled(function: Any, signature: Any, cache: bool) -> Any:
    """``function`` for just these types, under its own symbol and in its own cache file."""
    copy = FunctionType(function.__code__, function.__globals__)
    copy.__qualname__ = f"{function.__qualname__}.{signature.args[0].name}"
    dispatcher = Compiled(copy, cache, {"_nrt": False, "no_cpython_wrapper": True})
    dispatcher.compile(signature)
    return dispatcher.overloads[signature.args]


def _move(root: Any, memory: Any, inward: bool) -> Any:
    """Returns the address of ``memory``, which Python would take longer to find than all this."""
    address = np.int64(memory.ctypes.data)
    _copy_struct(root, address, inward)
    return address


@intrinsic  # type: ignore[untyped-decorator]
def _copy_struct(typing: Any, struct: Any, address: Any, inward: Any) -> Any:
    """Copy the struct that a call has on its stack to ``address``, or from there.

    The end of the call releases the references on the stack, and writes its fields to the object.
    So the copy takes references of its own on the way in, and hands them over on the way out.
    """

    def build(context: Any, builder: Any, _: Any, args: Any) -> Any:
        stack = args[0]
        heap = builder.inttoptr(args[1], stack.type)
        counts = context.subtarget(enable_nrt=True).nrt
        size = args[1].type(context.get_abi_sizeof(layout_of(context.data_model_manager, struct)))
        with builder.if_else(args[2]) as (moving_in, moving_out):
            with moving_in:
                for kind, value in _values(builder, struct, stack):
                    counts.incref(builder, kind, value)
                cgutils.raw_memcpy(builder, heap, stack, size, 1)
            with moving_out:
                for kind, value in _values(builder, struct, stack):
                    counts.decref(builder, kind, value)
                cgutils.raw_memcpy(builder, stack, heap, size, 1)
        return context.get_dummy_value()

    return types.void(struct, INT, BOOL), build


def _values(builder: Any, struct: Struct, pointer: Any) -> Iterator[tuple[Any, Any]]:
    """The type and the value of each field, those of nested structs included."""
    for name, kind in struct.fields.items():
        place = field_pointer(builder, struct, pointer, name)
        if isinstance(kind, Struct):
            yield from _values(builder, kind, place)
        else:
            yield kind, builder.load(place)


@intrinsic  # type: ignore[untyped-decorator]
def array_at(typing: Any, address: Any, length: Any, dtype: Any) -> Any:
    """For kernels: the 1-D array of ``dtype`` at ``address``. Python must keep its owner alive."""
    kind = types.Array(dtype.instance_type, 1, "C")

    def build(context: Any, builder: Any, _: Any, args: Any) -> Any:
        array = context.make_array(kind)(context, builder)
        data = builder.inttoptr(args[0], array.data.type)
        size = args[1].type(context.get_abi_sizeof(context.get_data_type(kind.dtype)))
        layout = {"shape": [args[1]], "strides": [size], "itemsize": size}
        context.populate_array(array, data=data, meminfo=None, **layout)
        return array._getvalue()

    return kind(INT, INT, dtype), build
