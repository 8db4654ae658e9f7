"""The outcome of a comparison."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from fbg_agents.results.run_data import REGRET, RunData, Spread
from fbg_agents.results.storage import save_results
from fbg_agents.results.tables import as_text, write_csv
from fbg_gym.arrays import Floats
from fbg_gym.io.writing import FilePath, check_not_input

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from fbg_agents.core.bounds import Bound


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Results(RunData):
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

    @property
    def metrics(self) -> tuple[str, ...]:
        """The metrics that were recorded besides regret."""
        return tuple(self.measured)

    def metric(self, name: str, label: str) -> NDArray[Any]:
        """One agent's metric, as an array whose first axis is the seeds."""
        return np.array(self.values_of(name, label))

    def curves(self, label: str) -> Floats:
        """One agent's regret, as a seeds x checkpoints array."""
        return self.metric(REGRET, label)

    def final_regret(self, label: str) -> Floats:
        """One agent's regret at the horizon, for each seed."""
        return self.curves(label)[:, -1]

    def summary(self, *, versus: str | None = None, metric: str = REGRET) -> pd.DataFrame:
        """Final regret by agent: ``mean``, its 95% interval ``low`` to ``high``, and more.

        The interval is a BCa bootstrap's. ``median`` and ``worst`` describe the single runs; the
        worst is the least where more is better. Each other metric that ends in one number per run
        adds ``NAME_mean``, ``NAME_low`` and ``NAME_high``.

        Args:
            versus: Subtract this agent's value seed by seed, which gives paired intervals. It adds
                the paired t-test's ``p_value``, and ``p_holm``, which is corrected for the number
                of agents.
            metric: Sum this up in place of regret.
        """
        import pandas as pd

        lines = self.summaries(metric, versus)
        kind = self.kind(metric, versus)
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

    def to_csv(self, path: FilePath, metric: str = REGRET) -> None:
        """Write :meth:`to_frame`. A label that a spreadsheet would run gets a leading quote."""
        check_not_input(path, [self.problem.get("options")])
        write_csv(self.to_frame(metric), path)

    def plot(
        self,
        path: FilePath | None = None,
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
            colors: Matplotlib colours by label. By default a label keeps its colour from figure to
                figure, unless two in one figure would share it.
            title: The title, in place of the problem's description; ``""`` for none.
        """
        from fbg_agents.results.metric_plots import Look, figure_of
        from fbg_agents.results.plot_style import save_figure

        look = Look(spread, logx, logy, colors or {}, title, seed, on_graph)
        figure = figure_of(self, metric, look, path is not None, ax, bounds)
        if path is not None:
            save_figure(figure, path)
        return figure

    def save(self, path: FilePath) -> None:
        """Write a file that :func:`fbg_agents.load_results` opens, in this and later versions."""
        save_results(self, path)

    def __repr__(self) -> str:
        return as_text(self)
