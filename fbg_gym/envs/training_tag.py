"""What an env notes on its action space, so that a saved model knows what it was trained on.

Stable-baselines3 saves an env's spaces with a model, and nothing else of the env. The notes are
pickled as plain lists and flags, so the model still loads where this package is not installed.
"""

from collections.abc import Iterator
from typing import Any

from gymnasium import Space

from fbg_gym.envs.fingerprints import data_of

DATA = "fbg_data"
"""The attribute that lists the fingerprints of the env's data."""
RANKED_BY_GRAPH = "fbg_ranked_by_graph"
"""The attribute that holds ``reads_graph``, if the actions are the slots of ``RankedArms``."""


def tag_with_data(action_space: Space[Any], game: Any) -> None:
    """Note the fingerprints of ``game`` on the action space of its env."""
    setattr(action_space, DATA, _LazyFingerprints(game))


class _LazyFingerprints:
    """Hashes a game's tables only when asked, since that takes time and few envs are trained on."""

    def __init__(self, game: Any) -> None:
        self._game = game

    def __iter__(self) -> Iterator[str]:
        return iter(sorted(data_of(self._game)))

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)

    def __deepcopy__(self, memo: dict[int, Any]) -> "_LazyFingerprints":
        return self
