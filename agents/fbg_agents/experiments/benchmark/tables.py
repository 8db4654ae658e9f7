"""A benchmark as text and as JSON."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from fbg_agents.experiments.benchmark.suites import REFERENCE, SUITES
from fbg_agents.results.tables import aligned
from fbg_gym import __version__

if TYPE_CHECKING:
    import pandas as pd

AGENTS_ACROSS = 5
Row = tuple[str, ...]


class Tables(NamedTuple):
    """All that a report of a benchmark shows.

    Attributes:
        complete: Whether all of the suite's seeds were played, but for ``skipped``.
        skipped: The seeds that were left out because an agent had trained on them.
        agents: The summary of the whole suite.
        groups: The summary of each group.
        problems: A row for each agent and problem.
        n_runs: How many training runs each agent has.
        notes: The notes of each problem's results.
    """

    suite: str
    complete: bool
    skipped: Sequence[int]
    agents: pd.DataFrame
    groups: Mapping[str, pd.DataFrame]
    problems: pd.DataFrame
    n_runs: Mapping[str, int]
    notes: Mapping[str, Sequence[str]]

    @property
    def title(self) -> str:
        """The suite, and whether it was cut short."""
        if not self.complete:
            most = self.problems["seeds"].max()
            return f"A quick look at {self.suite}, on {most:,} seeds (not the suite's score)"
        if self.skipped:
            return f"{self.suite}, without {len(self.skipped):,} of its seeds"
        return self.suite


def figure(ratio: float) -> str:
    """A ratio to two decimals, or to three digits if it is large."""
    if math.isnan(ratio):
        return "-"
    if ratio < 9.995:
        return f"{ratio:.2f}"
    return f"{ratio:.1f}" if ratio < 99.95 else f"{ratio:.0f}"


def score_rows(tables: Tables) -> list[Row]:
    """The table of scores on the whole suite, with its header."""
    rows: list[Row] = [("agent", "score", "95% interval", "worst ratio", "on")]
    for label, row in tables.agents.iterrows():
        if row["cannot_play"]:
            rows.append((label, "none", "", "", ""))
        else:
            where = "" if label == REFERENCE else row["worst_problem"]
            rows.append((label, figure(row["score"]), _interval(row), figure(row["worst"]), where))
    return rows


def group_rows(tables: Tables) -> list[Row]:
    """The table of scores by group, each with its 95% interval, with its header."""
    rows: list[Row] = [("agent", *tables.groups)]
    for label in tables.agents.index:
        scores = [summary.loc[label] for summary in tables.groups.values()]
        cells = [
            "none" if row["cannot_play"] else f"{figure(row['score'])} ({_interval(row)})"
            for row in scores
        ]
        rows.append((label, *cells))
    return rows


def as_text(tables: Tables) -> str:
    """The scores, the ratios by problem, and the reasons for those that are missing."""
    suite = SUITES[tables.suite]
    kind = "dynamic regret" if suite.metric == "dynamic-regret" else "pseudo-regret"
    heading = (
        f"{tables.title}\nMean {kind} over that of {REFERENCE}, in geometric mean. Lower is better."
    )
    whole = aligned(score_rows(tables), "<>>><")
    by_group = aligned(group_rows(tables), "<")
    scores = [by_group, whole] if suite.groups_first else [whole, by_group]
    remarks = "\n".join([*_refusals(tables), *_notes(tables)])
    return "\n\n".join([heading, *scores, *_problem_tables(tables), remarks]).rstrip()


def as_json(tables: Tables) -> dict[str, Any]:
    """The tables, for programs. A missing number is null."""
    return {
        "version": 2,
        "suite": tables.suite,
        "complete": tables.complete,
        "skipped_seeds": list(tables.skipped),
        "fbg_gym": __version__,
        "reference": REFERENCE,
        "notes": {problem: list(notes) for problem, notes in tables.notes.items()},
        "agents": _records(tables.agents.reset_index()),
        "groups": {name: _records(frame.reset_index()) for name, frame in tables.groups.items()},
        "problems": _records(tables.problems),
    }


def _records(frame: pd.DataFrame) -> Any:
    return json.loads(frame.to_json(orient="records"))


def _interval(row: pd.Series) -> str:
    return f"{figure(row['low'])} to {figure(row['high'])}"


def _problem_tables(tables: Tables) -> list[str]:
    """The ratios by problem, for a few agents at a time."""
    frame = tables.problems.set_index(["agent", "problem"])
    labels = [label for label in tables.agents.index if label != REFERENCE]
    parts = []
    for first in range(0, len(labels), AGENTS_ACROSS):
        shown = labels[first : first + AGENTS_ACROSS]
        rows = [("problem", "seeds", f"{REFERENCE}'s regret", *shown)]
        for problem, row in frame.loc[REFERENCE].iterrows():
            ratios = (figure(frame.at[(label, problem), "ratio"]) for label in shown)
            rows.append((problem, f"{row['seeds']:,}", f"{row['regret']:,.1f}", *ratios))
        parts.append(aligned(rows, "<"))
    return parts


def _refusals(tables: Tables) -> list[str]:
    """Why agents have no score: each reason once, with its problems."""
    refused = tables.problems[tables.problems["cannot_play"] != ""]
    return [
        f"{label} cannot play {', '.join(rows['problem'])}: {reason}."
        for (label, reason), rows in refused.groupby(["agent", "cannot_play"], sort=False)
    ]


def _notes(tables: Tables) -> list[str]:
    """Each note once, with its problems."""
    lines = [
        f"Note: {label} is the mean of {n} training runs, and its intervals cover their spread."
        for label, n in tables.n_runs.items()
        if n > 1
    ]
    for note in dict.fromkeys(note for notes in tables.notes.values() for note in notes):
        where = [problem for problem, notes in tables.notes.items() if note in notes]
        place = "" if len(where) == len(tables.notes) else f" on {', '.join(where)}"
        lines.append(f"Note{place}: {note}")
    return lines
