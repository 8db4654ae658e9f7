"""What a graph or loss process is given at the start of an episode, and its generators."""

import functools
from typing import Any, NamedTuple

import numpy as np
from numpy.random.bit_generator import ISpawnableSeedSequence

from fbg_gym.arrays import Floats
from fbg_gym.kernels import numpy_seeds
from fbg_gym.kernels.jit import JIT_ENABLED, kernel
from fbg_gym.kernels.random import KEY_LIMIT, fold

Keys = list[int]
"""The keys of the loss instance, the graph instance, the loss noise and the graph noise."""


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

    def instance_uniforms(self, count: int) -> Floats:
        """``instance_rng().random(count)``, without making the generator."""
        if not _is_quick(self.instance_key):
            return self.instance_rng().random(count)
        uniforms = np.empty(count)
        numpy_seeds.first_uniforms(self.instance_key, uniforms)
        return uniforms

    def noise_rng(self) -> np.random.Generator:
        """A fresh generator for a plain Python process, which is asked once a round, in order."""
        return quick_rng(self.noise_key)


@kernel
def setting_key(noise_key: int, t: int) -> int:
    """A key for round t that no loss and no edge uses, as their rounds start at 1."""
    return fold(fold(fold(noise_key, 0), 0), t)


def quick_rng(seed: Any, child: int | None = None) -> np.random.Generator:
    """``default_rng(seed)``, or that of the seed sequence with ``spawn_key=(child,)``.

    It gives the same numbers and is made faster, which counts in a short run.
    """
    if _is_quick(seed):
        return np.random.Generator(np.random.PCG64(_QuickSequence(seed, child)))  # type: ignore[arg-type]
    return np.random.default_rng(_numpy_sequence(seed, child))


def draw_key(rng: np.random.Generator) -> int:
    """``rng.integers(KEY_LIMIT)``, found faster."""
    bits = rng.bit_generator
    if type(bits) is np.random.PCG64:
        return bits.random_raw() >> 1
    return int(rng.integers(KEY_LIMIT))


def draw_keys(rng: np.random.Generator) -> Keys:
    """The keys of the next episode."""
    return [draw_key(rng), draw_key(rng), draw_key(rng), draw_key(rng)]


def first_keys(seed: Any) -> Keys:
    """``draw_keys(quick_rng(seed))``, without making the generator."""
    return list(numpy_seeds.first_keys(seed)) if _is_quick(seed) else draw_keys(quick_rng(seed))


def _is_quick(seed: Any) -> bool:
    return JIT_ENABLED and type(seed) is int and 0 <= seed < 2**63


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
        state = np.empty(4, np.uint64)
        child = numpy_seeds.NO_CHILD if self._child is None else self._child
        numpy_seeds.hash_seed(self.entropy, child, state)
        return state

    def spawn(self, n_children: int) -> Any:
        return self._numpy.spawn(n_children)

    @functools.cached_property
    def _numpy(self) -> np.random.SeedSequence:
        return _numpy_sequence(self.entropy, self._child)
