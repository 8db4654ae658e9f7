"""CPU time of a round of every agent in ``compare``, at a size and at ten and a hundred times it.

Run ``python scripts/benchmarks/bench_agents.py [AGENT ...]``. The growth that it shows should
match the cost of a round in the table of docs/agents.md. Times include each run's planning. A size
is left out if an agent is refused there, or if the last size already took over a millisecond.
"""

import argparse
import time
from collections.abc import Iterator
from typing import Any

import gymnasium as gym

import fbg_agents
from fbg_agents.experiments.resolve_agents import as_player
from fbg_gym.envs.registry import resolve_id

SIZES = (10, 100, 1000)
SECONDS = 0.2
"""A cell's horizon grows until a run takes this long."""

Problem = tuple[str, dict[str, Any]]


def problems(size: int) -> Iterator[Problem]:
    """Problems of this size, of which an agent plays the first that it can."""
    network = f"barabasi-albert:{size},m=3,seed=0"
    yield "informed", {"graph": network}
    yield "informed", {"graph": f"star:{size}"}
    yield "informed", {"graph": f"loopless-clique:{size}"}
    yield "informed", {"graph": f"complete:{size}"}
    yield "contextual", {"graph": network}
    yield (
        "identification",
        {"graph": network, "means": [0.0] * size, "delta": 1e-9},
    )  # It never stops.
    yield "noisy", {"graph": network, "weights": 0.5}
    yield "gaussian", {"graph": network, "sigma": 1.0}
    yield "tabular-mdp", {"n_states": size, "n_actions": 3}


def problem_for(agent: str, size: int) -> Problem | None:
    """The problem of this size that is of the kind which the agent plays at the least size."""
    if "probabilistic" in agent:
        return "probabilistic", {"n_arms": size}
    for (env, small), (_, options) in zip(problems(SIZES[0]), problems(size), strict=True):
        if fits(agent, env, small):
            return (env, options) if fits(agent, env, options) else None
    return None


def fits(agent: str, env: str, options: dict[str, Any]) -> bool:
    game = gym.make(resolve_id(env), **options).get_wrapper_attr("game")
    return as_player(agent).refusal(game) is None


def microseconds(agent: str, env: str, options: dict[str, Any]) -> float:
    """The time of a round, less that of making the problem."""

    def seconds(horizon: int) -> float:
        start = time.process_time()
        kwargs = {**options, "horizon": horizon}
        fbg_agents.compare(env, [agent], seeds=1, workers=1, env_kwargs=kwargs)
        return time.process_time() - start

    seconds(100)  # Compiles it.
    setting_up = seconds(10)
    horizon = 200
    while (taken := seconds(horizon) - setting_up) < SECONDS and horizon < 10**6:
        horizon *= 5
    return taken / (horizon - 10) * 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("agents", nargs="*", default=fbg_agents.names())
    print(f"{'µs a round':30}" + "".join(f"{size:>12,}" for size in SIZES))
    for agent in parser.parse_args().agents:
        cells: list[float] = []
        for size in SIZES:
            problem = problem_for(agent, size)
            if problem is None or (cells and cells[-1] > 1000):
                break
            cells.append(microseconds(agent, *problem))
        print(f"{agent:30}" + "".join(f"{cell:12,.2f}" for cell in cells), flush=True)


if __name__ == "__main__":
    main()
