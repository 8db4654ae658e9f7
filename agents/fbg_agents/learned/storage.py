"""The file of a trained policy or a checkpoint: an ``.npz`` of plain arrays and a JSON header."""

import json
import os
import zipfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fbg_gym.errors import InputError
from fbg_gym.io.writing import atomic

FORMAT = "fbg-policy"
VERSION = 1
"""Covers the layout of the file, the statistics and the network's features."""
MAX_BYTES = 2**30


class Saved(NamedTuple):
    """The contents of a file.

    Attributes:
        header: ``policy`` ("shared" or "mlp"), ``observation``, ``n_arms`` and ``reads_graph``
            say how to rebuild the policy; ``training`` says how it was trained.
        arrays: The policy's ``state_dict`` and, in a checkpoint, the optimiser's.
    """

    header: dict[str, Any]
    arrays: dict[str, NDArray[Any]]


def write(path: Path, saved: Saved) -> None:
    """Replace the file in one step, so that an interruption leaves the old one whole."""
    header = json.dumps({"format": FORMAT, "version": VERSION, **saved.header})
    arrays: dict[str, Any] = {"header": np.frombuffer(header.encode(), np.uint8), **saved.arrays}
    with atomic(path) as file:
        np.savez_compressed(file, **arrays)


def read(path: str | os.PathLike[str]) -> Saved:
    """Read a file without running anything from it."""
    if not Path(path).is_file():
        raise InputError(f"There is no policy file {os.fspath(path)!r}; `fbg train` writes one.")
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(item.file_size for item in archive.infolist()) > MAX_BYTES:
                raise ValueError("it is too large")
        with np.load(path, allow_pickle=False) as stored:
            arrays = {name: np.asarray(stored[name]) for name in stored.files}
        header = json.loads(arrays.pop("header").tobytes())
        if header["format"] != FORMAT:
            raise ValueError("it has another format")
        if header["version"] == VERSION:
            _check_contents(header, arrays)
    except (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{os.fspath(path)!r} is not a whole policy file from `fbg train` ({error})."
        ) from None
    if header["version"] != VERSION:
        raise InputError(
            f"{os.fspath(path)!r} has version {header['version']} of the policy format, and this "
            f"fbg-gym reads version {VERSION}. Upgrade fbg-gym, or train the policy again."
        )
    return Saved(header, arrays)


def _check_contents(header: dict[str, Any], arrays: dict[str, NDArray[Any]]) -> None:
    kinds = {"policy": str, "observation": str, "n_arms": int, "reads_graph": bool}
    for key, kind in (kinds | {"training": dict}).items():
        if not isinstance(header.get(key), kind):
            raise ValueError(f"its header lacks {key!r}")
    for name, array in arrays.items():
        if not np.isfinite(array).all():
            raise ValueError(f"{name} is not finite")
