"""The searches for the least score, against NumPy on every arm."""

import math

import numpy as np
import pytest

from fbg_agents.ops.choices import argmin, least
from fbg_agents.stochastic.ucb import UCB1, UCBN
from fbg_gym.kernels.random import below, fold
from fbg_gym.records import Context, Feedback, Problem

SIZES = [1, 7, 8, 9, 15, 16, 17, 33, 63, 64, 65, 128, 1000, 16_384, 16_385, 40_000]


def plain_argmin(values, stream):
    """One draw picks among the tied places, in order. Without a tie nothing is drawn."""
    tied = np.flatnonzero(values == values.min())
    if len(tied) == 1:
        return tied[0]
    stream[1] += 1
    return tied[below(fold(stream[0], stream[1]), len(tied))]


@pytest.mark.parametrize("size", SIZES)
def test_argmin_and_least_equal_numpy(size):
    rng = np.random.default_rng(size)
    ours = np.array([7, 0])
    plain = np.array([7, 0])
    for levels in [1, 2, 10, size, 100 * size] * 30:
        values = rng.integers(levels, size=size) + 1.0
        assert least(values) == values.min()
        assert argmin(values, ours) == plain_argmin(values, plain)
    assert ours[1] == plain[1]


@pytest.mark.parametrize("size", SIZES[:12])
def test_argmin_finds_each_place_and_reads_no_further(size):
    stream = np.array([0, 0])
    for i in range(size):
        values = np.r_[np.ones(size), np.full(80, -np.inf)]
        values[i] = 0.5
        assert argmin(values[:size], stream) == i
    assert {argmin(np.full(size, np.inf), stream) for _ in range(20 * size)} == set(range(size))


@pytest.mark.parametrize("size", [5, 70])
def test_argmin_takes_strided_arrays_and_refuses_nan(size):
    values = np.random.default_rng(size).random((size, 2))
    stream = np.array([0, 0])
    assert argmin(values[:, 1], stream) == values[:, 1].argmin()
    with pytest.raises(ValueError, match="NaN"):
        argmin(np.full(size, np.nan), stream)


@pytest.mark.parametrize(("agent", "c"), [(UCB1, 2), (UCBN, 2), (UCBN, 0.3), (UCBN, 7)])
@pytest.mark.parametrize("k", [1, 3, 10, 40])
@pytest.mark.parametrize("first", [1, 2**17 - 2000])
def test_ucb_plays_the_least_index_of_the_formula_in_every_round(agent, c, k, first):
    """Now and then another arm is played than the one chosen, as a wrapper might have it."""
    rng = np.random.default_rng(k)
    learner = agent(c=c)
    learner.reset(Problem(n_arms=k, reveal="hidden", self_loops=True), rng)
    stream = learner.stream.copy()
    means = np.linspace(0.1, 0.9, k) ** 0.5
    counts = np.zeros(k)
    total = np.zeros(k)
    barred = 0
    for t in range(first, first + 4000):
        with np.errstate(divide="ignore", invalid="ignore"):
            index = np.where(
                counts > 0, total / counts - np.sqrt(c * math.log(t) / counts), -np.inf
            )
        barred += learner.bounds._bar > -np.inf
        arm = learner.choose(Context(t))
        assert arm == plain_argmin(index, stream)
        arm = arm if rng.random() < 0.9 else int(rng.integers(k))
        arms = np.flatnonzero((rng.random(k) < 0.3) | (np.arange(k) == arm))
        losses = np.float32(rng.random(len(arms)) < means[arms])
        learner.update(Feedback(t, arm, arms, losses, None))
        used = arms == arm if agent is UCB1 else slice(None)
        counts[arms[used]] += 1
        total[arms[used]] += losses[used]
    assert barred > 200


def test_ucb_tries_an_unseen_arm_first_even_in_round_1():
    for seed in range(10):
        learner = UCBN()
        learner.reset(Problem(n_arms=3, reveal="hidden"), np.random.default_rng(seed))
        learner.update(Feedback(1, 0, np.arange(2), np.zeros(2), None))
        assert learner.choose(Context(1)) == 2
