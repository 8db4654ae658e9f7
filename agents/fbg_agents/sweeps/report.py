"""The report: one HTML page with no scripts and no outside files."""

import base64
import functools
import json
import re
import tempfile
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from html import escape
from importlib import resources
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure

from fbg_agents.results.paper import paper_table
from fbg_agents.results.plot_style import save_figure
from fbg_agents.results.problem import in_words
from fbg_agents.results.run_data import REGRET
from fbg_agents.results.summary import caution, counted
from fbg_agents.results.tables import write_csv
from fbg_agents.sweeps import figures, tables
from fbg_agents.sweeps.folder import Folder
from fbg_agents.sweeps.rows import Row, kind_of
from fbg_agents.sweeps.stored_sweep import StoredSweep
from fbg_gym.errors import InputError
from fbg_gym.io.writing import atomic, check_writable

_TYPES = {".svg": "image/svg+xml", ".csv": "text/csv", ".tex": "application/x-tex"}
_STYLE: Any = {"svg.fonttype": "none", "svg.hashsalt": "fbg", "text.usetex": False}
"""Labels stay text in an SVG, and never reach TeX."""


def write_report(sweep: StoredSweep, page: Path, export: Path | None, versus: str | None) -> None:
    """See :meth:`Sweep.report`."""
    if page.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"The report is an HTML page; end {page} in .html.")
    check_writable(page)
    if export is not None:
        check_writable(export / "summary.csv")
    baselines = sweep.baselines(versus)
    paired = [row for row in sweep.rows(baselines) if row.agent["label"] != row.versus]
    with tempfile.TemporaryDirectory(prefix="fbg-") as scratch, mpl.rc_context(_STYLE):
        writer = _Writer(sweep, Path(scratch), with_pdf=export is not None)
        text = writer.page(sweep.rows({}), paired)
        Folder(sweep.folder).check_not_inputs([page])
        if export is not None:
            Folder(sweep.folder).export(sorted(Path(scratch).iterdir()), export)
    with atomic(page) as file:
        file.write(text.encode(errors="xmlcharrefreplace"))


class _Writer:
    """Its methods give HTML. All text enters through ``escape``."""

    def __init__(self, sweep: StoredSweep, folder: Path, with_pdf: bool) -> None:
        self.sweep = sweep
        self.folder = folder
        self.with_pdf = with_pdf
        self._names: set[str] = set()
        self._pool = figures.AxesPool()

    def page(self, rows: list[Row], paired: list[Row]) -> str:
        sections = {
            "Missing runs": self._missing(),
            "Regret curves": self._curves(rows),
            "Swept parameters": self._parameters(rows),
            "Paired differences": self._differences(paired),
            "Tables": self._tables(rows, paired),
            "How it was made": self._provenance(),
        }
        bodies = {name: body for name, parts in sections.items() if (body := "\n".join(parts))}
        links = "".join(f'<a href="#{_slug(name)}">{name}</a>' for name in bodies)
        sweep, style = self.sweep, resources.files(__package__).joinpath("report.css").read_text()
        agents = {agent["label"] for _, agent in sweep.pairs()}
        sizes = {"problem": len(sweep), "agent": len(agents), "seed": len(sweep.seeds)}
        size = ", ".join(counted(n, word) for word, n in sizes.items())
        return "\n".join(
            [
                '<!doctype html>\n<html lang="en">\n<head>\n<meta charset="utf-8">',
                '<meta name="viewport" content="width=device-width, initial-scale=1">',
                f"<title>{escape(sweep.title)}</title>\n<style>\n{style}</style>\n</head>\n<body>",
                f"<h1>{escape(sweep.title)}</h1>",
                f"<p>{size}. Lower regret is better. Each interval is a 95% BCa bootstrap "
                f"interval for the mean over seeds. {''.join(caution(len(sweep.seeds)))}</p>",
                f"<nav>{links}</nav>",
                _list(sweep.notes, "warning"),
                *(f'<h2 id="{_slug(name)}">{name}</h2>\n{body}' for name, body in bodies.items()),
                "</body>\n</html>\n",
            ]
        )

    def _missing(self) -> Iterator[str]:
        if self.sweep.missing:
            yield (
                "<p>These results are incomplete. If the runs that failed are not a random part "
                "of the whole, the means of the others are biased.</p>"
            )
            yield _list(map(tables.describe_missing, self.sweep.missing), "warning")

    def _curves(self, rows: list[Row]) -> Iterator[str]:
        for label, group in tables.by_cell(rows).items():
            results = self.sweep[label]
            draw = functools.partial(
                figures.curves, self._pool, label, results, quick=not self.with_pdf
            )
            picture = self._figure(f"Curves: {label}", draw, REGRET)
            problem = escape(in_words(results.problem))
            yield f'<h3>{escape(label)}</h3><p class="quiet">{problem}</p>'
            more = [self._figure(f"{name}: {label}", draw, name) for name in results.metrics]
            notes = [*results.notes, *tables.cautions(group)]
            yield _grid([picture, *more]) + _table(group) + _list(notes, "quiet")

    def _parameters(self, rows: list[Row]) -> Iterator[str]:
        for metric in (REGRET, *self.sweep.metrics):
            pictures: dict[str, list[str]] = {}
            prefix = "Against" if metric == REGRET else f"{metric} against"
            for part in figures.slices(rows if metric == REGRET else self.sweep.rows({}, metric)):
                title = f"{prefix} {part.parameter}: {part.title}"
                picture = self._figure(title, figures.against, part)
                pictures.setdefault(part.parameter, []).append(picture)
            for name, group in pictures.items():
                yield f"<h3>Final {escape(metric)} against {escape(name)}</h3>{_grid(group)}"

    def _differences(self, paired: list[Row]) -> Iterator[str]:
        if paired:
            yield (
                "<p>A seed is the same episode for every agent, so regret is subtracted seed by "
                "seed. Below zero, the agent beats the baseline. Each interval stands alone. The "
                "p-values are the paired t-test's, with Holm's correction for all the "
                "comparisons on this page.</p>"
            )
        for label, group in tables.by_cell(paired).items():
            picture = self._figure(
                f"Differences: {label}", figures.differences, self._pool, label, group
            )
            yield _grid([picture]) + _table(group)

    def _tables(self, rows: list[Row], paired: list[Row]) -> Iterator[str]:
        kinds = ("summary", "Final regret", rows), ("differences", "Paired differences", paired)
        for name, title, group in (kind for kind in kinds if kind[2]):
            csv, tex = self.folder / f"{name}.csv", self.folder / f"{name}.tex"
            write_csv(self.sweep.frame(group), csv)
            with atomic(tex) as file:
                file.write(tables.as_latex(group).encode())
            yield f"<h3>{title}</h3>{_files(csv, tex)}"
        if problems := {label: self.sweep[label] for label in tables.by_cell(rows)}:
            csv, tex = self.folder / "table.csv", self.folder / "table.tex"
            paper_table(problems, csv)
            paper_table(problems, tex)
            yield f"<h3>Agents by problems</h3>{_files(csv, tex)}"

    def _provenance(self) -> Iterator[str]:
        made = self.sweep.provenance
        software = ", ".join(f"{name} {number}" for name, number in made["versions"].items())
        yield f"<p>{escape(software)}</p>"
        yield _list((f"{name}: SHA-256 {sha}" for name, sha in made["inputs"].items()), "quiet")
        configuration = json.dumps(made["configuration"], indent=2, ensure_ascii=False)
        yield _folded("Configuration", configuration)

    def _figure(self, title: str, draw: Callable[..., Figure], *arguments: Any) -> str:
        name = stem = _slug(title)
        number = 1
        while name in self._names:
            number += 1
            name = f"{stem}-{number}"
        self._names.add(name)
        path = self.folder / f"{name}.svg"
        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Glyph .* missing")  # The browser has more fonts.
                figure = draw(*arguments)
                save_figure(figure, path)
            if self.with_pdf:
                save_figure(figure, self.folder / f"{name}.pdf")
        except (OSError, InputError):
            raise
        except Exception as error:  # One picture must not cost the page.
            return _list([f"{title} could not be drawn: {error}"], "warning")
        return f'<img alt="{escape(title)}" src="{_embedded(path)}">'


def _slug(text: str) -> str:
    return "-".join(re.findall(r"[a-z0-9]+(?:\.[0-9]+)?", text.lower()))[:100]


def _embedded(path: Path) -> str:
    return f"data:{_TYPES[path.suffix]};base64,{base64.b64encode(path.read_bytes()).decode()}"


def _files(csv: Path, tex: Path) -> str:
    return "".join(
        _folded(
            f'{kind}: <a download="{path.name}" href="{_embedded(path)}">{path.name}</a>',
            path.read_text(encoding="utf-8"),
        )
        for kind, path in (("CSV", csv), ("LaTeX", tex))
    )


def _grid(parts: Sequence[str]) -> str:
    return f'<div class="grid">{"".join(parts)}</div>'


def _list(items: Iterable[str], kind: str) -> str:
    listed = "".join(f"<li>{escape(item)}</li>" for item in items)
    return f'<ul class="{kind}">{listed}</ul>' if listed else ""


def _folded(summary: str, text: str) -> str:
    return f"<details><summary>{summary}</summary><pre>{escape(text)}</pre></details>"


def _table(rows: Sequence[Row]) -> str:
    def line(tag: str, cells: Iterable[str]) -> str:
        return f"<tr>{''.join(f'<{tag}>{escape(cell)}</{tag}>' for cell in cells)}</tr>"

    mean = f"Minus {rows[0].versus}" if rows[0].versus else f"Final {kind_of(rows[0])}"
    head, *body = tables.table_of(rows, mean)
    lines = [line("th", map(tables.heading, head)), *(line("td", row) for row in body)]
    return f'<div class="table"><table>{"".join(lines)}</table></div>'
