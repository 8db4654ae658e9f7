"""A sweep's tables as text, JSON and LaTeX."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

from fbg_agents.results.paper import latex_number, latex_text, tabular
from fbg_agents.results.summary import caution, cells, lopsided_caution
from fbg_agents.results.tables import aligned, as_lines, strict
from fbg_agents.sweeps.rows import Missing, Row, kind_of, record_of
from fbg_agents.sweeps.stored_sweep import StoredSweep


def table_of(rows: Sequence[Row], kind: str) -> list[list[str]]:
    """The rows of one cell as text, under a row of headings."""
    return cells({row.agent["label"]: row.line for row in rows}, kind, seeds=True)


def cautions(rows: Sequence[Row]) -> list[str]:
    """What to say under the table of one cell."""
    return lopsided_caution({row.agent["label"]: row.line for row in rows})


def heading(text: str) -> str:
    """The heading of a column, as a page prints it."""
    return text.capitalize() if text in ("agent", "mean", "median", "worst", "seeds") else text


def by_cell(rows: Sequence[Row]) -> dict[str, list[Row]]:
    """The rows under the label of their cell."""
    return {label: list(group) for label, group in groupby(rows, lambda row: row.cell["label"])}


def describe_missing(missing: Missing) -> str:
    """One line about some missing runs."""
    count = len(missing.seeds)
    seeds = ", ".join(map(str, missing.seeds[:5]))
    if count > 5:
        seeds += ", ..."
    which = f"seed {seeds}" if count == 1 else f"{count:,} seeds ({seeds})"
    return f"{missing.agent} on {missing.problem}, {which}: {missing.reason}"


def as_text(sweep: StoredSweep) -> str:
    """A table for each cell, then the notes and what is missing."""
    parts = [as_lines([sweep.title])]
    notes: dict[str, list[str]] = {note: [] for note in sweep.notes}
    groups = by_cell(sweep.rows({}))
    for label, rows in groups.items():
        parts.append(f"{as_lines([label])}\n{aligned(table_of(rows, kind_of(rows[0])))}")
        for note in [*sweep[label].notes, *cautions(rows)]:
            notes.setdefault(note, []).append(label)
    lines = []
    for note, labels in notes.items():
        where = f" on {_some(labels)}" if 0 < len(labels) < len(groups) else ""
        lines.append(f"Note{where}: {note}")
    lines += [f"Missing: {describe_missing(missing)}" for missing in sweep.missing[:20]]
    if len(sweep.missing) > 20:
        lines.append(f"Missing: {len(sweep.missing) - 20:,} more such groups of runs.")
    lines += caution(len(sweep.seeds))
    return "\n\n".join(filter(None, [*parts, as_lines(lines)]))


def _some(labels: Sequence[str]) -> str:
    return ", ".join(labels[:3]) + (f" and {len(labels) - 3} more" if len(labels) > 3 else "")


def as_json(sweep: StoredSweep) -> dict[str, Any]:
    """The table of final regret, for programs. A missing interval has null ends."""
    rows = sweep.rows({})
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
                **strict(record_of(row)),
            }
            for row in rows
        ],
        "missing": [missing._asdict() for missing in sweep.missing],
        "notes": [
            *sweep.notes,
            *(f"{label}: {note}" for label in by_cell(rows) for note in sweep[label].notes),
        ],
    }


def as_latex(rows: Sequence[Row]) -> str:
    """A ``tabular`` for the ``booktabs`` package, with a heading for each cell."""
    lines = {str(i): row.line._replace(beside={}) for i, row in enumerate(rows)}
    head, *numbers = cells(lines, "mean", seeds=True)
    body: list[Sequence[str] | str] = []
    for i, (row, (_, *texts)) in enumerate(zip(rows, numbers, strict=True)):
        if i == 0 or row.cell is not rows[i - 1].cell:
            title = rf"\textbf{{{latex_text(row.cell['label'])}}}: {latex_text(kind_of(row))}"
            if i > 0:
                body.append(r"\midrule")
            body.append(rf"\multicolumn{{{len(head)}}}{{l}}{{{title}}} \\")
        body.append([latex_text(row.agent["label"]), *map(latex_number, texts)])
    return tabular([[latex_text(heading(text)) for text in head]], body)
