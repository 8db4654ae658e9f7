"""The files that an experiment names: found beside it, hashed, and carried to workers."""

import hashlib
import os
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gymnasium as gym

from fbg_agents.engine.task import Task
from fbg_agents.experiments.user_code import Loaded, load_file
from fbg_agents.sweeps.folder import file_hash
from fbg_gym.errors import InputError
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


class Inputs:
    """Keeps the SHA-256 hash of each file that an experiment reads."""

    def __init__(self, base: Path) -> None:
        self.base = base
        self._hashes: dict[Path, str] = {}
        self._contents: dict[Path, bytes] = {}
        self._modules: dict[Path, Loaded] = {}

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
            self._hashes[path] = file_hash(path)
        return self._hashes[path] + "".join(path.suffixes[-2:])

    def listing(self) -> dict[str, str]:
        """The hash of each file, after a check that none changed while it was in use."""
        for path, digest in self._hashes.items():
            if file_hash(path) != digest:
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

    def load(self, path: Path) -> Loaded:
        """Run a Python file, once."""
        if path not in self._modules:
            self._modules[path] = loaded = load_file(path)
            for file, source in loaded.sources.items():
                self._hashes[file] = hashlib.sha256(source).hexdigest()
        return self._modules[path]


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
