"""The results file, an :mod:`archive <fbg_agents.results.archive>`.

Version 1 holds the arrays ``checkpoints`` and ``regret`` of :class:`Results`, with its other
fields in the header. Version 2 adds ``metrics`` to the header: a list of [metric, agent] pairs,
of which the i-th names the array ``metric-i``. Version 3 adds ``more_is_better`` to the problem.
"""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from fbg_agents.results.archive import Format
from fbg_agents.results.problem import add_directions, in_words
from fbg_agents.results.run_data import RunData
from fbg_gym.errors import InputError
from fbg_gym.io.files_read import unwatched
from fbg_gym.io.writing import FilePath, check_not_input

RESULTS = Format("fbg-gym results", 3, "results file", max_bytes=2**36)


def check_results_path(path: FilePath) -> None:
    """Refuse a name that promises another format."""
    if Path(path).suffix.lower() in (".csv", ".json", ".png", ".pdf", ".svg", ".tex"):
        raise InputError(
            f"Results are saved as an .npz archive, so {path} would mislead. Name it .npz, or "
            "use to_csv() or plot()."
        )
    check_replaceable(path, RESULTS.is_format_of)


def check_replaceable(path: FilePath, is_alike: Callable[[str], bool]) -> None:
    """Refuse to write over a file of another kind than the one that is to be written."""
    file = os.path.expanduser(path)
    if os.path.isfile(file) and os.path.getsize(file) and not is_alike(file):
        raise InputError(
            f"{path} holds something else, such as a trained policy, and would be overwritten; "
            "use another name."
        )


def save_results(results: RunData, path: FilePath) -> None:
    """Write ``results`` to exactly ``path``."""
    with unwatched():
        check_results_path(path)
    check_not_input(path, [results.problem.get("options")])
    pairs = [(name, label) for name, by_agent in results.measured.items() for label in by_agent]
    header = {
        "labels": results.labels,
        "seeds": results.seeds,
        "regret_kind": results.regret_kind,
        "notes": results.notes,
        "problem": dict(results.problem),
        "metrics": pairs,
    }
    arrays = {f"metric-{i}": results.measured[name][a] for i, (name, a) in enumerate(pairs)}
    RESULTS.write(
        path, header, {"checkpoints": results.checkpoints, "regret": results.regret, **arrays}
    )


def read_fields(path: FilePath) -> dict[str, Any]:
    """The fields of :class:`Results`, from a file of any version so far."""
    with RESULTS.open(path) as (header, arrays):
        labels = tuple(header["labels"])
        seeds = tuple(header["seeds"])
        measured: dict[str, dict[str, Any]] = {}
        for i, (name, label) in enumerate(header["metrics"] if header["version"] > 1 else []):
            measured.setdefault(name, {})[label] = values = arrays[f"metric-{i}"]
            if label not in labels or len(values) != len(seeds):
                raise ValueError(f"its metric {name!r} does not fit its agents and seeds")
        shape = len(labels), len(seeds), len(arrays["checkpoints"])
        if arrays["regret"].shape != shape or not all(shape):
            raise ValueError(f"its regret has shape {arrays['regret'].shape}, not {shape}")
        in_words(header["problem"])  # It raises if the description is damaged.
        if header["version"] < 3:
            add_directions(header["problem"])
        return {
            "labels": labels,
            "seeds": seeds,
            "checkpoints": arrays["checkpoints"],
            "regret": arrays["regret"],
            "regret_kind": header["regret_kind"],
            "notes": tuple(header["notes"]),
            "problem": header["problem"],
            "measured": measured,
        }
