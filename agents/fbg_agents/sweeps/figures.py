"""The figures of a report."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fbg_agents.results.metric_plots import Look, draw_points, figure_of
from fbg_agents.results.parameter_plot import draw_against
from fbg_agents.results.plot_style import PLAIN, new_figure, printable, styles
from fbg_agents.results.results import Results
from fbg_agents.sweeps.experiment import labelled, shown
from fbg_agents.sweeps.rows import Row, kind_of


class Slice(NamedTuple):
    """The rows in which one parameter varies and the problem's others stay fixed, by line."""

    title: str
    parameter: str
    lines: dict[str, list[tuple[Any, Row]]]
    of_agent: bool


def slices(rows: Sequence[Row]) -> Iterator[Slice]:
    """A slice for each swept parameter and each setting of the problem's other parameters."""
    found: dict[tuple[str, str, str], Slice] = {}

    def add(title: str, name: str, line: str, value: Any, row: Row, of_agent: bool) -> None:
        key = name, title, kind_of(row)  # Two kinds of regret never share an axis.
        part = found.setdefault(key, Slice(title, name, {}, of_agent))
        part.lines.setdefault(line, []).append((value, row))

    for row in rows:
        cell, agent = row.cell, row.agent
        for name, value in cell["parameters"].items():
            title = labelled(cell["problem"], _without(cell["parameters"], name))
            add(title, name, agent["label"], value, row, False)
        for name, value in agent["parameters"].items():
            line = labelled(agent["agent"], _without(agent["parameters"], name))
            add(cell["label"], name, line, value, row, True)
    for part in sorted(found.values(), key=lambda part: (part.of_agent, part.parameter)):
        if len({shown(value) for line in part.lines.values() for value, _ in line}) > 1:
            yield part


def _without(point: dict[str, Any], name: str) -> dict[str, Any]:
    return {key: value for key, value in point.items() if key != name}


def curves(label: str, results: Results, metric: str) -> Figure:
    """The picture of one metric on one cell."""
    return figure_of(results, metric, Look(title=label), for_file=True)


def against(part: Slice) -> Figure:
    """Final regret, or another metric, against one parameter."""
    figure, ax = _axes(part.title, 7.5, max(3.8, 0.8 + 0.18 * len(part.lines)))
    lines = {
        label: [(v if type(v) in (int, float) else shown(v), row.line) for v, row in points]
        for label, points in part.lines.items()
    }
    kind = kind_of(next(iter(part.lines.values()))[0][1])
    draw_against(ax, lines, styles(list(lines)), part.parameter, kind)
    return figure


def differences(label: str, rows: Sequence[Row]) -> Figure:
    """Each agent's mean difference from the baseline, with its paired interval."""
    figure, ax = _axes(label, 6.0, 1.3 + 0.3 * len(rows))
    lines = {row.agent["label"]: row.line for row in rows}
    draw_points(ax, lines, styles(list(lines)), f"Final {kind_of(rows[0])}")
    ax.axvline(0, color="0.3", lw=0.8)
    return figure


def _axes(title: str, width: float, height: float) -> tuple[Figure, Axes]:
    figure = new_figure(for_file=True, size=(width, height))
    ax = figure.add_subplot()
    ax.set_title(printable(title, 60), fontsize=9, loc="left", **PLAIN)
    return figure, ax
