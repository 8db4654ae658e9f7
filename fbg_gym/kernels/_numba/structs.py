"""Python objects in compiled code: their attributes are fields, and their methods are compiled.

A :class:`Record` is passed by value and never changes. A :class:`Struct` is a pointer to fields on
the stack, which are read from the Python object when a call begins and written back when it ends.
So between calls the object is plain Python, and pickles and copies as any other does.
"""

import inspect
from collections.abc import Iterator, Mapping
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.errors import TypingError
from numba.core.imputils import (
    impl_ret_borrowed,
    lower_builtin,
    lower_getattr_generic,
    lower_setattr_generic,
)
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_global
from numba.extending import NativeValue, infer_getattr, models, reflect, register_model, unbox

from fbg_gym.kernels._numba.fingerprints import describe, digest, fingerprint
from fbg_gym.kernels._numba.object_types import Object, Record, Struct, is_array
from fbg_gym.kernels._numba.routines import Call, Routine


class Method(NamedTuple):
    """A function of a class, and how the class holds it."""

    routine: Routine
    form: type = object
    """``property``, ``staticmethod``, or ``object`` for a plain method."""


MEMBERS: dict[str, Mapping[str, Method | str]] = {}
"""By the name of a type, its methods, and why each other attribute cannot be compiled."""


def register_record(cls: type, fields: Mapping[str, Any]) -> Record:
    """Teach numba a dataclass whose fields have these types, and return its own type."""
    python = inspect.signature(cls)
    assert list(python.parameters) == list(fields)
    functions: dict[str, Any] = {
        name: getattr(member, "fget", member)
        for name, member in vars(cls).items()
        if not name.startswith("_") and isinstance(member, property | FunctionType)
    }
    texts = [describe(kind) for kind in fields.values()]
    name = f"{cls.__name__}_{digest([*fields, *texts, *fingerprint(functions.values())])}"
    kind = Record(name, fields)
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
    return kind


@register_model(Record)  # type: ignore[untyped-decorator]
def _record_model(manager: Any, kind: Record) -> Any:
    return models.StructModel(manager, kind, list(kind.fields.items()))


def _record_routine(function: Any) -> Routine:
    """A method that returns a number is a kernel."""
    number = inspect.get_annotations(function).get("return") in (int, float)
    return Routine(function, forceinline=True, _nrt=not number)


@register_model(Struct)  # type: ignore[untyped-decorator]
def _struct_model(manager: Any, kind: Struct) -> Any:
    return models.PrimitiveModel(manager, kind, layout_of(manager, kind).as_pointer())


def layout_of(manager: Any, kind: Any) -> Any:
    """The LLVM type of a field. A struct holds the structs inside it, and not pointers to them."""
    if not isinstance(kind, Struct):
        return manager.lookup(kind).get_value_type()
    return ir.LiteralStructType([layout_of(manager, field) for field in kind.fields.values()])


def field_pointer(builder: Any, kind: Struct, pointer: Any, name: str) -> Any:
    """Where the field ``name`` lies in the struct at ``pointer``."""
    return cgutils.gep_inbounds(builder, pointer, 0, list(kind.fields).index(name))


def _build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    value = context.get_constant_null(signature.return_type)
    for place, field in enumerate(args):
        value = builder.insert_value(value, field, place)
    return impl_ret_borrowed(context, builder, signature.return_type, value)


@infer_getattr
class _Attributes(AttributeTemplate):  # type: ignore[misc]
    key = Object

    def generic_resolve(self, kind: Object, name: str) -> Any:
        if name in kind.fields:
            return kind.fields[name]
        where = "after reset" if isinstance(kind, Struct) else "in compiled code"
        member = MEMBERS[kind.name].get(name, f"there is no attribute {name!r} {where}")
        if isinstance(member, str):
            raise TypingError(member)
        if member.form is property:
            return member.routine.part((kind,)).restype
        return Call(member.routine, None if member.form is staticmethod else kind)


@lower_getattr_generic(Object)  # type: ignore[untyped-decorator]
def _read(context: Any, builder: Any, kind: Object, value: Any, name: str) -> Any:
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
    place = field_pointer(builder, kind, value, name)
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


@lower_setattr_generic(Struct)  # type: ignore[untyped-decorator]
def _write(context: Any, builder: Any, signature: Any, args: Any, name: str) -> None:
    kind, field = signature.args
    pointer, value = args
    place = field_pointer(builder, kind, pointer, name)
    if not is_array(field):
        builder.store(value, place)
        return
    old = builder.load(place)
    builder.store(value, place)
    context.nrt.incref(builder, field, value)
    context.nrt.decref(builder, field, old)
    present = cgutils.true_bit
    if isinstance(field, types.Optional):
        present = context.make_helper(builder, field, value).valid
        place = cgutils.gep_inbounds(builder, place, 0, 0)
        field = field.type
    array = builder.load(place)
    lent = cgutils.is_null(builder, builder.extract_value(array, 0))
    with builder.if_then(builder.and_(present, lent)):  # Such as a round's losses, soon rewritten.
        own = field.copy(readonly=False, layout="F" if field.layout == "F" else "C")
        copy = (lambda a: np.copy(a)) if own.layout == "F" else lambda a: a.copy()
        builder.store(context.compile_internal(builder, copy, own(field), [array]), place)


def _api(c: Any) -> Any:
    return c.context.subtarget(enable_nrt=True).get_python_api(c.builder)


def _interned(api: Any, name: str) -> Any:
    """``name`` as a Python string that is made once. Making it takes longer than a lookup does."""
    builder = api.builder
    symbol = f"fbg_name_{name}"
    kept = builder.module.globals.get(symbol)
    if kept is None:
        kept = cgutils.add_global_variable(builder.module, api.pyobj, symbol)
        kept.linkage = "internal"
        kept.initializer = api.get_null_object()
    with cgutils.if_unlikely(builder, cgutils.is_null(builder, builder.load(kept))):
        shape = ir.FunctionType(api.pyobj, [api.cstring])
        intern = cgutils.get_or_insert_function(builder.module, shape, "PyUnicode_InternFromString")
        text = api.context.insert_const_string(builder.module, name)
        builder.store(builder.call(intern, [text]), kept)
    return builder.load(kept)


def _unbox_field(api: Any, owner: Any, name: str, field: Any) -> Any:
    """The caller has checked the attribute's type, and its owner keeps it alive."""
    item = api.object_getattr(owner, _interned(api, name))
    value = api.to_native_value(field, item).value
    api.decref(item)
    return value


@unbox(Record)  # type: ignore[untyped-decorator]
def _unbox_record(kind: Record, owner: Any, c: Any) -> Any:
    value = c.context.get_constant_null(kind)
    for place, (name, field) in enumerate(kind.fields.items()):
        value = c.builder.insert_value(value, _unbox_field(c.pyapi, owner, name, field), place)
    return NativeValue(value, c.pyapi.c_api_error())


class _Slot(NamedTuple):
    """A field in memory, and the attribute of the Python object that it stands for."""

    owner: Any
    name: str
    kind: Any
    pointer: Any
    is_assigned: bool


def _slots(api: Any, kind: Struct, owner: Any, pointer: Any) -> Iterator[_Slot]:
    """The fields of a struct and of those inside it. Each owner is held while its fields come."""
    for name, field in kind.fields.items():
        place = field_pointer(api.builder, kind, pointer, name)
        if isinstance(field, Struct):
            inner = api.object_getattr(owner, _interned(api, name))
            yield from _slots(api, field, inner, place)
            api.decref(inner)
        else:
            yield _Slot(owner, name, field, place, name in kind.assigned)


@unbox(Struct)  # type: ignore[untyped-decorator]
def _unbox_struct(kind: Struct, owner: Any, c: Any) -> Any:
    api = _api(c)
    pointer = cgutils.alloca_once(c.builder, layout_of(c.context.data_model_manager, kind))
    for slot in _slots(api, kind, owner, pointer):
        c.builder.store(_unbox_field(api, slot.owner, slot.name, slot.kind), slot.pointer)
    # The object goes where reflect will find it: numba hands that only the native value.
    c.builder.function.owner = owner
    return NativeValue(pointer, c.pyapi.c_api_error())


@reflect(Struct)  # type: ignore[untyped-decorator]
def _write_back(kind: Struct, pointer: Any, c: Any) -> None:
    """Runs after an exception too."""
    api = _api(c)
    for slot in _slots(api, kind, c.builder.function.owner, pointer):
        value = c.builder.load(slot.pointer)
        if slot.is_assigned:
            item = api.from_native_value(slot.kind, value, c.env_manager)
            api.object_setattr(slot.owner, _interned(api, slot.name), item)
            api.decref(item)
        else:
            api.context.nrt.decref(c.builder, slot.kind, value)
