"""An input file, plain or compressed, that is measured before anything is built from it."""

import bz2
import difflib
import gzip
import io
import lzma
import os
import warnings
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import IO, Any

from fbg_gym import limits
from fbg_gym.errors import InputError

FilePath = str | os.PathLike[str]

MAX_EXPANSION = 100
"""How many times its own size a compressed file may unpack to; real data stays under 20."""
FREE_EXPANSION_BYTES = 2**28
"""What any compressed file may unpack to: an adjacency matrix is nearly all zeros."""

_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


class InputFile:
    """A file that can be read any number of times. Every failure is an InputError.

    Attributes:
        name: What messages call the file.
        suffix: The extension in lower case, without that of the compression.
    """

    def __init__(self, path: FilePath) -> None:
        if not isinstance(path, str | os.PathLike):
            raise InputError(f"Expected the path of a file, got {type(path).__name__}.")
        self.path = Path(os.path.expanduser(path))
        self.name = self.path.name
        if not os.path.isfile(self.path):
            raise _not_a_file(self.path)
        self._opener = _OPENERS.get(self.path.suffix.lower(), open)
        self.suffix = Path(self.name if self._opener is open else self.path.stem).suffix.lower()
        if self.suffix in (".zip", ".tar", ".tgz", ".7z"):
            raise self.error("it is an archive. Unpack it and name the file inside.")
        self.size = self._measure()

    def error(self, problem: str, line: int | None = None) -> InputError:
        """The error for a ``problem`` with this file."""
        return InputError(f"{self.name}{'' if line is None else f', line {line}'}: {problem}")

    @contextmanager
    def binary(self) -> Iterator[IO[bytes]]:
        """The bytes, unpacked."""
        try:
            with self._opener(self.path, "rb") as stream:
                yield stream
        except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
            raise self.error(f"it cannot be read: {error}.") from None

    @contextmanager
    def text(self, errors: str = "strict") -> Iterator[IO[str]]:
        """The text, with every kind of line end as a newline. ``errors`` is as for ``open``."""
        try:
            with self.binary() as raw, io.TextIOWrapper(raw, "utf-8-sig", errors) as stream:
                yield stream
        except UnicodeDecodeError as error:
            found = error.object[max(0, error.start - 12) : error.end + 12]
            raise self.error(
                f"it is not UTF-8 text (near {found!r}). Save it as UTF-8 ('CSV UTF-8' in "
                "Excel); if it is compressed, end its name in .gz, .bz2 or .xz."
            ) from None

    def lines(self, errors: str = "strict") -> Iterator[str]:
        """The lines of the text."""
        with self.text(errors) as stream:
            yield from stream

    @contextmanager
    def parsing(self, kind: str) -> Iterator[None]:
        """Report a library's failure to parse the file, which can be an exception of any type."""
        try:
            with warnings.catch_warnings(action="ignore"):
                yield
        except (InputError, MemoryError):
            raise
        except Exception as error:
            raise self.error(f"it is not sound {kind}, or is cut short: {error}") from None

    @cached_property
    def n_lines(self) -> int:
        """About how many lines there are, and never fewer, found in constant memory."""
        return 1 + sum(
            block.count(b"\n") + block.count(b"\r") - block.count(b"\r\n")
            for block in self._blocks()
        )

    def check_unpacked_size(self, size: int) -> None:
        """Refuse the file if ``size``, which it has or unpacks to, is past a limit."""
        if size > limits.MAX_FILE_BYTES:
            raise self.error(f"it holds more than the limit of {limits.MAX_FILE_BYTES:,} bytes.")
        if size > max(FREE_EXPANSION_BYTES, MAX_EXPANSION * self.path.stat().st_size):
            raise self.error(
                f"it unpacks to over {MAX_EXPANSION} times its size, which is the limit beyond "
                f"{FREE_EXPANSION_BYTES:,} bytes. If you trust it, unpack it first."
            )

    def _measure(self) -> int:
        if self._opener is open:
            size = self.path.stat().st_size
            self.check_unpacked_size(size)
        else:
            size = 0
            for block in self._blocks():
                size += len(block)
                self.check_unpacked_size(size)
        if not size:
            raise self.error("the file is empty.")
        return size

    def _blocks(self) -> Iterator[bytes]:
        with self.binary() as stream:
            while block := stream.read(2**20):
                yield block


def _not_a_file(path: Path) -> InputError:
    if os.path.exists(path):
        return InputError(f"{path} is a folder or a pipe; name a regular file.")
    message = f"There is no file {str(path)!r}."
    folder = path.parent
    names = os.listdir(folder) if os.path.isdir(folder) and os.access(folder, os.R_OK) else []
    if near := difflib.get_close_matches(path.name, names, n=1, cutoff=0.75):
        message += f" Did you mean {str(folder / near[0])!r}?"
    return InputError(message)
