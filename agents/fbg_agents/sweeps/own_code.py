"""Hashes of fbg-gym's own source. In a clone it changes while the version number stays."""

import ast
import functools
import hashlib
import sys
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

import fbg_gym
from fbg_agents.experiments.user_code import LOADED_AT
from fbg_gym.errors import InputError

GAMES = Path(fbg_gym.__file__).parent
AGENTS = Path(__file__).parents[1]


class OwnCode:
    """Hashes the source behind some of our modules: all of fbg_gym, and what they import.

    So an edit to one agent spares the stored runs of those that do not use it.
    """

    def __init__(self) -> None:
        self._known: dict[frozenset[str], str] = {}

    def digest(self, modules: Iterable[str]) -> str:
        """One hash for these modules of fbg_agents.

        Raises:
            InputError: A file has changed since this process started, so other code is running.
        """
        roots = frozenset(modules)
        if roots not in self._known:
            files = _reached(roots)
            weights = {data for folder in {f.parent for f in files} for data in _weights(folder)}
            used = [*sorted(files | weights), *sorted(GAMES.rglob("*.py"))]
            for file in used:
                if LOADED_AT < file.stat().st_mtime <= time.time():
                    raise InputError(
                        f"{file} has changed since fbg-gym was imported. Restart Python, so that "
                        "the runs are stored under the code that plays them."
                    )
            self._known[roots] = _digest(used)
        return self._known[roots]


@functools.cache
def software() -> str:
    """What a worker must have in common with the process that sends it jobs."""
    code = _digest(sorted(file for root in (GAMES, AGENTS) for file in root.rglob("*.py")))
    python = f"Python {sys.version_info.major}.{sys.version_info.minor}"
    return f"fbg-gym {fbg_gym.__version__} (source {code[:8]}) on {python}"


def _digest(files: Iterable[Path]) -> str:
    return hashlib.sha256(b"".join(sorted(map(_hash, files)))).hexdigest()


@functools.cache
def _hash(file: Path) -> bytes:
    return hashlib.sha256(file.read_bytes().replace(b"\r\n", b"\n")).digest()


def _weights(folder: Path) -> Iterator[Path]:
    return folder.glob("*/*.npz")


def _reached(modules: Iterable[str]) -> set[Path]:
    found: set[Path] = set()
    waiting = [file for module in modules if (file := _file(module))]
    while waiting:
        if (file := waiting.pop()) not in found:
            found.add(file)
            waiting += _imported(file)
    return found


@functools.cache
def _imported(file: Path) -> list[Path]:
    """The files of fbg_agents that this one imports, inside functions too."""
    found = []
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import):
            found += [_file(alias.name) for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module:
            found += [_file(f"{node.module}.{a.name}") or _file(node.module) for a in node.names]
    return [file for file in found if file]


def _file(module: str) -> Path | None:
    package, *parts = module.split(".")
    place = AGENTS.joinpath(*parts)
    # Listed, not looked up: on some disks the name UCB would find the file ucb.py.
    files = place / "__init__.py", place.with_suffix(".py")
    return next((f for f in files if package == "fbg_agents" and str(f) in _sources()), None)


@functools.cache
def _sources() -> set[str]:
    return set(map(str, AGENTS.rglob("*.py")))
