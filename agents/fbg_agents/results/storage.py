"""The results file: a NumPy .npz archive without pickles.

Version 1 holds three arrays. ``checkpoints`` and ``regret`` are those of :class:`Results`, and
``header`` is a JSON string with ``format``, ``version`` and the other fields.
"""

import json
import os
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from fbg_agents.results.results import PathLike, Results
from fbg_gym.errors import InputError
from fbg_gym.io.writing import atomic

FORMAT = "fbg-gym results"
VERSION = 1


def check_results_path(path: PathLike) -> None:
    """Refuse a name that promises another format."""
    if Path(path).suffix.lower() in (".csv", ".json", ".png", ".pdf", ".svg"):
        raise InputError(
            f"Results are saved as an .npz archive, so {path} would mislead. Name it .npz, or "
            "use to_csv() or plot()."
        )


def save_results(results: Results, path: PathLike) -> None:
    """Write ``results`` to exactly ``path``."""
    check_results_path(path)
    header = {
        "format": FORMAT,
        "version": VERSION,
        "labels": results.labels,
        "seeds": results.seeds,
        "regret_kind": results.regret_kind,
        "notes": results.notes,
        "problem": dict(results.problem),
    }
    with atomic(path) as file:
        np.savez_compressed(
            file, header=json.dumps(header), checkpoints=results.checkpoints, regret=results.regret
        )


def load_results(path: PathLike) -> Any:
    """Open what was saved: a file as :class:`Results`, or a sweep's folder as a :class:`Sweep`."""
    path = os.path.expanduser(path)
    if Path(path).is_dir() or Path(path).suffix == ".json":
        from fbg_agents.sweeps import load_sweep

        return load_sweep(path)
    if not Path(path).is_file():
        raise InputError(f"There is no results file {path}.")
    try:
        with open(path, "rb") as file, np.lib.npyio.NpzFile(file) as archive:
            header = json.loads(str(archive["header"]))
            if header["format"] == FORMAT and header["version"] > VERSION:
                raise InputError(
                    f"{path} has format version {header['version']}, and this fbg-gym reads up "
                    f"to {VERSION}. Upgrade it."
                )
            results = Results(
                labels=tuple(header["labels"]),
                seeds=tuple(header["seeds"]),
                checkpoints=archive["checkpoints"],
                regret=archive["regret"],
                regret_kind=header["regret_kind"],
                notes=tuple(header["notes"]),
                problem=header["problem"],
            )
        shape = len(results.labels), len(results.seeds), len(results.checkpoints)
        if results.regret.shape != shape:
            raise ValueError(f"its regret has shape {results.regret.shape}, not {shape}")
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} is not a results file, or is damaged: {error}.") from None
    return results
