"""What a user's own problem costs in ``compare``, beside the function's own time.

Usage: python scripts/benchmarks/bench_instance.py

All times are CPU time on one worker, and the least of three. A run with ``instance=`` should cost
at most 200 µs more than the function and a run of the same problem without it. Oblivious loss
and graph functions are timed in bench_interfaces.py.
"""

import functools
import time
from collections.abc import Callable
from typing import Any

import numpy as np

import fbg_agents
from fbg_gym.losses import Adaptive, Bernoulli

SEEDS = 1000
ROUNDS = 20_000


def seconds(work: Callable[[], object]) -> float:
    """The least CPU time of three calls, after one that compiles."""
    times = []
    for _ in range(4):
        started = time.process_time()
        work()
        times.append(time.process_time() - started)
    return min(times[1:])


def compared(**options: Any) -> float:
    """The seconds that UCB-N takes on an informed problem."""
    return seconds(lambda: fbg_agents.compare("informed", ["ucb-n"], workers=1, **options))


def alone(function: Callable[..., object], calls: int, *arguments: Any) -> float:
    """The seconds of one call of ``function``."""
    rng = np.random.default_rng(0)
    return seconds(lambda: [function(*arguments, rng) for _ in range(calls)]) / calls


def similar_means(k: int, rng: np.random.Generator) -> dict[str, Any]:
    """A problem whose graph joins arms of nearly equal means."""
    means = rng.random(k)
    return {"losses": Bernoulli(means), "graph": abs(means[:, None] - means) < 0.05}


def instances(k: int) -> None:
    """Print the cost of a short run with ``instance=``."""
    instance = functools.partial(similar_means, k)
    options = {"horizon": 50, "seeds": SEEDS}
    drawn = compared(instance=instance, **options) / SEEDS
    given = compared(**instance(np.random.default_rng(0)), **options) / SEEDS
    own = alone(instance, SEEDS)
    print(
        f"instance=, {k} arms: {drawn * 1e6:.0f} µs a run; the function {own * 1e6:.0f}, "
        f"the problem given directly {given * 1e6:.0f}, the rest {(drawn - own - given) * 1e6:.0f}"
    )


def functions(k: int) -> None:
    """Print the cost of a round with the functions that see the learner's actions."""

    def losses(t: int, rng: np.random.Generator) -> Any:
        return rng.random(k)

    def graph(t: int, rng: np.random.Generator) -> Any:
        return rng.random((k, k)) < 0.1

    def adaptive(t: int, actions: Any, rng: np.random.Generator) -> Any:
        return rng.random(k)

    def adversary(t: int, actions: Any, rng: np.random.Generator) -> Any:
        return losses(t, rng), graph(t, rng)

    cases: list[tuple[str, float, dict[str, Any]]] = [
        ("Adaptive", alone(adaptive, 1000, 1, ()), {"losses": Adaptive(adaptive), "graph": "star"}),
        ("adversary=", alone(adversary, 1000, 1, ()), {"adversary": adversary}),
    ]
    for name, own, options in cases:
        each = compared(n_arms=k, horizon=ROUNDS // 10, seeds=10, **options) / ROUNDS
        print(f"{name}, {k} arms: {each * 1e6:.1f} µs a round; the function {own * 1e6:.1f}")


if __name__ == "__main__":
    for n_arms in 10, 100:
        instances(n_arms)
        functions(n_arms)
