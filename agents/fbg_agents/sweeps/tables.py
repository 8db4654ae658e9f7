"""A sweep's tables as text, JSON and LaTeX."""

import math
from collections.abc import Sequence
from itertools import groupby
from typing import Any

from fbg_agents.results.tables import aligned, rounded
from fbg_agents.sweeps.results import Missing, Row, Sweep, kind_of

_LATEX = str.maketrans(
    {mark: f"\\{mark}" for mark in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        "[": "{[}",  # At the start of a row, these two would be read as options of \\.
        "*": "{*}",
    }
)


def figures(row: Row) -> tuple[str, str, str]:
    """A row's mean, interval and number of seeds, as text."""
    return *rounded(row.mean, row.low, row.high), f"{row.seeds:,}"


def by_cell(rows: Sequence[Row]) -> dict[str, list[Row]]:
    """The rows under the label of their cell."""
    return {label: list(group) for label, group in groupby(rows, lambda row: row.cell["label"])}


def describe_missing(missing: Missing) -> str:
    """One line about some missing runs."""
    count, seeds = len(missing.seeds), ", ".join(map(str, missing.seeds[:5]))
    which = f"seed {seeds}" if count == 1 else f"{count:,} seeds ({seeds}{', ...' * (count > 5)})"
    return f"{missing.agent} on {missing.problem}, {which}: {missing.reason}"


def as_text(sweep: Sweep) -> str:
    """A table for each cell, then the notes and what is missing."""
    parts = [sweep.title]
    notes: dict[str, list[str]] = {note: [] for note in sweep.notes}
    cells = by_cell(sweep._rows({}))
    for label, rows in cells.items():
        head = "agent", kind_of(rows[0]), "95% interval", "seeds"
        table = aligned([head, *((row.agent["label"], *figures(row)) for row in rows)], "<>>>")
        parts.append(f"{label}\n{table}")
        for note in sweep[label].notes:
            notes.setdefault(note, []).append(label)
    lines = [
        f"Note{f' on {_some(labels)}' if 0 < len(labels) < len(cells) else ''}: {note}"
        for note, labels in notes.items()
    ]
    lines += [f"Missing: {describe_missing(missing)}" for missing in sweep.missing[:20]]
    if len(sweep.missing) > 20:
        lines.append(f"Missing: {len(sweep.missing) - 20:,} more such groups of runs.")
    return "\n\n".join(filter(None, [*parts, "\n".join(lines)]))


def _some(labels: Sequence[str]) -> str:
    return ", ".join(labels[:3]) + (f" and {len(labels) - 3} more" if len(labels) > 3 else "")


def as_json(sweep: Sweep) -> dict[str, Any]:
    """The table of final regret, for programs. A missing interval has null ends."""
    rows = sweep._rows({})
    return {
        "version": 1,
        "title": sweep.title,
        "folder": str(sweep.folder),
        "played": sweep.played,
        "summary": [
            {
                "problem": row.cell["problem"],
                "agent": row.agent["agent"],
                "parameters": row.cell["parameters"] | row.agent["parameters"],
                **{end: _finite(getattr(row, end)) for end in ("mean", "low", "high")},
                "seeds": row.seeds,
                "regret_kind": kind_of(row),
            }
            for row in rows
        ],
        "missing": [missing._asdict() for missing in sweep.missing],
        "notes": [
            *sweep.notes,
            *(f"{label}: {note}" for label in by_cell(rows) for note in sweep[label].notes),
        ],
    }


def _finite(number: float) -> float | None:
    return number if math.isfinite(number) else None


def latex_text(text: str) -> str:
    r"""Text that LaTeX prints as it is.

    >>> print(latex_text("50% of a_b--c"))
    50\% of a\_b-{}-c
    """
    return text.translate(_LATEX).replace("--", "-{}-").replace("--", "-{}-")


def as_latex(rows: Sequence[Row]) -> str:
    """A ``tabular`` for the ``booktabs`` package, with a heading for each cell."""
    lines = [
        r"% Needs \usepackage{booktabs}.",
        r"\begin{tabular}{lrrr}",
        r"\toprule",
        r"Agent & Mean & 95\% interval & Seeds \\",
    ]
    for label, group in by_cell(rows).items():
        heading = rf"\textbf{{{latex_text(label)}}}: {latex_text(kind_of(group[0]))}"
        lines += [r"\midrule", rf"\multicolumn{{4}}{{l}}{{{heading}}} \\"]
        for row in group:
            numbers = [text.replace("-", "$-$") for text in figures(row)]
            lines.append(" & ".join([latex_text(row.agent["label"]), *numbers]) + r" \\")
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", ""])
