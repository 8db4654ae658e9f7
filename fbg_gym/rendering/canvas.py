"""Smooth shapes and text on a Pillow image, which is many times quicker than a figure."""

import functools
import importlib.util
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image, ImageDraw, ImageFont

Colour = str | tuple[int, ...]
INK = "#22282E"
MUTED = "#66727C"
FAINT = "#D5DBE0"
PAPER = "#FFFFFF"
PLAYED = "#E08A00"
TRUTH = "#C2185B"
BAR = "#B4C7D6"
AGENT = "#00876C"
_SCALE = 2
"""Shapes are drawn this much larger and then shrunk, which smooths their edges."""
_RAMP = np.array([(214, 236, 250), (84, 154, 208), (12, 52, 112)])


class Box(NamedTuple):
    """A rectangle in pixels, from the top left."""

    left: float
    top: float
    right: float
    bottom: float


def shades(losses: ArrayLike) -> NDArray[np.uint8]:
    """The colour of each loss: pale for 0 or less, dark for 1 or more."""
    channels = [np.interp(np.asarray(losses), (0, 0.5, 1), ramp) for ramp in _RAMP.T]
    return np.stack(channels, axis=-1).astype(np.uint8)


def shade(loss: float) -> Colour:
    """The colour of a loss, or white for NaN."""
    return PAPER if np.isnan(loss) else tuple(shades(loss).tolist())


class Canvas:
    """A white image to draw on. Text always lies on top."""

    def __init__(self, width: int, height: int) -> None:
        self._image = Image.new("RGB", (_SCALE * width, _SCALE * height), PAPER)
        self._pen = ImageDraw.Draw(self._image)
        self._texts: list[tuple[float, float, str, int, Colour, str, bool]] = []

    def line(self, points: Iterable[Iterable[float]], colour: Colour, width: float = 1) -> None:
        """A line through the points."""
        self._pen.line(_scaled(points), colour, max(1, round(_SCALE * width)))

    def polygon(self, points: Iterable[Iterable[float]], colour: Colour) -> None:
        """A filled polygon."""
        self._pen.polygon(_scaled(points), colour)

    def rectangle(self, box: Box, colour: Colour) -> None:
        """A filled rectangle."""
        self._pen.rectangle(_scaled([box]), colour)

    def mark(
        self,
        at: Iterable[float],
        radius: float,
        fill: Colour | None,
        outline: Colour | None = None,
        width: float = 1,
        square: bool = False,
    ) -> None:
        """A disc or a square."""
        x, y = at
        draw = self._pen.rectangle if square else self._pen.ellipse
        corners = [(x - radius, y - radius), (x + radius, y + radius)]
        draw(_scaled(corners), fill, outline, max(1, round(_SCALE * width)))

    def cells(self, box: Box, pixels: NDArray[np.uint8]) -> None:
        """An array of colours, stretched over the box."""
        left, top, right, bottom = map(round, _scaled([box]))
        size = right - left, bottom - top
        block = Image.fromarray(pixels).resize(size, Image.Resampling.NEAREST)
        self._image.paste(block, (left, top))

    def text(
        self,
        at: Iterable[float],
        text: str,
        size: int = 11,
        colour: Colour = INK,
        anchor: str = "lm",
        halo: bool = False,
    ) -> float:
        """Write a line, and return its width. ``anchor`` is Pillow's: "lm" is left and middle."""
        x, y = at
        self._texts.append((x, y, text, size, colour, anchor, halo))
        return text_width(text, size)

    def finish(self) -> Image.Image:
        """The picture."""
        image = self._image.reduce(_SCALE)
        for x, y, text, size, colour, anchor, halo in self._texts:
            for ink, stroke in ((PAPER, 2), (colour, 0))[not halo :]:
                mask, left, top = _glyphs(text, size, anchor, stroke)
                image.paste(ink, (round(x) + left, round(y) + top), mask)
        return image


@functools.lru_cache(maxsize=2048)
def text_width(text: str, size: int) -> float:
    """The width of a line in pixels."""
    return _font(size).getlength(text)


def _scaled(points: Iterable[Iterable[float]]) -> list[float]:
    return [_SCALE * float(value) for point in points for value in point]


@functools.lru_cache(maxsize=2048)
def _glyphs(text: str, size: int, anchor: str, stroke: int) -> tuple[Image.Image, int, int]:
    """A line as a mask, and its offset. Most lines recur in every frame."""
    font = _font(size)
    left, top, right, bottom = map(int, font.getbbox(text, stroke_width=stroke, anchor=anchor))
    mask = Image.new("L", (right - left + 1, bottom - top + 1))
    ImageDraw.Draw(mask).text((-left, -top), text, 255, font, anchor, stroke_width=stroke)
    return mask, left, top


@functools.cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    """DejaVu Sans, which has accents and Greek, from matplotlib's files without importing it."""
    spec = importlib.util.find_spec("matplotlib")
    folder = Path(spec.origin).parent if spec and spec.origin else Path()
    try:
        return ImageFont.truetype(folder / "mpl-data/fonts/ttf/DejaVuSans.ttf", size)
    except OSError:
        return ImageFont.load_default(size)
