"""A benchmark as text and as JSON."""

from __future__ import annotations

import json
import math
from typing import TYPE_CHECKING, Any

from fbg_agents.experiments.benchmark.suites import REFERENCE
from fbg_agents.results.tables import aligned
from fbg_gym import __version__

if TYPE_CHECKING:
    from fbg_agents.experiments.benchmark.scores import Benchmark

AGENTS_ACROSS = 5


def title(benchmark: Benchmark) -> str:
    """The suite, and whether it was cut short."""
    if benchmark.complete:
        return benchmark.suite
    most = max(len(results.seeds) for results in benchmark.results.values())
    return f"A quick look at {benchmark.suite}, on its first {most:,} seeds (not the suite's score)"


def figure(ratio: float) -> str:
    """A ratio to two decimals, or to three digits if it is large."""
    decimals = 2 if ratio < 9.995 else 1 if ratio < 99.95 else 0
    return "-" if math.isnan(ratio) else f"{ratio:.{decimals}f}"


def score_rows(benchmark: Benchmark) -> list[tuple[str, ...]]:
    """The table of scores, with its header."""
    rows = [("agent", "score", "95% interval", "worst ratio", "on")]
    for label, row in benchmark.summary().iterrows():
        if row["cannot_play"]:
            rows.append((label, "none", "", "", ""))
        else:
            score, low, high, worst = map(figure, row[["score", "low", "high", "worst"]])
            at = "" if label == REFERENCE else row["worst_problem"]
            rows.append((label, score, f"{low} to {high}", worst, at))
    return list(rows)


def refusal_lines(benchmark: Benchmark) -> list[str]:
    """Why agents have no score: each reason once, with its problems."""
    lines = []
    for label, refused in benchmark.refusals.items():
        for reason in dict.fromkeys(refused.values()):
            problems = ", ".join(name for name in refused if refused[name] == reason)
            lines.append(f"{label} cannot play {problems}: {reason}.")
    return lines


def as_text(benchmark: Benchmark) -> str:
    """The scores, the ratios by problem, and the reasons for those that are missing."""
    frame = benchmark.to_frame().set_index(["agent", "problem"])
    kind = "dynamic regret" if benchmark.metric == "dynamic-regret" else "pseudo-regret"
    parts = [
        f"{title(benchmark)}\nMean {kind} over that of {REFERENCE}, in geometric mean. "
        "Lower is better.",
        aligned(score_rows(benchmark), "<>>><"),
    ]
    labels = [label for label in benchmark.summary().index if label != REFERENCE]
    for first in range(0, len(labels), AGENTS_ACROSS):
        shown = labels[first : first + AGENTS_ACROSS]
        rows = [("problem", "seeds", f"{REFERENCE}'s regret", *shown)]
        for problem, row in frame.loc[REFERENCE].iterrows():
            ratios = (figure(frame.at[(label, problem), "ratio"]) for label in shown)
            rows.append((problem, f"{row['seeds']:,}", f"{row['regret']:,.1f}", *ratios))
        parts.append(aligned(rows, "<"))
    notes = dict.fromkeys(note for results in benchmark.results.values() for note in results.notes)
    lines = refusal_lines(benchmark)
    for note in notes:
        where = [name for name, results in benchmark.results.items() if note in results.notes]
        place = "" if len(where) == len(benchmark.results) else f" on {', '.join(where)}"
        lines.append(f"Note{place}: {note}")
    if lines:
        parts.append("\n".join(lines))
    return "\n\n".join(parts)


def as_json(benchmark: Benchmark) -> dict[str, Any]:
    """Both tables, for programs. A missing number is null."""
    tables = {"agents": benchmark.summary().reset_index(), "problems": benchmark.to_frame()}
    return {
        "version": 1,
        "suite": benchmark.suite,
        "complete": benchmark.complete,
        "fbg_gym": __version__,
        "reference": REFERENCE,
        "notes": {name: list(results.notes) for name, results in benchmark.results.items()},
        **{key: json.loads(frame.to_json(orient="records")) for key, frame in tables.items()},
    }
