"""Finds the methods of a class that compiled code reaches."""

import ast
import contextlib
import dis
import functools
import inspect
import textwrap
from collections.abc import Iterable, Iterator
from tokenize import TokenError
from types import CodeType, FunctionType
from typing import Any, NamedTuple

from fbg_gym.kernels._numba.fingerprints import (
    Reader,
    constants,
    is_ours,
    names_in,
    reachable,
    readers,
)


class Found(NamedTuple):
    """A method.

    Attributes:
        function: What is compiled: ``original``, with any ``super()`` written out.
        original: The function that the class holds.
        owner: That class.
        form: As ``structs.Method.form``.
    """

    function: Any
    original: Any
    owner: type
    form: type


def reached(cls: type, names: Iterable[str]) -> tuple[dict[str, Found], set[str]]:
    """The methods of ``cls`` that code with these names may reach, and all the names in them."""
    methods: dict[str, Found] = {}
    known = set(names)
    todo = [(name, name, cls.__mro__) for name in known]
    while todo:
        key, name, classes = todo.pop()
        if (found := _lookup(classes, name)) is None:
            continue
        function = found.function
        if "super" in function.__code__.co_names:
            home = constants(function).get("__class__", found.owner)
            above = cls.__mro__[cls.__mro__.index(home) + 1 :]
            function, calls = _without_super(function, home, len(above))
            todo += [(key, name, above) for key, name in calls.items() if key not in methods]
        methods[key] = found._replace(function=function)
        new = {name for each in reachable([function]) for name in names_in(each.__code__)} - known
        known |= new
        todo += [(name, name, cls.__mro__) for name in new]
    return methods, known


def editable(cls: type, methods: dict[str, Found]) -> Iterator[Reader]:
    """All that a notebook or a test could change about these methods of ``cls``."""
    names = {_name_in_class(key) for key in methods}
    for owner in cls.__mro__:
        if any(found.owner in owner.__mro__ for found in methods.values()):
            yield from (functools.partial(vars(owner).get, name) for name in names)
    originals = [found.original for found in methods.values()]
    for function in reachable(originals):
        if function in originals or not is_ours(function):
            yield functools.partial(getattr, function, "__code__")
        if not is_ours(function):
            yield functools.partial(getattr, function, "__defaults__")
            yield from readers(function).values()


def assigned_in(code: CodeType) -> Iterator[str]:
    """The attributes that some code assigns."""
    return (step.argval for step in dis.get_instructions(code) if step.opname == "STORE_ATTR")


def keep_source(function: Any) -> None:
    """Let a method that calls ``super()`` compile in a process that lacks its file or notebook."""
    function = getattr(function, "fget", function)
    if not isinstance(function, FunctionType) or "super" not in function.__code__.co_names:
        return
    code = function.__code__
    if _kept_source(function) is None:
        with contextlib.suppress(OSError, SyntaxError, TokenError):
            source = inspect.getsource(code)
            # After an edit to the file, those lines may hold something else.
            match ast.parse(f"if True:\n{textwrap.indent(source, ' ')}").body:
                case [ast.If(body=[ast.FunctionDef(name=code.co_name)])]:
                    vars(function)["_source"] = code, source


def _kept_source(function: FunctionType) -> str | None:
    code, source = vars(function).get("_source", (None, None))
    return source if code == function.__code__ else None


def _lookup(classes: tuple[type, ...], name: str) -> Found | None:
    for owner in classes:
        if name not in vars(owner) or hasattr(vars(owner)[name], "is_jit_entry"):
            continue
        member = vars(owner)[name]
        form = type(member) if isinstance(member, property | staticmethod) else object
        function = getattr(member, "fget", getattr(member, "__func__", member))
        plain = isinstance(function, FunctionType) and not isinstance(member, classmethod)
        return Found(function, function, owner, form) if plain else None
    return None


def _name_in_class(key: str) -> str:
    return key.rpartition(":")[2]


def _without_super(
    function: FunctionType, home: type, level: int
) -> tuple[FunctionType, dict[str, str]]:
    """``function`` with each ``super().name`` as an attribute of self, and the name for each.

    Args:
        home: The class in whose body it stands.
        level: Tells this ``super()`` apart from those of the other classes of the object.
    """
    keep_source(function)
    source = _kept_source(function)
    if source is None:
        return function, {}
    code = function.__code__
    # Inside a class of the same name, an attribute such as __last keeps its meaning.
    tree = ast.parse(f"class {home.__name__}:\n{textwrap.indent(source, ' ')}")
    ast.increment_lineno(tree, code.co_firstlineno - 2)
    calls = {}
    for node in ast.walk(tree):
        match node:
            case ast.Attribute(value=ast.Call(func=ast.Name(id="super")), attr=name):
                node.attr = f"super{level}:{name}"
                node.value = ast.copy_location(ast.Name(code.co_varnames[0], ast.Load()), node)
                calls[node.attr] = name
    body = _inner_code(compile(tree, code.co_filename, "exec"), home.__name__)
    scope = function.__globals__
    if set(code.co_freevars) - {"__class__"}:
        scope = scope | constants(function)
    plain = FunctionType(_inner_code(body, code.co_name), scope, None, function.__defaults__)
    plain.__qualname__ = function.__qualname__
    plain.__kwdefaults__ = function.__kwdefaults__
    return plain, calls


def _inner_code(code: CodeType, name: str) -> CodeType:
    inner = (each for each in code.co_consts if isinstance(each, CodeType))
    return next(each for each in inner if each.co_name == name)
