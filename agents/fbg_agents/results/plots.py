"""The regret plot."""

import itertools
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.figure import Figure
from matplotlib.ticker import StrMethodFormatter

from fbg_agents.core.bounds import Bound
from fbg_agents.results.results import PathLike, Results
from fbg_agents.results.statistics import estimate
from fbg_agents.results.tables import describe
from fbg_gym.errors import check_choice
from fbg_gym.io.writing import atomic

COLOURS = ("#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#000000")
"""Okabe and Ito's palette, which suits colour-blind readers."""
MARKERS = "osD^v<>PXh*"
"""With these, curves differ in black and white too."""


def series_style(i: int) -> dict[str, Any]:
    """The colour and the marker of the i-th agent."""
    return {"color": COLOURS[i % len(COLOURS)], "marker": MARKERS[i % len(MARKERS)]}


def plot_regret(
    results: Results, path: PathLike | None, ax: Axes | None, bounds: Mapping[str, Bound | str]
) -> Figure:
    """See :meth:`Results.plot`."""
    if ax is None:
        ax = new_figure(path is not None, (9.0 if bounds else 6.0, 3.8)).add_subplot()
        ax.set_title(
            describe(results).removeprefix("FeedbackGraph-"), fontsize=9, loc="left", wrap=True
        )
        ax.title.set_parse_math(False)
    t, entries = np.append(0, results.checkpoints), []
    for i, label in enumerate(results.labels):
        mean, low, high = estimate(np.pad(results.curves(label), ((0, 0), (1, 0))))
        style = series_style(i)
        spacing = (0.03 * (i % 6), 0.2)
        (line,) = ax.plot(t, mean, lw=1.6, ms=4, markevery=spacing, label=label, **style)
        ax.fill_between(t, low, high, color=style["color"], alpha=0.18, lw=0)
        entries.append((mean[-1], line))
    lines = [line for _, line in sorted(entries, key=lambda entry: -entry[0])]
    drawn = {name: bound for name, bound in bounds.items() if isinstance(bound, Bound)}
    lines += _overlay(ax, results, drawn)
    seeds = len(results.seeds)
    title = f"Mean of {seeds:,} seeds, 95% interval" if seeds > 1 else "One seed"
    add_legend(ax, lines, title, beside=bool(drawn))
    kind = results.regret_kind
    ax.set(xlabel="Round", ylabel=kind[0].upper() + kind[1:], xlim=(0, t[-1]))
    ax.locator_params("x", nbins=5 if ax.bbox.width > 4 * ax.figure.dpi else 3)
    ax.xaxis.set_major_formatter(StrMethodFormatter("{x:,.10g}"))
    ax.yaxis.set_major_formatter(StrMethodFormatter("{x:,.10g}"))
    tidy(ax)
    figure = ax.figure.figure
    if path is not None:
        save_figure(figure, path)
    return figure


def _overlay(ax: Axes, results: Results, bounds: Mapping[str, Bound]) -> list[Any]:
    """Draw an agent's bound dashed in its colour, and any other in grey."""
    t, lines, greys = results.checkpoints, [], itertools.cycle((":", "-."))
    top = results.regret.mean(axis=1).max()
    for name, bound in bounds.items():
        style: dict[str, Any]
        if name in results.labels:
            style = {"color": series_style(results.labels.index(name))["color"], "ls": "--"}
        else:
            style = {"color": "0.35", "ls": next(greys)}
        values = bound.curve(t.astype(float))
        lines += ax.plot(
            t, values, lw=1.2, label=f"{name}: {bound.formula} ({bound.kind})", **style
        )
        if 0 < 10 * top < np.max(values):
            ax.set_yscale("symlog", linthresh=1, linscale=0.3)
    return lines


def new_figure(for_file: bool, size: tuple[float, float] = (6.0, 3.8)) -> Figure:
    """A figure. Only one that may be shown is known to pyplot, which would keep it alive."""
    if for_file:
        return Figure(figsize=size, layout="constrained")
    import matplotlib.pyplot as plt

    return plt.figure(figsize=size, layout="constrained")


def add_legend(ax: Axes, lines: list[Any], title: str | None = None, beside: bool = False) -> None:
    """A legend whose labels stay plain text. A long one goes beside the axes."""
    place: dict[str, Any] = {"loc": "best"}
    if beside or len(lines) > 8:
        place = {"loc": "upper left", "bbox_to_anchor": (1, 1)}
    legend = ax.legend(
        lines,
        ["label"] * len(lines),
        title=title,
        alignment="left",
        fontsize=8,
        title_fontsize=8,
        frameon=False,
        **place,
    )
    for text, line in zip(legend.get_texts(), lines, strict=True):
        text.set(text=line.get_label(), parse_math=False)


def tidy(ax: Axes) -> None:
    """A light grid and no box."""
    ax.grid(color="0.92", lw=0.6)
    ax.set_axisbelow(True)
    ax.spines[["top", "right"]].set_visible(False)


def figure_format(path: PathLike) -> str:
    """The picture format that the suffix of ``path`` names; PNG if it has none."""
    suffix = Path(path).suffix.lower().lstrip(".") or "png"
    return check_choice("picture format", suffix, FigureCanvasBase.get_supported_filetypes())


def save_figure(figure: Figure, path: PathLike) -> None:
    """Save at print resolution, with the TrueType fonts that publishers ask for."""
    kind = figure_format(path)
    with mpl.rc_context({"pdf.fonttype": 42, "ps.fonttype": 42}), atomic(path) as file:
        figure.savefig(file, format=kind, dpi=200)
