"""The NumPy peer of bench_speed.py: one Python loop over rounds, batched over seeds.

It takes every shortcut that leaves the regret alone: float32, random numbers drawn ahead in
blocks, ties to the first arm, sums by BLAS, and updates of only the entries that changed.
"""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
F = np.float32


class Batch:
    """The problem, for all seeds at once. ``graph`` is None for bandit feedback."""

    def __init__(self, means: Array, graph: Array | None, horizon: int, seeds: int) -> None:
        self.rng = np.random.Generator(np.random.SFC64(0))
        self.graph = None if graph is None else graph.astype(F)
        self.horizon, self.shape = horizon, (seeds, len(means))
        self.offsets = np.arange(seeds) * len(means)
        self.cuts = (means * 2.0**32).astype(np.uint32)
        self._bits = self._bit_blocks((seeds,) if graph is None else self.shape)

    def _bit_blocks(self, shape: tuple[int, ...]) -> Iterator[Array]:
        count = 2 * max(1, 2**14 // math.prod(shape))
        while True:
            raw = self.rng.bit_generator.random_raw(count * math.prod(shape) // 2)
            yield from raw.view(np.uint32).reshape(count, *shape)

    def own(self, arms: Array) -> tuple[Array, Array]:
        """The flat places of the arms played, and their losses."""
        return self.offsets + arms, next(self._bits) < self.cuts[arms]

    def revealed(self, arms: Array) -> tuple[Array, Array]:
        """Which arms are revealed, and their losses, with 0 elsewhere."""
        assert self.graph is not None
        seen = self.graph.take(arms, axis=0)
        return seen, seen * (next(self._bits) < self.cuts)


def ucb(batch: Batch, eta: float) -> Iterator[Array]:
    total, index = np.zeros((2, *batch.shape), F)
    counts = 1e-20 * (1 + batch.rng.random(batch.shape, F))  # Unobserved arms first, shuffled.
    mean, spread = total / counts, counts**-0.5
    flat_counts, flat_total, flat_mean, flat_spread = (
        x.ravel() for x in (counts, total, mean, spread)
    )
    for t in range(1, batch.horizon + 1):
        width = math.sqrt(2 * math.log(t))
        if batch.graph is None:
            np.subtract(mean, np.multiply(spread, width, out=index), out=index)
            yield (arms := index.argmin(axis=1))
            at, losses = batch.own(arms)
            flat_counts[at] = n = flat_counts[at] + 1
            flat_total[at] = s = flat_total[at] + losses
            flat_mean[at], flat_spread[at] = s / n, 1 / np.sqrt(n)
        else:  # Every entry may have changed, so spare a division: (total - w sqrt(n)) / n.
            np.multiply(np.sqrt(counts, out=index), width, out=index)
            np.divide(np.subtract(total, index, out=index), counts, out=index)
            yield (arms := index.argmin(axis=1))
            seen, losses = batch.revealed(arms)
            counts += seen
            total += losses


class Drawer:
    """Draws an arm per row of weights. With many arms: first a block, then an arm within it."""

    def __init__(self, batch: Batch) -> None:
        seeds, k = batch.shape
        self.blocks = 1 if k <= 100 else max(n for n in range(1, math.isqrt(k) + 1) if k % n == 0)
        self.size = k // self.blocks
        self.ones = np.ones(self.size, F)
        self.rows = np.arange(seeds) * self.blocks
        self.outer, self.inner = (np.triu(np.ones((n, n), F)) for n in (self.blocks, self.size))
        self.uniforms = iter(batch.rng.random((2 * batch.horizon, seeds, 1), F))

    def __call__(self, weights: Array) -> tuple[Array, Array]:
        """The arms drawn, and the sums of the rows."""
        if self.blocks == 1:
            return self._pick(weights @ self.inner)
        parts = weights.reshape(-1, self.size)
        block, mass = self._pick((parts @ self.ones).reshape(-1, self.blocks) @ self.outer)
        return block * self.size + self._pick(parts[self.rows + block] @ self.inner)[0], mass

    def _pick(self, running: Array) -> tuple[Array, Array]:
        return (running > next(self.uniforms) * running[:, -1:]).argmax(axis=1), running[:, -1]


def exp3(batch: Batch, eta: float) -> Iterator[Array]:
    logs = np.zeros(batch.shape, F)
    weights = np.ones(batch.shape, F)
    draw = Drawer(batch)
    flat_logs = logs.ravel()
    flat_weights = weights.ravel()
    for t in range(batch.horizon):
        if t % 64 == 0:
            logs -= logs.max(axis=1, keepdims=True)
            np.exp(np.maximum(logs, -60), out=weights)  # Subnormal numbers would be slow.
        arms, mass = draw(weights)
        yield arms
        if batch.graph is None:
            at, losses = batch.own(arms)
            flat_logs[at] = new = flat_logs[at] - eta * mass * losses / flat_weights[at]
            flat_weights[at] = np.exp(new)
        else:
            losses = batch.revealed(arms)[1]
            losses *= eta * mass[:, None]
            logs -= np.divide(losses, weights @ batch.graph, out=losses)
            np.exp(np.maximum(logs, -60, out=weights), out=weights)


def _gamma_noise(rng: np.random.Generator, shape: tuple[int, ...]) -> Iterator[tuple[Array, Array]]:
    """Normals x, by Box and Muller's transform, each with ln u - x^2 / 2 for a uniform u."""
    count = max(1, 2**14 // math.prod(shape))
    while True:
        raw = rng.bit_generator.random_raw(count * math.prod(shape)).view(np.uint32)
        u = (raw.astype(F) + F(0.5)).reshape(4, -1) * F(2.0**-32)
        radius = np.sqrt(-2 * np.log(u[0]))
        angle = u[1] * F(2 * math.pi)
        x = np.concatenate([radius * np.cos(angle), radius * np.sin(angle)]).reshape(count, *shape)
        yield from zip(x, np.log(u[2:]).reshape(x.shape) - 0.5 * x * x, strict=True)


def thompson(batch: Batch, eta: float) -> Iterator[Array]:
    """Marsaglia and Tsang's Gamma method on whole arrays, which beats ``Generator.beta``."""
    d = np.full((2, *batch.shape), 2 / 3, F)  # The posterior's two shapes, less 1/3.
    flat = d.ravel()
    noise = _gamma_noise(batch.rng, d.shape)
    for _ in range(batch.horizon):
        x, bar = next(noise)
        v = x / np.sqrt(9 * d)
        v += 1
        np.maximum(v * v * v, 1e-30, out=v)
        again = np.flatnonzero(bar >= d * (1 - v + np.log(v)))
        v *= d
        if len(again):
            v.ravel()[again] = batch.rng.standard_gamma(flat[again] + F(1 / 3), dtype=F)
        yield (arms := (v[0] / v[1]).argmin(axis=1))
        if batch.graph is None:
            at, losses = batch.own(arms)
            flat[np.where(losses, at, at + d[0].size)] += 1
        else:
            seen, losses = batch.revealed(arms)
            d[0] += losses
            d[1] += seen - losses


def regrets(
    rule: str, means: Array, graph: Array | None, horizon: int, seeds: int, eta: float
) -> Array:
    """Each seed's final pseudo-regret."""
    play = {"ucb": ucb, "exp3": exp3, "thompson": thompson}[rule]
    actions = np.array(list(play(Batch(means, graph, horizon, seeds), eta)))
    return np.asarray((means - means.min())[actions].sum(axis=0))
