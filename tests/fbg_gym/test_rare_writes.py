"""A large container is copied if any line may change it, however rarely that line runs."""

import heapq

import gymnasium as gym
import numpy as np
import pytest

from fbg_gym.losses import Adaptive

SIZE = 10_000


def is_stubborn(actions):
    """True in one round against an agent that keeps to arm 0, and never under random play."""
    return len(actions) == 30 and not actions.any()


def by_item(data):
    def adversary(t, actions, rng):
        if is_stubborn(actions):
            data[0] += 1
        return [data[0] == 1, 0]

    return adversary


def by_method(data):
    def adversary(t, actions, rng):
        if is_stubborn(actions):
            data.append(1)
        return [len(data) == SIZE + 1, 0]

    return adversary


def by_alias(data):
    box = {"data": data}

    def adversary(t, actions, rng):
        mine = box.get("data")
        mine[0] += is_stubborn(actions)
        return [mine[0] == 1, 0]

    return adversary


def by_library(data):
    def adversary(t, actions, rng):
        if is_stubborn(actions):
            heapq.heappush(data, 1)
        return [len(data) == SIZE + 1, 0]

    return adversary


def by_operator(data):
    def adversary(t, actions, rng):
        mine = data
        if is_stubborn(actions):
            mine += [1]
        return [len(data) == SIZE + 1, 0]

    return adversary


class Customer:
    complaints = 0

    def complain(self):
        self.complaints += 1


def by_an_items_method(_):
    customers = [Customer() for _ in range(SIZE)]

    def adversary(t, actions, rng):
        if is_stubborn(actions):
            customers[0].complain()
        return [customers[0].complaints == 1, 0]

    return adversary


def by_ufunc(_):
    counts = np.zeros(SIZE)

    def adversary(t, actions, rng):
        np.add.at(counts, [0], is_stubborn(actions))
        return [counts[0] == 1, 0]

    return adversary


class ByAttribute:
    def __init__(self, data):
        self.data = data

    def __call__(self, t, actions, rng):
        if is_stubborn(actions):
            self.grow()
        return [len(self.data) == SIZE + 1, 0]

    def grow(self):
        self.data += [1]


def paid(adversary, episodes):
    options = {"graph": "bandit:2", "losses": Adaptive(adversary), "horizon": 32}
    env = gym.make("FeedbackGraph-Hidden-v0", **options)
    for _ in range(episodes):
        env.reset(seed=0)
        yield [-env.step(0)[1] for _ in range(32)]


@pytest.mark.parametrize(
    "make",
    [
        by_item,
        by_method,
        by_alias,
        by_library,
        by_operator,
        by_an_items_method,
        by_ufunc,
        ByAttribute,
    ],
)
def test_a_rare_write_does_not_outlive_its_episode(make):
    data = [0] * SIZE
    assert list(paid(make(data), 3)) == [[0] * 30 + [1, 1]] * 3
    assert data == [0] * SIZE


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("rows", [3, SIZE])
def test_a_view_stays_a_view_of_its_table(rows, order):
    table = np.zeros((rows, 2), order=order)
    row = table[1, ::-1]

    def writes_table(t, actions, rng):
        table[1, 1] += 1 / 32
        return row

    def writes_row(t, actions, rng):
        row[0] += 1 / 32
        return [table[1, 1], 0]

    for adversary in (writes_table, writes_row):
        assert list(paid(adversary, 2)) == [[t / 32 for t in range(1, 33)]] * 2
    assert not table.any()


def test_writes_to_other_things_leave_large_data_shared():
    data = [0.5] * SIZE
    address = id(data)
    visits = {}

    def function(t, actions, rng):
        visits[t] = 1
        losses = np.zeros(2)
        losses[0] = id(data) == address
        rng.shuffle(losses[1:])
        return losses

    class Counting:
        def __init__(self):
            self.data = data
            self.counts = [0]
            self.t = 0

        def __call__(self, t, actions, rng):
            self.counts[0] += 1
            self.t += 1
            self.last = t
            return [id(self.data) == address, 0]

    for adversary in (function, Counting()):
        assert list(paid(adversary, 2)) == [[1] * 32] * 2


def test_an_adversary_is_not_told_of_an_option_that_it_lacks():
    options = {"n_arms": 2, "adversary": lambda t, actions, rng: ([2, 0], np.eye(2))}
    env = gym.make("FeedbackGraph-Hidden-v0", **options)
    with pytest.raises(ValueError, match=r"Rescale them\. "):
        env.reset(seed=0)
        env.step(0)
