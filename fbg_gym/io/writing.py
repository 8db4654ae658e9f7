"""Writing files so that a failure never costs what was there."""

import contextlib
import os
import uuid
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

from fbg_gym.errors import InputError
from fbg_gym.strings import parse_path


def check_writable(path: str | os.PathLike[str]) -> Path:
    """Refuse a path that cannot become a file. Missing folders are no obstacle."""
    target = Path(os.path.expanduser(path))
    if target.is_dir():
        raise InputError(f"{target} is a folder; give the name of a file.")
    folder = next(parent for parent in target.absolute().parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise InputError(f"Cannot write {target}: {folder} is not a writable folder.")
    return target


def check_not_input(output: Path | None, inputs: Iterable[object]) -> None:
    """Refuse to write over a file that one of ``inputs`` names, as ``"table.csv:skip=1"`` does."""
    if output is None or not os.path.isfile(target := os.path.expanduser(output)):
        return
    for text in inputs:
        path = parse_path(text).name if isinstance(text, str) else ""
        if os.path.isfile(path) and os.path.samefile(path, target):
            raise InputError(f"{output} is an input, and would be overwritten; use another name.")


@contextlib.contextmanager
def atomic(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Open a file that takes the place of ``path`` only once it is completely written."""
    target = check_writable(path).resolve()
    if target.exists() and not target.is_file():  # A pipe or a device must not be replaced.
        with target.open("wb") as stream:
            yield stream
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def unused_stem(stem: str, suffixes: tuple[str, ...]) -> str:
    """``stem``, or ``stem-2`` and so on: the first for which no file with these suffixes exists."""
    name, number = stem, 1
    while any(Path(name + suffix).exists() for suffix in suffixes):
        number += 1
        name = f"{stem}-{number}"
    return name
