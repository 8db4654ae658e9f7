"""The files that a comparison writes, settled before it runs so that no work is lost."""

import contextlib
import re
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from fbg_agents.core.bounds import Bound
from fbg_agents.results.results import Results
from fbg_agents.results.run_data import REGRET
from fbg_agents.results.storage import check_replaceable, check_results_path
from fbg_gym.errors import InputError
from fbg_gym.io.files_read import unwatched
from fbg_gym.io.writing import claimed_stem, guarded


class Outputs(NamedTuple):
    """Where the plot, the CSV and the results file go; None for nowhere.

    Each of ``metrics`` gets a plot and a CSV beside those, as in ``regret-pulls.png``.
    """

    plot: Path | None
    csv: Path | None
    save: Path | None
    metrics: Sequence[str] = ()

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
        metrics: Sequence[str] = (),
    ) -> Iterator["Outputs"]:
        """Check the paths, and keep them for the block. Default names never replace a file."""
        if plot is not None:
            from fbg_agents.results.plot_style import figure_format

            figure_format(plot)
        names = [REGRET, *metrics]
        with contextlib.ExitStack() as stack:
            if defaults and not (plot and csv):
                endings = tuple(_tag(name) + kind for name in names for kind in (".png", ".csv"))
                stem = stack.enter_context(claimed_stem(stem, endings))
                plot = plot or Path(f"{stem}.png")
                csv = csv or Path(f"{stem}.csv")
            paths = [_beside(path, name) for path in (plot, csv) if path for name in names]
            stack.enter_context(guarded([*paths, save], inputs))
            with unwatched():
                _check_others_stay(plot, csv, save, metrics)
            yield cls(plot, csv, save, metrics)

    def write_data(self, results: Results) -> Iterator[Path]:
        """Write the results file and the CSVs, and yield each path."""
        if self.save is not None:
            results.save(self.save)
            yield self.save
        for name in (REGRET, *self.metrics) if self.csv else ():
            results.to_csv(path := _beside(self.csv, name), name)
            yield path

    def write_plots(
        self, results: Results, bounds: Mapping[str, Bound | str], **look: Any
    ) -> Iterator[Path]:
        """Draw the plots, and yield each path. Do it last, so that a failure costs no data."""
        for name in (REGRET, *self.metrics) if self.plot else ():
            with drawing(path := _beside(self.plot, name)):
                what: dict[str, Any] = {"bounds": bounds} if name == REGRET else {"metric": name}
                results.plot(path, **what, **look)
            yield path


@contextlib.contextmanager
def drawing(path: Path) -> Iterator[None]:
    """Report a plot that fails as one line, whatever matplotlib raised."""
    try:
        yield
    except Exception as error:
        raise InputError(f"Could not draw {path}, but all else was written: {error}") from error


def _check_others_stay(
    plot: Path | None, csv: Path | None, save: Path | None, metrics: Sequence[str]
) -> None:
    """An output may replace an earlier one of its kind, and no other file."""
    if save is not None:
        check_results_path(save)
    if csv is not None:
        check_replaceable(csv, _may_be_a_table)
    for path in (plot, csv):  # Nobody named these, and alone they are no earlier run's.
        for metric in metrics if path and not path.expanduser().exists() else ():
            check_replaceable(_beside(path, metric), lambda _: False)


def _may_be_a_table(file: str) -> bool:
    suffix = Path(file).suffix.lower()
    return suffix not in (".py", ".toml", ".json", ".npy") and not zipfile.is_zipfile(file)


def _tag(metric: str) -> str:
    return "" if metric == REGRET else "-" + re.sub(r"[^\w.-]", "_", metric)


def _beside(path: Any, metric: str) -> Path:
    return Path(path).parent / f"{Path(path).stem}{_tag(metric)}{Path(path).suffix}"
