"""A scene as a picture: the rgb_array mode, and the frames of a GIF."""

import numpy as np
from PIL.Image import Image

from fbg_gym.arrays import Floats
from fbg_gym.rendering import charts
from fbg_gym.rendering.canvas import (
    BAR,
    MUTED,
    PAPER,
    PLAYED,
    TRUTH,
    Box,
    Canvas,
    shade,
    text_width,
)
from fbg_gym.rendering.network import MAX_NODES, draw_grid, draw_network
from fbg_gym.rendering.scene import Scene
from fbg_gym.rendering.text import remark_line

WIDTH, HEIGHT = 800, 480
"""Multiples of 16, which video encoders ask for."""
_GRAPH = Box(14, 38, 454, 430)
_CHARTS = Box(476, 42, 784, 444)


def as_frame(
    scene: Scene,
    probabilities: Floats | None = None,
    intervals: tuple[Floats, Floats] | None = None,
) -> Image:
    """Draw the scene, with a chart for an agent's probabilities or intervals if given."""
    canvas = Canvas(WIDTH, HEIGHT)
    headline = scene.headline()
    caption = scene.caption()
    room = WIDTH - 44 - canvas.text((WIDTH - 16, 20), caption, 11, MUTED, "rm")
    canvas.text((14, 20), headline, 14 if text_width(headline, 14) < room else 11)
    draw = draw_network if scene.problem.n_arms <= MAX_NODES else draw_grid
    note = draw(canvas, _GRAPH, scene)
    note = remark_line(scene, 76) if scene.drawn.remark else note
    canvas.text(((_GRAPH.left + _GRAPH.right) / 2, _GRAPH.bottom + 8), note, 10, MUTED, "mm")
    count = 2 + (probabilities is not None) + (intervals is not None)
    tops = np.linspace(_CHARTS.top, _CHARTS.bottom, count + 1)
    boxes = (_CHARTS._replace(top=tops[i], bottom=tops[i + 1] - 4) for i in range(count))
    if probabilities is not None:
        charts.draw_probabilities(canvas, next(boxes), scene, probabilities)
    if intervals is not None:
        charts.draw_intervals(canvas, next(boxes), scene, *intervals)
    charts.draw_losses(canvas, next(boxes), scene)
    charts.draw_regret(canvas, next(boxes), scene)
    _draw_key(canvas, scene)
    return canvas.finish()


def _draw_key(canvas: Canvas, scene: Scene) -> None:
    x, y = 20.0, HEIGHT - 16

    def label(words: str) -> float:
        return x + 9 + canvas.text((x + 9, y), words, 10, MUTED) + 17

    canvas.mark((x, y), 6, PAPER, PLAYED, 2.5)
    x = label("played")
    for loss in (0, 0.5, 1):
        canvas.mark((x, y), 5, shade(loss), MUTED)
        x += 8 * (loss < 1)
    x = label("loss 0 to 1")
    if np.isnan(scene.losses).any() or scene.view == "learner":
        canvas.mark((x, y), 5, PAPER, MUTED)
        x = label("unseen")
    if scene.graph is not None and not scene.graph.has_self_loop.all():
        canvas.mark((x, y), 4.5, PAPER, MUTED, square=True)
        x = label("no self-loop")
    if scene.best is not None:
        canvas.mark((x, y), 6, PAPER, TRUTH, 1.5)
        x = label("best mean")
    if scene.drawn.asleep is not None:
        canvas.text((x, y), "zz", 10, MUTED, "mm")
        x = label("sleeps next")
    x = max(x, _CHARTS.left + 6)
    canvas.mark((x, y), 5, BAR, square=True)
    x = label("mean seen")
    canvas.mark((x, y), 3.5, PLAYED)
    x = label("revealed")
    if scene.drawn.readings is not None:
        canvas.mark((x, y), 3.5, PAPER, PLAYED)
        x = label("noisy")
    if scene.means is not None:
        canvas.line([(x - 5, y), (x + 5, y)], TRUTH, 2)
        label("true mean")
