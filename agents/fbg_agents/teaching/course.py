"""Writes the course's notebooks, which ship in ``lessons``, into a folder, and their web pages."""

import importlib.util
import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from fbg_gym.errors import InputError, missing_extra
from fbg_gym.io.writing import atomic, check_writable

LESSONS = Path(__file__).with_name("lessons")
KEPT = "kept as it is. Move it away to get a fresh copy."


def notebooks(*, solutions: bool = False, install: str | None = None) -> dict[str, bytes]:
    """The contents of each notebook, by its path within the course.

    Args:
        solutions: Include the solutions, in the folder ``solutions``.
        install: An address that pip can install fbg-gym from. A first cell then does so.
    """
    paths = sorted(LESSONS.glob("*.ipynb"))
    if solutions:
        paths += sorted(LESSONS.glob("solutions/*.ipynb"))
    contents = {}
    for path in paths:
        notebook = json.loads(path.read_bytes())
        if install is not None:
            notebook["cells"].insert(0, _install_cell(install, _packages(notebook)))
        text = json.dumps(notebook, indent=1, ensure_ascii=False) + "\n"
        contents[path.relative_to(LESSONS).as_posix()] = text.encode()
    return contents


def write_course(folder: Path, contents: dict[str, bytes]) -> list[str]:
    """Write the notebooks, except over a file that differs: that may hold somebody's work.

    Returns:
        The names of the files that were kept for that reason.
    """
    targets = {name: check_writable(folder / name) for name in contents}
    kept = []
    for name, target in targets.items():
        if not target.exists():
            with atomic(target) as file:
                file.write(contents[name])
        elif target.read_bytes() != contents[name]:
            kept.append(name)
    return kept


def write_pages(folder: Path, names: Iterable[str]) -> Iterator[tuple[Path, str]]:
    """Run these notebooks of the course, and write each as a web page, except over a file.

    Yields:
        Each page's path once it is dealt with, and why it was not written, if it was not.
    """
    try:
        from fbg_agents.teaching.lesson_page import as_page, run_lesson
    except ImportError as error:
        raise missing_extra("fbg course --html", "course") from error
    for name in names:
        target = check_writable((folder / name).with_suffix(".html"))
        packages = _packages(json.loads((LESSONS / name).read_bytes()))
        if target.exists():
            yield target, KEPT
        elif packages and importlib.util.find_spec("stable_baselines3") is None:
            yield target, "not written, as this lesson needs the 'rl' extra."
        else:
            page = as_page(run_lesson(LESSONS / name))
            with atomic(target) as file:
                file.write(page.encode())
            yield target, ""


def _packages(notebook: dict[str, Any]) -> list[str]:
    """What a lesson needs besides fbg-gym: the packages of the 'rl' extra, or none."""
    packages: list[str] = notebook["metadata"].get("fbg", {}).get("packages", [])
    return packages


def _install_cell(address: str, packages: list[str]) -> dict[str, Any]:
    # IPython or the shell would act on these, even between the quotes.
    if unsafe := re.search(r'^-|^\s*$|["$`{}\\\x00-\x1f]', address):
        raise InputError(
            f"--install takes an address for pip, such as a wheel's URL, and {address!r} cannot "
            f"be one because of {unsafe[0]!r}. In a URL, write such a character with %."
        )
    return {
        "cell_type": "code",
        "execution_count": None,
        "id": "install",
        "metadata": {},
        "outputs": [],
        "source": [" ".join([f'%pip install --quiet "{address}"', "ipywidgets", *packages])],
    }
