"""``fbg course``."""

from pathlib import Path
from typing import Annotated

import typer


def command(
    folder: Annotated[Path, typer.Argument(help="Where to write the notebooks.")],
    solutions: Annotated[
        bool, typer.Option("--solutions", help="Also write the solutions, in FOLDER/solutions.")
    ] = False,
    install: Annotated[
        str | None,
        typer.Option(
            metavar="ADDRESS",
            help="Begin each notebook with a cell that installs fbg-gym from this wheel or git "
            "URL, for hosted notebooks.",
        ),
    ] = None,
    html: Annotated[
        bool,
        typer.Option(
            "--html",
            help="Also run each notebook, and write it as a web page that opens with nothing "
            "installed. This takes a few minutes.",
        ),
    ] = False,
) -> None:
    """Write the course's lessons into a folder, as Jupyter notebooks.

    A file that is already there is never replaced.
    """
    from fbg_agents.teaching.course import KEPT, notebooks, write_course, write_pages

    contents = notebooks(solutions=solutions, install=install)
    kept = write_course(folder, contents)
    for name in contents:
        print(f"{folder / name}: {KEPT}" if name in kept else folder / name)
    if html:
        for path, note in write_pages(folder, contents):
            print(f"{path}: {note}" if note else path, flush=True)
    if not solutions and (folder.expanduser() / "solutions").is_dir():
        print(f"Note: {folder / 'solutions'} is there already. Remove it before you hand this out.")
    print("The notebooks open in Jupyter, which the 'course' extra installs. Lesson 6 needs 'rl'.")
