"""The files that a comparison writes, settled before it runs so that no work is lost."""

import contextlib
import functools
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from fbg_agents.core.bounds import Bound
from fbg_agents.results.results import Results
from fbg_agents.results.storage import check_results_path
from fbg_gym.io.writing import claimed_stem, guarded


class Outputs(NamedTuple):
    """Where the plot, the CSV and the results file go; None for nowhere."""

    plot: Path | None
    csv: Path | None
    save: Path | None

    @classmethod
    @contextlib.contextmanager
    def settle(
        cls,
        plot: Path | None,
        csv: Path | None,
        save: Path | None,
        defaults: bool,
        inputs: Iterable[object] = (),
        stem: str = "regret",
    ) -> Iterator["Outputs"]:
        """Check the paths, and keep them for the block. Default names never replace a file."""
        if plot is not None:
            from fbg_agents.results.plots import figure_format

            figure_format(plot)
        if save is not None:
            check_results_path(save)
        with contextlib.ExitStack() as stack:
            if defaults and not (plot and csv):
                stem = stack.enter_context(claimed_stem(stem, (".png", ".csv")))
                plot, csv = plot or Path(f"{stem}.png"), csv or Path(f"{stem}.csv")
            stack.enter_context(guarded([plot, csv, save], inputs))
            yield cls(plot, csv, save)

    def write(self, results: Results, bounds: Mapping[str, Bound | str]) -> Iterator[Path]:
        """Write the files, the data first, and yield each path."""
        plot = functools.partial(results.plot, bounds=bounds)
        writers = (results.save, self.save), (results.to_csv, self.csv), (plot, self.plot)
        for write, path in writers:
            if path is not None:
                write(path)
                yield path
