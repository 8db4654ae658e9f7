"""How a setting is laid over a game. Settings stack: the result is a game again."""

import dataclasses
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from fbg_gym.game import Episode, Game, Rule
from fbg_gym.kernels.jit import kernel
from fbg_gym.kernels.random import fold

Array = TypeVar("Array", bound=NDArray[Any])


class ExtendedGame(Game):
    """``game`` with one more setting.

    Args:
        game: Any game, extended or not.
        join: Gives a new episode its rule and its ledger. It may draw from the env's generator.
        **facts: The public fields of ``Problem`` that the setting changes.
    """

    def __init__(
        self, game: Game, join: Callable[[Episode, np.random.Generator], None], **facts: Any
    ) -> None:
        vars(self).update(vars(game))
        self._inner, self._join = game, join
        self.facts = dataclasses.replace(game.facts, **facts)
        self.problem = dataclasses.replace(game.problem, **facts)

    def start(self, rng: np.random.Generator) -> Episode:
        episode = self._inner.start(rng)
        episode.game = self
        self._join(episode, rng)
        return episode


def losses_as_rule(episode: Episode, rng: np.random.Generator) -> None:
    """The ``join`` of a setting whose loss stream is its rule too."""
    episode.rules += (cast(Rule, episode.losses),)


def read_only(array: Array) -> Array:
    """Lock an array that learners get to see, and return it."""
    array.flags.writeable = False
    return array


@kernel
def setting_key(noise_key: int, t: int) -> int:
    """A key for round t that no loss and no edge uses, as their rounds start at 1."""
    return fold(fold(fold(noise_key, 0), 0), t)
