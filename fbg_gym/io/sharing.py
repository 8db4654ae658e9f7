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


class Entry(NamedTuple):
    """What a call gave, and the files that it read. Its arguments stay, so that their ids do."""

    result: Any
    arguments: tuple[Any, ...]
    files: set[str]


Cache = dict[Hashable, Entry]
"""The results of :func:`shared` functions."""
_caches: ContextVar[tuple[Cache, Cache] | None] = ContextVar("caches", default=None)


@contextlib.contextmanager
def sharing(cache: Cache) -> Iterator[Cache]:
    """Within the block, :func:`shared` functions cache their results in ``cache``.

    Yields:
        The entries that the block uses.
    """
    used: Cache = {}
    token = _caches.set((cache, used))
    try:
        yield used
    finally:
        _caches.reset(token)


def shared(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Mark a function whose result nobody changes. Outside :func:`sharing` it is simply called.

    Text, paths, numbers and tuples of them count by value, and other arguments by identity.
    """

    @functools.wraps(function)
    def reuse(*values: Arguments.args, **options: Arguments.kwargs) -> Result:
        if (caches := _caches.get()) is None:
            return function(*values, **options)
        cache, used = caches
        arguments = (*values, *options.items())
        key = function.__module__, function.__qualname__, _key(arguments)
        if key not in cache:
            with files_read() as files:
                cache[key] = Entry(function(*values, **options), arguments, files)
        entry = used[key] = cache[key]
        note_read(entry.files)
        return entry.result  # type: ignore[no-any-return]

    return reuse


def by_value(cache: Cache) -> Cache:
    """The cache entries that can be sent to a worker: those whose arguments are plain values."""
    return {key: entry for key, entry in cache.items() if _is_plain(entry.arguments)}


def _key(value: Any) -> Hashable:
    if isinstance(value, tuple):
        return tuple(map(_key, value))
    return repr(value) if _is_plain(value) else id(value)


def _is_plain(value: Any) -> bool:
    if isinstance(value, tuple):
        return all(map(_is_plain, value))
    return value is None or isinstance(value, str | int | float | os.PathLike)
