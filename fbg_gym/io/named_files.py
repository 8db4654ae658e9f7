"""The files that options name, in string forms such as ``"table.csv:rewards=true"``."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path


def named_files(value: object) -> Iterator[Path]:
    """Each existing file that stands in ``value``, which may nest lists and dicts.

    A string can name several, as ``"mine.py:Agent:prior=prior.csv"`` names two.
    """
    if isinstance(value, Mapping):
        value = [value[key] for key in sorted(value, key=str)]
    if isinstance(value, list | tuple):
        for item in value:
            yield from named_files(item)
    elif isinstance(value, str | os.PathLike):
        text = str(os.fspath(value))
        for start in [0, *(mark.end() for mark in re.finditer("=", text))]:
            yield from (path for path, _ in leading_files(text[start:].lstrip(), marks=":,"))


def leading_files(text: str, base: Path = Path(), marks: str = ":") -> Iterator[tuple[Path, str]]:
    """Each existing file with which ``text`` can be read to start, and the rest of the text.

    A path may hold ``marks`` of its own, so each one is tried as its end: first none, then from
    the left.
    """
    for end in [len(text), *(i for i, mark in enumerate(text) if mark in marks)]:
        path = base / os.path.expanduser(text[:end].rstrip())
        if os.path.isfile(path):
            yield path, text[end:]
