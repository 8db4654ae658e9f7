"""The quick ways to a generator and to an episode's keys give NumPy's own numbers."""

import pickle

import numpy as np
import pytest

from fbg_gym.seeding import Setup, draw_keys, first_keys, quick_rng

SEEDS = [0, 1, 2**32 - 1, 2**32, 2**63 - 1, 2**63, 2**70, np.int64(5), 123456789012345678]


@pytest.mark.parametrize("child", [None, 0, 0xA6E47])
def test_a_quick_generator_is_numpys(child):
    for seed in SEEDS:
        sequence = np.random.SeedSequence(seed, spawn_key=() if child is None else (child,))
        expected = np.random.default_rng(sequence)
        quick = pickle.loads(pickle.dumps(quick_rng(seed, child)))
        assert quick.bit_generator.state == expected.bit_generator.state
        for _ in range(2):
            assert quick.spawn(1)[0].random() == expected.spawn(1)[0].random()


def test_the_first_draws_without_a_generator_are_numpys():
    for seed in SEEDS + np.random.default_rng(0).integers(2**63, size=500).tolist():
        assert first_keys(seed) == np.random.default_rng(seed).integers(2**63, size=4).tolist()
        uniforms = Setup(3, 10, seed, 0).instance_uniforms(70)
        assert np.array_equal(uniforms, np.random.default_rng(seed).random(70))


@pytest.mark.parametrize("bits", [np.random.PCG64, np.random.MT19937])
def test_the_keys_are_four_uniform_integers(bits):
    ours = np.random.Generator(bits(7))
    plain = np.random.Generator(bits(7))
    for _ in range(50):
        assert draw_keys(ours) == plain.integers(2**63, size=4).tolist()
