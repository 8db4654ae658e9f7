"""The one form of our binary files: a NumPy ``.npz`` of plain arrays, with a JSON header.

The member ``header`` holds ``format``, ``version`` and whatever the format adds. Nothing is
pickled, so opening a file runs no code.
"""

import contextlib
import io
import json
import os
import zipfile
from collections.abc import Iterator, Mapping
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fbg_gym.errors import InputError
from fbg_gym.io.writing import FilePath, atomic
from fbg_gym.limits import MAX_FILE_BYTES

Arrays = dict[str, NDArray[Any]]


class Format(NamedTuple):
    """A kind of archive.

    Attributes:
        name: What the header's ``format`` says.
        version: The version that is written. Every earlier one is read too.
        what: What messages call such a file, such as ``"results file"``.
        max_bytes: The most that its arrays may hold, once unpacked.

    Example:
        >>> notes = Format("notes", 1, "notes file")
        >>> with notes.open("n.npz", notes.encode({"by": "me"}, {"x": np.ones(2)})) as contents:
        ...     contents[0]["by"], contents[1]["x"].tolist()
        ('me', [1.0, 1.0])
    """

    name: str
    version: int
    what: str
    max_bytes: int = MAX_FILE_BYTES

    def write(self, path: FilePath, header: Mapping[str, Any], arrays: Mapping[str, Any]) -> None:
        """Write exactly ``path``, in one step, so that a failure leaves an earlier file whole."""
        with atomic(path) as file:
            self._dump(file, header, arrays)

    def is_format_of(self, path: FilePath) -> bool:
        """Whether the file's header names this format."""
        try:
            with np.load(path) as archive:
                return bool(json.loads(archive["header"].item())["format"] == self.name)
        except Exception:  # Any other file, whatever it makes NumPy raise.
            return False

    def encode(self, header: Mapping[str, Any], arrays: Mapping[str, Any]) -> bytes:
        """The bytes of a file. The same contents give the same bytes."""
        self._dump(buffer := io.BytesIO(), header, arrays)
        return buffer.getvalue()

    @contextlib.contextmanager
    def open(
        self, path: FilePath, contents: bytes | None = None
    ) -> Iterator[tuple[dict[str, Any], Arrays]]:
        """The header and the arrays of a file, or of its ``contents`` if those are at hand.

        Make sense of them inside the ``with`` block: a missing key, or a ``ValueError`` that you
        raise there, is reported as damage too.

        Raises:
            InputError: The file is missing, damaged, of another format or of a later version.
        """
        if contents is None and not os.path.isfile(path := os.path.expanduser(path)):
            raise InputError(f"There is no {self.what} {os.fspath(path)}.")
        try:
            header, arrays = self._load(path if contents is None else io.BytesIO(contents))
        except Exception as error:  # Damage makes zipfile, zlib and NumPy raise all kinds.
            raise self._damaged(path, error) from None
        if header["version"] > self.version:
            raise InputError(
                f"{os.fspath(path)} has format version {header['version']}, and this fbg-gym "
                f"reads up to {self.version}. Upgrade it."
            )
        try:
            yield header, arrays
        except InputError:
            raise
        except (LookupError, TypeError, ValueError, AttributeError, OverflowError) as error:
            raise self._damaged(path, error) from None

    def _dump(self, file: BinaryIO, header: Mapping[str, Any], arrays: Mapping[str, Any]) -> None:
        text = json.dumps({"format": self.name, "version": self.version, **header})
        np.savez_compressed(file, header=text, **arrays)

    def _load(self, source: FilePath | BinaryIO) -> tuple[dict[str, Any], Arrays]:
        with zipfile.ZipFile(source) as archive:
            if sum(member.file_size for member in archive.infolist()) > self.max_bytes:
                raise ValueError(f"it unpacks to more than {self.max_bytes:,} bytes")
            arrays = {  # Reading a member to its end is what tests its checksum.
                name.removesuffix(".npy"): np.lib.format.read_array(io.BytesIO(archive.read(name)))
                for name in archive.namelist()
            }
        text = arrays.pop("header")  # Policy files of version 1 hold it as bytes.
        header = json.loads(text.tobytes() if text.dtype == np.uint8 else str(text))
        if header["format"] != self.name:
            raise ValueError(f"its format is {header['format']!r}")
        if not isinstance(header["version"], int) or header["version"] < 1:
            raise ValueError(f"its version is {header['version']!r}")
        return header, arrays

    def _damaged(self, path: FilePath, error: Exception) -> InputError:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
        return InputError(f"{os.fspath(path)} is not a {self.what}, or is damaged: {cause}.")
