"""The right of a frame: losses by arm, what an agent believes, and the running regret."""

import math
from collections.abc import Iterator

import numpy as np

from fbg_gym.arrays import Floats
from fbg_gym.rendering.canvas import (
    AGENT,
    BAR,
    FAINT,
    INK,
    MUTED,
    PAPER,
    PLAYED,
    TRUTH,
    Box,
    Canvas,
    text_width,
)
from fbg_gym.rendering.scene import Scene

_MAX_COLUMNS, _FEW_COLUMNS = 50, 10


class _ByArm:
    """Axes from ``low`` to ``high`` with a column for each arm, or for a few of many."""

    def __init__(
        self, canvas: Canvas, box: Box, scene: Scene, title: str, high: float = 1, low: float = 0
    ) -> None:
        self._arms = scene.listed(_MAX_COLUMNS, _FEW_COLUMNS)
        if len(self._arms) < scene.problem.n_arms:
            title += f" of {len(self._arms)} leading arms"
        self._area = _axes(canvas, box, title, low, high)
        self._low = low
        self._high = high
        self._step = (self._area.right - self._area.left) / len(self._arms)
        self.half = min(0.36 * self._step, 16)
        names = [scene.name(arm, 9) for arm in self._arms]
        if len(self._arms) < scene.problem.n_arms:
            names = [str(arm) for arm in self._arms]
        elif self._step >= 17 and all(name[:1].isalpha() for name in names):
            names = [_cut(name, self._step - 1) for name in names]
        elif max(map(len, names)) > 6:
            names = [str(arm) for arm in self._arms]
        widest = max(text_width(name, 9) for name in names)
        every = 1 if widest < self._step else math.ceil((widest + 6) / self._step)
        for i, (arm, x) in enumerate(self):
            if arm == scene.arm:
                edge = self.half + 0.12 * min(self._step, 30)
                canvas.rectangle(Box(x - edge, self.y(high), x + edge, self.y(low) - 1), "#FDF0D8")
            if i % every == 0:
                canvas.text((x, self.y(low) + 9), names[i], 9, MUTED, "mm")

    def __iter__(self) -> Iterator[tuple[int, float]]:
        return ((arm, self._area.left + (i + 0.5) * self._step) for i, arm in enumerate(self._arms))

    def y(self, value: float) -> float:
        """The height of a value; one beyond the axis stays at its end."""
        share = min(max((value - self._low) / (self._high - self._low), 0), 1)
        return self._area.bottom - share * (self._area.bottom - self._area.top)

    def bar(self, x: float, value: float) -> Box:
        top, bottom = sorted((self.y(value), self.y(0)))
        return Box(x - self.half, min(top, bottom - 1.5), x + self.half, bottom)


def draw_losses(canvas: Canvas, box: Box, scene: Scene) -> None:
    """Each arm's mean so far as a bar, the round's loss as a dot, and its true mean as a line."""
    low, high = 0.0, 1.0
    if not scene.problem.unit_losses:
        means = np.append(scene.seen_means[scene.counts > 0], [low, high])
        means = means if scene.means is None else np.append(means, scene.means)
        low = -_round_up(-means.min()) if means.min() < 0 else 0
        high = _round_up(means.max())
    axes = _ByArm(canvas, box, scene, "Loss", high, low)
    revealed = set(scene.revealed.tolist())
    dot = min(3.5, axes.half + 0.5)
    for arm, x in axes:
        if scene.counts[arm]:
            canvas.rectangle(axes.bar(x, scene.seen_means[arm]), BAR)
        if scene.means is not None:
            y = axes.y(scene.means[arm])
            canvas.line([(x - axes.half, y), (x + axes.half, y)], TRUTH, 2)
        if not np.isnan(scene.readings[arm]):
            canvas.mark((x, axes.y(scene.readings[arm])), dot, PAPER, PLAYED)
        if arm in revealed:
            canvas.mark((x, axes.y(scene.losses[arm])), dot, PLAYED)


def draw_probabilities(canvas: Canvas, box: Box, scene: Scene, probabilities: Floats) -> None:
    """A bar for the chance of each arm."""
    high = next((top for top in (0.1, 0.25, 0.5) if probabilities.max() <= top), 1.0)
    high = high if scene.problem.n_arms > 12 else 1.0
    axes = _ByArm(canvas, box, scene, "Agent's probabilities", high)
    for arm, x in axes:
        canvas.rectangle(axes.bar(x, probabilities[arm]), AGENT)


def draw_intervals(canvas: Canvas, box: Box, scene: Scene, low: Floats, high: Floats) -> None:
    """An interval for each arm's mean, with a cap at each end that lies within [0, 1]."""
    axes = _ByArm(canvas, box, scene, "Agent's confidence intervals")
    cap = min(axes.half, 6)
    for arm, x in axes:
        canvas.line([(x, axes.y(low[arm])), (x, axes.y(high[arm]))], AGENT, min(cap / 1.5, 2.5))
        for end in (low[arm], high[arm]):
            if 0 <= end <= 1:
                canvas.line([(x - cap, axes.y(end)), (x + cap, axes.y(end))], AGENT, 2)
        if scene.means is not None:
            canvas.mark((x, axes.y(scene.means[arm])), min(cap, 3), TRUTH)


def draw_regret(canvas: Canvas, box: Box, scene: Scene) -> None:
    """The regret so far. The axes grow in steps, so that they keep still in most frames."""
    rounds, values = np.array(scene.curve).T
    last = min(max(_round_up(scene.t), 10), scene.problem.horizon or 1)
    low = -_round_up(-values.min()) if values.min() < -1e-6 else 0
    high = _round_up(values.max() if values.max() > 1e-6 else 1)
    area = _axes(canvas, box, f"{scene.regret_name.capitalize()}: {values[-1]:z,.2f}", low, high)
    canvas.text((area.left, area.bottom + 9), "0", 9, MUTED, "mm")
    canvas.text((area.right, area.bottom + 9), f"round {last:,.0f}", 9, MUTED, "rm")
    x = np.interp(rounds, (0, last), (area.left, area.right))
    y = np.interp(values, (low, high), (area.bottom, area.top))
    points = np.column_stack((x, y))
    canvas.line(points, INK, 1.5)
    canvas.mark(points[-1], 3, INK)


def _axes(canvas: Canvas, box: Box, title: str, low: float, high: float) -> Box:
    """Draw a title and a scale, and return the room for the data."""
    area = Box(box.left + 34, box.top + 24, box.right, box.bottom - 20)
    size = 12 if text_width(title, 12) <= box.right - box.left else 10
    canvas.text((box.left, box.top + 8), title, size)
    for value, y in ((low, area.bottom), (high, area.top)):
        canvas.line([(area.left, y), (area.right, y)], MUTED if value == 0 else FAINT)
        canvas.text((area.left - 6, y), f"{value:,g}", 9, MUTED, "rm")
    return area


def _cut(name: str, room: float) -> str:
    while text_width(name, 9) > room:
        name = name[:-1]
    return name


def _round_up(value: float) -> float:
    """The next of 1, 2, 5, 10, 20 and so on, and of their tenths."""
    power = 10 ** math.floor(math.log10(max(value, 0.01)))
    return float(next(step * power for step in (1, 2, 5, 10) if step * power >= value))
