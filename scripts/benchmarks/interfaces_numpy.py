"""The baselines of bench_interfaces.py: the same rules by hand, on the env's observations.

Each is a generator. It yields the next arm, or one per env, and then finds that round's
observation in ``feed.obs``. None checks its input, and all give ties to the first arm. Batches use
the tuned float32 rules of speed_numpy.py; one env uses the plain forms, which are faster there.
"""

import itertools
import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import speed_numpy
from speed_numpy import Array, F


class Feed(speed_numpy.Batch):
    """Hands the latest observation to a rule. ``shape`` is that of its ``losses``."""

    def __init__(self, shape: Any, horizon: int, seed: int) -> None:
        self.rng = np.random.Generator(np.random.SFC64(seed))
        self.shape = shape
        self.horizon = horizon
        self.graph = np.zeros(0, F)  # Tells speed_numpy that there are side observations.
        self.obs: dict[str, Array] = {}

    def revealed(self, arms: Array) -> tuple[Array, Array]:
        return self.obs["observed"], self.obs["losses"]


def ucb_n(feed: Feed) -> Iterator[Any]:
    totals = np.zeros(feed.shape, F)
    counts = 1e-20 * (1 + feed.rng.random(feed.shape, F))  # Unobserved arms first, shuffled.
    for t in itertools.count(1):
        yield ((totals - np.sqrt(2 * math.log(t) * counts)) / counts).argmin()
        totals += feed.obs["losses"]
        counts += feed.obs["observed"]


def ts_n(feed: Feed) -> Iterator[Any]:
    alpha, beta = np.ones((2, *feed.shape))
    while True:
        yield feed.rng.beta(alpha, beta).argmin()
        alpha += feed.obs["losses"]
        beta += feed.obs["observed"] - feed.obs["losses"]


def exp3_set(feed: Feed) -> Iterator[Any]:
    """With the anytime rate, as ours has on changing graphs."""
    k = feed.shape[-1]
    estimates = np.zeros(k, F)
    sum_q = 0.0
    while True:
        eta = math.sqrt(math.log(k) / (k + sum_q))
        w = np.exp(eta * (estimates.min() - estimates))
        running = w.cumsum()
        yield running.searchsorted(F(feed.rng.random()) * running[-1])
        revealing = w @ feed.obs["graph"].reshape(k, k).astype(F) + 1e-30
        estimates += feed.obs["losses"] * running[-1] / revealing
        sum_q += float((w / revealing).sum())


def exp3_set_batched(feed: Feed) -> Iterator[Any]:
    n, k = feed.shape
    estimates = np.zeros((n, k), F)
    sum_q = np.zeros((n, 1), F)
    ones = np.ones((k, 1), F)
    draw = speed_numpy.Drawer(feed)
    while True:
        eta = np.sqrt(math.log(k) / (k + sum_q))
        w = np.exp(eta * (estimates.min(axis=1, keepdims=True) - estimates))
        arms, mass = draw(w)
        yield arms
        revealing = (w[:, None] @ feed.obs["graph"].reshape(n, k, k).astype(F))[:, 0] + 1e-30
        estimates += feed.obs["losses"] * mass[:, None] / revealing
        sum_q += (w / revealing) @ ones


Player = Callable[[Feed], Iterator[Any]]
SINGLE: dict[str, Player] = {"ucb-n": ucb_n, "exp3-set": exp3_set, "ts-n": ts_n}
BATCHED: dict[str, Player] = {
    "ucb-n": lambda feed: speed_numpy.ucb(feed, 0.0),
    "exp3-set": exp3_set_batched,
    "ts-n": lambda feed: speed_numpy.thompson(feed, 0.0),
}


def meta_hidden(rule: str, n_runs: int, k: int, horizon: int = 300, p: float = 0.02) -> Array:
    """Each run's pseudo-regret, with the problem simulated by hand too."""
    feed = Feed((n_runs, k), horizon, seed=0)
    means = feed.rng.random((n_runs, k))
    gaps = (means - means.min(axis=1, keepdims=True)).ravel()
    cuts = (means * 2**16).astype(np.uint16)
    offsets = np.arange(n_runs) * k
    regret = np.zeros(n_runs)

    def draws(width: int) -> Array:
        raw = feed.rng.bit_generator.random_raw(-(-n_runs * width // 4))
        return raw.view(np.uint16)[: n_runs * width].reshape(n_runs, width)

    for arms in itertools.islice(BATCHED[rule](feed), horizon):
        played = offsets + arms
        regret += gaps[played]
        if rule == "exp3-set":
            graph = feed.obs["graph"] = draws(k * k) < round(p * 2**16)
            graph[:, :: k + 1] = True
            seen = graph.reshape(-1, k)[played]
        else:
            seen = draws(k) < round(p * 2**16)
            seen.ravel()[played] = True
        feed.obs["observed"] = seen.astype(F)
        feed.obs["losses"] = (seen & (draws(k) < cuts)).astype(F)
    return regret
