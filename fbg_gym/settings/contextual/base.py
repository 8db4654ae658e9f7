"""The contextual setting, and the env that lays it over a game."""

from collections.abc import Callable
from typing import ClassVar, cast

import numpy as np
from gymnasium import spaces

from fbg_gym.arrays import Losses
from fbg_gym.assemble import Parts
from fbg_gym.envs.env import FeedbackGraphEnv
from fbg_gym.envs.extended import Extended, Fields
from fbg_gym.envs.observations import Observer
from fbg_gym.game import Episode, Game
from fbg_gym.records import Context, Feedback, Problem, Reveal
from fbg_gym.setting import Drawing, Setting
from fbg_gym.settings.contextual.rounds import ContextualLosses, ContextualProcess, ShowsFeatures

_MOST_DRAWN = 30


class WithFeatures(Setting):
    """The setting. Its observation has the coming round's ``features``."""

    name, caveat = "contextual", "it ignores the features, on which the best arm depends"
    trial = "FeedbackGraph-Contextual-v0"
    shows_features = True

    def draw(self, problem: Problem, context: Context | None, feedback: Feedback | None) -> Drawing:
        if context is None or context.features is None:
            return Drawing()
        shown = [f"{value:.2g}" for value in context.features[:_MOST_DRAWN]]
        return Drawing(remark=("Next features:", *shown))


class ContextualEnv(FeedbackGraphEnv):
    """The base of envs whose ``losses`` are a :class:`ContextualProcess`."""

    own_parts: ClassVar[tuple[str, ...]] = ("losses",)

    @property
    def feature_names(self) -> tuple[str, ...]:
        """What each of the observation's ``features`` stands for."""
        return cast(ContextualProcess, self.game.losses).feature_names

    def _make_game(self, parts: Parts, reveal: Reveal, instance_seed: int | None) -> Game:
        count = len(cast(ContextualProcess, parts.losses).feature_names)
        return Game(parts, reveal, instance_seed).extended(WithFeatures(), _join, n_features=count)

    def _make_observer(self, observation: str, with_graph: bool) -> Observer:
        reach = np.float32(cast(ContextualProcess, self.game.losses).reach)
        box = spaces.Box(-reach, reach, (len(self.feature_names),), np.float32)
        return _Observer(super()._make_observer(observation, with_graph), box, self._coming)

    def _coming(self) -> Losses:
        """The features of the coming round; zeros if there is none."""
        episode = self.episode
        if episode is None or episode.t == self.game.horizon:
            return np.zeros(len(self.feature_names), np.float32)
        features: Losses = cast(ContextualLosses, episode.losses).features(episode.t + 1, 1)[0]
        return features


def _join(episode: Episode, rng: np.random.Generator) -> None:
    episode.rules += (ShowsFeatures(episode),)


class _Observer(Extended):
    def __init__(self, inner: Observer, box: spaces.Box, coming: Callable[[], Losses]) -> None:
        super().__init__(inner, {"features": box})
        self._coming = coming

    def fields(self, feedback: Feedback | None) -> Fields:
        return {"features": self._coming()}
