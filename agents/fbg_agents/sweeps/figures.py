"""The figures of a sweep and of its report."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fbg_agents.results.metric_plots import MAX_POINTS, Look, draw_points, figure_of
from fbg_agents.results.parameter_plot import draw_against
from fbg_agents.results.plot_style import (
    MAX_INSIDE,
    PLAIN,
    fix_margins,
    new_figure,
    printable,
    styles,
)
from fbg_agents.results.results import Results
from fbg_agents.sweeps.experiment import labelled, shown
from fbg_agents.sweeps.rows import Row, kind_of
from fbg_gym.errors import InputError

QUICK_INTERVALS = 16
"""On a page, a curve's band is worked out at this many rounds. An export has them all."""


class Slice(NamedTuple):
    """A figure against one parameter: for each line, the parameter's values with their rows."""

    title: str
    parameter: str
    lines: dict[str, list[tuple[Any, Row]]]
    of_agent: bool = False


class AxesPool:
    """Lends axes for figures that are saved one by one. Making axes costs more than drawing."""

    def __init__(self) -> None:
        self._axes: dict[tuple[str, float], Axes] = {}

    def emptied(self, kind: str, height: float) -> Axes:
        """The axes of the last figure of this kind and height, without its data; or new ones."""
        if (kind, height) not in self._axes:
            self._axes[kind, height] = Figure(figsize=(6.0, height)).add_subplot()
        ax = self._axes[kind, height]
        for artist in [*ax.lines, *ax.collections]:
            artist.remove()
        ax.relim()
        return ax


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


def over_parameter(rows: Sequence[Row], name: str, title: str) -> Slice:
    """All rows that sweep ``name``. A line holds those that differ in nothing else."""
    points = [(row, row.cell["parameters"] | row.agent["parameters"]) for row in rows]
    points = [(row, point) for row, point in points if name in point]
    several_problems = len({row.cell["problem"] for row, _ in points}) > 1
    part = Slice(title, name, {})
    for row, point in points:
        label = row.agent["agent"]
        if several_problems:
            label += f" on {row.cell['problem']}"
        part.lines.setdefault(labelled(label, _without(point, name)), []).append((point[name], row))
    return part


def over_invariant(
    rows: Sequence[Row], places: Mapping[str, float], name: str, title: str
) -> Slice:
    """All rows, each at its cell's place. Parameters that never move a cell split the lines."""
    cells = {row.cell["label"]: row.cell for row in rows}
    first_places: dict[tuple[str, str], float] = {}
    moving = set()
    for label, cell in cells.items():
        for parameter in cell["parameters"]:
            others = labelled(cell["problem"], _without(cell["parameters"], parameter))
            if first_places.setdefault((parameter, others), places[label]) != places[label]:
                moving.add(parameter)
    part = Slice(title, name, {})
    for row in rows:
        rest = {key: value for key, value in row.cell["parameters"].items() if key not in moving}
        line = labelled(row.agent["agent"], rest | row.agent["parameters"])
        part.lines.setdefault(line, []).append((places[row.cell["label"]], row))
    return part


def _without(point: dict[str, Any], name: str) -> dict[str, Any]:
    return {key: value for key, value in point.items() if key != name}


def curves(pool: AxesPool, label: str, results: Results, metric: str, quick: bool) -> Figure:
    """The picture of one metric on one cell."""
    look = Look(intervals=QUICK_INTERVALS if quick else MAX_POINTS)
    by_agent = results.by_agent(metric)
    is_curve = results.axes(metric) == ("t",) and all(v.ndim == 2 for v in by_agent.values())
    if not is_curve or len(by_agent) > MAX_INSIDE:
        return figure_of(results, metric, look._replace(title=label), for_file=True)
    ax = pool.emptied("curves", 3.8)
    _set_title(ax, label)
    figure = figure_of(results, metric, look, for_file=True, ax=ax)
    ax.locator_params("y", nbins=5)
    fix_margins(ax)
    return figure


def against(part: Slice, for_file: bool = True, ax: Axes | None = None) -> Figure:
    """Final regret, or another metric, against one parameter."""
    kinds = sorted({kind_of(row) for points in part.lines.values() for _, row in points})
    if not kinds:
        raise InputError("There are no runs to draw yet; `fbg run` plays them.")
    if len(kinds) > 1:
        raise InputError(f"One axis cannot show {' and '.join(kinds)}; run these problems apart.")
    if ax is None:
        ax = new_figure(for_file, (7.5, max(3.8, 0.8 + 0.18 * len(part.lines)))).add_subplot()
    _set_title(ax, part.title)
    lines = {
        label: [(v if type(v) in (int, float) else shown(v), row.line) for v, row in points]
        for label, points in part.lines.items()
    }
    draw_against(ax, lines, styles(list(lines)), part.parameter, kinds[0])
    return ax.figure.figure


def differences(pool: AxesPool, label: str, rows: Sequence[Row]) -> Figure:
    """Each agent's mean difference from the baseline, with its paired interval."""
    ax = pool.emptied("differences", 1.3 + 0.3 * len(rows))
    _set_title(ax, label)
    lines = {row.agent["label"]: row.line for row in rows}
    looks = styles([agent["label"] for agent in rows[0].cell["agents"]])  # As in its curves.
    draw_points(ax, lines, looks, f"Final {kind_of(rows[0])}")
    ax.axvline(0, color="0.3", lw=0.8)
    ax.locator_params("x", nbins=5)
    fix_margins(ax)
    return ax.figure.figure


def _set_title(ax: Axes, title: str) -> None:
    ax.set_title(printable(title, 60), fontsize=9, loc="left", y=1, **PLAIN)
