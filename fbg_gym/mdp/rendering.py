"""A step as text or as a picture: the table of pairs, with the samples that it revealed."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from fbg_gym.mdp.game import GAP_REGRET, MDPRun
from fbg_gym.mdp.records import MDPFeedback

MAX_TEXT_PAIRS = 400
"""A larger MDP is shown in text by the step taken alone."""
_MAX_WRITTEN = 8
"""The most states or actions for which a picture has room to write in its cells."""


def as_text(run: MDPRun, feedback: MDPFeedback | None) -> str:
    """A row for each state and a column for each action."""
    lines, n_states, n_actions = _heading(run, feedback), run.mdp.n_states, run.mdp.n_actions
    if n_states * n_actions <= MAX_TEXT_PAIRS:
        cells = [["."] * n_actions for _ in range(n_states)]
        for s, a, loss, after in _samples(feedback):
            taken = feedback is not None and (s, a) == (feedback.state, feedback.action)
            cells[s][a] = f"[{loss:.2f}>{after}]" if taken else f"{loss:.2f}>{after}"
        rows = [["", *(f"action {a}" for a in range(n_actions))]]
        rows += [[f"state {s}", *row] for s, row in enumerate(cells)]
        lines += ["".join(f"{cell:^11}" for cell in row).rstrip() for row in rows]
        lines += ["loss>next state; [ ] taken; . not revealed"]
    return "\n".join(lines) + "\n"


def as_image(run: MDPRun, feedback: MDPFeedback | None) -> NDArray[np.uint8]:
    """The same table as an RGB picture, in which a higher loss is darker."""
    from matplotlib import colormaps
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure
    from matplotlib.patches import Rectangle
    from matplotlib.ticker import MaxNLocator

    figure = Figure((6.4, 4.8), dpi=100)
    canvas, ax = FigureCanvasAgg(figure), figure.add_axes((0.1, 0.16, 0.86, 0.7))
    losses = np.full((run.mdp.n_states, run.mdp.n_actions), np.nan)
    for s, a, loss, after in _samples(feedback):
        losses[s, a] = loss
        if max(losses.shape) <= _MAX_WRITTEN:
            colour = "white" if loss > 0.55 else "black"
            ax.text(a, s, f"{loss:.2f} → {after}", ha="center", va="center", color=colour, size=9)
    shades = colormaps["Blues"].with_extremes(bad="0.85")
    ax.imshow(losses, cmap=shades, vmin=0, vmax=1, aspect="auto", interpolation="nearest")
    if feedback is not None:
        corner = (feedback.action - 0.5, feedback.state - 0.5)
        ax.add_patch(Rectangle(corner, 1, 1, fill=False, color="#D55E00", lw=3, clip_on=False))
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.set(xlabel="Action", ylabel="State")
    ax.set_title("\n".join(_heading(run, feedback)), loc="left", size=10)
    figure.text(0.1, 0.02, "Cells: loss → next state. Framed: taken. Grey: not revealed.", size=9)
    canvas.draw()  # type: ignore[no-untyped-call]
    return np.array(canvas.buffer_rgba())[:, :, :3].copy()  # type: ignore[no-untyped-call]


def _heading(run: MDPRun, feedback: MDPFeedback | None) -> list[str]:
    length, episodes = run.mdp.episode_length, run.game.problem.n_episodes
    if feedback is None:
        return [f"Episode 1 of {episodes:,}, before its first step", f"In state {run.state}"]
    where = "starts again in" if feedback.step + 1 == length else "now in"
    return [
        f"Episode {(run.t - 1) // length + 1:,} of {episodes:,}, step {feedback.step + 1} of "
        f"{length}; {GAP_REGRET} {run.gap_regret:,.2f}",
        f"Took action {feedback.action} in state {feedback.state}, saw {len(feedback.losses):,} of "
        f"{run.game.graph.n_arms:,} pairs; {where} state {run.state}",
    ]


def _samples(feedback: MDPFeedback | None) -> Iterator[tuple[int, int, float, int]]:
    if feedback is not None:
        columns = feedback.states, feedback.actions, feedback.losses, feedback.next_states
        yield from zip(*(column.tolist() for column in columns), strict=True)
