"""A step as text or as a picture: the table of pairs, with the samples that it revealed."""

import itertools
from typing import NamedTuple

import numpy as np
from PIL.Image import Image

from fbg_gym.arrays import Floats
from fbg_gym.mdp.game import GAP_REGRET, MDPRun
from fbg_gym.mdp.records import MDPFeedback
from fbg_gym.rendering import View
from fbg_gym.rendering.canvas import (
    FAINT,
    INK,
    MUTED,
    PAPER,
    PLAYED,
    TRUTH,
    Box,
    Canvas,
    shades,
)

_MAX_WRITTEN = 10
"""The most states or actions for which there is room to write in the cells."""
_TABLE = Box(84, 84, 784, 444)


class Scene(NamedTuple):
    """All that one view may show of a step."""

    heading: tuple[str, str]
    losses: Floats  # S x A; NaN where nothing was revealed.
    samples: dict[tuple[int, int], str]
    taken: tuple[int, int] | None
    gaps: Floats | None  # S x A, at this step. Only the teacher sees them.

    @classmethod
    def of(cls, run: MDPRun, last: MDPFeedback | None, view: View, oracle: bool) -> "Scene":
        """The scene after the step ``last``, or at reset if that is None."""
        mdp, samples = run.mdp, {}
        losses = np.full((mdp.n_states, mdp.n_actions), np.nan)
        if last is not None:
            losses[last.states, last.actions] = last.losses
            columns = (part.tolist() for part in (last.states, last.actions, last.next_states))
            for s, a, after in zip(*columns, strict=True):
                samples[s, a] = f"{losses[s, a]:.2f}>{after}"
        gaps = mdp.law.gaps[last.step if last else 0] if view == "teacher" else None
        heading = _heading(run, last, with_regret=oracle or view == "teacher")
        return cls(heading, losses, samples, (last.state, last.action) if last else None, gaps)

    def text(self) -> str:
        """A row for each state and a column for each action. A large MDP gets only the heading."""
        lines = list(self.heading)
        n_states, n_actions = self.losses.shape
        if n_actions <= _MAX_WRITTEN and n_states <= 4 * _MAX_WRITTEN:
            rows = [["", *(f"action {a}" for a in range(n_actions))]]
            for s in range(n_states):
                rows.append([f"state {s}", *(self._cell(s, a) for a in range(n_actions))])
            lines += ["".join(f"{cell:^11}" for cell in row).rstrip() for row in rows]
            key = "loss>next state; [ ] taken; . not revealed"
            if self.gaps is not None:
                key += "; * optimal at this step"
            lines.append(key)
        return "\n".join(lines) + "\n"

    def picture(self) -> Image:
        """The same table, in which a higher loss is darker."""
        canvas = Canvas(800, 480)
        n_states, n_actions = self.losses.shape
        canvas.text((14, 20), self.heading[0], 14)
        canvas.text((14, 42), self.heading[1], 12, MUTED)
        unseen = np.isnan(self.losses)[:, :, None]
        canvas.cells(_TABLE, np.where(unseen, np.uint8(255), shades(np.nan_to_num(self.losses))))
        xs = np.linspace(_TABLE.left, _TABLE.right, n_actions + 1).tolist()
        ys = np.linspace(_TABLE.top, _TABLE.bottom, n_states + 1).tolist()
        key = "Rows are states, columns actions. Framed: taken. White: not revealed."
        if max(n_states, n_actions) <= _MAX_WRITTEN:
            self._write(canvas, xs, ys)
            key = "Cells: loss → next state. Framed: taken. White: not revealed."
            if self.gaps is not None:
                key += " Dot: optimal at this step."
        else:
            _frame(canvas, _TABLE, FAINT, 1)
        if self.taken is not None:
            s, a = self.taken
            _frame(canvas, Box(xs[a], ys[s], xs[a + 1], ys[s + 1]), PLAYED, 3)
        canvas.text((_TABLE.left, 463), key, 11, MUTED)
        return canvas.finish()

    def _cell(self, s: int, a: int) -> str:
        sample = self.samples.get((s, a), ".")
        if self._optimal(s, a):
            sample += "*"
        return f"[{sample}]" if (s, a) == self.taken else sample

    def _optimal(self, s: int, a: int) -> bool:
        return self.gaps is not None and bool(self.gaps[s, a] < 1e-12)

    def _write(self, canvas: Canvas, xs: list[float], ys: list[float]) -> None:
        for s, a in itertools.product(range(len(ys) - 1), range(len(xs) - 1)):
            x = (xs[a] + xs[a + 1]) / 2
            y = (ys[s] + ys[s + 1]) / 2
            _frame(canvas, Box(xs[a], ys[s], xs[a + 1], ys[s + 1]), FAINT, 1)
            if s == 0:
                canvas.text((x, _TABLE.top - 12), f"action {a}", 12, MUTED, "mm")
            if a == 0:
                canvas.text((_TABLE.left - 10, y), f"state {s}", 12, MUTED, "rm")
            if (s, a) in self.samples:
                ink = PAPER if self.losses[s, a] > 0.5 else INK
                canvas.text((x, y), self.samples[s, a].replace(">", " → "), 12, ink, "mm")
            if self._optimal(s, a):
                canvas.mark((xs[a] + 9, ys[s] + 9), 4.5, TRUTH, PAPER)


def _frame(canvas: Canvas, box: Box, colour: str, width: float) -> None:
    left, top, right, bottom = box
    corners = [(left, top), (right, top), (right, bottom), (left, bottom), (left, top)]
    canvas.line(corners, colour, width)


def _heading(run: MDPRun, last: MDPFeedback | None, with_regret: bool) -> tuple[str, str]:
    length, episodes = run.mdp.episode_length, run.game.problem.n_episodes
    if last is None:
        return f"Episode 1 of {episodes:,}, before its first step", f"In state {run.state}"
    when = (
        f"Episode {(run.t - 1) // length + 1:,} of {episodes:,}, step {last.step + 1} of {length}"
    )
    if with_regret:
        when += f"; {GAP_REGRET} {run.gap_regret:,.2f}"
    where = "the next episode starts in" if last.step + 1 == length else "now in"
    return (
        when,
        f"Took action {last.action} in state {last.state}, saw {len(last.losses):,} of "
        f"{run.game.graph.n_arms:,} pairs; {where} state {run.state}",
    )
