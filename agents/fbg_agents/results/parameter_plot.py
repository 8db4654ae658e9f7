"""Final regret against one parameter: the picture of a tuning or of a sweep."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from fbg_agents.results.plot_style import PLAIN, Style, add_legend, printable, tidy
from fbg_agents.results.summary import Summary
from fbg_gym.arrays import Floats

Points = Sequence[tuple[Any, Summary]]
"""The parameter's values, each a number or a text, with what was found there."""


def draw_against(
    ax: Axes, lines: Mapping[str, Points], looks: Mapping[str, Style], parameter: str, name: str
) -> dict[Any, float]:
    """Draw a line with intervals for each label, and return where each value lies on the x axis."""
    values = list(dict.fromkeys(value for points in lines.values() for value, _ in points))
    numeric = all(type(value) in (int, float) and np.isfinite(value) for value in values)
    places = {value: value if numeric else i for i, value in enumerate(values)}
    drawn = []
    for i, (label, points) in enumerate(lines.items()):
        nudge = 0 if numeric else 0.5 * ((i + 0.5) / len(lines) - 0.5)
        table = [(places[value] + nudge, *line[:3]) for value, line in points]
        x, mean, low, high = np.array(sorted(table)).T
        style: Style = looks[label] | ({} if numeric else {"ls": ""})
        drawn += ax.plot(x, mean, lw=1.4, ms=4.5, label=label, **style)
        ax.vlines(x, low, high, color=style["color"], lw=1.2)
    if numeric and _is_geometric(np.sort(np.array(values, float))):
        ax.set_xscale("log")
    if len(places) <= 8 or not numeric:
        texts = [f"{value:,.6g}" if numeric else printable(str(value), 40) for value in values]
        slant: dict[str, Any] = {"rotation": 25, "ha": "right"} if len("".join(texts)) > 50 else {}
        ax.set_xticks(list(places.values()), texts, **PLAIN, **slant)
        ax.minorticks_off()
    ax.set_xlabel(printable(parameter, 55), **PLAIN)
    ax.set_ylabel(printable(f"Final {name}", 45), **PLAIN)
    add_legend(ax, drawn, "Mean, 95% interval", beside=True)  # No corner is sure to be free.
    tidy(ax)
    return places


def _is_geometric(ticks: Floats) -> bool:
    """Whether rising values lie more evenly on a log scale than on a linear one."""
    if len(ticks) < 3 or ticks[0] <= 0 or ticks[-1] < 4 * ticks[0]:
        return False
    linear = np.diff(ticks)
    log = np.diff(np.log(ticks))
    return bool(log.std() / log.mean() < linear.std() / linear.mean())
