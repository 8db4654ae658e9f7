"""``fbg graph``."""

import sys
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console

from fbg_agents.cli import options
from fbg_agents.teaching.diagnosis import NUMBERS, diagnose
from fbg_agents.teaching.diagnosis_display import as_text, check_picture, draw
from fbg_gym.io.writing import check_not_input


def command(
    graph: Annotated[
        str, typer.Argument(help="A file, or a family such as karate or cliques:20,count=4.")
    ],
    directed: options.Directed = None,
    self_loops: options.SelfLoops = None,
    time_limit: Annotated[
        float, typer.Option(help="Seconds for each invariant; 0 gives greedy bounds.")
    ] = 10.0,
    plot: Annotated[Path | None, typer.Option(help="Draw the graph: .png, .pdf or .svg.")] = None,
    mark: Annotated[
        str | None, typer.Option(help=f"The witness to mark: {', '.join(NUMBERS)}.")
    ] = None,
    json: options.Json = False,
) -> None:
    """Say how hard a graph is: its invariants, the minimax rate, and agents to start with."""
    check_picture(plot, mark)
    check_not_input(plot, [graph])
    source = options.env_options(None, directed, graph=graph, self_loops=self_loops)
    with Console(stderr=True).status("Reading the graph") as status:
        found = diagnose(
            **source,
            time_limit=time_limit,
            progress=lambda name: status.update(f"Bounding: {name}"),
        )
    if json:
        options.print_json(found.as_json())
    else:
        print(as_text(found))
    sys.stdout.flush()
    if plot is not None:
        draw(found, plot, mark)
        print(f"Wrote {plot}", file=sys.stderr)
