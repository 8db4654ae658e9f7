"""Puts the page's data, style and scripts into one file."""

import html
import json
import string
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fbg_gym.io.writing import atomic

SUFFIXES = ".html", ".htm"
_HERE = Path(__file__).parent
_SCRIPTS = "helpers.js", "board.js", "charts.js", "game.js"

# Before Python 3.12, only the platform's own kind of path can be subclassed.
if TYPE_CHECKING:
    _LocalPath = Path
else:
    _LocalPath = type(Path())


class PagePath(_LocalPath):
    """The path of a page, which a notebook shows as the page itself."""

    def _repr_html_(self) -> str | None:
        if self.suffix.lower() not in SUFFIXES or not self.is_file():
            return None
        source = html.escape(self.read_text(encoding="utf-8"))
        return (
            f'<iframe srcdoc="{source}" sandbox="allow-scripts" title="{html.escape(self.name)}" '
            'style="width: 100%; height: 760px; border: 0"></iframe>'
        )


def write_page(path: Path, data: dict[str, Any]) -> PagePath:
    """Write the page that shows ``data``."""
    text = string.Template(_read("page.html")).substitute(
        title=html.escape(data["title"]),
        style=_read("page.css"),
        data=as_json(data),
        script="\n".join(map(_read, _SCRIPTS)),
    )
    with atomic(path) as file:
        file.write(text.encode())
    return PagePath(path)


def as_json(data: Any) -> str:
    """JSON with no ``<``, so that no name in it can end its script element."""
    return json.dumps(data, separators=(",", ":"), allow_nan=False).replace("<", r"\u003c")


def _read(name: str) -> str:
    return (_HERE / name).read_text(encoding="utf-8")
