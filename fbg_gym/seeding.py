"""What a graph or loss process is given at the start of an episode."""

from typing import NamedTuple

import numpy as np

from fbg_gym.kernels.jit import kernel
from fbg_gym.kernels.random import fold


class Setup(NamedTuple):
    """The size of an episode, and the two keys from which all of its randomness follows."""

    n_arms: int
    horizon: int
    instance_key: int
    """Decides what is drawn once, such as the means. ``instance_seed=`` pins it."""
    noise_key: int
    """Decides what is drawn each round."""

    def instance_rng(self) -> np.random.Generator:
        """A fresh generator for what is drawn once."""
        return np.random.default_rng(self.instance_key)

    def noise_rng(self) -> np.random.Generator:
        """A fresh generator for a plain Python process, which is asked once a round, in order."""
        return np.random.default_rng(self.noise_key)


@kernel
def setting_key(noise_key: int, t: int) -> int:
    """A key for round t that no loss and no edge uses, as their rounds start at 1."""
    return fold(fold(fold(noise_key, 0), 0), t)
