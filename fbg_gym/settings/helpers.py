"""Small things that several settings share."""

from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from fbg_gym.game import Episode
from fbg_gym.kernels.jit import kernel
from fbg_gym.kernels.random import fold
from fbg_gym.setting import Rule

Array = TypeVar("Array", bound=NDArray[Any])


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
