"""The outcome of a tuning."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from fbg_agents.results.problem import in_words, more_is_better, plain
from fbg_agents.results.results import Results
from fbg_agents.results.run_data import not_one_number
from fbg_agents.results.summary import cells, counted, lopsided_caution
from fbg_agents.results.tables import aligned, as_lines, strict
from fbg_gym.errors import InputError
from fbg_gym.io.writing import FilePath

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


class Candidate(NamedTuple):
    """One point of the grid, with its entry for ``compare``."""

    label: str
    entry: Any
    options: dict[str, Any]


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Tuning:
    """What :func:`tune` found. Printing it gives regret at each point of the grid.

    Attributes:
        best: The agent with its best options, as an entry for :func:`compare` or :func:`make`.
        label: What :func:`compare` calls that entry.
        options: Those options.
        edges: The options whose best value is the least or the greatest that was tried.
        notes: What a reader should know, such as that the grid should be widened.
        results: The runs of all candidates on the training seeds. The best one's regret there is
            optimistic, since it was chosen for being good: report that of a comparison.
    """

    best: Any
    label: str
    options: dict[str, Any]
    edges: tuple[str, ...]
    notes: tuple[str, ...]
    results: Results
    _agent: str
    _points: Mapping[str, dict[str, Any]]
    _metric: str

    @classmethod
    def of(
        cls,
        agent: str,
        candidates: Sequence[Candidate],
        results: Results,
        metric: str,
        notes: Sequence[str],
    ) -> Tuning:
        """Choose among the candidates, by their runs in ``results``.

        :meta private:
        """
        finals = results.finals(metric)
        if not finals:
            raise not_one_number(metric)
        means = [np.mean(finals.get(candidate.label, np.nan)) for candidate in candidates]
        if np.isnan(means).all():
            raise InputError(f"No candidate gave a number for {metric!r} on every seed.")
        pick = np.nanargmax if more_is_better(results.problem, metric) else np.nanargmin
        best = candidates[int(pick(means))]
        edges: list[str] = []
        found: list[str] = []
        points = {candidate.label: candidate.options for candidate in candidates}
        for key, chosen in best.options.items():
            line = _through(points, best.label, key)
            numbers = [value for value in line.values() if type(value) in (int, float)]
            alike = (np.array_equal(finals.get(label, ()), finals[best.label]) for label in line)
            if len(line) > 1 and all(alike):
                found.append(f"The values of {key} made no difference.")
            elif len(numbers) > 1 and chosen in (min(numbers), max(numbers)):
                edges.append(key)
                way = "smaller" if chosen == min(numbers) else "larger"
                found.append(f"The best {key}, {chosen:g}, is on the grid's edge; try {way} ones.")
        others = tuple(f"{label}: " for label in points if label != best.label)
        return cls(
            best=best.entry,
            label=best.label,
            options=dict(best.options),
            edges=tuple(edges),
            notes=(*found, *notes, *(n for n in results.notes if not n.startswith(others))),
            results=results,
            _agent=agent,
            _points=points,
            _metric=metric,
        )

    def summary(self) -> pd.DataFrame:
        """:meth:`Results.summary` on the training seeds, after a column for each option."""
        frame = self.results.summary(metric=self._metric)
        for place, key in enumerate(self.options):
            values = [self._points[label][key] for label in frame.index]
            frame.insert(place, f"grid.{key}" if key in frame or key == "agent" else key, values)
        return frame

    def plot(self, path: FilePath | None = None, *, title: str | None = None) -> Figure:
        """Plot final regret against each option, with the others at their best.

        Args:
            path: Save the figure here, in the format of the suffix.
            title: The title, in place of the problem's description.
        """
        from fbg_agents.results.parameter_plot import draw_against
        from fbg_agents.results.plot_style import PLAIN, new_figure, printable, save_figure, styles

        lines = self.results.summaries(self._metric)
        kind = self.results.kind(self._metric)
        down = len(self.options)
        figure = new_figure(path is not None, (7.0, 0.5 + 3.1 * down))
        if title is None:
            title = in_words(self.results.problem).removeprefix("FeedbackGraph-")
        figure.suptitle(printable(title, 90), fontsize=9, **PLAIN)
        looks = {self._agent: styles([self._agent])[self._agent]}
        for i, key in enumerate(self.options):
            ax = figure.add_subplot(down, 1, i + 1)
            line = _through(self._points, self.label, key)
            shown = {a: v if type(v) in (int, float) else str(v) for a, v in line.items()}
            points = [(value, lines[label]) for label, value in shown.items() if label in lines]
            places = draw_against(ax, {self._agent: points}, looks, key, kind)
            ax.plot(
                places[shown[self.label]], lines[self.label].mean, "o", ms=13, mfc="none", c="k"
            )
        if path is not None:
            save_figure(figure, path)
        return figure

    def __repr__(self) -> str:
        lines = self.results.summaries(self._metric)
        kind = self.results.kind(self._metric)
        seeds = counted(len(self.results.seeds), "training seed")
        head = [in_words(self.results.problem), f"Final {kind}, over {seeds}"]
        foot = [f"Best: {self.label}", *(f"Note: {note}" for note in self.notes)]
        foot += lopsided_caution({self.label: lines[self.label]})
        return "\n\n".join([as_lines(head), aligned(cells(lines, kind)), as_lines(foot)])


def as_json(tuned: Tuning) -> dict[str, Any]:
    """A tuning, for programs."""
    results, kind = tuned.results, tuned.results.kind(tuned._metric)

    def options(label: str) -> dict[str, Any]:
        point = tuned._points[label].items()
        return {k: str(v) if v in (math.inf, -math.inf) else plain(v) for k, v in point}

    return {
        "version": 1,
        "problem": dict(results.problem),
        "seeds": list(results.seeds),
        "best": tuned.best if isinstance(tuned.best, str) else tuned.label,
        "options": options(tuned.label),
        "edges": list(tuned.edges),
        "candidates": [
            {"agent": label, "options": options(label)} | strict(line.record(kind))
            for label, line in results.summaries(tuned._metric).items()
        ],
        "notes": list(tuned.notes),
    }


def _through(points: Mapping[str, dict[str, Any]], best: str, key: str) -> dict[str, Any]:
    """The value of ``key`` in each candidate that differs from ``best`` in nothing else."""
    return {
        label: point[key]
        for label, point in points.items()
        if all(point[other] is points[best][other] for other in point if other != key)
    }
