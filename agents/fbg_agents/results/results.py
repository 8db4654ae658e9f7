"""The outcome of a comparison."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from fbg_agents.engine.task import Run
from fbg_agents.results.summary import Summary, summarise
from fbg_agents.results.types import REGRET, PathLike, Spread
from fbg_gym.arrays import Floats, Ints
from fbg_gym.errors import InputError, unknown
from fbg_gym.io.writing import check_not_input

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from fbg_agents.core.bounds import Bound

Measured = Mapping[str, Mapping[str, NDArray[Any]]]


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Results:
    """Regret and other metrics by agent and seed. Printing it gives the table of final regret.

    Attributes:
        labels: The agents.
        seeds: The seeds, the same for every agent.
        checkpoints: The rounds at which regret was kept; the last is the horizon.
        regret: An agents x seeds x checkpoints array.
        regret_kind: Which regret it is, such as ``"pseudo-regret"``.
        notes: What a reader should know, such as a guarantee that is void.
        problem: The env id, its size and its options.
        measured: The arrays behind :meth:`metric`, by metric and then by agent.
    """

    labels: tuple[str, ...]
    seeds: tuple[int, ...]
    checkpoints: Ints
    regret: Floats
    regret_kind: str
    notes: tuple[str, ...]
    problem: Mapping[str, Any]
    measured: Measured = field(default_factory=dict)

    @property
    def metrics(self) -> tuple[str, ...]:
        """The metrics that were recorded besides regret."""
        return tuple(self.measured)

    def metric(self, name: str, label: str) -> NDArray[Any]:
        """One agent's metric, as an array whose first axis is the seeds."""
        by_agent = self._by_agent(name)
        if label not in self.labels:
            raise unknown("agent", label, self.labels)
        if label not in by_agent:
            raise InputError(f"{label} has no metric {name!r}; only {', '.join(by_agent)} gave it.")
        return np.array(by_agent[label])

    def curves(self, label: str) -> Floats:
        """One agent's regret, as a seeds x checkpoints array."""
        return self.metric(REGRET, label)

    def final_regret(self, label: str) -> Floats:
        """One agent's regret at the horizon, for each seed."""
        return self.curves(label)[:, -1]

    def summary(self, *, versus: str | None = None, metric: str = REGRET) -> pd.DataFrame:
        """Final regret by agent: ``mean``, its 95% interval ``low`` to ``high``, and more.

        The interval is a BCa bootstrap's. ``median`` and ``worst`` describe the single runs. Each
        other metric that ends in one number per run adds ``NAME_mean``, ``NAME_low`` and
        ``NAME_high``.

        Args:
            versus: Subtract this agent's value seed by seed, which gives paired intervals. It adds
                the paired t-test's ``p_value``, and ``p_holm``, which is corrected for the number
                of agents.
            metric: Sum this up in place of regret.
        """
        import pandas as pd

        lines = self._summaries(metric, versus)
        kind = self._kind(metric, versus)
        records = [line.record(kind, versus is not None) for line in lines.values()]
        return pd.DataFrame(records, index=pd.Index(list(lines), name="agent"))

    def to_frame(self, metric: str = REGRET) -> pd.DataFrame:
        """One row per agent, seed and checkpoint: agent, seed, t, regret and regret_kind.

        Each other metric with one number per checkpoint adds a column.

        Args:
            metric: Give this alone, with a row for each of its numbers: as in agent, seed, arm
                and pulls.
        """
        from fbg_agents.results.frames import as_frame

        return as_frame(self, metric)

    def to_csv(self, path: PathLike, metric: str = REGRET) -> None:
        """Write :meth:`to_frame`. A label that a spreadsheet would run gets a leading quote."""
        from fbg_agents.results.tables import write_csv

        check_not_input(path, [self.problem.get("options")])
        write_csv(self.to_frame(metric), path)

    def plot(
        self,
        path: PathLike | None = None,
        *,
        ax: Axes | None = None,
        bounds: Mapping[str, Bound | str] | None = None,
        metric: str | None = None,
        spread: Spread = "interval",
        seed: int | None = None,
        on_graph: bool = False,
        logx: bool = False,
        logy: bool = False,
        colors: Mapping[str, Any] | None = None,
        title: str | None = None,
    ) -> Figure:
        """Plot each agent's mean regret, or another metric, with its 95% interval.

        Args:
            path: Save the figure here, in the format of the suffix, such as .png, .pdf or .svg.
            ax: Draw on these axes, in place of a new figure.
            bounds: Bounds to overlay by name, as from :func:`fbg_agents.theory.bounds`. The axis
                turns logarithmic if they dwarf the runs.
            metric: What to draw. By default it is regret, with dynamic regret beside it if the
                means change. Pulls are bars by arm; if ``means`` were recorded too and differ
                between seeds, each seed's arms are first ranked from best to worst.
            spread: ``"quantiles"`` draws the median and the band that holds 80% of the runs,
                ``"runs"`` the mean and each single run, and ``"none"`` the mean alone.
            seed: Draw this run alone.
            on_graph: Draw a metric of the arms, by default pulls, on the feedback graph.
            logx: Make the x axis logarithmic.
            logy: And the y axis.
            colors: Matplotlib colours by label. By default a label has the same colour in every
                figure.
            title: The title, in place of the problem's description; ``""`` for none.
        """
        from fbg_agents.results.metric_plots import Look, figure_of
        from fbg_agents.results.plot_style import save_figure

        look = Look(spread, logx, logy, colors or {}, title, seed, on_graph)
        figure = figure_of(self, metric, look, path is not None, ax, bounds)
        if path is not None:
            save_figure(figure, path)
        return figure

    def save(self, path: PathLike) -> None:
        """Write a file that :func:`fbg_agents.load_results` opens, in this and later versions."""
        from fbg_agents.results.storage import save_results

        save_results(self, path)

    def __repr__(self) -> str:
        from fbg_agents.results.tables import as_text

        return as_text(self)

    def _by_agent(self, metric: str) -> Mapping[str, NDArray[Any]]:
        if metric == REGRET:
            return dict(zip(self.labels, self.regret, strict=True))
        if not isinstance(metric, str) or metric not in self.measured:
            error = unknown("metric", metric, [REGRET, *self.measured])
            raise InputError(f"{error} Others are recorded only if asked for, with metrics=.")
        return self.measured[metric]

    def _axes(self, metric: str) -> tuple[str, ...]:
        return axes_in(self.problem, metric)

    def _kind(self, metric: str, versus: str | None = None) -> str:
        kind = self.regret_kind if metric == REGRET else metric
        return kind if versus is None else f"{kind} minus that of {versus}"

    def _finals(self, metric: str) -> dict[str, NDArray[Any]]:
        """For each agent whose ``metric`` ends in one number, that number by seed."""
        pairs = self._by_agent(metric).items()
        found = {label: final_values(values, self._axes(metric)) for label, values in pairs}
        return {label: values for label, values in found.items() if values is not None}

    def _summaries(self, metric: str = REGRET, versus: str | None = None) -> dict[str, Summary]:
        if not (finals := self._finals(metric)):
            raise not_one_number(metric)
        if versus is not None:
            self.metric(metric, versus)
            if versus not in finals:
                raise not_one_number(metric)
            differences = [values.astype(float) - finals[versus] for values in finals.values()]
            lines = summarise(differences, tested=[label != versus for label in finals])
        else:
            others = {name: self._finals(name) for name in self.measured if metric == REGRET}
            beside = [{n: of[a] for n, of in others.items() if a in of} for a in finals]
            lines = summarise(list(finals.values()), beside)
        return dict(zip(finals, lines, strict=True))


def axes_in(problem: Mapping[str, Any], metric: str) -> tuple[str, ...]:
    """What the axes of a metric run over, after the seeds. An agent's own may have more."""
    return tuple(problem.get("axes", {}).get(metric, ("t",)))


def final_values(values: NDArray[Any], axes: Sequence[str]) -> NDArray[Any] | None:
    """Each seed's last value, if the metric is one number or a curve of them."""
    if values.ndim == 2 and tuple(axes) == ("t",):
        return values[:, -1]
    return values if values.ndim == 1 else None


def not_one_number(metric: str) -> InputError:
    """The error for a table of a metric that has several numbers at the end of a run."""
    return InputError(
        f"This needs one number per run, and {metric!r} has several. Results.metric, to_frame and "
        "plot give them all."
    )


def gathered(runs: Mapping[str, Sequence[Run]]) -> Measured:
    """The metrics of each agent's runs, stacked by seed. What a run lacks is NaN."""
    measured: dict[str, dict[str, NDArray[Any]]] = {}
    for label, played in runs.items():
        for name in dict.fromkeys(name for run in played for name in run.metrics):
            parts = [run.metrics.get(name) for run in played]
            measured.setdefault(name, {})[label] = _stacked(parts)
    return measured


def _stacked(parts: Sequence[Any]) -> NDArray[Any]:
    shapes = {np.shape(part) for part in parts if part is not None}
    if len(shapes) == 1 and all(part is not None for part in parts):
        return np.array(parts)
    rank = max(map(len, shapes))  # An agent's own metric may depend on the instance.
    largest = np.max([shape + (1,) * (rank - len(shape)) for shape in shapes], axis=0)
    stacked = np.full((len(parts), *largest.astype(int)), np.nan)
    for i, part in enumerate(parts):
        if part is not None:
            shape = np.shape(part) + (1,) * (rank - np.ndim(part))
            stacked[i][tuple(slice(size) for size in shape)] = np.reshape(part, shape)
    return stacked
