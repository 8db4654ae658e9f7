"""Pictures of graphs. This module loads matplotlib, so ``import fbg_gym`` leaves it out."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib import colormaps, patheffects
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection
from matplotlib.colors import ListedColormap, PowerNorm
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import StrMethodFormatter
from numpy.typing import ArrayLike

from fbg_gym.arrays import Flags, Floats, Ints
from fbg_gym.errors import InputError, check_int
from fbg_gym.graphs._layouts import MAX_DRAWN_ARMS, layout
from fbg_gym.graphs.convert import as_judged_graph
from fbg_gym.graphs.graph import FeedbackGraph
from fbg_gym.io.text import printable

__all__ = ["draw_graph"]

_MAX_LABELLED_ARMS = 80
_MAX_ARROWS = 3_000
_MARKED = "#E69F00"
_PLAIN = "#DCE6EE"
_EDGE = "#5B6770"


def draw_graph(
    graph: Any,
    witness: Iterable[int] | Iterable[Iterable[int]] = (),
    *,
    label: str = "marked",
    positions: ArrayLike | None = None,
    ax: Axes | None = None,
) -> Figure:
    """Draw the graph with a witness marked, or above 400 arms, a summary of it.

    An arrow is a one-way edge and a plain line goes both ways. Self-loops are not drawn: an arm
    that lacks one is a square. The summary counts the arms by how many others they reveal.

    Args:
        graph: A FeedbackGraph, or anything that ``as_graph`` takes.
        witness: Arm numbers to mark, or groups of them (such as cliques) to colour.
        label: What the legend calls the witness.
        positions: K x 2 coordinates; by default a layout that uses no randomness.
        ax: Where to draw; by default on a new figure, which pyplot does not manage.

    Example:
        >>> from fbg_gym.graphs import domination_number
        >>> figure = draw_graph("star:8", domination_number("star:8").witness, label="hub")
    """
    graph = as_judged_graph(graph)
    label = _literal(label)
    group, grouped = _groups(witness, graph.n_arms)
    summary = graph.n_arms > MAX_DRAWN_ARMS
    size = (7.0, 4.0)
    if not summary:
        spots = layout(graph) if positions is None else np.asarray(positions, np.float64)
        if spots.shape != (graph.n_arms, 2):
            raise InputError(f"positions must be {graph.n_arms} x 2, got shape {spots.shape}.")
        side = float(np.clip(3.5 + 0.45 * np.sqrt(graph.n_arms), 4.5, 10))
        wide, high = np.ptp(spots, axis=0) + 1e-9
        size = (side, side * float(np.clip(high / wide + 0.1, 0.6, 1.1)))
    if ax is None:
        ax = Figure(size, layout="constrained").add_subplot()
    if summary and grouped:
        _draw_counts(ax, np.bincount(group[group >= 0]), None, "")
        ax.set(xlabel="Arms in the group", ylabel="Groups")
        ax.legend(handles=[_key("", _MARKED, label)], frameon=False, fontsize=9)
    elif summary:
        _draw_counts(ax, np.diff(graph.rows.indptr) - graph.has_self_loop, group >= 0, label)
        ax.set(xlabel="Other arms revealed", ylabel="Arms")
    else:
        _draw_edges(ax, graph, spots, group if grouped else None)
        _draw_arms(ax, graph, spots, group, grouped, label)
    return ax.figure.figure


def draw_values(ax: Axes, graph: FeedbackGraph, values: Floats, top: float, name: str) -> None:
    """Draw the graph with each arm coloured by its value, on a square-root scale up to ``top``."""
    spots = layout(graph)
    scale = PowerNorm(0.5, 0, top or 1)
    shades = ListedColormap(colormaps["YlOrRd"](np.linspace(0, 0.7, 256)))  # Names stay legible.
    _draw_edges(ax, graph, spots, None)
    _draw_arms(ax, graph, spots, np.full(graph.n_arms, -1), False, "", shades(scale(values)))
    bar = ax.figure.colorbar(ScalarMappable(scale, shades), ax=ax, shrink=0.7)
    bar.set_label(printable(name), fontsize=9, parse_math=False)


def _literal(text: str) -> str:
    """Text that matplotlib shows as it is, in a legend too."""
    return printable(text).replace("$", r"\$")


def _groups(witness: Iterable[Any], n_arms: int) -> tuple[Ints, bool]:
    """The group of each arm, or -1, and whether the witness came as groups."""
    entries = list(witness)
    grouped = any(isinstance(each, Iterable) and not isinstance(each, str) for each in entries)
    group = np.full(n_arms, -1, np.int64)
    for number, arms in enumerate(entries if grouped else [entries]):
        for arm in arms if isinstance(arms, Iterable) else [arms]:
            group[check_int("An arm of the witness", arm, 0, n_arms - 1)] = number
    return group, grouped


def _group_colours(group: Ints) -> Floats:
    """Pale colours for the first ten groups, under which names stay legible; then strong ones."""
    return np.asarray(colormaps["tab20"](2 * group % 20 + 1 - group // 10 % 2))


def _draw_edges(ax: Axes, graph: FeedbackGraph, spots: Floats, group: Ints | None) -> None:
    edges = graph.to_numpy() > 0
    tails, heads = np.nonzero(np.triu(edges, 1) | np.tril(edges & ~edges.T, -1))
    lines = np.stack((spots[tails], spots[heads]), axis=1)
    alpha = float(np.clip(9 / np.sqrt(len(tails) + 1), 0.04, 0.7))
    ax.add_collection(LineCollection(list(lines), colors=_EDGE, alpha=alpha, lw=0.9, zorder=1))
    if group is not None:
        inside = (group[tails] == group[heads]) & (group[tails] >= 0)
        colours = _group_colours(group[tails[inside]])
        width = 3 if inside.sum() < 300 else 0.8
        ax.add_collection(LineCollection(list(lines[inside]), colors=colours, lw=width, zorder=1.5))
    start, end = lines[~edges[heads, tails]].transpose(1, 0, 2)
    if 0 < len(start) <= _MAX_ARROWS:
        way = (end - start) / (np.linalg.norm(end - start, axis=1, keepdims=True) + 1e-12)
        ax.quiver(
            *(start + 0.6 * (end - start)).T,
            *way.T,
            angles="xy",
            pivot="middle",
            units="inches",
            scale=9 if len(start) < 100 else 14,
            width=0.014,
            headwidth=6,
            headlength=8,
            headaxislength=7,
            color=_EDGE,
            alpha=min(1.0, 1.5 * alpha),
            zorder=2,
        )


def _draw_arms(
    ax: Axes,
    graph: FeedbackGraph,
    spots: Floats,
    group: Ints,
    grouped: bool,
    label: str,
    fills: Floats | None = None,
) -> None:
    inches = np.sqrt(ax.bbox.width * ax.bbox.height) / ax.figure.dpi
    diameter = float(np.clip(21 * inches / np.sqrt(graph.n_arms), 4, 22))
    colours = np.array([_PLAIN] * graph.n_arms, object)
    for arm, shade in enumerate(() if fills is None else fills):
        colours[arm] = tuple(shade)
    marked = np.flatnonzero(group >= 0)
    for arm, colour in zip(marked.tolist(), _group_colours(group[marked]), strict=True):
        colours[arm] = tuple(colour) if grouped else _MARKED
    widths = np.where((group >= 0) & (not grouped), 1.8, 0.6)  # Marks show without colour too.
    for marker, arms in (("o", graph.has_self_loop), ("s", ~graph.has_self_loop)):
        if arms.any():
            x = spots[arms, 0]
            y = spots[arms, 1]
            fill = colours[arms].tolist()
            ax.scatter(x, y, diameter**2, fill, marker=marker, lw=widths[arms], ec="0.15", zorder=3)
    if named := graph.n_arms <= _MAX_LABELLED_ARMS:
        _draw_names(ax, list(map(printable, graph.labels)), spots, diameter)
    keys: list[Artist] = []
    if len(marked):
        keys.append(_key("" if grouped else "o", _MARKED, label))
    if not graph.has_self_loop.all():
        keys.append(_key("s", _PLAIN, "no self-loop"))
    if keys:
        below: dict[str, Any] = {"loc": "upper center", "bbox_to_anchor": (0.5, 0)}
        ax.legend(handles=keys, frameon=False, ncols=2, fontsize=9, **below)
    margin = (np.ptp(spots, axis=0).max() or 1) * (0.1 if named else 0.03)
    low = spots.min(axis=0) - margin
    high = spots.max(axis=0) + margin
    ax.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]), aspect="equal")
    ax.set_axis_off()


def _draw_names(ax: Axes, names: list[str], spots: Floats, diameter: float) -> None:
    """Short names go inside the arms, and longer ones below them."""
    inside = max(map(len, names)) <= 3
    halo = [] if inside else [patheffects.withStroke(linewidth=2, foreground="white")]
    for name, (x, y) in zip(names, spots, strict=True):
        ax.annotate(
            name if len(name) <= 18 else name[:17] + "…",
            (x, y),
            (0, -0.5 if inside else -diameter / 2 - 5),
            textcoords="offset points",
            ha="center",
            va="center",
            fontsize=min(9, 0.5 * diameter),
            path_effects=halo,
            parse_math=False,
            zorder=4,
        )


def _key(marker: str, colour: str, label: str) -> Line2D:
    return Line2D([], [], ls="", marker=marker, ms=9, mfc=colour, mec="0.15", label=label)


def _draw_counts(ax: Axes, values: Ints, marked: Flags | None, label: str) -> None:
    """A bar for the values 0, 1, 2-3, 4-7 and so on, with the marked ones beside all."""
    bins = np.frexp(values)[1]
    counts = np.bincount(bins)
    shown = np.arange(bins.min(), len(counts))
    series = [("all arms", "#8FA9BD", counts)]
    if marked is not None and marked.any():
        series.append((label, _MARKED, np.bincount(bins[marked], minlength=len(counts))))
    width = 0.8 / len(series)
    for at, (name, colour, heights) in enumerate(series):
        places = shown + (at + 0.5) * width - 0.4
        bars = ax.bar(places, heights[shown], width, color=colour, label=name)
        ax.bar_label(bars, [f"{count:,}" if count else "" for count in heights[shown]], fontsize=7)
    names = [f"{2 ** (b - 1):,}–{2**b - 1:,}" if b > 1 else str(b) for b in shown.tolist()]
    ax.set_xticks(shown, names, fontsize=8, rotation=35 if len(shown) > 8 else 0)
    ax.set_xlim(shown[0] - 1, shown[-1] + 1)
    ax.set_yscale("log")
    ax.set_ylim(0.7, 5 * counts.max())
    ax.yaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    ax.minorticks_off()
    ax.spines[["top", "right"]].set_visible(False)
    if len(series) > 1:
        ax.legend(frameon=False, fontsize=9, ncols=2, loc="upper right")
