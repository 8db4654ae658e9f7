"""Times what an RL user calls, in CPU time, and exits with 1 if a target is missed.

Run ``python scripts/benchmarks/bench_rl_speed.py``. It takes about half a minute.
"""

import sys
import time
from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from stable_baselines3 import PPO

import fbg_agents
from fbg_gym.envs.registry import RANKED_IDS, ranked_id

N_COPIES = 1024
ROUNDS = 200
TURNS = 5


def least_seconds(work: Callable[[], object], turns: int = TURNS) -> float:
    """The least CPU time of several turns."""
    times = []
    for _ in range(turns):
        began = time.process_time()
        work()
        times.append(time.process_time() - began)
    return min(times)


def step_cost(env: Any, n_copies: int | None) -> float:
    """Microseconds a copy and step, over whole episodes of random slots, resets included."""
    rounds = 1000
    actions = np.random.default_rng(0).integers(10, size=(rounds, n_copies or 1))

    def episode() -> None:
        env.reset()
        for row in actions:
            env.step(row if n_copies else row[0])

    return 1e6 * least_seconds(episode, 3) / actions.size


def predict_cost(agent: Any, env_id: str, n_copies: int = 256) -> float:
    """Microseconds a copy and round for ``predict`` alone, on a vector env."""
    envs = gym.make_vec(env_id, n_copies, horizon=ROUNDS)
    policy = fbg_agents.make(agent, envs, seed=0)
    seen = [envs.reset(seed=0)[0]]
    for _ in range(ROUNDS - 1):
        seen.append(envs.step(policy.predict(seen[-1])[0])[0])
    seconds = least_seconds(lambda: [policy.predict(obs) for obs in seen], 3)
    return 1e6 * seconds / (n_copies * ROUNDS)


def compare_cost(model: Any) -> float:
    """Microseconds a round for a model in ``compare``."""
    options: dict[str, Any] = {"seeds": 512, "horizon": ROUNDS, "workers": 1}
    seconds = least_seconds(lambda: fbg_agents.compare("hidden", model, **options), 3)
    return 1e6 * seconds / (512 * ROUNDS)


def collect_cost() -> float:
    """Seconds for 100,000 histories of 50 rounds."""
    fbg_agents.collect("hidden", "ts-n", 10, horizon=50)  # Compiling is not counted.
    return least_seconds(lambda: fbg_agents.collect("hidden", "ts-n", 100_000, horizon=50), 1)


def main() -> int:
    """Print a table, with each target that there is."""
    torch.set_num_threads(1)
    missed = []

    def report(name: str, value: float, unit: str, target: float | None = None) -> None:
        print(f"| {name} | {value:.2f} {unit} | {'' if target is None else target} |", flush=True)
        if target is not None and value > target:
            missed.append(name)

    print("| Call | CPU time | Target |\n|---|--:|--:|")
    for env_id in RANKED_IDS:
        report(f"{env_id}, single", step_cost(gym.make(env_id), None), "µs a step")
        cost = step_cost(gym.make_vec(env_id, N_COPIES), N_COPIES)
        report(f"{env_id}, {N_COPIES:,} copies", cost, "µs a copy and step", 1)
    model = PPO("MlpPolicy", ranked_id("hidden"), device="cpu")
    for name, agent, env_id in [
        ("ppo-informed", "ppo-informed", "FeedbackGraph-MetaStar-v0"),
        ("a ranked PPO", model, ranked_id("hidden")),
    ]:
        report(f"predict of {name}", predict_cost(agent, env_id), "µs a copy and round", 20)
    report("A ranked PPO in compare", compare_cost(model), "µs a round")
    report("collect, 100,000 x 50 rounds of ts-n", collect_cost(), "s", 20)
    if missed:
        print(f"Missed: {'; '.join(missed)}.")
    return int(bool(missed))


if __name__ == "__main__":
    sys.exit(main())
