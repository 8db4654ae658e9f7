"""A benchmark as a picture."""

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from fbg_agents.experiments.benchmark.suites import REFERENCE, SUITES
from fbg_agents.experiments.benchmark.tables import Tables, figure
from fbg_agents.results.plot_style import COLOURS, PLAIN, new_figure, printable, save_figure, tidy
from fbg_gym.io.writing import FilePath

WIDTH = 40
"""Of an agent's label, in characters."""
STRONGEST = 6
"""Colours stop changing at this ratio, and at its inverse."""
PANELS = {"score": 2.3, "groups": 1.3, "problems": 4.6}
"""Their widths, in inches."""


def plot_scores(tables: Tables, path: FilePath | None) -> Figure:
    """Draw a row for each agent: its score with its interval, its groups and its problems."""
    agents = tables.agents.index
    labels = [printable(label, WIDTH) for label in agents]
    lines = 1 + max(label.count("\n") for label in labels)
    width = sum(PANELS.values()) + 0.7 + 0.07 * min(WIDTH, max(map(len, labels)))
    height = 2.0 + (0.13 + 0.14 * lines) * len(labels)
    picture = new_figure(path is not None, (width, height))
    picture.suptitle(f"{tables.title}: regret over that of {REFERENCE}", fontsize=10)

    order = ["groups", "score"] if SUITES[tables.suite].groups_first else ["score", "groups"]
    order.append("problems")
    row = picture.subplots(1, 3, sharey=True, width_ratios=[PANELS[name] for name in order])
    panels = dict(zip(order, row, strict=True))
    groups = pd.DataFrame({name: summary["score"] for name, summary in tables.groups.items()})
    ratios = tables.problems.pivot(index="agent", columns="problem", values="ratio")
    _draw_scores(panels["score"], tables.agents)
    _draw_grid(panels["groups"], groups.loc[agents], "By group")
    _draw_grid(panels["problems"], ratios.loc[agents, list(tables.notes)], "By problem")
    row[0].set_yticks(range(len(labels)), labels, **PLAIN)
    if path is not None:
        save_figure(picture, path)
    return picture


def _draw_scores(axes: Axes, summary: pd.DataFrame) -> None:
    places = np.arange(len(summary))
    axes.axvline(1, color="0.7", lw=0.8, zorder=1)
    axes.hlines(places, summary["low"], summary["high"], color=COLOURS[0])
    axes.plot(summary["score"], places, "o", ms=4, color=COLOURS[0])
    for place, (score, high) in enumerate(summary[["score", "high"]].to_numpy()):
        if np.isfinite(high) and score > 0:
            axes.annotate(
                figure(score),
                (high, place),
                xytext=(5, 0),
                textcoords="offset points",
                va="center",
                fontsize=8,
            )
    for place in np.flatnonzero(summary["cannot_play"] != "").tolist():
        where = axes.get_yaxis_transform()
        axes.text(0.97, place, "no score", transform=where, ha="right", va="center", fontsize=8)

    shown = summary[["score", "low", "high"]].to_numpy()
    shown = shown[np.isfinite(shown) & (shown > 0)]
    low = shown.min()
    high = shown.max()
    axes.set(xscale="log", xlim=(low / 1.3, high * 1.2 * (high / low) ** 0.25))
    axes.set_title("Whole suite", fontsize=9)
    axes.set_xlabel("Score, with 95% interval\n(lower is better)", fontsize=8)
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 100 * low else (1,)))
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    axes.xaxis.set_minor_formatter(NullFormatter())
    tidy(axes)
    axes.tick_params(labelsize=8)


def _draw_grid(axes: Axes, ratios: pd.DataFrame, title: str) -> None:
    grid = ratios.to_numpy()
    scale = LogNorm(1 / STRONGEST, STRONGEST)
    colours = colormaps["RdBu_r"].with_extremes(bad="0.85")
    axes.imshow(grid.clip(scale.vmin, scale.vmax), cmap=colours, norm=scale, aspect="auto")
    for (row, column), ratio in np.ndenumerate(grid):
        shade = "white" if ratio < 0.35 or ratio > 3 else "black"
        axes.text(column, row, figure(ratio), ha="center", va="center", fontsize=7, color=shade)
    names = list(ratios.columns)
    axes.set_xticks(range(len(names)), names, rotation=40, ha="right", rotation_mode="anchor")
    axes.set_title(title, fontsize=9)
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0, labelsize=8)
