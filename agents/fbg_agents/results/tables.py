"""Results as text, JSON and CSV."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from fbg_agents.results.results import PathLike, Results
from fbg_agents.results.statistics import estimate
from fbg_gym.io.writing import atomic
from fbg_gym.losses.regret import HINDSIGHT_REGRET, PSEUDO_REGRET

if TYPE_CHECKING:
    import pandas as pd

_NAMING_OPTIONS = ("graph", "losses", "valuations", "bids")


def describe(results: Results) -> str:
    """The problem in one line."""
    problem = results.problem
    named = [
        value for value in map(problem["options"].get, _NAMING_OPTIONS) if isinstance(value, str)
    ]
    parts = [text.replace("\\", "/").rsplit("/", 1)[-1] for text in named if text[0] != "<"]
    parts += [f"{problem['n_arms']:,} arms", f"{problem['horizon']:,} rounds", problem["reveal"]]
    return f"{problem['env']}: {', '.join(parts)}"


def as_text(results: Results) -> str:
    """The table of final regret, with what it is of and its notes."""
    final = estimate(results.regret[:, :, -1].T)
    rows = [("agent", results.regret_kind, "95% interval")]
    for label, mean, low, high in zip(results.labels, *final, strict=True):
        rows.append((label, *rounded(mean, low, high)))
    seeds = f"{len(results.seeds):,} seed{'s' * (len(results.seeds) > 1)}"
    lines = [
        describe(results),
        f"Final {_named(results.regret_kind)}, over {seeds}",
        "",
        aligned(rows, "<>>"),
    ]
    if results.notes:
        lines += ["", *(f"Note: {note}" for note in results.notes)]
    return "\n".join(lines)


def rounded(mean: float, low: float, high: float) -> tuple[str, str]:
    """A mean and its interval, with as many digits as the interval supports."""
    digits = _decimals(mean, high - mean) if math.isfinite(mean) else 0
    interval = "needs 2 seeds" if math.isnan(low) else f"{low:,.{digits}f} to {high:,.{digits}f}"
    return f"{mean:,.{digits}f}", interval


def aligned(rows: Sequence[Sequence[str]], sides: str) -> str:
    """Rows in columns under a ruled header; ``sides`` has ``<`` or ``>`` for each column."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    ruled = [rows[0], ["-" * width for width in widths], *rows[1:]]
    formats = [f"{side}{width}" for side, width in zip(sides, widths, strict=True)]
    return "\n".join("  ".join(map(format, row, formats)).rstrip() for row in ruled)


def as_json(results: Results) -> dict[str, Any]:
    """The table of final regret, for programs. A missing interval has null ends."""
    final = estimate(results.regret[:, :, -1].T)
    agents = [
        {
            "agent": label,
            "mean": float(mean),
            "low": None if math.isnan(low) else float(low),
            "high": None if math.isnan(high) else float(high),
            "final_regret": results.final_regret(label).tolist(),
        }
        for label, mean, low, high in zip(results.labels, *final, strict=True)
    ]
    return {
        "version": 1,
        "problem": dict(results.problem),
        "regret_kind": results.regret_kind,
        "seeds": list(results.seeds),
        "agents": agents,
        "notes": list(results.notes),
    }


def write_csv(frame: pd.DataFrame, path: PathLike) -> None:
    """Write a frame without its index, so that a spreadsheet takes no text for a formula."""
    safe = frame.copy()
    for column in frame.select_dtypes(exclude="number"):
        safe[column] = frame[column].map({text: _inert(text) for text in frame[column].unique()})
    with atomic(path) as file:
        safe.rename(columns=_inert).to_csv(file, index=False)


def _named(kind: str) -> str:
    return kind + " against the best fixed arm" * (kind in (PSEUDO_REGRET, HINDSIGHT_REGRET))


def _inert(text: Any) -> Any:
    risky = isinstance(text, str) and text.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{text}" if risky else text


def _decimals(mean: float, half_width: float) -> int:
    """Enough decimals to show two digits of the interval's half-width."""
    scale = half_width if half_width > 1e-6 * abs(mean) else abs(mean) / 10
    return min(4, max(0, 1 - math.floor(math.log10(scale)))) if scale > 0 else 0
