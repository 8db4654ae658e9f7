"""The figures of a comparison: a picture for each shape of metric."""

import dataclasses
import itertools
import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, get_args

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, StrMethodFormatter
from numpy.typing import NDArray

from fbg_agents.core.bounds import Bound
from fbg_agents.results.plot_style import (
    COLOURS,
    MAX_INSIDE,
    PLAIN,
    Style,
    add_legend,
    new_figure,
    printable,
    series_style,
    styles,
    tidy,
)
from fbg_agents.results.problem import arm_names, graph_of, in_words
from fbg_agents.results.run_data import REGRET, RunData, Spread
from fbg_agents.results.statistics import Estimate, estimate
from fbg_gym.arrays import Floats
from fbg_gym.errors import InputError, check_choice, check_flag, unknown
from fbg_gym.graphs.drawing import draw_values

MAX_POINTS = 500
"""Of more checkpoints than this, a picture shows an even selection."""
MAX_RUNS = 200
MAX_BARS = 40
MAX_LINES = len(COLOURS)


class Look(NamedTuple):
    """The options of :meth:`Results.plot` that every picture shares."""

    spread: Spread = "interval"
    logx: bool = False
    logy: bool = False
    colors: Mapping[str, Any] = {}
    title: str | None = None
    seed: int | None = None
    on_graph: bool = False
    intervals: int = MAX_POINTS
    """A curve's band is worked out at up to this many rounds, and interpolated between them."""


class Panel(NamedTuple):
    """One pair of axes to be: its heading, and what draws it."""

    heading: str
    draw: Callable[[Axes], None]


def figure_of(
    results: RunData,
    metric: str | None,
    look: Look,
    for_file: bool,
    ax: Axes | None = None,
    bounds: Mapping[str, Bound | str] | None = None,
) -> Figure:
    """See :meth:`Results.plot`."""
    check_choice("spread", look.spread, get_args(Spread))
    for flag in ("on_graph", "logx", "logy"):
        check_flag(flag, getattr(look, flag))
    if look.seed is not None:
        results = _one_run(results, look.seed)
    if bounds and not isinstance(bounds, Mapping):
        raise InputError(
            f"bounds must be a dict by name, as from fbg_agents.theory.bounds, got {bounds!r}."
        )
    drawn = {name: bound for name, bound in (bounds or {}).items() if isinstance(bound, Bound)}
    if drawn and (look.on_graph or metric not in (None, REGRET)):
        raise InputError(f"Bounds are on regret, so they cannot be drawn with {metric or 'pulls'}.")
    painter = _Painter(results, look, drawn)
    if look.on_graph:
        panels = painter.on_graph(metric or "pulls")
    else:
        shown = results.problem.get("shown", []) if metric is None and ax is None else []
        beside = [n for n in shown if n in results.measured and results.axes(n) == ("t",)]
        panels = [panel for name in [metric or REGRET, *beside] for panel in painter.panels(name)]
    if ax is None:
        title = in_words(results.problem).removeprefix("FeedbackGraph-")
        title = title if look.title is None else str(look.title)
        bars = not look.on_graph and results.axes(metric or REGRET) == ("arm",)
        axes = _new_axes(
            panels,
            for_file,
            title,
            bars or bool(drawn) or len(results.labels) > MAX_INSIDE,
            len(results.labels) + len(drawn),
        )
    elif len(panels) > 1:
        raise InputError(f"This picture needs axes for each of {len(panels)} agents; leave ax out.")
    else:
        axes = [ax]
        if look.title is not None:
            ax.set_title(printable(str(look.title), 80), fontsize=9, loc="left", **PLAIN)
    for panel, each in zip(panels, axes, strict=True):
        panel.draw(each)
    return axes[0].figure.figure


def _new_axes(
    panels: list[Panel], for_file: bool, title: str, legend_beside: bool, entries: int
) -> list[Axes]:
    across = len(panels) if len(panels) <= 3 else math.ceil(math.sqrt(len(panels)))
    down = math.ceil(len(panels) / across)
    width = (6.0 if across == 1 else 4.6 * across) + 3 * legend_beside
    figure = new_figure(for_file, (width, max(3.8 * down, 0.8 + 0.18 * entries)))
    axes = [figure.add_subplot(down, across, i + 1) for i in range(len(panels))]
    text = printable(title, int(12.5 * (width - 3 * legend_beside)))
    if len(panels) == 1 and not panels[0].heading:
        axes[0].set_title(text, fontsize=9, loc="left", **PLAIN)
        return axes
    if text:
        figure.suptitle(text, fontsize=9, **PLAIN)
    for ax, panel in zip(axes, panels, strict=True):
        ax.set_title(printable(panel.heading, 55), fontsize=9, loc="left", **PLAIN)
    return axes


def _one_run(results: RunData, seed: int) -> RunData:
    if seed not in results.seeds:
        raise unknown("seed", seed, map(str, results.seeds[:20]))
    at = [results.seeds.index(seed)]
    measured = {n: {a: v[at] for a, v in of.items()} for n, of in results.measured.items()}
    return dataclasses.replace(
        results, seeds=(seed,), regret=results.regret[:, at], measured=measured
    )


class _Painter:
    def __init__(self, results: RunData, look: Look, bounds: Mapping[str, Bound]) -> None:
        self.results = results
        self.look = look
        self.bounds = bounds
        self.styles = styles(results.labels, look.colors)
        count = len(results.checkpoints)
        places = np.linspace(0, count - 1, min(count, MAX_POINTS))
        if look.logx and count > MAX_POINTS:
            places = np.geomspace(1, count, MAX_POINTS) - 1
        self.kept = np.unique(places.round().astype(int))

    def panels(self, metric: str) -> list[Panel]:
        """The picture that suits the metric's shape."""
        by_agent = self.results.by_agent(metric)
        axes = self.results.axes(metric)
        if axes == ("round",) or any(values.ndim > 2 for values in by_agent.values()):
            draw = self._rounds if axes == ("round",) else self._entries
            return [Panel(a, lambda ax, a=a: draw(ax, metric, a)) for a in by_agent]  # type: ignore[misc]
        together = {("t",): self._curves, ("arm",): self._arms}.get(axes, self._numbers)  # type: ignore[arg-type]
        return [Panel("", lambda ax: together(ax, metric))]

    def on_graph(self, metric: str) -> list[Panel]:
        """The graph once for each agent, on one scale of colours."""
        by_agent = self.results.by_agent(metric)
        if self.results.axes(metric) != ("arm",):
            raise InputError(f"on_graph draws a number per arm, such as pulls; not {metric!r}.")
        graph = graph_of(self.results.problem)
        means = {label: values.mean(axis=0) for label, values in by_agent.items()}
        top = max(values.max() for values in means.values())
        name = self._name(metric)
        name += f", {self._whose().lower()}"

        def panel(label: str) -> Panel:
            return Panel(label, lambda ax: draw_values(ax, graph, means[label], top, name))

        return [panel(label) for label in means]

    def _centre(self, values: NDArray[Any]) -> Estimate:
        """The line, and the band around it."""
        if self.look.spread == "interval":
            return estimate(values)
        if self.look.spread == "quantiles":
            return Estimate(*np.quantile(values.astype(float), [0.5, 0.1, 0.9], axis=0))
        mean = values.mean(axis=0)
        return Estimate(mean, mean * np.nan, mean * np.nan)

    def _band(self, t: NDArray[Any], runs: NDArray[Any]) -> Estimate:
        """:meth:`_centre` for runs over the rounds ``t``, with no more intervals than are asked."""
        if self.look.spread != "interval" or len(t) <= self.look.intervals:
            return self._centre(runs)
        # Closer together at the start, where a curve bends most.
        steps = np.linspace(0, 1, self.look.intervals) ** 1.5
        some = np.unique((steps * (len(t) - 1)).round().astype(int))
        mean = runs.mean(axis=0)
        _, *ends = estimate(runs[:, some])
        low, high = (mean + np.interp(t, t[some], end - mean[some]) for end in ends)
        return Estimate(mean, low, high)

    def _whose(self) -> str:
        seeds = self.results.seeds
        return f"Mean of {len(seeds):,} seeds" if len(seeds) > 1 else f"Seed {seeds[0]}"

    def _key(self) -> str:
        """What the line and the band are."""
        count = len(self.results.seeds)
        whose = self._whose()
        some = "each run" if count <= MAX_RUNS else f"the first {MAX_RUNS} runs"
        if count == 1:
            return whose
        keys = {
            "interval": f"{whose}, 95% interval",
            "quantiles": f"Median of {count:,} seeds, 10% to 90%",
            "runs": f"{whose}, and {some}",
            "none": whose,
        }
        return keys[self.look.spread]

    def _name(self, metric: str) -> str:
        kind = "dynamic regret" if metric == "dynamic-regret" else self.results.kind(metric)
        return printable(kind[:1].upper() + kind[1:], 45)

    def _curves(self, ax: Axes, metric: str) -> None:
        t, entries = self.results.checkpoints[self.kept], []
        from_zero = metric in (REGRET, "loss", "dynamic-regret")
        start = int(from_zero and not self.look.logx and not self.look.logy)
        t = np.pad(t, (start, 0))
        for i, (label, values) in enumerate(self.results.by_agent(metric).items()):
            runs = np.pad(values[:, self.kept], ((0, 0), (start, 0)))
            style = self.styles[label]
            centre, low, high = self._band(t, runs)
            spacing = (0.03 * (i % 6), 0.2)
            (line,) = ax.plot(t, centre, lw=1.6, ms=4, markevery=spacing, label=label, **style)
            ax.fill_between(t, low, high, color=style["color"], alpha=0.18, lw=0)
            if self.look.spread == "runs":
                paths = [np.column_stack([t, run]) for run in runs[:MAX_RUNS]]
                faint = float(np.clip(2 / math.sqrt(len(paths)), 0.12, 0.5))
                thin = LineCollection(paths, colors=style["color"], lw=0.5, alpha=faint, zorder=1)
                ax.add_collection(thin)
                ax.autoscale_view()
            entries.append((centre[-1], line))
        lines = [line for _, line in sorted(entries, key=lambda entry: -entry[0])]
        bounds = self._bounds(ax) if metric == REGRET else []
        add_legend(ax, lines + bounds, self._key(), beside=bool(bounds))
        self._over_time(ax, self._name(metric))

    def _bounds(self, ax: Axes) -> list[Any]:
        """Draw an agent's bound dashed in its colour, and any other in grey."""
        t = self.results.checkpoints
        lines = []
        greys = itertools.cycle((":", "-."))
        top = self.results.regret.mean(axis=1).max()
        for name, bound in self.bounds.items():
            style: Style = {"color": "0.35", "ls": "--" if name in self.styles else next(greys)}
            style["color"] = self.styles.get(name, style)["color"]
            values, label = bound.curve(t.astype(float)), f"{name}: {bound.formula} ({bound.kind})"
            lines += ax.plot(t, values, lw=1.2, label=label, **style)
            if 0 < 10 * top < np.max(values) and not self.look.logy:
                ax.set_yscale("symlog", linthresh=1, linscale=0.3)
        return lines

    def _entries(self, ax: Axes, metric: str, label: str) -> None:
        """A line for each entry of an array that changes over time, such as each arm's chance."""
        values = self.results.by_agent(metric)[label][:, self.kept].mean(axis=0)
        values = values.reshape(len(values), -1)
        t = self.results.checkpoints[self.kept]
        by_arm = "arm" in self.results.axes(metric)
        names = arm_names(self.results.problem if by_arm else {}, values.shape[1])
        order = np.argsort(-np.nan_to_num(values).mean(axis=0), kind="stable")
        if len(order) > MAX_LINES:
            ax.plot(t, values[:, order[MAX_LINES : MAX_LINES + MAX_RUNS]], color="0.8", lw=0.6)
        lines = []
        for i, j in enumerate(np.sort(order[:MAX_LINES]).tolist()):
            style: Style = series_style(i) | {"label": f"{'arm' if by_arm else 'entry'} {names[j]}"}
            lines += ax.plot(t, values[:, j], lw=1.4, ms=3, markevery=0.2, **style)
        add_legend(ax, lines, self._whose(), beside=True)
        self._over_time(ax, self._name(metric))

    def _rounds(self, ax: Axes, metric: str, label: str) -> None:
        """The arm of each round of the first run."""
        actions = self.results.by_agent(metric)[label][0]
        t = np.flatnonzero(actions >= 0)[:: math.ceil(len(actions) / 50_000)]
        colour = self.styles[label]["color"]
        name = f"Arm played, seed {self.results.seeds[0]}"
        ax.plot(t + 1, actions[t], "|", color=colour, ms=5, alpha=0.5, rasterized=True)
        ax.yaxis.set_major_locator(MaxNLocator(integer=True))
        self._over_time(ax, name)

    def _arms(self, ax: Axes, metric: str) -> None:
        """Bars by arm, or with many arms, lines."""
        results, keys = self.results, list[Any]()
        by_agent = results.by_agent(metric)
        means = next(iter(results.measured.get("means", {}).values()), None)
        ranked = means is not None and bool(np.ptp(means, axis=0).any())
        k = next(iter(by_agent.values())).shape[1]
        x = np.arange(k) + ranked
        width = 0.8 / len(by_agent)
        for i, (label, values) in enumerate(by_agent.items()):
            if ranked and means is not None:
                values = np.take_along_axis(values, np.argsort(means, kind="stable"), axis=1)
            colour = self.styles[label]["color"]
            if k > MAX_BARS:
                few = k <= MAX_POINTS or self.look.spread != "interval"
                centre, low, high = (
                    self._centre(values) if few else (values.mean(axis=0), None, None)
                )
                keys += ax.plot(x, centre, color=colour, lw=1, drawstyle="steps-mid", label=label)
                if low is not None and high is not None:
                    ax.fill_between(x, low, high, color=colour, alpha=0.18, lw=0, step="mid")
                continue
            places, (centre, low, high) = x + (i + 0.5) * width - 0.4, self._centre(values)
            hatch = None if self.styles[label]["ls"] == "-" else "////"
            keys.append(ax.bar(places, centre, width, color=colour, ec="white", lw=0, hatch=hatch))
            keys[-1].set_label(label)
            ax.vlines(places, low, high, color="0.15", lw=0.8)
            if self.look.spread == "runs":
                ax.plot(places, values[:MAX_RUNS].T, ".", color="0.15", ms=1.5, alpha=0.4)
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
        if k <= MAX_BARS:
            names = [
                printable(str(n), 25) for n in (x if ranked else arm_names(results.problem, k))
            ]
            long = sum(map(len, names)) + k > 70
            ax.set_xticks(x, names, fontsize=7 if long else 9, rotation=90 if long else 0, **PLAIN)
        wide = k > MAX_POINTS and self.look.spread == "interval"
        add_legend(ax, keys, self._whose() if wide else self._key(), beside=True)
        self._finish(
            ax, "Arm, ranked by mean loss: 1 is the best" if ranked else "Arm", self._name(metric)
        )

    def _numbers(self, ax: Axes, metric: str) -> None:
        """One point for each agent."""
        by_agent = self.results.by_agent(metric)
        found = {label: self._centre(values) for label, values in by_agent.items()}
        draw_points(ax, found, self.styles, f"{self._name(metric)} ({self._key().lower()})")
        for y, (label, values) in enumerate(by_agent.items() if self.look.spread == "runs" else ()):
            some = values[:MAX_RUNS]
            ax.plot(some, np.full(len(some), y), "|", color=self.styles[label]["color"], alpha=0.4)
        if self.look.logx or self.look.logy:
            ax.set_xscale("log")

    def _over_time(self, ax: Axes, name: str) -> None:
        if not self.look.logx:
            ax.set_xlim(0, self.results.checkpoints[-1])
            ax.locator_params("x", nbins=5 if ax.bbox.width > 4 * ax.figure.dpi else 3)
        self._finish(ax, "Round", name)
        ax.xaxis.set_major_formatter(StrMethodFormatter("{x:,.10g}"))

    def _finish(self, ax: Axes, x_name: str, y_name: str) -> None:
        if self.look.logx:
            ax.set_xscale("log")
        if self.look.logy:
            log_scale(ax)
        ax.set_xlabel(x_name, **PLAIN)
        ax.set_ylabel(y_name, **PLAIN)
        ax.yaxis.set_major_formatter(StrMethodFormatter("{x:,.10g}"))
        tidy(ax)


def log_scale(ax: Axes) -> None:
    """Make the y axis logarithmic. If that would hide a line, it stays linear around zero."""
    lines: list[Floats] = [np.asarray(line.get_ydata(), float) for line in ax.lines]
    if ax.dataLim.y1 <= 0 or any((y < 0).any() or not (y > 0).any() for y in lines):
        ax.set_yscale("symlog", linthresh=1, linscale=0.3)
    else:
        ax.set_yscale("log", nonpositive="clip")


def draw_points(ax: Axes, points: Mapping[str, Any], looks: Mapping[str, Style], name: str) -> None:
    """A row for each agent, with a point and an interval from its (centre, low, high)."""
    for y, (label, (centre, low, high, *_)) in enumerate(points.items()):
        ax.hlines(y, low, high, color=looks[label]["color"], lw=1.6)
        ax.plot(centre, y, ms=5, **looks[label])
    names = [printable(label, 32) for label in points]
    ax.set_yticks(range(len(points)), names, fontsize=8, **PLAIN)
    ax.set_ylim(len(points) - 0.4, -0.6)
    ax.set_xlabel(printable(name, 55), **PLAIN)
    tidy(ax)
