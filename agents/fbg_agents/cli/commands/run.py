"""``fbg run``."""

import contextlib
import logging
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from fbg_agents.cli import options


def command(
    experiment: Annotated[Path, typer.Argument(help="A TOML file.")],
    folder: Annotated[
        Path | None, typer.Option(help="Where results go; NAME-results beside NAME.toml.")
    ] = None,
    workers: options.Workers = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Play on this Dask scheduler's workers.")
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Check the file and count the missing runs.")
    ] = False,
    json: options.Json = False,
) -> None:
    """Run an experiment file: problems x grids x agents x seeds.

    Running it again plays only what is missing. The exit status is 1 if some runs failed.

    \b
    seeds = 20
    agents = ["ucb1", "ucb-n"]
    [[problems]]
    graph = "erdos-renyi:20,p={p}"
    grid.p = [0.1, 0.3, 0.5]
    """
    from fbg_agents.sweeps import run_experiment
    from fbg_agents.sweeps.tables import as_json

    try:
        with _log_to_stderr():
            sweep = run_experiment(
                experiment, folder=folder, workers=workers, scheduler=scheduler, dry_run=dry_run
            )
    except KeyboardInterrupt:
        print("Stopped. Finished runs are kept; run it again to go on.", file=sys.stderr)
        raise typer.Exit(130) from None
    missing = sum(len(group.seeds) for group in sweep.missing)
    if json:
        options.print_json(as_json(sweep))
    elif dry_run:
        print(f"{experiment} is valid. Runs to play into {sweep.folder}: {missing:,}.")
    else:
        print(sweep, flush=True)
    if dry_run:
        return
    if missing:
        details = sweep.folder / "failures.json"
        more = f" Tracebacks are in {details}." if details.exists() else ""
        print(f"Runs missing: {missing:,}. Run it again to retry them.{more}", file=sys.stderr)
        raise typer.Exit(1)
    print(f"Next: fbg report {shlex.quote(str(sweep.folder))}", file=sys.stderr)


@contextlib.contextmanager
def _log_to_stderr() -> Iterator[None]:
    class Handler(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            print(record.getMessage(), file=sys.stderr)  # Looked up now: a progress bar swaps it.

    log = logging.getLogger("fbg_agents.sweeps")
    handler = Handler()
    level = log.level
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(level)
