"""What all figures share: colours, legends, plain text and saving."""

import textwrap
import zlib
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.colors import is_color_like, to_hex
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.textpath import text_to_path

from fbg_gym.errors import InputError, check_choice
from fbg_gym.io.text import printable as without_controls
from fbg_gym.io.writing import FilePath, atomic

COLOURS = (
    "#0072B2",  # blue
    "#E69F00",  # orange
    "#009E73",  # green
    "#D7191C",  # red
    "#E377C2",  # pink
    "#7A4A12",  # brown
    "#000000",  # black
    "#7B1FD6",  # violet
    "#1FC3E0",  # cyan
    "#7FBF00",  # lime
)
"""Any two lie far apart in CIELAB, and none fades into white, so a projector keeps them apart."""
MARKERS = "osD^v<>PXh*"
"""With these, curves differ in black and white too."""
PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}
"""The properties of a text that is shown as it is."""
MAX_INSIDE = 8
"""A legend with more entries goes beside the axes."""
Style = dict[str, Any]

_BASIC_AGENTS = ("ucb-n", "exp3", "ts-n", "exp3-set", "ts", "ucb1", "uniform")
"""These own the first colours and markers, in this order."""
_DASHES = ("-", (0, (1, 1)), (0, (5, 1, 1, 1)), (0, (8, 1.5)))


def series_style(i: int) -> Style:
    """The colour and the marker of the i-th series of a figure."""
    return {"color": COLOURS[i % len(COLOURS)], "marker": MARKERS[i % len(MARKERS)]}


def styles(labels: Sequence[str], colours: Mapping[str, Any] | None = None) -> dict[str, Style]:
    """The colour, marker and dashes of each agent in one figure.

    A label always asks for the same colour, and gets it unless another label in the figure has
    it. Once the palette is used up, colours come again with other dashes.

    Args:
        labels: All the agents in the figure.
        colours: The user's own colours, by label.
    """
    colours = _checked(colours or {})
    ordered = sorted(labels, key=lambda label: (label not in _BASIC_AGENTS, label))
    in_use = Counter(to_hex(colours[label]).upper() for label in ordered if label in colours)
    markers_in_use: Counter[str] = Counter()
    lines_in_colour: Counter[str] = Counter()
    found: dict[str, Style] = {}
    for label in ordered:
        colour = colours[label] if label in colours else _take(COLOURS, label, in_use)
        earlier = lines_in_colour[to_hex(colour)]
        lines_in_colour[to_hex(colour)] += 1
        marker = _take(MARKERS, label, markers_in_use)
        found[label] = {"color": colour, "marker": marker, "ls": _DASHES[earlier % len(_DASHES)]}
    return found


def _take(choices: Sequence[str], label: str, in_use: Counter[str]) -> str:
    """The least used of ``choices``, looking from the label's own choice on. It is counted."""
    if label in _BASIC_AGENTS:
        first = _BASIC_AGENTS.index(label)
    else:
        first = zlib.crc32(label.encode(errors="replace")) % len(choices)
    choice = min([*choices[first:], *choices[:first]], key=in_use.__getitem__)
    in_use[choice] += 1
    return choice


def _checked(colours: Any) -> Mapping[str, Any]:
    if not isinstance(colours, Mapping):
        raise InputError(f"colors must be a dict {{label: colour}}, got {colours!r}.")
    for label, colour in colours.items():
        if not is_color_like(colour):
            raise InputError(f"{colour!r}, the colour of {label}, is none that matplotlib knows.")
    return colours


def new_figure(for_file: bool, size: tuple[float, float] = (6.0, 3.8)) -> Figure:
    """A figure. Only one that may be shown is known to pyplot, which would keep it alive."""
    if for_file:
        return Figure(figsize=size, layout="constrained")
    import matplotlib.pyplot as plt

    return plt.figure(figsize=size, layout="constrained")


def fix_margins(ax: Axes) -> None:
    """Leave room for the texts around the one ``ax`` of a figure that has no layout engine.

    That takes a third of the time of matplotlib's own layout, but knows nothing of a legend beside
    the axes.
    """
    figure = ax.figure.figure
    width, height = 72 * figure.get_size_inches()  # In points, as all that follows.
    ticks = max(map(_width, ax.get_yticklabels()), default=0) + 10
    left = ticks + 14 * len(ax.get_ylabel().splitlines()) + 6
    bottom = 28 + 13 * len(ax.get_xlabel().splitlines())
    top = 10 + 11 * len(ax.get_title("left").splitlines())
    right = 30
    size = width - left - right, height - bottom - top
    ax.set_position((left / width, bottom / height, size[0] / width, size[1] / height))
    ax.xaxis.set_label_coords(0.5, -22 / size[1])
    ax.yaxis.set_label_coords(-ticks / size[0], 0.5)


def _width(text: Text) -> float:
    font = text.get_fontproperties()
    measure = text_to_path.get_text_width_height_descent
    return max((measure(line, font, False)[0] for line in text.get_text().splitlines()), default=0)


def printable(text: str, width: int) -> str:
    """Text in lines of at most ``width``, with escapes for what no font or file can hold."""
    lines = map(without_controls, text.splitlines())
    return "\n".join(textwrap.fill(line, width, break_on_hyphens=False) for line in lines)


def add_legend(ax: Axes, lines: list[Any], title: str | None = None, beside: bool = False) -> None:
    """A legend whose labels stay plain text. A long one goes beside the axes."""
    place: dict[str, Any] = {"loc": "best"}
    if beside or len(lines) > MAX_INSIDE:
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


def figure_format(path: FilePath) -> str:
    """The picture format that the suffix of ``path`` names; PNG if it has none."""
    suffix = Path(path).suffix.lower().lstrip(".") or "png"
    return check_choice("picture format", suffix, FigureCanvasBase.get_supported_filetypes())


def save_figure(figure: Figure, path: FilePath) -> None:
    """Save at print resolution, with the TrueType fonts that publishers ask for."""
    kind = figure_format(path)
    with mpl.rc_context({"pdf.fonttype": 42, "ps.fonttype": 42}), atomic(path) as file:
        figure.savefig(file, format=kind, dpi=200)
