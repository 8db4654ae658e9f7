"""Writing files so that nothing is lost: no input, no other output, and nothing to a failure.

A command checks each output before its work with :func:`check_outputs`, takes default names from
:func:`claimed_stem`, and writes through :func:`atomic`.
"""

import contextlib
import glob
import itertools
import os
import platform
import shutil
import uuid
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

from fbg_gym.errors import InputError
from fbg_gym.io.files_read import files_read, read_so_far
from fbg_gym.io.named_files import named_files

FilePath = str | os.PathLike[str]


def check_writable(path: FilePath) -> Path:
    """Refuse a path that cannot become a file. Missing folders are no obstacle."""
    target = Path(os.path.expanduser(path))
    if target.is_dir():
        raise InputError(f"{target} is a folder; give the name of a file.")
    folder = next(parent for parent in target.absolute().parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise InputError(f"Cannot write {target}: {folder} is not a writable folder.")
    return target


def check_not_input(output: FilePath | None, inputs: Iterable[object] = ()) -> None:
    """Refuse to write over a file that ``inputs`` name, or that :func:`guarded` has seen read.

    ``inputs`` may nest lists and dicts. A string names each file that stands in it, as
    ``"mine.py:Agent:prior=prior.csv"`` names two.
    """
    if output is None or not os.path.isfile(target := os.path.expanduser(output)):
        return
    for path in [*map(str, named_files(list(inputs))), *read_so_far()]:
        if os.path.isfile(path) and os.path.samefile(path, target):
            raise InputError(f"{output} is an input, and would be overwritten; use another name.")


def check_outputs(outputs: Iterable[FilePath | None], inputs: Iterable[object] = ()) -> None:
    """Refuse an output that cannot be written, is an input, or is given twice. None is skipped."""
    given = list(inputs)
    seen = set()
    for output in outputs:
        if output is not None:
            check_not_input(output, given)
            if (path := check_writable(output).resolve()) in seen:
                raise InputError(f"Two outputs would both be written to {output}; rename one.")
            seen.add(path)


@contextlib.contextmanager
def guarded(outputs: Iterable[FilePath | None], inputs: Iterable[object] = ()) -> Iterator[None]:
    """Check the outputs, and within the block let nothing replace a file that was read in it.

    That protects the inputs that no option names, such as a file that a user's agent opens.
    """
    paths = [path for path in outputs if path is not None]
    check_outputs(paths, inputs)
    at_risk = any(os.path.isfile(os.path.expanduser(path)) for path in paths)
    with files_read() if at_risk else contextlib.nullcontext():
        yield


@contextlib.contextmanager
def atomic(path: FilePath) -> Iterator[BinaryIO]:
    """Open a file that takes the place of ``path``, and its mode, once it is completely written.

    An OSError in writing, as on a full disk, names ``path``.
    """
    check_not_input(path)
    target = check_writable(path).resolve()
    is_device = target.exists() and not target.is_file()  # It, or a pipe, must not be replaced.
    try:
        with target.open("wb") if is_device else _replacing(target) as file:
            yield file
    except OSError as error:
        if error.errno is None or error.filename is not None:
            raise
        raise OSError(error.errno, error.strerror, os.fspath(path)) from error


@contextlib.contextmanager
def _replacing(target: Path) -> Iterator[BinaryIO]:
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with draft.open("wb") as file:
            if target.exists():
                _inherit(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        if error.filename == str(draft):  # The user has never heard of the draft.
            raise OSError(error.errno, error.strerror, str(target)) from error
        raise
    finally:
        draft.unlink(missing_ok=True)


@contextlib.contextmanager
def claimed_stem(stem: str, suffixes: tuple[str, ...]) -> Iterator[str]:
    """``stem``, or ``stem-2`` and so on: the first that has no file with any of these suffixes.

    Until the block ends, a hidden file keeps other processes from taking the same name. It names
    its machine and process, so the claim of a process that was killed does not count.
    """
    machine = zlib.crc32(platform.node().encode())
    for number in itertools.count(1):
        name = stem if number == 1 else f"{stem}-{number}"
        prefix = f".{Path(name).name}.claim"
        claim = Path(name).with_name(f"{prefix}-{machine}-{os.getpid()}-{uuid.uuid4().hex}")
        check_writable(claim)
        claim.touch()
        try:
            rivals = set(claim.parent.glob(f"{glob.escape(prefix)}-*-*-*")) - {claim}
            for stale in [rival for rival in rivals if _is_stale(rival, machine)]:
                rivals.remove(stale)
                with contextlib.suppress(OSError):
                    stale.unlink()
            if not rivals and not any(os.path.lexists(name + suffix) for suffix in suffixes):
                yield name
                return
        finally:
            claim.unlink(missing_ok=True)


def _is_stale(claim: Path, machine: int) -> bool:
    import psutil

    _, its_machine, process, _ = claim.name.rsplit("-", 3)
    return its_machine == str(machine) and not psutil.pid_exists(int(process))


def _inherit(old: Path, new: Path) -> None:
    with contextlib.suppress(OSError):  # Only a member may give a file to a group.
        if os.name == "posix":
            os.chown(new, -1, old.stat().st_gid)
    with contextlib.suppress(OSError):  # Some disks have no modes.
        shutil.copymode(old, new)
