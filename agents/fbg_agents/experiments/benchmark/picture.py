"""A benchmark as a picture."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from fbg_agents.experiments.benchmark.suites import REFERENCE
from fbg_agents.experiments.benchmark.tables import figure, title
from fbg_agents.results.plot_style import COLOURS, PLAIN, new_figure, printable, save_figure, tidy
from fbg_agents.results.types import PathLike

if TYPE_CHECKING:
    from fbg_agents.experiments.benchmark.scores import Benchmark

WIDTH = 40
"""Of an agent's label, in characters."""
STRONGEST = 6
"""Colours stop changing at this ratio, and at its inverse."""


def plot_scores(benchmark: Benchmark, path: PathLike | None) -> Figure:
    """See :meth:`Benchmark.plot`."""
    summary, problems = benchmark.summary(), list(benchmark.results)
    ratios = benchmark.to_frame().pivot(index="agent", columns="problem", values="ratio")
    grid, places = ratios.loc[summary.index, problems].to_numpy(), np.arange(len(summary))
    labels = [printable(label, WIDTH) for label in summary.index]
    lines = 1 + max(label.count("\n") for label in labels)
    size = 8 + 0.07 * min(WIDTH, max(map(len, labels))), 1.7 + (0.13 + 0.14 * lines) * len(labels)
    picture = new_figure(path is not None, size)
    left, right = picture.subplots(1, 2, sharey=True, width_ratios=(1, 1.9))
    picture.suptitle(f"{title(benchmark)}: regret over that of {REFERENCE}", fontsize=10)

    left.axvline(1, color="0.4", lw=0.8)
    left.hlines(places, summary["low"], summary["high"], color=COLOURS[0])
    left.plot(summary["score"], places, "o", ms=4, color=COLOURS[0])
    for place, (score, high) in enumerate(summary[["score", "high"]].to_numpy()):
        if np.isfinite(high) and score > 0:
            offset = {"xytext": (5, 0), "textcoords": "offset points"}
            left.annotate(figure(score), (high, place), va="center", fontsize=8, **offset)
    shown = summary[["score", "low", "high"]].to_numpy()
    shown = shown[np.isfinite(shown) & (shown > 0)]
    low, high = shown.min(), shown.max()
    left.set(xscale="log", xlim=(low / 1.3, high * 1.2 * (high / low) ** 0.2))
    left.set_xlabel("Score, with 95% interval\n(lower is better)", fontsize=8)
    left.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 100 * low else (1,)))
    left.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    left.xaxis.set_minor_formatter(NullFormatter())
    left.set_yticks(places, labels, **PLAIN)
    tidy(left)

    scale = LogNorm(1 / STRONGEST, STRONGEST)
    colours = colormaps["RdBu_r"].with_extremes(bad="0.85")
    right.imshow(grid.clip(scale.vmin, scale.vmax), cmap=colours, norm=scale, aspect="auto")
    for (row, column), ratio in np.ndenumerate(grid):
        shade = "white" if ratio < 0.35 or ratio > 3 else "black"
        right.text(column, row, figure(ratio), ha="center", va="center", fontsize=7, color=shade)
    right.set_xticks(
        range(len(problems)), problems, rotation=40, ha="right", rotation_mode="anchor"
    )
    right.spines[:].set_visible(False)
    right.tick_params(length=0, labelsize=8)
    left.tick_params(labelsize=8)
    for place in np.flatnonzero(summary["cannot_play"] != "").tolist():
        where = left.get_yaxis_transform()
        left.text(0.97, place, "no score", transform=where, ha="right", va="center", fontsize=8)
    if path is not None:
        save_figure(picture, path)
    return picture
