"""The files that a comparison writes, settled before it runs so that no work is lost."""

import functools
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from fbg_agents.core.bounds import Bound
from fbg_agents.results.results import Results
from fbg_agents.results.storage import check_results_path
from fbg_gym.errors import InputError
from fbg_gym.io.writing import check_writable, unused_stem


class Outputs(NamedTuple):
    """Where the plot, the CSV and the results file go; None for nowhere."""

    plot: Path | None
    csv: Path | None
    save: Path | None

    @classmethod
    def settle(
        cls, plot: Path | None, csv: Path | None, save: Path | None, defaults: bool
    ) -> "Outputs":
        """Check the paths. Default names are numbered, so they never replace a file."""
        if plot is not None:
            from fbg_agents.results.plots import figure_format

            figure_format(plot)
        if save is not None:
            check_results_path(save)
        if defaults:
            stem = unused_stem("regret", (".png", ".csv"))
            plot, csv = plot or Path(f"{stem}.png"), csv or Path(f"{stem}.csv")
        paths = [check_writable(path).resolve() for path in (plot, csv, save) if path is not None]
        for path in paths:
            if paths.count(path) > 1:
                raise InputError(f"Two outputs would both be written to {path}; rename one.")
        return cls(plot, csv, save)

    def write(self, results: Results, bounds: Mapping[str, Bound | str]) -> Iterator[Path]:
        """Write the files, the data first, and yield each path."""
        plot = functools.partial(results.plot, bounds=bounds)
        writers = (results.save, self.save), (results.to_csv, self.csv), (plot, self.plot)
        for write, path in writers:
            if path is not None:
                write(path)
                yield path
