"""``fbg check``."""

import contextlib
import textwrap
from pathlib import Path
from typing import Annotated

import typer

from fbg_agents.cli import options
from fbg_gym.errors import InputError
from fbg_gym.io.text import printable
from fbg_gym.io.writing import check_outputs, check_writable, claimed_stem


def command(
    files: Annotated[
        list[str],
        typer.Argument(help="Folders, .py files or notebooks; file.py:Class names the class."),
    ],
    lesson: Annotated[
        int | None,
        typer.Option(help="Mark every exercise of this lesson of the course into a gradebook."),
    ] = None,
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
    from fbg_agents.teaching import gradebook, marking
    from fbg_agents.teaching.exercises import exercises_of

    scheme = marking.Scheme(like, options.env_options(option), time_limit, memory_limit)
    submissions, others = marking.find_submissions(files, name)
    exercises = [] if lesson is None else exercises_of(lesson)
    if exercises:
        jobs = marking.lesson_jobs(submissions, scheme, exercises)
    else:
        jobs = [(submission, scheme) for submission in submissions]
    check_outputs([csv], [scheme.like, *(each.path for each in submissions)])
    if csv is None:
        check_writable("marks.csv")
    elif csv.suffix.lower() in marking.SUFFIXES:
        raise InputError(f"{csv} could be a submission; give a .csv file for the marks.")
    elif not gradebook.holds_marks(csv):  # Among the submissions, only earlier marks may go.
        check_outputs([csv], others)

    numbers = {each.class_name: f", exercise {each.number}" for each in exercises}
    marks = []
    for mark in marking.mark_all(jobs, count_workers(workers)):
        marks.append(mark)
        file = printable(mark.submission.path)
        print(f"{mark.result:8}{file}{numbers.get(mark.submission.name or '', '')}", flush=True)
        for line in textwrap.wrap(mark.message, 70, break_on_hyphens=False):
            print(" " * 10 + line)

    if exercises:
        table = gradebook.gradebook(marks, exercises)
    else:
        table = gradebook.marks_table(marks, like)
    with contextlib.ExitStack() as stack:
        target = csv or Path(stack.enter_context(claimed_stem("marks", (".csv",))) + ".csv")
        write_csv(table, target)
    for path in others:
        if path.resolve() != target.resolve():
            print(f"Not marked, as it is no .py or .ipynb file: {printable(path)}")
    passed = sum(mark.passed for mark in marks)
    print(f"\n{passed} of {len(marks)} passed. The marks are in {target}.")
