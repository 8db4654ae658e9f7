"""An episode as a GIF or a web page, or one round of it as a picture."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from fbg_agents.engine.task import Task
from fbg_agents.teaching.page import replay_page
from fbg_agents.teaching.page.writing import SUFFIXES as PAGE_SUFFIXES
from fbg_agents.teaching.snapshots import snapshots
from fbg_agents.teaching.stepping import step_through
from fbg_gym.envs.env import FeedbackGraphEnv
from fbg_gym.errors import InputError, check_int, check_real
from fbg_gym.game import Game
from fbg_gym.io.writing import atomic, check_writable

if TYPE_CHECKING:
    from PIL.Image import Image

_MAX_FRAMES = 1000
_LAST_FRAME_MS = 2000


def record(
    env: Any,
    agent: Any,
    path: str | os.PathLike[str],
    *,
    seed: int = 0,
    frames: int = 60,
    fps: float = 4,
    **env_kwargs: Any,
) -> Path:
    """Play run ``seed`` of :func:`fbg_agents.compare`, and write it as a GIF or as a web page.

    If the agent has ``probabilities`` (one per arm) or ``intervals(t)`` (lower and upper ends),
    each frame shows those on which it bases its next choice.

    Args:
        env: An env id, or an env from ``gymnasium.make``, which is left untouched.
        agent: Anything that ``compare`` takes as one agent.
        path: The file to write; it ends in ``.gif``, or in ``.html`` for one self-contained
            page on which to step through the run.
        frames: A longer episode is shown at this many evenly spaced rounds, after its start.
        fps: Frames per second.
        **env_kwargs: Options of the env, such as ``horizon=100`` or ``view="teacher"``.

    Returns:
        The path. As a notebook cell's last value, that of a page shows the page.
    """
    target = check_writable(path)
    suffix = target.suffix.lower()
    if suffix != ".gif" and suffix not in PAGE_SUFFIXES:
        raise InputError(f"The path must end in .gif or .html, got {str(path)!r}.")
    fps = check_real("fps", fps, 0.1, 50)
    task = Task.create(env, env_kwargs, check_int("frames", frames, 1, _MAX_FRAMES))
    checkpoints = task.checkpoints
    if task.takes_answers:  # The frames are spread over the rounds until its answer.
        last = next(step_through(task, agent, seed, [task.game.horizon]))[0]
        checkpoints = checkpoints * last // task.game.horizon
    rounds = {0, *checkpoints.tolist()}
    if suffix in PAGE_SUFFIXES:
        return replay_page(task, agent, seed, rounds, fps, target)
    first, *rest = _in_one_palette(list(_frames(task, agent, seed, rounds)))
    delay = round(1000 / fps)
    delays = [delay] * len(rest) + [max(delay, _LAST_FRAME_MS)]
    with atomic(target) as file:
        first.save(file, "GIF", save_all=True, append_images=rest, duration=delays, loop=0)
    return target


def picture(
    env: Any, agent: Any = None, *, seed: int = 0, t: int | None = None, **env_kwargs: Any
) -> Image:
    """The frame after round t, as a Pillow image: a notebook shows it, and ``save`` writes it.

    Args:
        env: As for :func:`record`.
        agent: By default the arms are random, and the view is the teacher's.
        t: By default the round from 30 to 50 that reveals most.
        **env_kwargs: Options of the env.

    Example:
        >>> picture("FeedbackGraph-Star-v0").size
        (800, 480)
    """
    task = Task.create(env, {"view": "teacher", **env_kwargs} if agent is None else env_kwargs)
    horizon = task.game.horizon
    if t is None:
        rounds = range(min(30, horizon), min(50, horizon) + 1)
        seen = {t: _revealed(base) for t, base, _ in step_through(task, agent, seed, rounds)}
        t = max(reversed(seen), key=seen.__getitem__)
    return next(_frames(task, agent, seed, {check_int("t", t, 0, horizon)}))


def _frames(task: Task, agent: Any, seed: int, rounds: Collection[int]) -> Iterator[Image]:
    from PIL import Image

    from fbg_gym.rendering.frames import as_frame

    if isinstance(task.game, Game):
        yield from (as_frame(*each) for each in snapshots(task, agent, seed, rounds))
    else:  # An MDP draws itself.
        for _, env, _ in step_through(task, agent, seed, rounds):
            yield Image.fromarray(env.render())


def _in_one_palette(images: list[Image]) -> list[Image]:
    """With one palette and no dithering, a GIF stores only the pixels that change."""
    from PIL.Image import Dither, Quantize, fromarray

    sample = np.vstack([np.asarray(image) for image in images[:: -1 - len(images) // 6]])
    palette = fromarray(sample).quantize(128, Quantize.MAXCOVERAGE)
    reduced = [image.quantize(palette=palette, dither=Dither.NONE) for image in images]
    colours = np.reshape(palette.getpalette() or [], (-1, 3))
    colours[np.asarray(reduced[0])[0, 0]] = 255  # Pillow's matching turns the white paper grey.
    for image in reduced:
        image.putpalette(colours.ravel().tolist())
    return reduced


def _revealed(env: Any) -> int:
    return len(env.feedback.arms) if isinstance(env, FeedbackGraphEnv) and env.feedback else 0
