"""Writes the course's notebooks, which ship in ``lessons``, into a folder."""

import json
import re
from pathlib import Path
from typing import Any

from fbg_gym.errors import InputError
from fbg_gym.io.writing import atomic, check_writable

LESSONS = Path(__file__).with_name("lessons")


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
            packages = notebook["metadata"].get("fbg", {}).get("packages", [])
            notebook["cells"].insert(0, _install_cell(install, packages))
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
