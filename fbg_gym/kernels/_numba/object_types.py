"""The numba types that stand for Python objects. ``structs`` has their compiled code."""

from collections.abc import Mapping
from typing import Any

from numba import types


class Object(types.Type):  # type: ignore[misc]
    """The base of both. Numba compares types by name, so the name holds a digest of the rest."""

    def __init__(self, name: str, fields: Mapping[str, Any]) -> None:
        self.fields = dict(fields)
        super().__init__(name)


class Record(Object):
    """The type of an object that compiled code builds and reads, and never changes."""


class Struct(Object):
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
        self.struct = struct
        self.field = field
        self.kind = kind


def without_optional(kind: Any) -> Any:
    """T for ``Optional(T)``; any other type as it is."""
    return kind.type if isinstance(kind, types.Optional) else kind


def is_array(kind: Any) -> bool:
    """Whether it is the type of an array, or of an array or None."""
    return isinstance(without_optional(kind), types.Array)


def is_assignable(kind: Any) -> bool:
    """Whether compiled code can assign a value of this type to a field."""
    allowed = types.Number | types.Boolean | types.Array | types.NoneType
    return isinstance(without_optional(kind), allowed)
