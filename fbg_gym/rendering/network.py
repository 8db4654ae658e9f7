"""The left of a frame: the graph, or for many arms a grid of cells."""

import functools
import math

import numpy as np

from fbg_gym.arrays import Floats
from fbg_gym.graphs._layouts import circle_layout, layout
from fbg_gym.graphs.graph import FeedbackGraph
from fbg_gym.rendering.canvas import (
    FAINT,
    INK,
    MUTED,
    PAPER,
    PLAYED,
    TRUTH,
    Box,
    Canvas,
    Colour,
    shade,
    shades,
)
from fbg_gym.rendering.scene import Scene

MAX_NODES = 120
_MAX_NAMED = 50
_MAX_EDGES = 1500
_MAX_CELLS = 10_000


def positions(scene: Scene) -> Floats:
    """A fixed graph that the view knows has its own layout. Any other would move, or leak."""
    if scene.graph is not None and scene.problem.fixed_graph:
        return _layout(scene.graph)
    return circle_layout(scene.problem.n_arms)


def draw_network(canvas: Canvas, box: Box, scene: Scene) -> str:
    """Draw the arms and the edges that the scene knows. Returns a note on what is left out."""
    k, graph = scene.problem.n_arms, scene.graph
    unit = positions(scene) * (1, -1)
    if k == 2:
        unit = 0.6 * circle_layout(2)[:, ::-1] * -1
    room = np.array([box.right - box.left, box.bottom - box.top]) / 2 - (36, 26)
    scale = room / np.maximum(np.abs(unit).max(axis=0), 1e-9 if k > 2 else 1)
    scale = np.minimum(scale, scale.min() * (1 if np.allclose(np.hypot(*unit.T), 1) else 1.4))
    spots = unit * scale + ((box.left + box.right) / 2, (box.top + box.bottom) / 2)
    apart = np.linalg.norm(spots[:, None] - spots, axis=2) + np.diag(np.full(k, 1e3))
    radius = float(np.clip(0.37 * np.quantile(apart.min(axis=1), 0.2), 3, 17))
    note = ""
    if graph is None:
        hidden = scene.problem.reveal == "hidden" and scene.view == "learner"
        note = "The graph is hidden" if hidden else "The graph is shown after the round"
    elif graph.n_edges > _MAX_EDGES:
        note = f"Of {graph.n_edges:,} edges, only the played arm's are drawn"
    else:
        _draw_edges(canvas, graph, spots, radius)
    if scene.arm is not None:
        for arm in np.flatnonzero(~np.isnan(scene.readings)):
            _edge(canvas, spots[scene.arm], spots[arm], radius, "#F6DDB0", 1, False)
        width = 2 if len(scene.revealed) < 25 else 1
        for arm in scene.revealed[scene.revealed != scene.arm]:
            _edge(canvas, spots[scene.arm], spots[arm], radius, PLAYED, width, True)
    _draw_arms(canvas, scene, spots, radius)
    return note


def draw_grid(canvas: Canvas, box: Box, scene: Scene) -> str:
    """Draw the arms as cells, row by row, in the colours of their losses. Returns a note."""
    k = scene.problem.n_arms
    per_cell = -(-k // _MAX_CELLS)
    cell_of = np.arange(k) // per_cell
    known = ~np.isnan(scene.losses)
    count = int(cell_of[-1]) + 1
    width = box.right - box.left
    height = box.bottom - box.top - 26
    columns = math.ceil(math.sqrt(count * width / height))
    rows = -(-count // columns)
    seen = np.bincount(cell_of[known], minlength=rows * columns)
    sums = np.bincount(cell_of[known], scene.losses[known], rows * columns)
    pixels = np.where(seen[:, None] > 0, shades(sums / np.maximum(seen, 1)), np.uint8(240))
    pixels[count:] = 255
    side = min(width / columns, height / rows)
    left, top = box.left + (width - side * columns) / 2, box.top + 24
    area = Box(left, top, left + side * columns, top + side * rows)
    canvas.cells(area, pixels.reshape(rows, columns, 3))
    if side >= 7:
        for x in left + side * np.arange(columns + 1):
            canvas.line([(x, top), (x, area.bottom)], PAPER)
        for y in top + side * np.arange(rows + 1):
            canvas.line([(left, y), (area.right, y)], PAPER)

    def centre(arm: int) -> tuple[float, float]:
        row, column = divmod(int(cell_of[arm]), columns)
        return left + (column + 0.5) * side, top + (row + 0.5) * side

    if len(scene.revealed) < min(k, 2000):
        for arm in scene.revealed:
            canvas.mark(centre(arm), side / 2 + 0.5, None, PLAYED, 1.5, square=True)
    for arm, colour, extra in ((scene.best, TRUTH, 7), (scene.arm, PLAYED, 4)):
        if arm is not None:
            canvas.mark(centre(arm), side / 2 + extra, None, colour, 2.5)
    edges = "" if scene.graph is None else f", {scene.graph.n_edges:,} edges"
    summary = f"{k:,} arms{edges}; {np.count_nonzero(scene.counts):,} arms seen so far"
    canvas.text((left, box.top + 10), summary)
    return "A cell for each arm" if per_cell == 1 else f"A cell for every {per_cell:,} arms"


@functools.lru_cache(maxsize=8)
def _layout(graph: FeedbackGraph) -> Floats:
    return layout(graph)


def _draw_edges(canvas: Canvas, graph: FeedbackGraph, spots: Floats, radius: float) -> None:
    edges = graph.to_numpy() > 0
    tails, heads = np.nonzero(np.triu(edges, 1) | np.tril(edges & ~edges.T, -1))
    colour, width = ("#A9B3BC", 1.0) if len(tails) < 150 else (FAINT, 0.5)
    for u, v in zip(tails, heads, strict=True):
        _edge(canvas, spots[u], spots[v], radius, colour, width, not edges[v, u])


def _edge(
    canvas: Canvas,
    tail: Floats,
    head: Floats,
    gap: float,
    colour: Colour,
    width: float,
    arrow: bool,
) -> None:
    """A line, or an arrow that ends ``gap`` short of ``head``."""
    if not arrow:
        canvas.line([tail, head], colour, width)
        return
    start = complex(*tail)
    end = complex(*head)
    way = (end - start) / (abs(end - start) or 1)
    tip, size = end - (gap + 1) * way, min(5 + 3 * width, 3 + gap)
    base, wing = tip - size * way, 0.4j * size * way
    canvas.line([tail, (base.real, base.imag)], colour, width)
    canvas.polygon([(z.real, z.imag) for z in (tip, base + wing, base - wing)], colour)


def _draw_arms(canvas: Canvas, scene: Scene, spots: Floats, radius: float) -> None:
    k, graph = scene.problem.n_arms, scene.graph
    names = [scene.name(arm, 14) for arm in range(k)]
    inside = radius >= 7 and max(map(len, names)) <= radius / 4 + 0.3
    revealed = np.isin(np.arange(k), scene.revealed)
    for arm, (x, y) in enumerate(spots):
        square = graph is not None and not graph.has_self_loop[arm]
        size = radius * (0.9 if square else 1)
        loss = scene.losses[arm]
        if arm == scene.best:
            canvas.mark((x, y), size + (7.5 if arm == scene.arm else 4.5), None, TRUTH, 2, square)
        if arm == scene.arm:
            canvas.mark((x, y), size + 4.5, PAPER, PLAYED, 3.5, square)
        outline, width = (PLAYED, 1.5) if revealed[arm] else (MUTED, 1)
        canvas.mark((x, y), size, shade(loss), outline, width, square)
        if np.isnan(loss) and not np.isnan(scene.readings[arm]):
            loss = scene.readings[arm]
            canvas.mark((x, y), 0.68 * size, shade(loss))
        if scene.asleep[arm]:
            canvas.text((x + size + 1, y - size), "zz", 10, MUTED, "lm", halo=True)
        if inside:
            colour = PAPER if loss > 0.45 else INK
            canvas.text((x, y), names[arm], int(np.clip(radius, 8, 12)), colour, "mm")
        elif k <= _MAX_NAMED or arm in (scene.arm, scene.best):
            below = y + size + (12 if arm in (scene.arm, scene.best) else 8)
            canvas.text((x, below), names[arm], 10 if k <= 20 else 9, INK, "mm", halo=True)
