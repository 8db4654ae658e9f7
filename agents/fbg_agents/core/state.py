"""Copies and compares the attributes of an agent in mid-run, for the probe of ``@jit`` classes."""

import copy
from collections.abc import Iterator, Set
from types import ModuleType
from typing import Any, TypeVar

import numpy as np

from fbg_gym.graphs.graph import FeedbackGraph
from fbg_gym.records import Context, Feedback, Problem

Item = TypeVar("Item")

_NUMERIC = bool | int | float | complex | np.generic | np.ndarray
_DOUBLE_TOLERANCE = {"rtol": 1e-9, "atol": 1e-10}
_SINGLE_TOLERANCE = {"rtol": 1e-4, "atol": 1e-6}
"""What rounding can explain within one round, in float64 and in float32."""


def twin_of(agent: Item) -> Item:
    """A copy that plays on as ``agent`` would. What cannot be copied, such as a file, is shared."""
    twin = object.__new__(type(agent))
    memo = _memo_for(agent)
    memo[id(agent)] = twin
    for name, value in vars(agent).items():
        try:
            vars(twin)[name] = copy.deepcopy(value, memo)
        except Exception:
            vars(twin)[name] = memo[id(value)] = value
    return twin


def copy_of_record(record: Context | Feedback) -> Any:
    """A record with arrays of its own, since an agent may work on them in place."""
    return copy.deepcopy(record, {id(record.graph): record.graph})


def first_difference(python: Any, compiled: Any, names: Set[str], path: str = "self") -> str | None:
    """The first place where two values differ by more than rounding, such as ``self.counts``.

    Of an object, only the attributes in ``names`` are compared.
    """
    if python is compiled:
        return None
    if isinstance(python, _NUMERIC) and isinstance(compiled, _NUMERIC):
        return None if _are_close(np.asarray(python), np.asarray(compiled)) else path
    if type(python) is not type(compiled):
        return path
    parts: list[tuple[Any, Any, str]] = []
    if isinstance(python, np.random.Generator):
        same = repr(python.bit_generator.state) == repr(compiled.bit_generator.state)
        return None if same else f"the draws from {path}"
    if isinstance(python, tuple) and len(python) == len(compiled):
        parts = [(python[i], compiled[i], f"{path}[{i}]") for i in range(len(python))]
    elif _has_attributes(python):
        parts = [
            (vars(python)[name], vars(compiled).get(name), f"{path}.{name}")
            for name in sorted(names & vars(python).keys())
        ]
    # An object may hold its owner. No name is followed twice on one path.
    found = (first_difference(a, b, names - {at.rpartition(".")[2]}, at) for a, b, at in parts)
    return next(filter(None, found), None)


def _are_close(python: Any, compiled: Any) -> bool:
    if python.shape != compiled.shape:
        return False
    if python.dtype.names:
        return all(_are_close(python[name], compiled[name]) for name in python.dtype.names)
    if (python == compiled).all():
        return True
    if not {python.dtype.kind, compiled.dtype.kind} & {"f", "c"} or python.dtype.hasobject:
        return False
    is_single = np.float32 in (python.dtype, compiled.dtype)
    tolerance: Any = _SINGLE_TOLERANCE if is_single else _DOUBLE_TOLERANCE
    return bool(np.allclose(python, compiled, equal_nan=True, **tolerance))


def _memo_for(agent: Any) -> dict[int, Any]:
    """A memo with which ``deepcopy`` shares what is read-only, and keeps a view a view."""
    memo: dict[int, Any] = {}
    for value in _contents(agent, set()):
        if not isinstance(value, np.ndarray) or not value.flags.writeable:
            memo[id(value)] = value
        elif type(base := value.base) is np.ndarray and base.flags.forc and value.size:
            offset = value.ctypes.data - base.ctypes.data
            buffer = copy.deepcopy(base, memo)
            memo[id(value)] = np.ndarray(value.shape, value.dtype, buffer, offset, value.strides)
    return memo


def _contents(value: Any, seen: set[int]) -> Iterator[Any]:
    """The numeric arrays, problems and graphs that ``value`` holds."""
    is_numeric_array = type(value) is np.ndarray and not value.dtype.hasobject
    if is_numeric_array or isinstance(value, Problem | FeedbackGraph):
        yield value
    elif (isinstance(value, tuple) or _has_attributes(value)) and id(value) not in seen:
        seen.add(id(value))
        for part in value if isinstance(value, tuple) else list(vars(value).values()):
            yield from _contents(part, seen)


def _has_attributes(value: Any) -> bool:
    return hasattr(value, "__dict__") and not callable(value) and not isinstance(value, ModuleType)
