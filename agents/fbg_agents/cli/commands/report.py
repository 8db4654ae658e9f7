"""``fbg report``."""

import sys
from pathlib import Path
from typing import Annotated

import typer


def command(
    folder: Annotated[Path, typer.Argument(help="What fbg run wrote, or a file in its history.")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="The page; FOLDER/report.html by default.")
    ] = None,
    export: Annotated[
        Path | None,
        typer.Option(help="A folder for the figures as PDF and SVG, the tables as CSV and LaTeX."),
    ] = None,
    versus: Annotated[
        str | None, typer.Option(help="The agent to subtract in the paired differences.")
    ] = None,
) -> None:
    """Write one self-contained HTML page about an experiment's results."""
    from fbg_agents.sweeps import load_sweep

    sweep = load_sweep(folder)
    page = sweep.report(output, export=export, versus=versus)
    for note in sweep.notes:
        print(f"Note: {note}", file=sys.stderr)
    if missing := sum(len(group.seeds) for group in sweep.missing):
        print(f"Runs missing: {missing:,}. The page lists them.", file=sys.stderr)
    print(f"Wrote {page}" + (f" and the files in {export}" if export else ""), file=sys.stderr)
