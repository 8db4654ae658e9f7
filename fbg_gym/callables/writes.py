"""What the code of a function may change in place, on any branch, as its bytecode shows."""

import dis
import functools
from collections import defaultdict
from itertools import pairwise
from types import CodeType
from typing import Any, NamedTuple

CHANGING_METHODS = frozenset(
    {"append", "appendleft", "extend", "extendleft", "insert", "add", "update", "setdefault"}
    | {"pop", "popleft", "popitem", "remove", "discard", "clear", "subtract", "move_to_end"}
    | {"sort", "reverse", "rotate", "fill", "difference_update", "intersection_update"}
    | {"add_edge", "add_edges_from", "remove_edge", "remove_edges_from", "add_node", "remove_node"}
)
"""The methods with which the usual containers, and networkx's graphs, change themselves."""
_CHANGING_FUNCTIONS = frozenset(
    {"shuffle", "heappush", "heappop", "heapreplace", "heappushpop", "heapify", "insort", "setattr"}
)
_STORES = "STORE_SUBSCR", "STORE_SLICE", "STORE_ATTR", "DELETE_SUBSCR", "DELETE_ATTR"
_IN_PLACE = "+=", "-=", "*=", "/=", "|=", "&=", "^="
_LOADS = "LOAD_FAST", "LOAD_DEREF", "LOAD_GLOBAL", "LOAD_NAME", "LOAD_ATTR", "LOAD_METHOD"
_MAKES = "CALL", "BUILD_", "LIST_EXTEND", "BINARY_OP", "LOAD_CONST", "END_FOR", "COMPARE_OP"
_LOOKUPS = "get", "setdefault", "next", "min", "max", "choice", "getattr"
"""Calls whose result is no new object."""


class Write(NamedTuple):
    """A change in place.

    Attributes:
        path: The names that lead to what is changed: ``self`` and ``seen`` in ``self.seen[t]``.
        is_local: Whether the first of them is a local variable. It is also true without a path.
    """

    path: tuple[str, ...]
    is_local: bool


@functools.lru_cache(4096)
def writes_in(code: CodeType) -> tuple[Write, ...]:
    """The changes in ``code``, other than those to objects that it has just made itself.

    An assignment to a global, a nonlocal or an attribute counts too, since it may be a ``+=``.
    """
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    local = {*code.co_varnames, *code.co_cellvars}
    made = _made_here(code, steps)
    writes = [
        Write(tuple(path), not path or path[0] in local)
        for path in _changed_paths(code, steps)
        if not path or path[0] not in made
    ]
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            writes += writes_in(inner)
    return tuple(writes)


def _changed_paths(code: CodeType, steps: list[dis.Instruction]) -> list[list[str]]:
    paths: defaultdict[object, list[str]] = defaultdict(list)  # By where an expression starts.
    changed = []
    is_argument = False  # Whether the next expression is handed to a function that changes it.
    unplaced: list[str] = []  # The second name of the last instruction with two has no position.
    for before, step in pairwise(steps):
        path = paths[_start(step)]
        name = _name(step)
        if step.opname == "STORE_GLOBAL" or (
            step.opname == "STORE_DEREF" and name in code.co_freevars
        ):
            changed.append([name])
        elif step.opname.startswith("STORE_FAST") and before.argrepr in _IN_PLACE:
            if name not in _parameters(code):  # Such as t -= 1.
                changed.append([name])
        elif step.opname in _STORES:
            owner = path.copy() or unplaced
            changed.append([*owner, name] if owner and step.opname == "STORE_ATTR" else owner)
        elif step.opname.startswith(_LOADS):
            if is_argument:
                changed.append(path)
            elif path and name in CHANGING_METHODS:
                changed.append(path.copy())
            is_argument = name in _CHANGING_FUNCTIONS
            path.append(name)
        if "_LOAD_FAST" in step.opname:
            unplaced = [step.argval[1]]
    return changed


def _name(step: dis.Instruction) -> Any:
    """Since Python 3.13, one instruction may have two names."""
    return step.argval[0] if isinstance(step.argval, tuple) and step.argval else step.argval


def _parameters(code: CodeType) -> tuple[str, ...]:
    return code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]


def _start(step: dis.Instruction) -> object:
    return step.positions and (step.positions.lineno, step.positions.col_offset)


def _made_here(code: CodeType, steps: list[dis.Instruction]) -> set[str]:
    """The local variables that only ever hold the result of a call, a display or arithmetic."""
    lookups = {_start(step) for step in steps if step.argval in _LOOKUPS}
    made: set[str] = set()
    other = set(_parameters(code))
    for before, step in pairwise(steps):
        if step.opname.startswith(("STORE_FAST", "STORE_DEREF")):
            is_lookup = before.argrepr == "[]" or _start(before) in lookups
            is_new = before.opname.startswith(_MAKES) and not is_lookup
            (made if is_new else other).add(_name(step))
    return made - other - set(code.co_freevars)
