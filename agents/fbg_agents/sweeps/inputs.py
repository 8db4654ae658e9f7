"""The files that an experiment names: found beside it, hashed, and carried to workers."""

import hashlib
import os
import tempfile
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gymnasium as gym

from fbg_agents.engine.task import Task
from fbg_agents.experiments.packing import pack
from fbg_agents.experiments.user_code import Loaded, load_file, load_functions
from fbg_agents.sweeps.folder import file_hash
from fbg_agents.sweeps.identity import Digests
from fbg_agents.sweeps.own_code import PACKAGES
from fbg_gym.errors import InputError
from fbg_gym.graphs.convert import GRAPH_FAMILIES
from fbg_gym.io.files import InputFile
from fbg_gym.io.files_read import files_read
from fbg_gym.io.named_files import leading_files
from fbg_gym.io.sharing import Cache, by_value, sharing
from fbg_gym.losses.convert import LOSS_FAMILIES
from fbg_gym.source_code import in_library
from fbg_gym.strings import parse_value

_FILE_OPTIONS: dict[str, Mapping[str, Any]] = {
    "graph": GRAPH_FAMILIES,
    "losses": LOSS_FAMILIES,
    "valuations": {},
    "bids": {},
    "network": {},
    "data": {},
}
"""Options whose text is a path unless it starts with one of these names."""
_NOT_DATA = (*PACKAGES, "/proc", "/sys", "/dev", "/etc", "/usr/lib", "/usr/share")


def swap_files(option: str, value: Any, base: Path, swap: Callable[[Path], str]) -> Any:
    """Replace each path in an option's value, as in ``"table.csv:rewards=true"``, by ``swap``."""
    if isinstance(value, list | tuple) and any(isinstance(v, str | os.PathLike) for v in value):
        return [swap_files(option, item, base, swap) for item in value]
    if isinstance(value, os.PathLike):
        return swap(base / os.path.expanduser(value))
    if not isinstance(value, str):
        return value
    head = value.partition(":")[0]
    if head.strip() in _FILE_OPTIONS.get(option, ()):
        return value
    for path, rest in leading_files(value, base):
        if option in _FILE_OPTIONS or _looks_like_path(value.removesuffix(rest)):
            return swap(path) + rest
    # Left as it is, a missing file would be looked for in the working directory.
    if option in _FILE_OPTIONS or _looks_like_path(head):
        elsewhere = any(leading_files(value))
        if elsewhere or (option in _FILE_OPTIONS and _looks_like_path(head)):
            InputFile(base / os.path.expanduser(head))  # Raises the error for a missing file.
    return value


def _looks_like_path(text: str) -> bool:
    return any(mark in text for mark in "./\\") and isinstance(parse_value(text), str)


class Inputs:
    """Hashes all that an experiment takes in: files, objects and code. Each is hashed once."""

    def __init__(self, base: Path) -> None:
        self.base = base
        self.digests = Digests()
        self._hashes: dict[Path, str] = {}
        self._stamps: dict[Path, tuple[int, int]] = {}
        self._contents: dict[Path, bytes] = {}
        self._modules: dict[Path, Loaded] = {}

    def digest(self, value: Any) -> str:
        """The digest of an object and of the user's code in it. It must be fit for a worker."""
        try:
            digest = self.digests.of(value)
            pack(value)
        except Exception as error:
            raise InputError(
                f"It cannot be sent to a worker ({error}). Keep open files, locks and the like out "
                "of it, and out of the globals that it uses."
            ) from error
        return digest

    def with_functions(self, options: Mapping[str, Any]) -> dict[str, Any]:
        """The options with the function that each ``file.py:function`` names."""
        return load_functions(options, self.base, self.load)

    def located(self, options: Mapping[str, Any]) -> dict[str, Any]:
        """The options with absolute paths."""
        return {key: swap_files(key, value, self.base, str) for key, value in options.items()}

    def hashed(self, options: Mapping[str, Any]) -> dict[str, Any]:
        """The options with each path replaced by the file's hash and its suffixes."""
        return {key: swap_files(key, options[key], self.base, self.hash) for key in sorted(options)}

    def hash(self, path: Path) -> str:
        """A file's hash with its suffixes, which decide how it is read."""
        if path not in self._hashes:
            if not path.is_file():
                InputFile(path)  # Raises the error for a missing file, with a near match.
            self._stamps[path] = _stamp(path)
            self._hashes[path] = file_hash(path)
        return self._hashes[path] + "".join(path.suffixes[-2:])

    def hashes_of_data(self, opened: Iterable[str]) -> list[str]:
        """The hashes of the user's data among these files."""
        return sorted({self.hash(path) for path in map(Path, opened) if _is_data(path)})

    def listing(self) -> dict[str, str]:
        """The hash of each file, after a check that none changed while it was in use."""
        for path, stamp in self._stamps.items():
            if not path.is_file() or _stamp(path) != stamp:
                raise InputError(f"{path} changed while it was being read; run again.")
        return {
            (p.relative_to(self.base) if p.is_relative_to(self.base) else p).as_posix(): digest
            for p, digest in self._hashes.items()
        }

    def portable(self, task: Task, cache: Cache) -> Task:
        """The task with its inputs inside, for a player that makes its own envs.

        What the making of its game left on ``cache`` travels as it is, and other files as bytes.
        """
        files: dict[str, tuple[str, bytes]] = {}
        cache = by_value(cache)
        read = {text for kept in cache.values() for text in kept.arguments if isinstance(text, str)}

        def carry(path: Path) -> str:
            if path not in self._contents:
                self._contents[path] = path.read_bytes()
            name = f"<{self.hash(path)}>"
            files[name] = path.name, self._contents[path]
            return name

        carried = {
            key: swap_files(key, value, self.base, carry)
            for key, value in task.env_kwargs.items()
            if not (isinstance(value, str) and value in read)
        }
        return _Portable(**vars(task), carried=carried if files else {}, files=files, cache=cache)

    def load(self, path: Path) -> Loaded:
        """Run a Python file, once."""
        if path not in self._modules:
            with files_read() as read:
                self._modules[path] = loaded = load_file(path)
            self.hashes_of_data(read)  # To list them. What they gave counts among its globals.
            for file, source in loaded.sources.items():
                self._hashes[file] = hashlib.sha256(source).hexdigest()
        return self._modules[path]


@dataclass(frozen=True)
class _Portable(Task):
    """A task that carries its input files, so that a worker needs no shared disk."""

    carried: Mapping[str, Any]
    files: Mapping[str, tuple[str, bytes]]
    cache: Cache

    def make_env(self, **changes: Any) -> gym.Env[Any, Any]:
        with tempfile.TemporaryDirectory(prefix="fbg-") as folder, sharing(dict(self.cache)):
            paths = {}
            for i, (stand_in, (name, contents)) in enumerate(self.files.items()):
                paths[stand_in] = path = Path(folder, str(i), name)
                path.parent.mkdir()
                path.write_bytes(contents)
            options = {key: _restored(value, paths) for key, value in self.carried.items()}
            return super().make_env(**{**options, **changes})


def _restored(value: Any, paths: Mapping[str, Path]) -> Any:
    if isinstance(value, list):
        return [_restored(item, paths) for item in value]
    for stand_in, path in paths.items() if isinstance(value, str) else ():
        value = value.replace(stand_in, str(path))
    return value


def _stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_mtime_ns, status.st_size


def _is_data(path: Path) -> bool:
    """Whether a file that was opened is an input: not code, a cache or part of the system."""
    return (
        path.suffix not in (".py", ".pyc", ".nbi", ".nbc")
        and not {"__pycache__", ".cache", ".config"}.intersection(path.parts)
        and not any(path.is_relative_to(root) for root in _NOT_DATA)
        and not in_library(path)
        and path.is_file()
    )
