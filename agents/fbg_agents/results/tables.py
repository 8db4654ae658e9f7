"""Results as text, JSON and CSV."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from fbg_agents.results.problem import in_words
from fbg_agents.results.run_data import REGRET, RunData
from fbg_agents.results.summary import caution, cells, counted, lopsided_caution
from fbg_gym.io.text import printable
from fbg_gym.io.writing import FilePath, atomic
from fbg_gym.losses.regret import HINDSIGHT_REGRET, PSEUDO_REGRET

if TYPE_CHECKING:
    import pandas as pd


def as_text(results: RunData, metric: str = REGRET, versus: str | None = None) -> str:
    """The summary table, with what it is of and its notes."""
    kind = named = results.kind(metric)
    if kind in (PSEUDO_REGRET, HINDSIGHT_REGRET):
        named += " against the best fixed arm"
    lines = results.summaries(metric)
    head = [in_words(results.problem), f"Final {named}, over {counted(len(results.seeds), 'seed')}"]
    parts = [as_lines(head), aligned(cells(lines, kind))]
    if versus is not None:
        differences = results.summaries(metric, versus)
        del differences[versus]
        parts.append(aligned(cells(differences, f"minus {versus}")))
    notes = [f"Note: {note}" for note in results.notes]
    parts.append(as_lines([*notes, *caution(len(results.seeds)), *lopsided_caution(lines)]))
    return "\n\n".join(filter(None, parts))


def as_lines(texts: Iterable[str]) -> str:
    """One text to a line, with escapes in place of control characters."""
    return "\n".join(map(printable, texts))


def aligned(rows: Sequence[Sequence[str]], sides: str = "<") -> str:
    """Rows in columns under a ruled header, with escapes in place of control characters.

    ``sides`` has ``<`` or ``>`` for the first columns. Any others are set to the right.
    """
    rows = [list(map(printable, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    ruled = [rows[0], ["-" * width for width in widths], *rows[1:]]
    sides = sides.ljust(len(widths), ">")
    formats = [f"{side}{width}" for side, width in zip(sides, widths, strict=True)]
    return "\n".join("  ".join(map(format, row, formats)).rstrip() for row in ruled)


def as_json(results: RunData, versus: str | None = None) -> dict[str, Any]:
    """The summary table, for programs. A missing interval has null ends."""
    agents = [
        {"agent": label}
        | strict(line.record(results.regret_kind))
        | {"final_regret": results.finals(REGRET)[label].tolist()}
        for label, line in results.summaries().items()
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
        kind = results.kind(REGRET, versus)
        lines = results.summaries(REGRET, versus).items()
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
    safe = _quoted_frame(frame)
    return str(safe.to_csv(index=False, lineterminator="\n", float_format=float_format))


def write_csv(frame: pd.DataFrame, path: FilePath) -> None:
    """Write a frame as :func:`csv_text` does, with all its digits."""
    with atomic(path) as file:
        _quoted_frame(frame).to_csv(file, index=False, errors="backslashreplace")


def _quoted_frame(frame: pd.DataFrame) -> pd.DataFrame:
    safe = frame.copy(deep=False)
    for column in frame.select_dtypes(exclude="number"):
        texts = frame[column].unique()
        if any(_quoted(text) is not text for text in texts):
            safe[column] = frame[column].map({text: _quoted(text) for text in texts})
    return safe.rename(columns=_quoted)


def _quoted(text: Any) -> Any:
    """The cell, after a quote if a spreadsheet would take it for a formula."""
    risky = isinstance(text, str) and text.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{text}" if risky else text
