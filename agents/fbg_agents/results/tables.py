"""Results as text, JSON and CSV."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from fbg_agents.results.problem import in_words
from fbg_agents.results.summary import caution, cells
from fbg_agents.results.types import REGRET, PathLike
from fbg_gym.io.writing import atomic
from fbg_gym.losses.regret import HINDSIGHT_REGRET, PSEUDO_REGRET

if TYPE_CHECKING:
    import pandas as pd

    from fbg_agents.results.results import Results


def as_text(results: Results, metric: str = REGRET, versus: str | None = None) -> str:
    """The summary table, with what it is of and its notes."""
    kind = results._kind(metric)
    count = len(results.seeds)
    named = kind + " against the best fixed arm" * (kind in (PSEUDO_REGRET, HINDSIGHT_REGRET))
    table = cells(results._summaries(metric), kind)
    parts = [
        f"{in_words(results.problem)}\nFinal {named}, over {count:,} seed{'s' * (count > 1)}",
        aligned(table),
    ]
    if versus is not None:
        lines = results._summaries(metric, versus)
        del lines[versus]
        parts.append(aligned(cells(lines, f"minus {versus}")))
    parts.append("\n".join([*(f"Note: {note}" for note in results.notes), *caution(count)]))
    return "\n\n".join(filter(None, parts))


def aligned(rows: Sequence[Sequence[str]], sides: str = "<") -> str:
    """Rows in columns under a ruled header.

    ``sides`` has ``<`` or ``>`` for the first columns. Any others are set to the right.
    """
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    ruled = [rows[0], ["-" * width for width in widths], *rows[1:]]
    sides = sides.ljust(len(widths), ">")
    formats = [f"{side}{width}" for side, width in zip(sides, widths, strict=True)]
    return "\n".join("  ".join(map(format, row, formats)).rstrip() for row in ruled)


def as_json(results: Results, versus: str | None = None) -> dict[str, Any]:
    """The summary table, for programs. A missing interval has null ends."""
    agents = [
        {"agent": label}
        | strict(line.record(results.regret_kind))
        | {"final_regret": results.final_regret(label).tolist()}
        for label, line in results._summaries().items()
    ]
    table = {
        "version": 1,
        "problem": dict(results.problem),
        "regret_kind": results.regret_kind,
        "seeds": list(results.seeds),
        "agents": agents,
        "notes": list(results.notes),
    }
    if versus is not None:
        kind = results._kind(REGRET, versus)
        lines = results._summaries(REGRET, versus).items()
        table["differences"] = [{"agent": a} | strict(line.record(kind, True)) for a, line in lines]
    return table


def strict(record: Mapping[str, Any]) -> dict[str, Any]:
    """A record for strict JSON, in which a number that is not finite is null."""
    return {
        key: None if isinstance(value, float) and not math.isfinite(value) else value
        for key, value in record.items()
    }


def csv_text(frame: pd.DataFrame, float_format: Callable[[float], str]) -> str:
    """A frame without its index, written so that a spreadsheet takes no text for a formula."""
    safe = _inert_frame(frame)
    return str(safe.to_csv(index=False, lineterminator="\n", float_format=float_format))


def write_csv(frame: pd.DataFrame, path: PathLike) -> None:
    """Write a frame as :func:`csv_text` does, with all its digits."""
    with atomic(path) as file:
        _inert_frame(frame).to_csv(file, index=False, errors="backslashreplace")


def _inert_frame(frame: pd.DataFrame) -> pd.DataFrame:
    safe = frame.copy()
    for column in frame.select_dtypes(exclude="number"):
        safe[column] = frame[column].map({text: _inert(text) for text in frame[column].unique()})
    return safe.rename(columns=_inert)


def _inert(text: Any) -> Any:
    risky = isinstance(text, str) and text.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{text}" if risky else text
