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
) -> None:
    """Write the course's lessons into a folder, as Jupyter notebooks.

    A notebook that is already there is never replaced.
    """
    from fbg_agents.teaching.course import notebooks, write_course

    contents = notebooks(solutions=solutions, install=install)
    kept = write_course(folder, contents)
    for name in contents:
        note = ": kept as it is. Move it away to get a fresh copy." if name in kept else ""
        print(f"{folder / name}{note}")
    if not solutions and (folder.expanduser() / "solutions").is_dir():
        print(f"Note: {folder / 'solutions'} is there already. Remove it before you hand this out.")
    print("Open them with Jupyter, which the 'course' extra installs. Lesson 6 also needs 'rl'.")
