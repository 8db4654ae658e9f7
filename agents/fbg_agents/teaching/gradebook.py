"""Marks as the tables that ``fbg check`` writes."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from fbg_agents.teaching.checking import check_names
from fbg_agents.teaching.exercises import Exercise
from fbg_agents.teaching.marking import Mark
from fbg_gym.io.text import printable

_OUTCOMES = {True: "passed", False: "failed", None: ""}
_HEADERS = b"submission,agent,mark,", b"submission,total,"


def marks_table(marks: Iterable[Mark], like: str | None) -> pd.DataFrame:
    """A row for each submission, with a column for each check. One not made has an empty cell."""
    rows = [
        {
            "submission": printable(str(mark.submission.path)),
            "agent": mark.agent,
            "mark": int(mark.passed),
            "result": mark.result,
            **{check: _OUTCOMES[mark.checks.get(check)] for check in check_names(like)},
            "message": mark.message,
        }
        for mark in marks
    ]
    return pd.DataFrame(rows)


def gradebook(marks: Iterable[Mark], exercises: Sequence[Exercise]) -> pd.DataFrame:
    """A row for each file: its total, its mark in each exercise, and then the messages."""
    by_file: dict[Path, dict[str | None, Mark]] = {}
    for mark in marks:
        by_file.setdefault(mark.submission.path, {})[mark.submission.name] = mark
    rows = []
    for path, by_class in by_file.items():
        row: dict[str, Any] = {"submission": printable(str(path))}
        row["total"] = sum(mark.passed for mark in by_class.values())
        for each in exercises:
            row[f"exercise {each.number}"] = int(by_class[each.class_name].passed)
        for each in exercises:
            row[f"message {each.number}"] = by_class[each.class_name].message
        rows.append(row)
    return pd.DataFrame(rows)


def holds_marks(path: Path) -> bool:
    """Whether a file begins as the CSV of one of these tables does."""
    try:
        with path.expanduser().open("rb") as file:
            start = file.read(30)
    except OSError:
        return False
    return any(header in start for header in _HEADERS)
