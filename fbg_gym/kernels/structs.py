"""Python objects in compiled code: their attributes are fields, and their methods are compiled.

A :class:`Record` is passed by value and never changes. A :class:`Struct` is a pointer to fields on
the stack, which are read from the Python object when a call begins and written back when it ends.
So between calls the object is plain Python, and pickles and copies as any other does.
"""

import contextlib
import functools
import inspect
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeVar

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils, typing
from numba.core.errors import TypingError
from numba.core.imputils import (
    impl_ret_borrowed,
    lower_builtin,
    lower_getattr_generic,
    lower_setattr_generic,
)
from numba.core.registry import cpu_target
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_global
from numba.extending import NativeValue, infer_getattr, models, reflect, register_model, unbox

from fbg_gym.kernels.cache import digest, sources
from fbg_gym.kernels.routines import Call, Routine

Class = TypeVar("Class", bound=type)


class Method(NamedTuple):
    """A function of a class, and how the class holds it."""

    routine: Routine
    form: type = object
    """``property``, ``staticmethod``, or ``object`` for a plain method."""


MEMBERS: dict[str, Mapping[str, Method | str]] = {}
"""By the name of a type, its methods, and why each other attribute cannot be compiled."""


class _Object(types.Type):  # type: ignore[misc]
    """Its name holds a digest of all else about it."""

    def __init__(self, name: str, fields: Mapping[str, Any]) -> None:
        self.fields = dict(fields)
        super().__init__(name)


class Record(_Object):
    """The type of an object that compiled code builds and reads, and never changes."""


class Struct(_Object):
    """The type of an object whose fields compiled code may assign.

    Attributes:
        assigned: The fields that its methods may assign.
        owning: Whether some array is assigned, so that arrays need their reference counts.
    """

    mutable = True

    def __init__(
        self, name: str, fields: Mapping[str, Any], assigned: tuple[str, ...], owning: bool
    ) -> None:
        self.assigned, self.owning = assigned, owning
        super().__init__(name, fields)


class Widen(BaseException):
    """A field is assigned what its type cannot hold. Numba must not catch this."""

    def __init__(self, struct: Struct, field: str, kind: Any) -> None:
        self.struct, self.field, self.kind = struct, field, kind


def record(**fields: Any) -> Callable[[Class], Class]:
    """Let compiled code build and read this dataclass, whose fields have these ``kinds``."""

    def register(cls: Any) -> Any:
        python = inspect.signature(cls)
        assert list(python.parameters) == list(fields)
        functions: dict[str, Any] = {
            name: getattr(member, "fget", member)
            for name, member in vars(cls).items()
            if not name.startswith("_") and isinstance(member, property | type(record))
        }
        texts = (text for function in functions.values() for text in sources(function, set()))
        kind = cls._record = Record(f"{cls.__name__}_{digest([str(fields), *texts])}", fields)
        MEMBERS[kind.name] = {
            name: Method(_record_routine(function), type(vars(cls)[name]))
            for name, function in functions.items()
        }

        class Constructor(AbstractTemplate):  # type: ignore[misc]
            key = cls

            def generic(self, args: Any, kws: Any) -> Any:
                given = python.bind(*args, **kws).arguments
                if all(self.context.can_convert(given[name], fields[name]) for name in given):
                    return kind(*fields.values()).replace(pysig=python)
                return None

        infer_global(cls, types.Function(Constructor))
        lower_builtin(cls, *fields.values())(_build)
        return cls

    return register


def kind_of(cls: Any) -> Any:
    """The type in compiled code of a class that :func:`record` has registered."""
    return cls._record


# The rest tells numba how to compile these types.


@register_model(Record)  # type: ignore[untyped-decorator]
def _record_model(manager: Any, kind: Record) -> Any:
    return models.StructModel(manager, kind, list(kind.fields.items()))


def _record_routine(function: Any) -> Routine:
    """A method that returns a number is a kernel."""
    number = function.__annotations__.get("return") in (int, float)
    return Routine(function, forceinline=True, _nrt=not number)


@register_model(Struct)  # type: ignore[untyped-decorator]
def _struct_model(manager: Any, kind: Struct) -> Any:
    return models.PrimitiveModel(manager, kind, _layout(manager, kind).as_pointer())


def _layout(manager: Any, kind: Any) -> Any:
    if not isinstance(kind, Struct):
        return manager.lookup(kind).get_value_type()
    return ir.LiteralStructType([_layout(manager, field) for field in kind.fields.values()])


def _place(builder: Any, kind: Struct, pointer: Any, name: str) -> Any:
    return cgutils.gep_inbounds(builder, pointer, 0, list(kind.fields).index(name))


def _build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    value = context.get_constant_null(signature.return_type)
    for place, field in enumerate(args):
        value = builder.insert_value(value, field, place)
    return impl_ret_borrowed(context, builder, signature.return_type, value)


@infer_getattr
class _Attributes(AttributeTemplate):  # type: ignore[misc]
    key = _Object

    def generic_resolve(self, kind: _Object, name: str) -> Any:
        if name in kind.fields:
            return kind.fields[name]
        where = "after reset" if isinstance(kind, Struct) else "in compiled code"
        member = MEMBERS[kind.name].get(name, f"there is no attribute {name!r} {where}")
        if isinstance(member, str):
            raise TypingError(member)
        if member.form is property:
            return member.routine.part((kind,)).restype
        return Call(member.routine, None if member.form is staticmethod else kind)


@lower_getattr_generic(_Object)  # type: ignore[untyped-decorator]
def _read(context: Any, builder: Any, kind: _Object, value: Any, name: str) -> Any:
    if name not in kind.fields:
        method = MEMBERS[kind.name][name]
        assert isinstance(method, Method)
        if method.form is staticmethod:
            return context.get_dummy_value()
        if method.form is not property:
            return impl_ret_borrowed(context, builder, kind, value)
        part = method.routine.part((kind,))
        return context.get_function(part, part.restype(kind))(builder, [value])
    field = kind.fields[name]
    if isinstance(kind, Record):
        value = builder.extract_value(value, list(kind.fields).index(name))
        return impl_ret_borrowed(context, builder, field, value)
    place = _place(builder, kind, value, name)
    if isinstance(field, Struct):
        return place
    value = builder.load(place)
    if isinstance(field, types.NumPyRandomGeneratorType) or (
        isinstance(field, types.Array) and not kind.owning
    ):  # It outlives the call, so the compiler may drop its reference counting.
        lent = context.make_helper(builder, field, value)
        lent.meminfo = lent.meminfo.type(None)
        return lent._getvalue()
    return impl_ret_borrowed(context, builder, field, value)


def _assignment(target: Any, name: str, value: Any, others: Any) -> Any:
    """Numba's own typing of ``target.name = value`` would cut a float down to an integer."""
    if not isinstance(target, _Object):
        return others(target, name, value)
    value, field = types.unliteral(value), target.fields.get(name)
    plain = value.type if isinstance(value, types.Optional) else value
    if not isinstance(plain, types.Number | types.Boolean | types.Array | types.NoneType):
        raise TypingError(f"only a number, an array or None can be assigned to {name!r}")
    if not isinstance(target, Struct) or (field is not None and name not in target.assigned):
        raise TypingError(f"{name!r} cannot be assigned; an array can be filled, as in x[:] = y")
    if isinstance(value, types.Array):
        value = value.copy(readonly=False)
    if field == types.int64 and isinstance(value, types.Integer):
        value = field
    wide = value if field is None else cpu_target.typing_context.unify_pairs(field, value)
    if wide is None:
        raise TypingError(
            f"{name!r} starts as {field} and is assigned {value}; give it that type in reset"
        )
    if wide != field:
        raise Widen(target, name, wide)
    return typing.signature(types.void, target, _incoming(field))


def _incoming(field: Any) -> Any:
    if isinstance(field, types.Optional):
        return types.Optional(_incoming(field.type))
    return field.copy(readonly=True) if isinstance(field, types.Array) else field


_others = cpu_target.typing_context.resolve_setattr
cpu_target.typing_context.resolve_setattr = functools.partial(_assignment, others=_others)


@lower_setattr_generic(Struct)  # type: ignore[untyped-decorator]
def _write(context: Any, builder: Any, signature: Any, args: Any, name: str) -> None:
    (kind, field), (pointer, value) = signature.args, args
    place = _place(builder, kind, pointer, name)
    if not isinstance(getattr(field, "type", field), types.Array):
        builder.store(value, place)
        return
    old = builder.load(place)
    builder.store(value, place)
    context.nrt.incref(builder, field, value)
    context.nrt.decref(builder, field, old)
    present = cgutils.true_bit
    if isinstance(field, types.Optional):
        present = context.make_helper(builder, field, value).valid
        place, field = cgutils.gep_inbounds(builder, place, 0, 0), field.type
    array = builder.load(place)
    lent = cgutils.is_null(builder, builder.extract_value(array, 0))
    with builder.if_then(builder.and_(present, lent)):  # Such as a round's losses, soon rewritten.
        own = field.copy(readonly=False, layout="F" if field.layout == "F" else "C")
        copy = (lambda a: np.copy(a)) if own.layout == "F" else lambda a: a.copy()
        builder.store(context.compile_internal(builder, copy, own(field), [array]), place)


def _api(c: Any) -> Any:
    return c.context.subtarget(enable_nrt=True).get_python_api(c.builder)


def _unbox_field(api: Any, owner: Any, name: str, field: Any) -> Any:
    """The caller has checked the attribute's type, and its owner keeps it alive."""
    item = api.object_getattr_string(owner, name)
    value = api.to_native_value(field, item).value
    api.decref(item)
    return value


@unbox(Record)  # type: ignore[untyped-decorator]
def _unbox_record(kind: Record, owner: Any, c: Any) -> Any:
    value = c.context.get_constant_null(kind)
    for place, (name, field) in enumerate(kind.fields.items()):
        value = c.builder.insert_value(value, _unbox_field(c.pyapi, owner, name, field), place)
    return NativeValue(value, c.pyapi.c_api_error())


@contextlib.contextmanager
def _attribute(api: Any, owner: Any, name: str) -> Any:
    item = api.object_getattr_string(owner, name)
    yield item
    api.decref(item)


@unbox(Struct)  # type: ignore[untyped-decorator]
def _unbox_struct(kind: Struct, owner: Any, c: Any) -> Any:
    api = _api(c)

    def fill(kind: Struct, owner: Any, pointer: Any) -> None:
        for name, field in kind.fields.items():
            place = _place(c.builder, kind, pointer, name)
            if isinstance(field, Struct):
                with _attribute(api, owner, name) as inner:
                    fill(field, inner, place)
            else:
                c.builder.store(_unbox_field(api, owner, name, field), place)

    pointer = cgutils.alloca_once(c.builder, _layout(c.context.data_model_manager, kind))
    fill(kind, owner, pointer)
    # The object goes where reflect will find it: numba hands that only the native value.
    c.builder.function.owner = owner
    return NativeValue(pointer, c.pyapi.c_api_error())


@reflect(Struct)  # type: ignore[untyped-decorator]
def _write_back(kind: Struct, pointer: Any, c: Any) -> None:
    """Runs after an exception too."""
    api = _api(c)

    def empty(kind: Struct, owner: Any, pointer: Any) -> None:
        for name, field in kind.fields.items():
            place = _place(c.builder, kind, pointer, name)
            if isinstance(field, Struct):
                with _attribute(api, owner, name) as inner:
                    empty(field, inner, place)
            elif name in kind.assigned:
                item = api.from_native_value(field, c.builder.load(place), c.env_manager)
                api.object_setattr_string(owner, name, item)
                api.decref(item)
            else:
                api.context.nrt.decref(c.builder, field, c.builder.load(place))

    empty(kind, c.builder.function.owner, pointer)
