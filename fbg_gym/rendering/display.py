"""The part of an env that renders."""

from typing import Any

import gymnasium as gym
import numpy as np

from fbg_gym.arrays import Floats
from fbg_gym.game import Episode
from fbg_gym.records import Feedback
from fbg_gym.rendering.history import History
from fbg_gym.rendering.scene import Scene, View, scene_of
from fbg_gym.rendering.text import as_text
from fbg_gym.rendering.window import Window

RENDER_MODES = ("ansi", "rgb_array", "human")
RENDER_FPS = 4


class Display:
    """Is told what happens in an env's episodes, and renders them in one mode and one view.

    Args:
        mode: One of ``RENDER_MODES``.
        view: Whose knowledge is shown.
        oracle_info: The learner is told its true regret, so its view shows that too.
    """

    history: History

    def __init__(self, mode: str, view: View, oracle_info: bool = False) -> None:
        self._mode = mode
        self._view = view
        self._oracle_info = oracle_info
        self._window = Window()
        self._episode: Episode | None = None
        self._feedback: Feedback | None = None

    def start(self, episode: Episode) -> None:
        """Forget the last episode, and follow this one."""
        self._episode = episode
        self._feedback = None
        self.history = History(episode.game.problem)

    def add(self, feedback: Feedback) -> None:
        """Take note of the round just played."""
        self._feedback = feedback
        self.history.add(feedback)

    def add_regret(self, regret: Floats) -> None:
        """Take note of the true regret after each of the rounds just scored."""
        self.history.add_regret(regret)

    def scene(self) -> Scene:
        """What there is to draw. All rounds so far must have been scored."""
        if self._episode is None:
            raise gym.error.ResetNeeded("The episode has not begun; call reset() before render().")
        return scene_of(self._episode, self._feedback, self.history, self._view, self._oracle_info)

    def draw(self, fps: float) -> Any:
        """Text, an array of pixels, or None in the human mode, which shows ``fps`` a second."""
        scene = self.scene()
        if self._mode == "ansi":
            return as_text(scene)
        from fbg_gym.rendering.frames import as_frame

        if self._mode == "rgb_array":
            return np.array(as_frame(scene))
        self._window.show(lambda: as_frame(scene), lambda: as_text(scene), fps)
        return None

    def close(self) -> None:
        """Close the window, if there is one."""
        self._window.close()
