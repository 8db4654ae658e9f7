"""Finds the methods that compiled code reaches, and prepares them for the compiler."""

import ast
import contextlib
import dis
import inspect
import linecache
import random
import re
import textwrap
from collections.abc import Iterable, Iterator
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

import numpy as np
from numba.core.errors import TypingError
from numba.core.registry import cpu_target

from fbg_gym.callables import globals_of
from fbg_gym.kernels.cache import captured, names_in
from fbg_gym.kernels.llvm_pipeline import compile_part
from fbg_gym.kernels.routines import Routine

_MESSAGE = re.compile("⟦(.*?)⟧", re.DOTALL)
"""Marks our words inside the pages that numba wraps around them."""
_PLAINER = {
    r"Literal\[\w+\]\((.*?)\)": r"\1",
    r"has no _(\w+)\(Generator(?:, )?": r"has no rng.\1(",
    r"has no (?:array|npy)_": "has no ",
    r"Unknown attribute '(\w+)' of type Generator": r"numba has no rng.\1",
    r"Unknown attribute '(\w+)' of type Module\(<module '(.*?)'.*": r"numba has no \2.\1",
    "Unsupported context manager.*": "numba has no 'with'; set np.errstate around the whole run",
    "The use of yield in a closure.*": "put the generator expression in [ ] to make it a list",
    "Cannot capture the non-constant.*": "numba cannot pass this lambda on; write a loop",
    "format spec in f-strings.*": "numba has no format in an f-string; write print(x)",
}
"""Numba's words for common mishaps, and ours."""


class Found(NamedTuple):
    """A method, with the class that defines it and its ``Method.form``."""

    function: Any
    owner: type
    form: type


def reached(cls: type, names: Iterable[str]) -> tuple[dict[str, Found], set[str]]:
    """The methods of ``cls`` that code with these names may reach, and all the names in them."""
    methods: dict[str, Found] = {}
    known, todo = set(names), [(name, name, cls.__mro__) for name in names]
    while todo:
        key, name, classes = todo.pop()
        if (found := _lookup(classes, name)) is None:
            continue
        function = found.function
        if "super" in function.__code__.co_names:
            above = cls.__mro__[cls.__mro__.index(_home(found)) + 1 :]
            function, calls = _without_super(function, len(above))
            todo += [(key, name, above) for key, name in calls.items() if key not in methods]
        methods[key] = found._replace(function=function)
        new = {name for each in helpers(function) for name in names_in(each.__code__)} - known
        known |= new
        todo += [(name, name, cls.__mro__) for name in new]
    return methods, known


def helpers(function: FunctionType, seen: list[FunctionType] | None = None) -> list[FunctionType]:
    """``function`` and the functions that it calls by name, compiled or not."""
    seen = [] if seen is None else seen
    seen.append(function)
    for value in constants(function).values():
        value = getattr(value, "py_func", value)
        if isinstance(value, FunctionType) and value not in seen:
            helpers(value, seen)
    return seen


def constants(function: FunctionType) -> dict[str, Any]:
    """The globals and captured variables that ``function`` names. Compiling freezes them."""
    cells = zip(function.__code__.co_freevars, captured(function), strict=True)
    return globals_of(function) | dict(cells)


def assigned_in(code: CodeType) -> Iterator[str]:
    """The attributes that some code assigns."""
    return (step.argval for step in dis.get_instructions(code) if step.opname == "STORE_ATTR")


def keep_source(function: Any) -> None:
    """Let a method that calls ``super()`` compile in a process that lacks its file or notebook."""
    if isinstance(function, FunctionType) and "super" in function.__code__.co_names:
        with contextlib.suppress(OSError):
            vars(function).setdefault("_source", inspect.getsource(function))


def short_message(error: Exception) -> str | None:
    """What a :class:`CheckedRoutine` had to say about ``error``."""
    found = _MESSAGE.search(str(error))
    return found[1] if found else None


class CheckedRoutine(Routine):
    """A user's function. It checks its indices, may call plain functions, and explains failure."""

    def __init__(self, function: FunctionType) -> None:
        super().__init__(function, boundscheck=True, forceinline=True)
        self._busy = False

    def translate(self, arguments: tuple[Any, ...]) -> Any:
        function: Any = self.function
        if self._busy:
            raise TypingError("a function that calls itself cannot be compiled")
        self._busy = True
        try:
            _refuse_global_draws(function.__code__, constants(function))
            return compile_part(_with_compiled_helpers(function), arguments, self.options)
        except Exception as error:
            raise TypingError(f"⟦{short_message(error) or _explain(function, error)}⟧") from error
        finally:
            self._busy = False


def _lookup(classes: tuple[type, ...], name: str) -> Found | None:
    for owner in classes:
        if name in vars(owner):
            member = vars(owner)[name]
            form = type(member) if isinstance(member, property | staticmethod) else object
            function = getattr(member, "fget", getattr(member, "__func__", member))
            function = getattr(function, "_plain", function)
            plain = isinstance(function, FunctionType) and not isinstance(member, classmethod)
            return Found(function, owner, form) if plain else None
    return None


def _home(found: Found) -> type:
    """The class that ``super()`` starts above."""
    home: type = constants(found.function).get("__class__", found.owner)
    return home


def _without_super(function: FunctionType, level: int) -> tuple[FunctionType, dict[str, str]]:
    """``function`` with each ``super().name`` as ``self.key``, and the name for each key."""
    keep_source(function)
    if "_source" not in vars(function):
        return function, {}
    code, calls = function.__code__, {}
    tree: Any = ast.parse("if 1:\n" + textwrap.indent(vars(function)["_source"], " ")).body[0]
    ast.increment_lineno(tree, code.co_firstlineno - 2)
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute) and ast.unparse(node.value).startswith("super("):
            calls[f"super{level}_{node.attr}"], node.attr = node.attr, f"super{level}_{node.attr}"
            node.value = ast.copy_location(ast.Name(code.co_varnames[0], ast.Load()), node)
    module = compile(ast.Module(tree.body, []), code.co_filename, "exec")
    new = next(each for each in module.co_consts if getattr(each, "co_name", "") == code.co_name)
    scope = function.__globals__
    if set(code.co_freevars) - {"__class__"}:
        scope = scope | constants(function)
    plain = FunctionType(new, scope, None, function.__defaults__)
    plain.__qualname__ = function.__qualname__
    return plain, calls


def _with_compiled_helpers(function: FunctionType) -> FunctionType:
    """A copy of ``function`` in which each plain function that numba does not know is compiled."""
    cpu_target.typing_context.refresh()

    def known(value: Any) -> Any:
        if isinstance(value, FunctionType):
            try:
                cpu_target.typing_context.resolve_value_type(value)
            except ValueError:
                return CheckedRoutine(value)
        return value

    values = {name: known(value) for name, value in constants(function).items()}
    cells = tuple(CellType(values[name]) for name in function.__code__.co_freevars)
    scope = function.__globals__ | {n: values[n] for n in values if n in function.__globals__}
    copy = FunctionType(function.__code__, scope, None, function.__defaults__, cells)
    copy.__qualname__, copy.__kwdefaults__ = function.__qualname__, function.__kwdefaults__
    return copy


def _refuse_global_draws(code: CodeType, scope: dict[str, Any]) -> None:
    """Numba would swap ``np.random`` and ``random`` for generators that no seed reaches."""
    value: Any = None
    for step in dis.get_instructions(code):
        if isinstance(step.argval, CodeType):
            _refuse_global_draws(step.argval, scope)
        if step.opname in ("LOAD_ATTR", "LOAD_METHOD") and isinstance(value, ModuleType):
            value = getattr(value, step.argval, None)
        else:
            value = scope.get(step.argval) if step.opname in ("LOAD_GLOBAL", "LOAD_DEREF") else None
        if isinstance(getattr(value, "__self__", None), np.random.RandomState | random.Random):
            line = step.positions and step.positions.lineno
            raise TypingError(
                "no seed would repeat this draw; use the rng that reset gets, as in "
                f"self.rng.integers(n)\n, line {line}:"
            )


def _explain(function: FunctionType, error: Exception) -> str:
    """The user's line and the gist of what numba says about it."""
    code, text = function.__code__, re.sub(r"\x1b\[[0-9;]*m", "", str(error))
    own = {line for _, _, line in code.co_lines()}
    lines = [getattr(getattr(error, "loc", None), "line", None)]
    lines += map(int, re.findall(rf"{re.escape(code.co_filename)} \((\d+)\)", text))
    lines += map(int, re.findall(r", line (\d+):", text))
    line = next((line for line in lines if line and line in own), code.co_firstlineno)
    said = [each.strip() for each in text.splitlines() if each.strip()]
    gist = next((each for each in said if not each.startswith("Failed in")), type(error).__name__)
    if call := re.search(r">>> (.*)", text):
        gist = f"numba has no {call[1]}"
    elif isinstance(error, AttributeError | AssertionError):  # Numba's own slip says nothing.
        gist = "numba fails on this function. Run it without jit, where Python may say why"
    for theirs, ours in _PLAINER.items():
        gist = re.sub(theirs, ours, gist)
    gist = re.sub(r"_[0-9a-f]{16}\b", "", gist).rstrip(".")[:240]
    source = linecache.getline(code.co_filename, line).strip()
    where = f"{function.__qualname__} cannot be compiled at line {line} of {code.co_filename}"
    return f"{where}: {gist}." + f"\n    {source}" * bool(source)
