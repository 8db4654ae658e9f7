"""``fbg check``."""

import contextlib
import textwrap
from pathlib import Path
from typing import Annotated

import typer

from fbg_agents.cli import options
from fbg_gym.errors import InputError
from fbg_gym.io.writing import check_outputs, claimed_stem


def command(
    files: Annotated[
        list[str],
        typer.Argument(help="Folders, .py files or notebooks; file.py:Class names the class."),
    ],
    like: Annotated[
        str | None,
        typer.Option(
            help="The built-in agent whose decisions they must match, as in ucb-n or "
            "exp3-set:eta=0.1. Without it, they must learn."
        ),
    ] = None,
    csv: Annotated[
        Path | None, typer.Option(help="The file for the marks; by default a new marks.csv.")
    ] = None,
    name: Annotated[
        str | None, typer.Option("--class", help="The class to check, if a file has several.")
    ] = None,
    option: Annotated[
        list[str] | None,
        typer.Option("--option", "-o", metavar="KEY=VALUE", help="A keyword for each class."),
    ] = None,
    time_limit: Annotated[
        float, typer.Option(help="Seconds for a submission. One call gets a quarter of that.")
    ] = 60,
    memory_limit: Annotated[int, typer.Option(help="Megabytes for a submission.")] = 2000,
    workers: options.Workers = None,
) -> None:
    """Mark agents with check_agent, and write a CSV with a row for each.

    Each runs in a process of its own, so a crash or an endless loop costs that one mark. This is
    no sandbox: a submission can do all that you can do on this computer.
    """
    from fbg_agents.experiments.workers import count_workers
    from fbg_agents.results.tables import write_csv
    from fbg_agents.teaching import marking

    scheme = marking.Scheme(like, options.env_options(option), time_limit, memory_limit)
    submissions, others = marking.find_submissions(files, name)
    check_outputs([csv], [scheme.like, *(each.path for each in submissions)])
    if csv is not None:
        if csv.suffix.lower() in marking.SUFFIXES:
            raise InputError(f"{csv} could be a submission; give a .csv file for the marks.")
        if not marking.holds_marks(csv):  # Among the submissions, only earlier marks may go.
            check_outputs([csv], others)
    with contextlib.ExitStack() as stack:
        target = csv or Path(stack.enter_context(claimed_stem("marks", (".csv",))) + ".csv")
        marks = []
        for mark in marking.mark_all(submissions, scheme, count_workers(workers)):
            marks.append(mark)
            print(f"{mark.result:8}{marking.printable(str(mark.submission.path))}", flush=True)
            for line in textwrap.wrap(mark.message, 70, break_on_hyphens=False):
                print(" " * 10 + line)
        write_csv(marking.as_frame(marks, like), target)
    for path in others:
        if path.resolve() != target.resolve():
            print(f"Not marked, as it is no .py or .ipynb file: {marking.printable(str(path))}")
    passed = sum(mark.result == "passed" for mark in marks)
    print(f"\n{passed} of {len(marks)} passed. The marks are in {target}.")
