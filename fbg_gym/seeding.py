"""What a graph or loss process is given at the start of an episode, and its generators."""

import functools
from typing import Any, NamedTuple

import numpy as np
from numpy.random.bit_generator import ISpawnableSeedSequence

from fbg_gym.kernels.jit import inlined, kernel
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
        return quick_rng(self.instance_key)

    def noise_rng(self) -> np.random.Generator:
        """A fresh generator for a plain Python process, which is asked once a round, in order."""
        return quick_rng(self.noise_key)


@kernel
def setting_key(noise_key: int, t: int) -> int:
    """A key for round t that no loss and no edge uses, as their rounds start at 1."""
    return fold(fold(fold(noise_key, 0), 0), t)


def quick_rng(seed: Any, child: int | None = None) -> np.random.Generator:
    """``default_rng(seed)``, or that of the seed sequence with ``spawn_key=(child,)``.

    It gives the same numbers and is made in a quarter of the time, which counts in a short run.
    """
    if type(seed) is int and 0 <= seed < 2**63:
        return np.random.Generator(np.random.PCG64(_QuickSequence(seed, child)))  # type: ignore[arg-type]
    return np.random.default_rng(_numpy_sequence(seed, child))


def _numpy_sequence(seed: Any, child: int | None) -> np.random.SeedSequence:
    return np.random.SeedSequence(seed, spawn_key=() if child is None else (child,))


class _QuickSequence(ISpawnableSeedSequence):
    """NumPy's seed sequence, with the one request of PCG64 compiled."""

    def __init__(self, entropy: int, child: int | None) -> None:
        self.entropy = entropy
        self._child = child

    def generate_state(self, n_words: int, dtype: Any = np.uint32) -> Any:
        if n_words != 4 or dtype is not np.uint64:
            return self._numpy.generate_state(n_words, dtype)
        words = np.empty(12, np.uint32)
        _hash_seed(self.entropy, -1 if self._child is None else self._child, words)
        return words[:8].view(np.uint64)

    def spawn(self, n_children: int) -> Any:
        return self._numpy.spawn(n_children)

    @functools.cached_property
    def _numpy(self) -> np.random.SeedSequence:
        return _numpy_sequence(self.entropy, self._child)


_MASK = 2**32 - 1


@kernel
def _hash_seed(seed: int, child: int, words: Any) -> None:
    """The hash of ``SeedSequence``: mix a pool in ``words[8:]``, then fill ``words[:8]``."""
    pool = words[8:]
    factor = 0x43B0D7E5
    for at in range(4):
        word = seed >> 32 * at & _MASK if at < 2 else 0
        pool[at], factor = _hashed(word, factor, 0x931E8875)
    for source in range(4 if child < 0 else 5):
        for target in range(4):
            if target != source:
                word = child if source == 4 else int(pool[source])
                word, factor = _hashed(word, factor, 0x931E8875)
                mixed = (0xCA01F9DD * int(pool[target]) - 0x4973F715 * word) & _MASK
                pool[target] = mixed ^ mixed >> 16
    factor = 0x8B51F9DD
    for at in range(8):
        words[at], factor = _hashed(int(pool[at % 4]), factor, 0x58F38DED)


@inlined
def _hashed(word: int, factor: int, multiplier: int) -> tuple[int, int]:
    """A word's hash, and the factor for the next word."""
    following = factor * multiplier & _MASK
    product = (word ^ factor) * following & _MASK
    return product ^ product >> 16, following
