"""Fitted exponents, and the figures that claims share."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import NullFormatter, StrMethodFormatter

from fbg_agents.results.plot_style import COLOURS, add_legend, series_style, tidy
from fbg_agents.results.statistics import Estimate, student
from fbg_agents.verify.claim import Finding
from fbg_gym.arrays import Floats


def exponent(sizes: Sequence[float], regrets: Sequence[Floats]) -> Estimate:
    """The slope of log mean regret against log size, with a jackknife interval over the seeds.

    ``regrets[i]`` holds one value per seed at ``sizes[i]``, for the same seeds throughout.
    """
    table = np.array(regrets)
    n = table.shape[1]
    slope = np.polyfit(np.log(sizes), np.log(table.mean(axis=1)), 1)[0]
    without_one = (table.sum(axis=1, keepdims=True) - table) / (n - 1)
    pseudo = student(n * slope - (n - 1) * np.polyfit(np.log(sizes), np.log(without_one), 1)[0])
    half = pseudo.high - pseudo.mean
    return Estimate(slope, slope - half, slope + half)


def plot_scaling(
    ax: Axes, name: str, sizes: Sequence[float], series: Mapping[str, Sequence[Floats]]
) -> None:
    """Mean regret against a size called ``name``, on log axes, with the fitted exponents."""
    lines = []
    for i, (label, regrets) in enumerate(series.items()):
        mean, low, high = student(np.array(regrets).T)
        text = f"{label}: exponent {float(exponent(sizes, regrets).mean):.2f}"
        lines += ax.plot(sizes, mean, ms=4, label=text, **series_style(i))
        ax.vlines(sizes, low, high, color=series_style(i)["color"])
    ax.set(xscale="log", yscale="log", xlabel=name, ylabel="Pseudo-regret (95% interval)")
    ax.set_xticks(sizes)
    ax.xaxis.set(major_formatter=StrMethodFormatter("{x:,.0f}"), minor_formatter=NullFormatter())
    bottom, top = ax.get_ylim()
    ax.set_ylim(min(bottom, top / 10), top * 2)  # At least a decade, so that flat looks flat.
    add_legend(ax, lines)
    tidy(ax)


def plot_findings(ax: Axes, findings: Sequence[Finding], quantity: str) -> None:
    """Each finding as a bar with its interval, and the ends of its allowed range as ticks."""
    rows = np.arange(len(findings))
    _, values, lows, highs, *ends = zip(*findings, strict=True)
    bars = ax.barh(rows, values, 0.6, color=COLOURS[5], label="Measured, with its 95% interval")
    ax.hlines(rows, lows, highs, color="black", lw=1)
    marks = ax.plot(np.ravel(ends), np.tile(rows, 2), "|", ms=14, mew=2.5, color=COLOURS[3])
    ax.set_yticks(rows, [found.what for found in findings], fontsize=8)
    ax.set(xlabel=quantity, ylim=(len(rows) - 0.5, -0.5))
    labels = [str(bars.get_label()), "Bound"]
    ax.legend([bars, *marks], labels, loc=(0, 1.01), ncols=2, fontsize=8, frameon=False)
    tidy(ax)
