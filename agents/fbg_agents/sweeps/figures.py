"""The figures of a report."""

import textwrap
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fbg_agents.results.plots import add_legend, new_figure, series_style, tidy
from fbg_agents.results.results import Results
from fbg_agents.sweeps.experiment import labelled, shown
from fbg_agents.sweeps.results import Row, kind_of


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
        key = name, title, row.cell["regret_kind"]  # Two kinds of regret never share an axis.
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


def curves(label: str, results: Results, order: Sequence[str]) -> Figure:
    """Regret by round. ``order`` lists all agents, so that each keeps its style in every figure."""
    figure, ax = _axes(label, len(results.labels))
    results.plot(ax=ax)
    legend = ax.get_legend()
    assert legend is not None
    styles = {name: series_style(order.index(name)) for name in results.labels}
    for line, band, style in zip(ax.lines, ax.collections, styles.values(), strict=True):
        line.set(**style)
        band.set_color(style["color"])
    for line, text in zip(legend.get_lines(), legend.get_texts(), strict=True):
        line.set(**styles[text.get_text()])
        text.set_text(textwrap.fill(text.get_text(), 36))
    return figure


def against(part: Slice, order: Sequence[str]) -> Figure:
    """Final regret against one parameter."""
    figure, ax = _axes(part.title, len(part.lines))
    values = {shown(value): value for line in part.lines.values() for value, _ in line}
    numeric = all(type(value) in (int, float) for value in values.values())
    places = values if numeric else {text: i for i, text in enumerate(values)}
    lines = []
    for i, (label, points) in enumerate(part.lines.items()):
        nudge = 0 if numeric else 0.5 * ((i + 0.5) / len(part.lines) - 0.5)
        table = [(places[shown(v)] + nudge, row.mean, row.low, row.high) for v, row in points]
        x, mean, low, high = np.array(sorted(table)).T
        style = series_style(i if part.of_agent else order.index(label))
        lines += ax.plot(x, mean, ls="-" if numeric else "", lw=1.4, ms=4.5, label=label, **style)
        ax.vlines(x, low, high, color=style["color"], lw=1.2)
    ticks = np.array(sorted(places.values()), float)
    if numeric and _is_geometric(ticks):
        ax.set_xscale("log")
    if len(places) <= 8 or not numeric:
        texts = [f"{value:,.6g}" for value in values.values()] if numeric else list(values)
        slant: dict[str, Any] = {"rotation": 25, "ha": "right"} if len("".join(texts)) > 50 else {}
        ax.set_xticks(list(places.values()), texts, parse_math=False, **slant)
        ax.minorticks_off()
    ax.set_xlabel(part.parameter, parse_math=False)
    ax.set_ylabel(f"Final {points[0][1].cell['regret_kind']}")
    add_legend(ax, lines, "Mean, 95% interval")
    legend = ax.get_legend()
    assert legend is not None
    legend.set_bbox_to_anchor((1, 1))  # No corner of these axes is sure to be free.
    for text in legend.get_texts():
        text.set_text(textwrap.fill(text.get_text(), 36))
    tidy(ax)
    return figure


def differences(label: str, rows: Sequence[Row], order: Sequence[str]) -> Figure:
    """Each agent's mean difference from the baseline, with its paired interval."""
    figure, ax = _axes(label, 0, height=1.3 + 0.3 * len(rows))
    for y, row in enumerate(rows):
        style = series_style(order.index(row.agent["label"]))
        ax.hlines(y, row.low, row.high, color=style["color"], lw=1.6)
        ax.plot(row.mean, y, ms=5, **style)
    names = [textwrap.fill(row.agent["label"], 32) for row in rows]
    ax.set_yticks(range(len(rows)), names, parse_math=False, fontsize=8)
    ax.set_ylim(len(rows) - 0.4, -0.6)
    ax.axvline(0, color="0.3", lw=0.8)
    ax.set_xlabel(textwrap.fill(f"Final {kind_of(rows[0])}", 55), parse_math=False)
    tidy(ax)
    return figure


def _axes(title: str, legend_entries: int, height: float = 3.8) -> tuple[Figure, Axes]:
    size = (8.0, max(height, 0.8 + 0.18 * legend_entries)) if legend_entries > 8 else (6.0, height)
    figure = new_figure(for_file=True, size=size)
    ax = figure.add_subplot()
    ax.set_title(textwrap.fill(title, 60), fontsize=10, loc="left", parse_math=False)
    return figure, ax


def _is_geometric(ticks: Any) -> bool:
    """Whether rising values lie more evenly on a log scale than on a linear one."""
    if len(ticks) < 3 or ticks[0] <= 0 or ticks[-1] < 4 * ticks[0]:
        return False
    linear, log = np.diff(ticks), np.diff(np.log(ticks))
    return bool(log.std() / log.mean() < linear.std() / linear.mean())
