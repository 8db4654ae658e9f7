"""The part of an env that renders."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import gymnasium as gym
import numpy as np

from fbg_gym.rendering.history import History
from fbg_gym.rendering.scene import Scene, View, scene_of
from fbg_gym.rendering.text import as_text
from fbg_gym.rendering.window import Window

if TYPE_CHECKING:
    from fbg_gym.envs.env import FeedbackGraphEnv

RENDER_MODES = ("ansi", "rgb_array", "human")
RENDER_FPS = 4


class Display:
    """Follows an env's episodes, and renders them in one mode and one view."""

    history: History

    def __init__(self, mode: str, view: View) -> None:
        self._mode, self._view, self._window = mode, view, Window()

    def follow(self, env: FeedbackGraphEnv) -> None:
        """Take note of a reset or a step. The human mode shows each, as Gymnasium asks."""
        if env.feedback is None:
            self.history = History(env.game.problem)
        else:
            self.history.add(env.feedback)
        if self._mode == "human":
            self.render(env)

    def scene(self, env: FeedbackGraphEnv) -> Scene:
        """What there is to draw."""
        if env.episode is None:
            raise gym.error.ResetNeeded("The episode has not begun; call reset() before render().")
        return scene_of(env, self.history, self._view)

    def render(self, env: FeedbackGraphEnv) -> Any:
        """Text, an array of pixels, or in the human mode None."""
        scene = self.scene(env)
        if self._mode == "ansi":
            return as_text(scene)
        from fbg_gym.rendering.frames import as_frame

        if self._mode == "rgb_array":
            return np.array(as_frame(scene))
        fps = env.metadata["render_fps"]
        self._window.show(lambda: as_frame(scene), lambda: as_text(scene), fps)
        return None

    def close(self) -> None:
        """Close the window, if there is one."""
        self._window.close()
