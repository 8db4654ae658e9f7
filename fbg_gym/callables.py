"""The functions that users give: checked before round 1, and copied for each episode."""

import contextlib
import copy
import dis
import functools
import gc
import inspect
import logging
import os
import site
import sysconfig
from collections.abc import Callable, Iterator
from types import CellType, CodeType, FunctionType, GeneratorType, ModuleType
from typing import Any

import numpy as np

from fbg_gym.errors import InputError

_TRIAL_ROUNDS = 16
_BY_NAME = "LOAD_GLOBAL", "STORE_GLOBAL", "LOAD_NAME"
_LIBRARIES = (
    sysconfig.get_path("stdlib"),
    *site.getsitepackages(),
    site.getusersitepackages(),
    os.path.dirname(__file__) + os.sep,
    "<frozen",
)


def check_arguments(what: str, function: Any, names: tuple[str, ...], fix: str = "") -> None:
    """Refuse a ``function`` that cannot be called with the positional arguments ``names``."""
    wanted = f"{what} must take ({', '.join(names)})"
    if not callable(function):
        raise InputError(f"{wanted}, but {function!r} cannot be called.")
    try:
        signature = inspect.signature(function)
    except ValueError:  # A built-in that does not tell.
        return
    try:
        signature.bind(*names)
    except TypeError:
        raise InputError(f"{wanted}, but it takes {signature}.{fix}") from None


def globals_of(function: FunctionType) -> dict[str, Any]:
    """The globals that ``function`` uses. ``self.count`` is no use of a global ``count``."""
    space = function.__globals__
    return {name: space[name] for name in _global_names(function.__code__) if name in space}


@functools.lru_cache(4096)
def _global_names(code: CodeType) -> list[str]:
    names = [step.argval for step in dis.get_instructions(code) if step.opname in _BY_NAME]
    inner = (each for each in code.co_consts if isinstance(each, CodeType))
    return names + [name for each in inner for name in _global_names(each)]


def snapshot(function: Any) -> Any:
    """A callable object as it is now, which later changes to it do not reach."""
    try:
        return copy.deepcopy(function)
    except TypeError as error:
        raise InputError(
            f"{function!r} cannot be copied ({error}), and each episode needs a fresh copy. Keep "
            "lists or arrays in it, in place of generators, open files and locks."
        ) from None


def fresh_copy(what: str, function: Any) -> Any:
    """A copy that shares no state with ``function``, so that every episode starts alike.

    ``copy.deepcopy`` passes functions by, so the user's are copied here, with what their closures,
    defaults and globals hold.
    """
    memo: dict[int, Any] = {}
    spaces: dict[int, dict[str, Any]] = {}
    originals = list(_users_functions(what, function))
    for old in originals:
        for cell in old.__closure__ or ():
            memo.setdefault(id(cell), CellType())
        space = spaces.setdefault(id(old.__globals__), dict(old.__globals__))
        cells = tuple(memo[id(cell)] for cell in old.__closure__ or ())
        memo[id(old)] = FunctionType(old.__code__, space, old.__name__, None, cells)

    def copied(value: Any) -> Any:
        size = len(memo)
        try:
            return copy.deepcopy(value, memo)
        except Exception:  # A module, a lock or an open file is shared; half-made copies go.
            while len(memo) > size:
                memo.popitem()
            return value

    for old in originals:
        new = memo[id(old)]
        new.__defaults__ = copied(old.__defaults__)
        new.__kwdefaults__ = copied(old.__kwdefaults__)
        new.__dict__ = copied(old.__dict__)
        new.__globals__.update({name: copied(value) for name, value in _globals(old).items()})
        for cell in old.__closure__ or ():
            with contextlib.suppress(ValueError):  # A variable that has no value yet.
                memo[id(cell)].cell_contents = copied(cell.cell_contents)
    return copied(function)


def check_repeatable(what: str, function: Any, play: Callable[[Any, int, Any], object]) -> None:
    """Refuse a function of which two fresh copies differ in their first rounds.

    That betrays state that no copy reaches: NumPy's global generator, a class attribute, a file.
    ``play(function, t, rng)`` gives round t in a form that can be compared.
    """
    runs: list[list[object]] = [[], []]
    for rounds in runs:
        own = fresh_copy(what, function)
        rng = np.random.default_rng(0)
        with contextlib.suppress(Exception):  # The episode reports it, if it comes to that round.
            for t in range(1, _TRIAL_ROUNDS + 1):
                rounds.append(play(own, t, rng))
    if runs[0] != runs[1]:
        raise InputError(
            f"{what} gave two different sequences from the same seed, so agents would not face the "
            "same problem. Draw from the rng that it is given, and keep any state in its closure "
            "or in the attributes of a callable object."
        )


def _users_functions(what: str, root: Any) -> Iterator[FunctionType]:
    """The functions outside libraries that ``root`` is or holds."""
    seen, stack = {}, [root]
    while stack:
        item = stack.pop()
        if id(item) in seen or isinstance(item, type | ModuleType | str | int | float):
            continue
        seen[id(item)] = item
        if isinstance(item, GeneratorType):
            raise InputError(
                f"{what} draws on the generator {item.__name__!r}, which cannot start again for "
                "the next agent. Make a list or an array of it, and index that by t."
            )
        if not isinstance(item, FunctionType):
            compiled = callable(item) and hasattr(item, "py_func")
            stack += () if compiled or isinstance(item, logging.Logger) else gc.get_referents(item)
        elif item.__closure__ or not item.__code__.co_filename.startswith(_LIBRARIES):
            yield item
            stack += [item.__closure__, item.__defaults__, item.__kwdefaults__, item.__dict__]
            stack += _globals(item).values()


def _globals(function: FunctionType) -> dict[str, Any]:
    """The globals that the user's function names. A library's are its own affair."""
    return {} if function.__code__.co_filename.startswith(_LIBRARIES) else globals_of(function)
