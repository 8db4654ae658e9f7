"""What all figures share: colours, legends, plain text and saving."""

import colorsys
import itertools
import random
import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.colors import is_color_like, to_hex, to_rgb
from matplotlib.figure import Figure

from fbg_agents.results.types import PathLike
from fbg_gym.errors import InputError, check_choice
from fbg_gym.io.writing import atomic

COLOURS = ("#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#000000")
"""Okabe and Ito's palette, which suits colour-blind readers."""
MARKERS = "osD^v<>PXh*"
"""With these, curves differ in black and white too."""
PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}
"""The properties of a text that is shown as it is."""
Style = dict[str, Any]

_FOUNDERS = ("ucb-n", "exp3", "ts-n", "exp3-set", "ts", "ucb1", "uniform")
_DASHES = ("-", (0, (1, 1)), (0, (5, 1, 1, 1)), (0, (8, 1.5)))
_ALIKE = 0.3


def series_style(i: int) -> Style:
    """The colour and the marker of the i-th series of a figure."""
    return {"color": COLOURS[i % len(COLOURS)], "marker": MARKERS[i % len(MARKERS)]}


def colour_of(label: str) -> str:
    """An agent's colour. It depends on the label alone, so it is the same in every figure.

    The founding agents have the palette. Any other label seeds the draw of a colour unlike theirs.
    """
    if label in _FOUNDERS:
        return COLOURS[_FOUNDERS.index(label)]
    draw = random.Random(label.encode(errors="replace")).random
    while True:
        colour = to_hex(colorsys.hls_to_rgb(draw(), 0.25 + 0.35 * draw(), 0.45 + 0.5 * draw()))
        legible = np.dot(to_rgb(colour), (0.3, 0.6, 0.1)) < 0.62
        if legible and all(_distance(colour, other) > _ALIKE for other in COLOURS):
            return colour


def styles(labels: Sequence[str], colours: Mapping[str, Any] | None = None) -> dict[str, Style]:
    """Each agent's colour, marker and line. The last two tell apart colours that are alike."""
    if not isinstance(colours := colours or {}, Mapping):
        raise InputError(f"colors must be a dict {{label: colour}}, got {colours!r}.")
    found: dict[str, Style] = {}
    for label in sorted(labels, key=lambda label: (label not in _FOUNDERS, label)):
        colour = colours.get(label, colour_of(label))
        if not is_color_like(colour):
            raise InputError(f"{colour!r}, the colour of {label}, is none that matplotlib knows.")
        recent = list(found.values())[1 - len(MARKERS) :]
        first = _FOUNDERS.index(label) if label in _FOUNDERS else sum(map(ord, label))
        markers = itertools.islice(itertools.cycle(MARKERS), first % len(MARKERS), None)
        marker = next(m for m in markers if all(m != style["marker"] for style in recent))
        taken = [style["ls"] for style in recent if _distance(colour, style["color"]) < _ALIKE]
        found[label] = {"color": colour, "marker": marker, "ls": min(_DASHES, key=taken.count)}
    return found


def _distance(one: Any, other: Any) -> float:
    """How different two colours look, roughly: the eye is keenest for green, and least for blue."""
    return float(np.dot(np.subtract(to_rgb(one), to_rgb(other)) ** 2, (0.8, 1.2, 0.4)) ** 0.5)


def new_figure(for_file: bool, size: tuple[float, float] = (6.0, 3.8)) -> Figure:
    """A figure. Only one that may be shown is known to pyplot, which would keep it alive."""
    if for_file:
        return Figure(figsize=size, layout="constrained")
    import matplotlib.pyplot as plt

    return plt.figure(figsize=size, layout="constrained")


def printable(text: str, width: int) -> str:
    """Text in lines of at most ``width``, with escapes for what no font or file can hold."""
    lines = (
        "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in line)
        for line in text.splitlines()
    )
    return "\n".join(textwrap.fill(line, width, break_on_hyphens=False) for line in lines)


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
    legend.get_title().set(**PLAIN)
    for text, line in zip(legend.get_texts(), lines, strict=True):
        text.set(text=printable(line.get_label(), 60), **PLAIN)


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
