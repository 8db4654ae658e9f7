"""A scene as text: the ansi mode, and what ``fbg play`` shows."""

import itertools

import numpy as np

from fbg_gym.arrays import Arms, Floats
from fbg_gym.io.text import printable
from fbg_gym.rendering.scene import Scene

_MAX_ROWS = 40
_FEW_ROWS = 16
_MAX_CELL = 26


def as_text(scene: Scene) -> str:
    """A row for each arm, or for a few of many. It has no escape codes, so it suits a log."""
    k, arms = scene.problem.n_arms, scene.listed(_MAX_ROWS, _FEW_ROWS)
    revealed = np.isin(arms, scene.revealed)
    names = [scene.name(arm) for arm in arms]
    losses = _numbers(scene.losses[arms])
    for i, arm in enumerate(arms):
        if not np.isnan(scene.readings[arm]) and scene.view == "learner":
            losses[i] = f"~{scene.readings[arm]:.2f}"
        elif not revealed[i] and losses[i] != "-":
            losses[i] = f"({losses[i]})"
    columns = {
        " ": [">" if arm == scene.arm else " " for arm in arms],
        "arm": [str(arm) for arm in arms],
        "name": names,
        "loss": losses,
        "mean seen": _numbers(scene.seen_means[arms]),
        "seen": [f"{scene.counts[arm]:,}" for arm in arms],
        "played": [f"{scene.plays[arm]:,}" for arm in arms],
    }
    if names == columns["arm"]:
        del columns["name"]
    if scene.means is not None:
        columns["true mean"] = [
            f"{'*' if arm == scene.best else ''}{scene.means[arm]:.2f}" for arm in arms
        ]
    if scene.asleep.any():
        columns["next"] = ["asleep" if scene.asleep[arm] else "awake" for arm in arms]
    cells = [[head, *column] for head, column in columns.items()]
    cells = [[cell.rjust(max(map(len, column))) for cell in column] for column in cells]
    if (graph := scene.coming or scene.graph) is not None:
        head = "reveals" if scene.coming or scene.problem.fixed_graph else "revealed last round"
        cells.append([head, *(_ranges(graph.reveals(arm), k) for arm in arms)])
    lines = [f"{scene.headline()} ({scene.caption()})", *map("  ".join, zip(*cells, strict=True))]
    if len(arms) < k:
        lines.append(f"{k - len(arms):,} more arms, played no more often, are left out.")
        if len(scene.revealed):
            seen = scene.losses[scene.revealed]
            lines.append(
                f"Revealed: {_ranges(scene.revealed, k)}, with mean loss {seen.mean():.2f}; the "
                f"least is {seen.min():.2f}, at arm {scene.revealed[seen.argmin()]}."
            )
    if scene.drawn.remark:
        lines.append(remark_line(scene, 96))
    lines.append(f"{scene.regret_name.capitalize()}: {scene.curve[-1][1]:z,.2f}")
    return "\n".join(lines) + "\n"


def remark_line(scene: Scene, width: int) -> str:
    """The setting's remark, with as many of its items as fit."""
    line, *items = map(printable, scene.drawn.remark)
    for shown, item in enumerate(items):
        if len(f"{line} {item},") > width - 12:
            return f"{line} {len(items) - shown} more"
        line += f" {item},"
    return line.removesuffix(",")


def _numbers(values: Floats) -> list[str]:
    return ["-" if np.isnan(value) else f"{value:.2f}" for value in values]


def _ranges(arms: Arms, n_arms: int) -> str:
    """Sorted arms in short, as in ``0-3 7``."""
    if len(arms) in (0, n_arms):
        return "all" if len(arms) else "none"
    starts = [0, *(np.flatnonzero(np.diff(arms) > 1) + 1)[:_MAX_CELL].tolist(), len(arms)]
    text = ""
    for start, stop in itertools.pairwise(starts):
        if len(text) > _MAX_CELL:
            return f"{text}and {len(arms) - start:,} more"
        text += f"{arms[start]} " if stop == start + 1 else f"{arms[start]}-{arms[stop - 1]} "
    return text.rstrip()
