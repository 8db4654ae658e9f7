"""The outcome of an experiment, as read from its folder."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from fbg_agents.results.run_data import REGRET, not_one_number
from fbg_agents.sweeps.folder import MANIFEST, Failure, Folder, Manifest, read_manifest
from fbg_agents.sweeps.stored_sweep import StoredSweep
from fbg_agents.sweeps.tables import as_text, by_cell
from fbg_gym.errors import InputError, check_choice
from fbg_gym.game import Game
from fbg_gym.io.writing import FilePath

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


class Sweep(StoredSweep):
    """The results of an experiment. Printing it gives the table of final regret.

    ``sweep[label]`` is the :class:`Results` of one problem at one point of its grid. Those
    share their seeds, so while runs are missing they leave out, with a note, any agent that lacks
    a seed of the most complete one. :meth:`summary` and :meth:`to_frame` use every stored run.

    Attributes:
        title: The experiment's title.
        folder: Where the results are.
        labels: The problems, one for each point of their grids, as in ``"star (k=5)"``.
        seeds: The seeds that the experiment asks for.
        metrics: Those that its runs hold besides regret. ``sweep[label].metric`` gives them.
        missing: The runs that are not there, each with ``problem``, ``agent``, ``seeds`` and
            ``reason``. It is empty once the experiment is complete.
        notes: What a reader should know about the folder, such as a damaged file.
        played: The number of runs that the call which returned this object added.
    """

    def __init__(
        self,
        store: Folder,
        manifest: Manifest,
        failures: Sequence[Failure] | None = None,
        played: int = 0,
        games: Mapping[str, Game] | None = None,
    ) -> None:
        super().__init__(store, manifest, failures, played)
        self._games = games or {}

    def summary(self, *, versus: str | None = None, metric: str = REGRET) -> pd.DataFrame:
        """Mean final regret with its 95% interval: a row per problem, grid point and agent.

        The columns are problem, agent, one per swept parameter, and those of
        :meth:`Results.summary`.

        Args:
            versus: Subtract this agent's regret on the seeds that both have, which gives paired
                intervals. Problems that it does not play are left out. ``p_holm`` is corrected
                for all the rows together.
            metric: Sum this up in place of regret.
        """
        baselines = {} if versus is None else self.baselines(versus)
        pairs = [
            (cell, agent)
            for cell, agent in self.pairs()
            if versus is None or baselines[cell["label"]]["label"] == versus
        ]
        if not (rows := self.rows(baselines, self._known(metric), pairs)) and metric != REGRET:
            raise not_one_number(metric)
        return self.frame(rows)

    def to_frame(self, metric: str = REGRET) -> pd.DataFrame:
        """Every stored run: problem, agent, the swept parameters, and :meth:`Results.to_frame`."""
        return self.runs_frame(self._known(metric))

    def plot(
        self,
        path: FilePath | None = None,
        *,
        x: str | None = None,
        metric: str = REGRET,
        ax: Axes | None = None,
        title: str | None = None,
    ) -> Figure:
        """Plot mean final regret against a parameter, with a line for each agent.

        Each value of any other swept parameter gets a line of its own.

        Args:
            path: Save the figure here, in the format of the suffix, such as .png, .pdf or .svg.
            x: A name of a grid; it may be left out if there is only one. Or an invariant of the
                graph, ``"alpha"``, ``"mas"`` or ``"gamma"``, which puts all problems on one line.
                Where each seed or round has its own graph, that is the mean over up to 100 of
                them. A sweep from ``load_results`` needs the problems' files for this.
            metric: Draw this in place of regret.
            ax: Draw on these axes, in place of a new figure.
            title: The title, in place of the experiment's; ``""`` for none.
        """
        from fbg_agents.results.plot_style import save_figure
        from fbg_agents.sweeps import figures
        from fbg_agents.sweeps.graph_invariants import INVARIANTS

        swept = self.parameters()
        choices = list(dict.fromkeys([*swept, *INVARIANTS]))
        if x is None and len(swept) != 1:
            raise InputError(f"Say what goes on the x axis, with x=: {', '.join(choices)}.")
        x = check_choice("x", swept[0] if x is None else x, choices)
        rows = self.rows({}, self._known(metric))
        if not rows and metric != REGRET:
            raise not_one_number(metric)
        title = self.title if title is None else str(title)
        if x in swept:
            part = figures.over_parameter(rows, x, title)
        else:
            places = {label: self._invariant(x, label) for label in by_cell(rows)}
            part = figures.over_invariant(rows, places, f"{INVARIANTS[x][0]}, {x}", title)
        figure = figures.against(part, for_file=path is not None, ax=ax)
        if path is not None:
            save_figure(figure, path)
        return figure

    def report(
        self,
        path: FilePath | None = None,
        *,
        export: FilePath | None = None,
        versus: str | None = None,
    ) -> Path:
        """Write one self-contained HTML page, and return its path.

        Args:
            path: The page; ``report.html`` in the results folder by default.
            export: Also save each figure as PDF and SVG, and each table as CSV and LaTeX, here.
            versus: The agent to subtract in the paired differences. The default is the
                experiment's ``baseline``, or else each problem's first agent.
        """
        from fbg_agents.sweeps.report import write_report

        page = self.folder / "report.html" if path is None else Path(path)
        write_report(self, page, None if export is None else Path(export), versus)
        return page

    def __repr__(self) -> str:
        return as_text(self)

    def _known(self, metric: str) -> str:
        return check_choice("metric", metric, [REGRET, *self.metrics])

    def _invariant(self, name: str, label: str) -> float:
        from fbg_agents.sweeps.graph_invariants import invariant_of, rebuilt_game

        if label in self._games:
            game = self._games[label]
        else:
            game = rebuilt_game(self._cells[label], self._manifest, self.folder)
        return invariant_of(name, label, game, self.seeds)


def load_sweep(path: FilePath) -> Sweep:
    """Open a results folder, or an earlier state of it through a file in its ``history``.

    It reads plain data: no agent is built, and no input file is needed.
    """
    target = Path(os.path.expanduser(path))
    file = target / MANIFEST if target.is_dir() else target
    if not file.is_file():
        raise InputError(f"{target} is not a results folder; `fbg run` writes one.")
    if file.suffix == ".toml":
        raise InputError(f"{target} is an experiment; give the folder that `fbg run` wrote for it.")
    root = file.parent
    if file.name != MANIFEST and root.absolute().name == "history":
        root = root.absolute().parent
    return Sweep(Folder(root), read_manifest(file))
