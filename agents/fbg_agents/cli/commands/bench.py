"""``fbg bench``."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from fbg_agents.cli import options
from fbg_agents.experiments.benchmark.running import bench
from fbg_agents.experiments.benchmark.tables import as_json
from fbg_agents.results.outputs import Outputs


def command(
    agents: Annotated[
        list[str],
        typer.Argument(
            metavar="AGENT...",
            help="Names with options, as in exp3-set:eta=0.01; file.py:Class for your own; or a "
            "trained model's file.",
        ),
    ],
    suite: Annotated[str, typer.Option(help="iid-v1, or robust-v1.")] = "iid-v1",
    seeds: Annotated[
        int | None, typer.Option(help="A quick look: at most this many seeds of each problem.")
    ] = None,
    workers: options.Workers = None,
    plot: Annotated[Path | None, typer.Option(help="The picture: .png, .pdf or .svg.")] = None,
    csv: Annotated[Path | None, typer.Option(help="Ratios by agent and problem.")] = None,
    files: Annotated[bool, typer.Option(help="Write bench.png and bench.csv by default.")] = True,
    json: options.Json = False,
) -> None:
    """Score agents on a frozen suite of problems: one number each, relative to ts-n."""
    entries = options.split_agents(agents)
    with Outputs.settle(plot, csv, None, files, [entries], stem="bench") as outputs:
        scores = bench(entries, suite, seeds=seeds, workers=workers)
        if json:
            options.print_json(as_json(scores.tables()))
        else:
            print(scores, flush=True)
        for write, path in (scores.to_csv, outputs.csv), (scores.plot, outputs.plot):
            if path is not None:
                write(path)
                print(f"Wrote {path}", file=sys.stderr)
