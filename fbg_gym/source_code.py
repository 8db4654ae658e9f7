"""Whose code a file is, and a hash of our own source."""

import functools
import hashlib
import os
import site
import sysconfig
from pathlib import Path

_SOURCE_SUFFIXES = (".py", ".toml", ".npz")
"""Code, and the recipes and weights that ship with it."""


def in_library(path: str | os.PathLike[str]) -> bool:
    """Whether a file belongs to Python or to an installed package."""
    if os.fspath(path).startswith("<frozen"):
        return True
    return os.path.realpath(path).startswith(_library_folders())


def is_ours(path: str | os.PathLike[str]) -> bool:
    """Whether a file is part of fbg_gym, which in a clone lies outside every library."""
    return Path(path).resolve().is_relative_to(Path(__file__).resolve().parent)


def source_files(*folders: Path) -> list[Path]:
    """The source files under these folders."""
    found = (path for folder in folders for path in sorted(folder.rglob("*")))
    return [path for path in found if path.suffix in _SOURCE_SUFFIXES]


@functools.cache
def source_digest(*folders: Path) -> str:
    """The SHA-256 hash of :func:`source_files`, as they were when it was first asked for.

    It is the same wherever the folders lie, and with either kind of line end.
    """
    contents = (path.read_bytes().replace(b"\r\n", b"\n") for path in source_files(*folders))
    hashes = sorted(hashlib.sha256(content).digest() for content in contents)
    return hashlib.sha256(b"".join(hashes)).hexdigest()


@functools.cache
def _library_folders() -> tuple[str, ...]:
    folders = [sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "purelib", "platlib")]
    # On Windows, site also lists the whole prefix, which may hold the user's own files.
    sites = [*site.getsitepackages(), site.getusersitepackages()]
    folders += [folder for folder in sites if folder.endswith("-packages")]
    return tuple(os.path.realpath(folder) + os.sep for folder in folders)
