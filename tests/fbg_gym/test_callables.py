"""A function that keeps state shows every episode the same sequence, or is refused."""

import functools
import itertools
import random

import gymnasium as gym
import numpy as np
import pytest

from fbg_gym import InputError
from fbg_gym.losses import Adaptive

calls = 0
history = []


def closure():
    count = 0

    def step(t, rng):
        nonlocal count
        count += 1
        return count

    return step


def by_global(t, rng):
    global calls
    calls += 1
    return calls


def by_helper(t, rng):
    return by_global_list()


def by_global_list():
    history.append(0)
    return len(history)


def by_default(t, rng, count=itertools.count(1)):  # noqa: B008
    return next(count)


class Holder:
    shared = 0

    def __init__(self):
        self.step, self.count = closure(), 0

    def __call__(self, t, rng):
        return self.step(t, rng)

    def method(self, t, rng):
        self.count += 1
        return self.count

    def by_class(self, t, rng):
        Holder.shared += 1
        return Holder.shared


@pytest.mark.parametrize(
    "count",
    [
        closure(),
        by_global,
        by_helper,
        by_default,
        Holder(),
        Holder().method,
        functools.partial(closure()),
    ],
)
def test_every_episode_starts_from_the_same_state(count):
    # The change comes late, so only a true copy passes, and no trial of the first rounds.
    def losses(t, rng):
        return [count(t, rng) == 20, 0]

    def graph(t, rng):
        return [[0, int(count(t, rng) == 20)], [0, 0]]

    env = gym.make("FeedbackGraph-Uninformed-v0", graph=graph, losses=losses, n_arms=2, horizon=21)
    for _ in range(2):
        env.reset(seed=0)
        rounds = [env.step(0) for _ in range(21)]
        assert [t for t, step in enumerate(rounds, 1) if step[1]] == [20]
        assert [t for t, step in enumerate(rounds, 1) if step[0]["observed"][1]] == [20]


rows = (row for row in np.eye(2))
unsafe = Holder()


@pytest.mark.parametrize(
    ("losses", "message"),
    [
        (lambda t, rng: next(rows), "generator"),
        (lambda t, rng: [random.random(), 0], "two different sequences"),
        (lambda t, rng: np.random.default_rng().random(2), "two different sequences"),
        (lambda t, rng: [1 / unsafe.by_class(t, rng), 0], "two different sequences"),
    ],
)
def test_state_that_no_copy_reaches_is_refused(losses, message):
    with pytest.raises(InputError, match=message):
        gym.make("FeedbackGraph-Hidden-v0", graph="bandit:2", losses=losses)


def test_an_adaptive_adversary_needs_no_room_for_rounds_not_yet_played():
    losses = Adaptive(lambda t, actions, rng: [actions.sum() / 100] * 2)
    env = gym.make("FeedbackGraph-Hidden-v0", graph="bandit:2", losses=losses, horizon=10**12)
    env.reset(seed=0)
    assert [-env.step(1)[1] for _ in range(70)] == pytest.approx(np.arange(70) / 100)
