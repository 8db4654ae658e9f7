"""The cost of an env step at 10 arms, alone and batched, against its targets.

Run ``python scripts/benchmarks/bench_envs.py``. The exit status is 1 if a target is missed: a step
through ``gymnasium.make`` is no slower than CartPole-v1's, and 1,024 native envs in the hidden mode
make at least 30 times the steps of a ``SyncVectorEnv``. A step with ``observation="graph"`` on a
fixed sparse graph of 1,000 arms takes at most 50 µs. Times are CPU times, and include resets.
"""

import functools
import sys
import time
from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np

from fbg_agents.learned.optional_imports import has_rl

N_ENVS = 1024
MIN_SPEED_UP = 30
MAX_GRAPH_MICROSECONDS = 50
SPARSE = "erdos-renyi:1000,p=0.01,directed=false,seed=0"
"""About 11,000 directed edges, self-loops included."""
REPEATS = 7
HIDDEN = "FeedbackGraph-Hidden-v0"
CONTEXTUAL = "FeedbackGraph-Contextual-v0"
MAIN_IDS = (HIDDEN, "FeedbackGraph-Uninformed-v0", "FeedbackGraph-Informed-v0")

Workload = Callable[[], int]
"""Makes some steps, and returns their number."""


def single(env_id: str, **options: Any) -> Workload:
    """Random play of one env."""
    env = gym.make(env_id, **options)
    env.reset(seed=0)
    env.action_space.seed(0)
    actions = [int(env.action_space.sample()) for _ in range(5000)]

    def run() -> int:
        for action in actions:
            if any(env.step(action)[2:4]):
                env.reset()
        return len(actions)

    return run


def batched(envs: Any, rounds: int) -> Workload:
    """Random play of a Gymnasium vector env or an SB3 ``VecEnv``."""
    envs.reset()
    actions = np.random.default_rng(0).integers(10, size=(rounds, N_ENVS))

    def run() -> int:
        for row in actions:
            envs.step(row)
        return actions.size

    return run


def microseconds(workloads: dict[str, Workload]) -> dict[str, float]:
    """The least time per step of each. They take turns, so a busy spell hits them alike."""
    best = dict.fromkeys(workloads, np.inf)
    for _ in range(REPEATS):
        for name, run in workloads.items():
            began = time.process_time()
            steps = run()
            best[name] = min(best[name], 1e6 * (time.process_time() - began) / steps)
    return best


def main() -> int:
    """Print the table, and check the targets."""
    many = functools.partial(gym.make_vec, HIDDEN, N_ENVS)
    workloads = {env_id: single(env_id) for env_id in ("CartPole-v1", *MAIN_IDS)}
    workloads["Hidden, stats"] = single(HIDDEN, observation="stats")
    workloads["graph, 1,000 arms"] = single(MAIN_IDS[2], graph=SPARSE, observation="graph")
    workloads["SyncVectorEnv"] = batched(many("sync"), 10)  # Too few rounds to pay for a reset.
    workloads["native"] = batched(many(), 1001)
    workloads["native, stats"] = batched(many(observation="stats"), 1001)
    workloads["native, contextual"] = batched(gym.make_vec(CONTEXTUAL, N_ENVS), 300)
    if has_rl():
        from fbg_agents.learned import make_vec_env

        envs = make_vec_env(HIDDEN, N_ENVS, observation="stats")
        workloads["native SB3 VecEnv, stats"] = batched(envs, 1000)
    cost = microseconds(workloads)
    print("| Env | µs a step and copy |\n|---|--:|")
    for name, value in cost.items():
        print(f"| {name} | {value:.2f} |")
    print()
    speed_up = cost["SyncVectorEnv"] / cost["native"]
    checks = {
        f"{i} is no slower than CartPole-v1": cost[i] <= cost["CartPole-v1"] for i in MAIN_IDS
    }
    checks[f"native is {speed_up:.0f}x SyncVectorEnv"] = speed_up >= MIN_SPEED_UP
    checks[f"a graph observation takes at most {MAX_GRAPH_MICROSECONDS} µs"] = (
        cost["graph, 1,000 arms"] <= MAX_GRAPH_MICROSECONDS
    )
    for text, met in checks.items():
        print(f"{'met' if met else 'MISSED':6} {text}")
    return 0 if all(checks.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
