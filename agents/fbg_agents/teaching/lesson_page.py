"""Runs a lesson, and writes it as one web page that needs no script, server or network."""

import html
import os
import string
import tempfile
from pathlib import Path
from typing import Any

import nbformat
import pygments
from markdown_it import MarkdownIt
from mdit_py_plugins.dollarmath import dollarmath_plugin
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from fbg_agents.teaching.mathml import to_mathml
from fbg_gym.errors import InputError

_TEMPLATE = Path(__file__).with_name("lesson_page.html")
_LONGEST_SOCKET_PATH = 90


def run_lesson(path: Path) -> Any:
    """The notebook with its outputs. It runs in a temporary folder, and without its sliders."""
    notebook = nbformat.read(path, as_version=4)  # type: ignore[no-untyped-call]
    with tempfile.TemporaryDirectory(prefix="fbg-", ignore_cleanup_errors=True) as folder:
        client = NotebookClient(notebook, resources={"metadata": {"path": folder}})
        client.coalesce_streams = True
        sockets = os.path.join(folder, "kernel")
        if os.name == "posix" and len(sockets) < _LONGEST_SOCKET_PATH:  # Then it opens no port.
            client.config.KernelManager.transport = "ipc"
            client.config.KernelManager.ip = sockets
        try:
            return client.execute()
        except CellExecutionError as error:
            raise InputError(f"{path.name} stopped with {error.ename}: {error.evalue}") from error


def as_page(notebook: Any) -> str:
    """The page of a notebook that has been run."""
    markdown = MarkdownIt().enable("table").use(dollarmath_plugin, renderer=_formula)
    parts = []
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            parts.append(markdown.render(cell.source.replace(".ipynb)", ".html)")))
            continue
        parts.append(pygments.highlight(cell.source, PythonLexer(), HtmlFormatter()))
        parts += map(_output, cell.outputs)
        if "skip-execution" in cell.metadata.get("tags", ()):
            parts.append('<p class="note">This slider works only in a running notebook.</p>')
    return string.Template(_TEMPLATE.read_text(encoding="utf-8")).substitute(
        title=html.escape(notebook.cells[0].source.partition("\n")[0].lstrip("# ")),
        code_style=HtmlFormatter().get_style_defs(".highlight"),
        body="\n".join(parts),
    )


def _formula(tex: str, options: dict[str, Any]) -> str:
    return to_mathml(tex, options["display_mode"])


def _output(output: Any) -> str:
    """A picture, HTML or text. What went to standard error, such as progress, is left out."""
    data = output.get("data", {})
    if "image/png" in data:
        source = f"data:image/png;base64,{data['image/png']}"
        return f'<img alt="The figure that the code above draws" src="{source}">'
    if "text/html" in data:
        return f'<div class="output">{data["text/html"]}</div>'
    text = output.get("text") if output.get("name") == "stdout" else data.get("text/plain")
    return f'<pre class="output">{html.escape(text)}</pre>' if text else ""
