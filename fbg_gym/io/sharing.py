"""Lets many envs be made from the same files, with each file read once and held once."""

import contextlib
import functools
import os
from collections.abc import Callable, Hashable, Iterator
from contextvars import ContextVar
from typing import Any, NamedTuple, ParamSpec, TypeVar

from fbg_gym.io.files_read import files_read, note_read

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class Kept(NamedTuple):
    """What a call gave, and the files that it read. Its arguments stay, so that their ids do."""

    result: Any
    arguments: tuple[Any, ...]
    files: set[str]


Shelf = dict[Hashable, Kept]
_shelves: ContextVar[tuple[Shelf, Shelf] | None] = ContextVar("shelves", default=None)


@contextlib.contextmanager
def sharing(shelf: Shelf) -> Iterator[Shelf]:
    """Within the block, :func:`shared` functions keep their results on ``shelf``, and reuse them.

    Yields:
        The part of the shelf that the block uses.
    """
    used: Shelf = {}
    token = _shelves.set((shelf, used))
    try:
        yield used
    finally:
        _shelves.reset(token)


def shared(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Mark a function whose result nobody changes. Outside :func:`sharing` it is simply called.

    Text, paths, numbers and tuples of them count by value, and other arguments by identity.
    """

    @functools.wraps(function)
    def reuse(*values: Arguments.args, **options: Arguments.kwargs) -> Result:
        if (shelves := _shelves.get()) is None:
            return function(*values, **options)
        (shelf, used), arguments = shelves, (*values, *options.items())
        key = function.__module__, function.__qualname__, _key(arguments)
        if key not in shelf:
            with files_read() as files:
                shelf[key] = Kept(function(*values, **options), arguments, files)
        kept = used[key] = shelf[key]
        note_read(kept.files)
        return kept.result  # type: ignore[no-any-return]

    return reuse


def by_value(shelf: Shelf) -> Shelf:
    """The part of a shelf that means the same in another process."""
    return {key: kept for key, kept in shelf.items() if _is_plain(kept.arguments)}


def _key(value: Any) -> Hashable:
    if isinstance(value, tuple):
        return tuple(map(_key, value))
    return repr(value) if _is_plain(value) else id(value)


def _is_plain(value: Any) -> bool:
    if isinstance(value, tuple):
        return all(map(_is_plain, value))
    return value is None or isinstance(value, str | int | float | os.PathLike)
