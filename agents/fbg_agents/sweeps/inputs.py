"""The files that an experiment names: found beside it, hashed, and carried to workers."""

import contextlib
import hashlib
import os
import sys
import tempfile
import traceback
import types
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gymnasium as gym

from fbg_agents.core.agent import Agent
from fbg_agents.engine.players import Player
from fbg_agents.engine.task import Task
from fbg_agents.mdp.agent import MDPAgent
from fbg_agents.sweeps.identity import is_installed
from fbg_gym.errors import InputError, unknown
from fbg_gym.graphs.convert import GRAPH_FAMILIES
from fbg_gym.io.files import InputFile
from fbg_gym.losses.convert import LOSS_FAMILIES
from fbg_gym.strings import parse_value

_FILE_OPTIONS: dict[str, Mapping[str, Any]] = {
    "graph": GRAPH_FAMILIES,
    "losses": LOSS_FAMILIES,
    "valuations": {},
    "bids": {},
}
"""Options whose text is a path unless it starts with one of these names."""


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
    cuts = [len(value), *(i for i, mark in enumerate(value) if mark == ":")]
    for cut in cuts:
        path = base / os.path.expanduser(value[:cut])
        if (option in _FILE_OPTIONS or _looks_like_path(value[:cut])) and os.path.isfile(path):
            return swap(path) + value[cut:]
    # Left as it is, a missing file would be looked for in the working directory.
    if option in _FILE_OPTIONS or _looks_like_path(head):
        elsewhere = any(os.path.isfile(value[:cut]) for cut in cuts)
        if elsewhere or (option in _FILE_OPTIONS and _looks_like_path(head)):
            InputFile(base / os.path.expanduser(head))
    return value


def _looks_like_path(text: str) -> bool:
    return any(mark in text for mark in "./\\") and isinstance(parse_value(text), str)


def _may_play(value: Any) -> bool:
    return isinstance(value, type | Agent | MDPAgent | Player) or hasattr(type(value), "predict")


class Inputs:
    """Keeps the SHA-256 hash of each file that an experiment reads."""

    def __init__(self, base: Path) -> None:
        self.base = base
        self._hashes: dict[Path, str] = {}
        self._contents: dict[Path, bytes] = {}
        self._modules: dict[Path, tuple[types.ModuleType, list[str]]] = {}

    def located(self, options: Mapping[str, Any]) -> dict[str, Any]:
        """The options with absolute paths."""
        return {key: swap_files(key, value, self.base, str) for key, value in options.items()}

    def hashed(self, options: Mapping[str, Any]) -> dict[str, Any]:
        """The options with each path replaced by the file's hash and its telling suffixes."""
        return {key: swap_files(key, options[key], self.base, self.hash) for key in sorted(options)}

    def hash(self, path: Path) -> str:
        """What stands for a file, wherever it lies."""
        if path not in self._hashes:
            if not path.is_file():
                InputFile(path)  # It words the error, with a near match.
            self._hashes[path] = _sha256(path)
        return self._hashes[path] + "".join(path.suffixes[-2:])

    def listing(self) -> dict[str, str]:
        """The hash of each file, after a check that none changed while it was in use."""
        for path, digest in self._hashes.items():
            if _sha256(path) != digest:
                raise InputError(f"{path} changed while it was being read; run again.")
        return {
            (p.relative_to(self.base) if p.is_relative_to(self.base) else p).as_posix(): digest
            for p, digest in self._hashes.items()
        }

    def portable(self, task: Task) -> Task:
        """The task with its files inside, for a player that makes its own envs."""
        files: dict[str, tuple[str, bytes]] = {}

        def carry(path: Path) -> str:
            if path not in self._contents:
                self._contents[path] = path.read_bytes()
            name = f"<{self.hash(path)}>"
            files[name] = path.name, self._contents[path]
            return name

        kwargs = task.env_kwargs
        carried = {key: swap_files(key, value, self.base, carry) for key, value in kwargs.items()}
        return _Portable(**vars(task), carried=carried, files=files) if files else task

    def load_class(self, path: Path, name: str) -> tuple[Any, list[str]]:
        """A class or a built agent from a file, with the hashes of it and its neighbours."""
        if path not in self._modules:
            hashes = [self.hash(path)]
            with _neighbours(path.parent) as imported:
                module = _execute(path)
            self._modules[path] = module, hashes + sorted(map(self.hash, imported))
        module, hashes = self._modules[path]
        classes = {key: value for key, value in vars(module).items() if _may_play(value)}
        if name not in classes:
            raise unknown(f"class or agent in {path.name}:", name, classes)
        return classes[name], hashes


@dataclass(frozen=True)
class _Portable(Task):
    carried: Mapping[str, Any]
    files: Mapping[str, tuple[str, bytes]]

    def make_env(self, **changes: Any) -> gym.Env[Any, Any]:
        with tempfile.TemporaryDirectory(prefix="fbg-") as folder:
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


def _sha256(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None


@contextlib.contextmanager
def _neighbours(folder: Path) -> Iterator[list[Path]]:
    """Allow imports from ``folder``. Then list them, and forget them, so that edits are seen."""
    imported: list[Path] = []
    before, no_bytecode = set(sys.modules), sys.dont_write_bytecode
    sys.path.insert(0, str(folder))
    sys.path_importer_cache.pop(str(folder), None)
    sys.dont_write_bytecode = True
    try:
        yield imported
    finally:
        sys.dont_write_bytecode = no_bytecode
        for name in [name for name in sys.modules.keys() - before if not is_installed(name)]:
            file = getattr(sys.modules[name], "__file__", None)
            if file and Path(file).is_relative_to(folder):
                imported.append(Path(file))
            if not file or Path(file).is_relative_to(folder):  # A namespace package has no file.
                del sys.modules[name]
        sys.path.remove(str(folder))


def _execute(path: Path) -> types.ModuleType:
    module = types.ModuleType(f"_fbg_agent_{path.stem}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module  # Dataclasses look their module up.
    try:
        exec(compile(path.read_bytes(), str(path), "exec"), vars(module))
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f", line {frame.lineno}" for frame in frames if frame.filename == str(path)]
        where = path.name + "".join(lines[-1:])
        raise InputError(f"{where} raised {type(error).__name__}: {error}") from error
    finally:
        del sys.modules[module.__name__]
    return module
