"""The JAX peer of bench_speed.py: ``jit`` of ``vmap`` over seeds of ``scan`` over rounds.

It takes every shortcut that leaves the regret alone: float32, a 32-bit hash in place of
``jax.random``, ties to the first arm, and a Gamma sampler of its own.
"""

import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax

Array = Any


def fold(key: Array, n: Array) -> Array:
    """MurmurHash3's finaliser on a counter."""
    z = key + (jnp.uint32(n) + 1) * jnp.uint32(0x9E3779B9)
    z = (z ^ z >> 16) * jnp.uint32(0x85EBCA6B)
    z = (z ^ z >> 13) * jnp.uint32(0xC2B2AE35)
    return z ^ z >> 16


def unit(key: Array) -> Array:
    return ((key >> 9).astype(jnp.int32) + 0.5) * 2.0**-23


def argmin(values: Array) -> Array:
    """Two plain reductions, which XLA vectorises, where ``jnp.argmin`` is a scalar loop."""
    if len(values) < 32:
        return jnp.argmin(values)
    places = jnp.arange(len(values), dtype=jnp.float32)
    return jnp.where(values == values.min(), places, len(values)).min().astype(jnp.int32)


def draw(weights: Array, key: Array) -> tuple[Array, Array]:
    """An arm, and the sum of the weights. With many arms: first a block, then an arm within it."""
    k = len(weights)
    if k > 40:
        blocks = max(n for n in range(1, math.isqrt(k) + 1) if k % n == 0)
        if blocks > 1:
            parts = weights.reshape(blocks, -1)
            block, mass = draw(parts.sum(axis=1), fold(key, 0))
            return block * (k // blocks) + draw(parts[block], fold(key, 1))[0], mass
    running = weights @ jnp.triu(jnp.ones((k, k)))
    return (running[:-1] <= unit(key) * running[-1]).sum(), running[-1]


def gamma(key: Array, shape: Array) -> Array:
    """Marsaglia and Tsang's method on a whole array, repeated until every entry is accepted."""
    d, places = shape - 1 / 3, jnp.arange(shape.size).reshape(shape.shape)

    def attempt(carry: tuple[Array, Array]) -> tuple[Array, Array]:
        key, draws = carry
        x = math.sqrt(2) * lax.erf_inv(2 * unit(fold(key, 2 * places)) - 1)
        v = (1 + x * lax.rsqrt(9 * d)) ** 3
        good = jnp.log(unit(fold(key, 2 * places + 1))) < x * x / 2 + d * (1 - v + jnp.log(v))
        return fold(key, 2 * shape.size), jnp.where(good, d * v, draws)

    first = attempt((key, jnp.zeros_like(d)))
    return lax.while_loop(lambda carry: carry[1].min() == 0, attempt, first)[1]


def compile_regrets(
    rule: str, means: Array, graph: Array | None, horizon: int, seeds: int, eta: float
) -> Callable[[], Array]:
    """Compile, and return the function that gives each seed's final pseudo-regret."""
    k = len(means)
    arms = jnp.arange(len(means))
    means = jnp.asarray(means, jnp.float32)
    graph = None if graph is None else jnp.asarray(graph, jnp.float32)

    def add(values: Array, arm: Array, amount: Array) -> Array:
        """Add to the entries that ``arm`` reveals."""
        if graph is not None:
            return values + graph[arm] * amount
        if k <= 100:
            return values + (arms == arm) * amount
        return values.at[arm].add(amount, mode="promise_in_bounds")

    def losses(key: Array, arm: Array) -> Array:
        shown = arm if graph is None else arms
        return (unit(fold(fold(key, 0), shown)) < means[shown]).astype(jnp.float32)

    def ucb(state: Array, t: Array, key: Array) -> tuple[Array, Array]:
        counts, total = state
        spread = lax.rsqrt(counts)
        arm = argmin((total * spread - jnp.sqrt(2 * jnp.log(t))) * spread)
        return (add(counts, arm, 1.0), add(total, arm, losses(key, arm))), arm

    def exp3(weights: Array, t: Array, key: Array) -> tuple[Array, Array]:
        arm, mass = draw(weights, fold(key, 1))
        step = -eta * mass * losses(key, arm)
        if graph is None:
            factors = jnp.where(arms == arm, jnp.exp(step / weights[arm]), 1.0)
        else:
            factors = jnp.exp(graph[arm] * step / (weights @ graph))
        return jnp.maximum(weights * factors * (1 / mass), 1e-30), arm

    def thompson(state: Array, t: Array, key: Array) -> tuple[Array, Array]:
        a, b = state
        x, y = gamma(fold(key, 1), jnp.stack(state))
        arm = argmin(x / y)
        loss = losses(key, arm)
        return (add(a, arm, loss), add(b, arm, 1 - loss)), arm

    play, start = {
        "ucb": (ucb, (jnp.zeros(k), jnp.zeros(k))),
        "exp3": (exp3, jnp.ones(k)),
        "thompson": (thompson, (jnp.ones(k), jnp.ones(k))),
    }[rule]

    def run(seed: Array) -> Array:
        def step(carry: tuple[Array, Array], t: Array) -> tuple[tuple[Array, Array], None]:
            state, arm = play(carry[0], t, fold(fold(jnp.uint32(0), seed), t))
            return (state, carry[1] + (means - means.min())[arm]), None

        # UCB's counts start just above 0, so that unobserved arms come first, shuffled.
        tiny = 1e-20 * (1 + unit(fold(jnp.uint32(seed), arms)))
        first = (tiny, start[1]) if rule == "ucb" else start
        return lax.scan(step, (first, 0.0), jnp.arange(1, horizon + 1))[0][1]

    program = jax.jit(jax.vmap(run)).lower(jnp.arange(seeds)).compile()
    return lambda: program(jnp.arange(seeds)).block_until_ready()
