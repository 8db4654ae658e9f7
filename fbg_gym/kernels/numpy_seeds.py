"""How ``numpy.random.default_rng(seed)`` starts, compiled. Seeds lie in [0, 2^63).

A short run needs three generators, which NumPy would take about as long to make as the run takes to
play. These kernels give the same bits.
"""

from typing import Any

import numpy as np

from fbg_gym.arrays import Floats
from fbg_gym.kernels.hints import scratch
from fbg_gym.kernels.jit import inlined, kernel

NO_CHILD = -1

Word = np.uint64
Wide = tuple[Word, Word]
"""A number of 128 bits: its high and its low word."""

_MASK = 2**32 - 1
_MULTIPLIER = Word(0x2360ED051FC65DA4), Word(0x4385DF649FCCF645)


@kernel
def hash_seed(seed: int, child: int, words: Any) -> None:
    """Write the four words of ``SeedSequence(seed, spawn_key=(child,))`` that PCG64 asks for."""
    pool = scratch(np.int64)
    factor = 0x43B0D7E5
    for at in range(4):
        word = seed >> 32 * at & _MASK if at < 2 else 0
        pool[at], factor = _hashed(word, factor, 0x931E8875)
    for source in range(4 if child == NO_CHILD else 5):
        for target in range(4):
            if target != source:
                word = child if source == 4 else int(pool[source])
                word, factor = _hashed(word, factor, 0x931E8875)
                mixed = (0xCA01F9DD * int(pool[target]) - 0x4973F715 * word) & _MASK
                pool[target] = mixed ^ mixed >> 16
    factor = 0x8B51F9DD
    for at in range(4):
        low, factor = _hashed(int(pool[2 * at % 4]), factor, 0x58F38DED)
        high, factor = _hashed(int(pool[2 * at % 4 + 1]), factor, 0x58F38DED)
        words[at] = Word(high) << Word(32) | Word(low)


@kernel
def first_keys(seed: int) -> tuple[int, int, int, int]:
    """``default_rng(seed).integers(2**63, size=4)``."""
    state, increment = _start(seed)
    keys = scratch(np.int64)
    for j in range(4):
        state = _step(state, increment)
        keys[j] = _output(state) >> Word(1)
    return int(keys[0]), int(keys[1]), int(keys[2]), int(keys[3])


@kernel
def first_uniforms(seed: int, out: Floats) -> None:
    """Write ``default_rng(seed).random(len(out))``."""
    state, increment = _start(seed)
    for j in range(len(out)):
        state = _step(state, increment)
        out[j] = np.int64(_output(state) >> Word(11)) * 2.0**-53


@inlined
def _hashed(word: int, factor: int, multiplier: int) -> tuple[int, int]:
    """A word's hash, and the factor for the next word."""
    following = factor * multiplier & _MASK
    product = (word ^ factor) * following & _MASK
    return product ^ product >> 16, following


@inlined
def _start(seed: int) -> tuple[Wide, Wide]:
    """PCG64's state before its first draw, and its increment."""
    words = scratch(np.uint64)
    hash_seed(seed, NO_CHILD, words)
    increment = words[2] << Word(1) | words[3] >> Word(63), words[3] << Word(1) | Word(1)
    return _step(_sum(increment, (words[0], words[1])), increment), increment


@inlined
def _step(state: Wide, increment: Wide) -> Wide:
    high, low = state
    crossed = high * _MULTIPLIER[1] + low * _MULTIPLIER[0]
    product = crossed + _high_word(low, _MULTIPLIER[1]), low * _MULTIPLIER[1]
    return _sum(product, increment)


@inlined
def _output(state: Wide) -> Word:
    """The two words combined, and rotated by the top six bits."""
    word = state[0] ^ state[1]
    turn = state[0] >> Word(58)
    return word >> turn | word << (Word(64) - turn & Word(63))


@inlined
def _sum(a: Wide, b: Wide) -> Wide:
    low = a[1] + b[1]
    return a[0] + b[0] + Word(low < a[1]), low


@inlined
def _high_word(a: Word, b: Word) -> Word:
    """The high word of the product, from those of the words' halves."""
    half = Word(32)
    mask = Word(_MASK)
    middle = (a >> half) * (b & mask) + ((a & mask) * (b & mask) >> half)
    other = (a & mask) * (b >> half) + (middle & mask)
    return (a >> half) * (b >> half) + (middle >> half) + (other >> half)
