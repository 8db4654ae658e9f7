"""The results folder. ``docs/formats.md`` describes its format.

A shard is written once, atomically, under the hash of its own bytes, and never changed. So
nobody needs a lock, damage always shows, and two writers can at worst do the same work twice.
"""

import contextlib
import hashlib
import json
import logging
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, NotRequired, TypedDict, cast

import numpy as np

from fbg_agents.engine.task import Run
from fbg_agents.results.archive import Format
from fbg_agents.results.problem import add_directions
from fbg_gym.errors import InputError
from fbg_gym.io.writing import atomic, check_outputs, check_writable

FORMAT = "fbg-gym sweep"
VERSION = 2
MANIFEST = "experiment.json"
EXPORTED = "exported.txt"
_SHARD = Format(FORMAT, VERSION, "shard")
_DAY = 86_400

log = logging.getLogger("fbg_agents.sweeps")


class StoredAgent(TypedDict):
    """One point of an agent's grid. Its runs are in ``runs/<key>``."""

    label: str
    agent: str
    parameters: dict[str, Any]
    key: str
    tuned: NotRequired[dict[str, Any]]


class StoredCell(TypedDict):
    """One point of a problem's grid."""

    label: str
    problem: str
    parameters: dict[str, Any]
    description: dict[str, Any]
    regret_kind: str
    notes: list[str]
    agents: list[StoredAgent]
    checkpoints: list[int]
    metrics: NotRequired[list[str]]


class Manifest(TypedDict):
    """All that is needed to read the runs, with no need to build a problem or an agent."""

    title: str
    baseline: str | None
    versions: dict[str, str]
    inputs: dict[str, str]
    base: NotRequired[str]
    configuration: dict[str, Any]
    seeds: list[int]
    cells: list[StoredCell]


class Failure(TypedDict):
    """Why some runs are missing."""

    key: str
    seeds: list[int]
    reason: str
    details: str


class Stored(NamedTuple):
    """The runs under one key by seed, the software that played them, and the damaged shards."""

    runs: dict[int, Run]
    versions: list[dict[str, str]]
    damaged: list[Path]


def file_hash(path: Path) -> str:
    """The SHA-256 hash of a file."""
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None


def read_manifest(path: Path) -> Manifest:
    """Read ``experiment.json``, or a file from ``history``."""
    try:
        stored = json.loads(path.read_bytes())
        if stored.pop("format") != FORMAT:
            raise ValueError("it has another format")
        if (version := stored.pop("version")) > VERSION:
            raise NewerFormatError(
                f"{path} has format version {version}, and this fbg-gym reads up to {VERSION}. "
                "Upgrade it."
            )
        if stored.pop("sha256") != _checksum(stored):
            raise ValueError("its checksum is wrong")
        if version == 1:
            for cell in stored["cells"]:
                add_directions(cell["description"])
    except NewerFormatError:
        raise
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(
            f"{path} does not describe an experiment's results, or is damaged ({error}). "
            "`fbg run` writes it, and keeps the runs that are there."
        ) from None
    return cast(Manifest, stored)


class NewerFormatError(InputError):
    """A later fbg-gym wrote the folder."""


class Folder:
    """A results folder, which need not exist yet."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def check(self) -> None:
        """Refuse a place that is not writable, holds something else, or has a later format."""
        check_writable(self.path / MANIFEST)
        held = {p.name for p in self.path.glob("*") if not p.name.startswith(".")}
        try:
            read_manifest(self.path / MANIFEST)
        except NewerFormatError:
            raise
        except InputError:
            if held - {"history"} and not held >= {"history", "runs"}:
                raise InputError(
                    f"{self.path} holds other files. Give the results a new or empty folder."
                ) from None

    def tidy(self) -> None:
        """Remove what killed runs left half written, once no live run can still be writing it."""
        for draft in self.path.glob("runs/*/.*.part"):
            with contextlib.suppress(OSError):
                if time.time() - draft.stat().st_mtime > _DAY:
                    draft.unlink()

    def check_not_inputs(self, outputs: Sequence[Path]) -> None:
        """Refuse to write over an input of any experiment that has used this folder.

        An input is known by its place, or by its contents if it or the folder has been moved.
        """
        places, hashes = [], set[str]()
        for file in self.path / MANIFEST, *self.path.glob("history/*.json"):
            with contextlib.suppress(InputError):
                manifest = read_manifest(file)
                base = self.path.resolve() / manifest.get("base", "..")
                places += [base / name for name in manifest["inputs"]]
                hashes.update(manifest["inputs"].values())
        for output in outputs:
            moved = output.is_file() and file_hash(output) in hashes
            check_outputs([output], [output] if moved else places)

    def export(self, files: Sequence[Path], folder: Path) -> None:
        """Copy ``files`` into ``folder``: all, or none if one would replace what is not ours."""
        targets, record = [folder.expanduser() / file.name for file in files], self.path / EXPORTED
        self.check_not_inputs(targets)
        ours = {*map(file_hash, files), *(record.read_text().split() if record.exists() else ())}
        for target in targets:
            if target.is_file() and file_hash(target) not in ours:
                raise InputError(
                    f"{target} is not as an export of these results left it, and would be "
                    "overwritten. Move it, or export to another folder."
                )
        with contextlib.suppress(OSError, InputError):  # The results may be read-only.
            _write(record, "\n".join(sorted(ours)).encode())
        for file, target in zip(files, targets, strict=True):
            _write(target, file.read_bytes())

    def write_manifest(self, manifest: Manifest) -> None:
        """Make ``manifest`` the current one. Every one stays in ``history``."""
        checksum = _checksum(manifest)
        stored = {"format": FORMAT, "version": VERSION, "sha256": checksum, **manifest}
        contents = _json(stored)
        history, ending = self.path / "history", f"-{checksum[:12]}.json"
        now = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
        _write(next(history.glob(f"*{ending}"), history / f"{now}{ending}"), contents)
        (self.path / "runs").mkdir(exist_ok=True)
        _write(self.path / MANIFEST, contents)

    def write_runs(self, key: str, runs: Mapping[int, Run], software: Mapping[str, str]) -> None:
        """Add a shard, or several if the runs' metrics differ in shape."""
        alike: dict[tuple[Any, ...], dict[int, Run]] = {}
        for seed, run in runs.items():
            shapes = tuple((name, np.shape(values)) for name, values in run.metrics.items())
            alike.setdefault(shapes, {})[seed] = run
        for shapes, group in alike.items():
            names = [name for name, _ in shapes]
            notes = [run.notes for run in group.values()]
            header = {"key": key, "seeds": list(group), "notes": notes, "versions": software}
            arrays = {"regret": np.array([run.regret for run in group.values()], np.float64)}
            for i, name in enumerate(names):
                arrays[f"metric{i}"] = np.array([run.metrics[name] for run in group.values()])
            digests = [run.digest for run in group.values()]
            contents = _SHARD.encode({**header, "metrics": names, "digests": digests}, arrays)
            digest = hashlib.sha256(contents).hexdigest()[:16]
            _write(self.path / "runs" / key / f"{min(group)}-{digest}.npz", contents)

    def has_runs(self, key: str) -> bool:
        """Whether anything has ever been stored under ``key``."""
        return (self.path / "runs" / key).is_dir()

    def read_runs(self, key: str, first_shard: bool = False) -> Stored:
        """Read every sound shard under ``key``, or only the first."""
        stored = Stored({}, [], [])
        for path in sorted((self.path / "runs" / key).glob("[0-9]*.npz")):
            try:
                runs, software = _read_shard(path, key)
            except (OSError, ValueError):
                stored.damaged.append(path)
                continue
            for seed, run in runs.items():
                stored.runs.setdefault(seed, run)
            stored.versions.append(software)
            if first_shard:
                break
        return stored

    def set_aside(self, shard: Path) -> None:
        """Keep a damaged shard, under a name that is no longer read."""
        with contextlib.suppress(OSError):
            shard.replace(shard.with_suffix(".damaged"))

    def write_failures(self, failures: Sequence[Failure]) -> None:
        """Record the failures of the latest run, if there is room."""
        path = self.path / "failures.json"
        with contextlib.suppress(OSError, InputError):
            path.unlink(missing_ok=True)
            if failures:
                _write(path, _json({"format": FORMAT, "version": VERSION, "failures": failures}))

    def read_failures(self) -> list[Failure]:
        """The failures of the latest run. They only explain, so a damaged list counts as none."""
        try:
            listed = json.loads((self.path / "failures.json").read_bytes())["failures"]
            return [Failure(**failure) for failure in listed]  # type: ignore[typeddict-item]
        except (OSError, ValueError, KeyError, TypeError):
            return []


def _read_shard(path: Path, key: str) -> tuple[dict[int, Run], dict[str, str]]:
    contents = path.read_bytes()
    if hashlib.sha256(contents).hexdigest()[:16] not in path.name:
        raise ValueError("its bytes changed")
    with _SHARD.open(path, contents) as (header, arrays):
        if header["key"] != key:
            raise ValueError("it belongs elsewhere")
        metrics = {name: arrays[f"metric{i}"] for i, name in enumerate(header.get("metrics", ()))}
        seeds = header["seeds"]
        digests = header["digests"] if header["version"] > 1 else [None] * len(seeds)
        runs = {}
        for i, (seed, notes) in enumerate(zip(seeds, header["notes"], strict=True)):
            measured = {name: values[i] for name, values in metrics.items()}
            runs[seed] = Run(arrays["regret"][i], tuple(notes), measured, digests[i])
        return runs, header["versions"]


def _checksum(manifest: Mapping[str, Any]) -> str:
    return hashlib.sha256(json.dumps(manifest, sort_keys=True).encode()).hexdigest()


def _json(value: Any) -> bytes:
    return json.dumps(value, indent=1, allow_nan=False).encode() + b"\n"


def _write(path: Path, contents: bytes) -> None:
    with contextlib.suppress(OSError):
        if path.read_bytes() == contents:
            return
    with atomic(path) as file:
        file.write(contents)
