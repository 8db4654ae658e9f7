"""Trains stock SB3 models on the ranked ids, and prints the figures of docs/training.md.

Run ``python scripts/benchmarks/bench_ranked.py FOLDER [PART...]``. The folder keeps the models, and
those that it already holds are not trained again. The exit status is 1 if a target is missed.

- ``defaults``: PPO, A2C and DQN with SB3's defaults, three seeds each. About 8 CPU-minutes.
- ``star``: PPO on a star with a random hub, with SB3's defaults and with our recipe. About 2
  CPU-minutes.
- ``mixture``: ``recipe("mixture")``, scored on iid-v1. About 3 CPU-minutes.
"""

import argparse
import functools
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from stable_baselines3 import A2C, DQN, PPO

from fbg_agents import bench, compare, from_policy
from fbg_agents.learned import recipe

STEPS = 100_000
SEEDS = 1000
SLOT_0 = from_policy(lambda obs: np.zeros(len(obs), int), observation="ranked")


def trained(file: Path, build: Callable[[], Any], steps: int) -> Path:
    """The model's file, which is trained first if it does not exist."""
    if not file.exists():
        began = time.process_time()
        build().learn(steps).save(file)
        print(f"Trained {file.name} in {time.process_time() - began:.0f} CPU s.", flush=True)
    return file


def mean_regrets(env: str, agents: dict[str, Any], **options: Any) -> dict[str, float]:
    """Each agent's mean regret, on the same seeds."""
    results = compare(env, agents, seeds=SEEDS, checkpoints=1, workers=1, **options)
    return {label: float(results.final_regret(label).mean()) for label in agents}


def defaults(folder: Path) -> bool:
    """Each algorithm must average a regret of at most 25, and beat ucb-n on 50 arms too."""
    agents: dict[str, Any] = {}
    for seed in range(3):
        for algorithm in (PPO, A2C, DQN):
            label = f"{algorithm.__name__}-{seed}"
            env_id = "FeedbackGraph-HiddenRanked-v0"
            build = functools.partial(algorithm, "MlpPolicy", env_id, seed=seed, device="cpu")
            agents[label] = trained(folder / f"{label}.zip", build, STEPS)
    rivals = {"always slot 0": SLOT_0, "ts-n": "ts-n", "ucb-n": "ucb-n", "uniform": "uniform"}
    ten = mean_regrets("hidden", agents | rivals)
    fifty = mean_regrets("hidden", agents | rivals, n_arms=50)
    met = True
    for name in ("PPO", "A2C", "DQN"):
        on_ten = [ten[f"{name}-{seed}"] for seed in range(3)]
        on_fifty = [fifty[f"{name}-{seed}"] for seed in range(3)]
        cells = [", ".join(f"{regret:.1f}" for regret in row) for row in (on_ten, on_fifty)]
        print(f"| {name} | {' | '.join(cells)} |")
        met &= bool(np.mean(on_ten) <= 25 and np.mean(on_fifty) < fifty["ucb-n"])
    for name in rivals:
        print(f"| {name} | {ten[name]:.1f} | {fifty[name]:.1f} |")
    return met


def star(folder: Path) -> bool:
    """PPO must beat ts-n, with SB3's defaults and with the recipe, at both horizons."""
    env_id = "FeedbackGraph-InformedRanked-v0"
    tuned = recipe("ranked")
    met = True
    for horizon in (300, 1000):
        problem: dict[str, Any] = {"graph": "random-star", "horizon": horizon}
        stock = functools.partial(PPO, "MlpPolicy", gym.make(env_id, **problem), seed=0)
        ours = functools.partial(tuned.model, tuned.make_env(env_id, **problem), seed=0)
        agents = {
            "defaults": trained(folder / f"star-{horizon}.zip", stock, STEPS),
            "recipe": trained(folder / f"star-{horizon}-recipe.zip", ours, tuned.steps),
            "always slot 0": SLOT_0,
            "ts-n": "ts-n",
        }
        means = mean_regrets("informed", agents, **problem)
        print(f"{horizon} rounds:", ", ".join(f"{name} {mean:.1f}" for name, mean in means.items()))
        met &= max(means["defaults"], means["recipe"]) < means["ts-n"]
    return met


def mixture(folder: Path) -> bool:
    """The recipe's model must beat ts-n on iid-v1."""
    tuned = recipe("mixture")
    model = trained(folder / "mixture.zip", lambda: tuned.model(seed=0), tuned.steps)
    began = time.process_time()
    scores = bench({"PPO": model}, workers=1)
    print(scores)
    print(f"Scored in {time.process_time() - began:.0f} CPU s.")
    return bool(scores.score("PPO") < 1)


def main() -> int:
    """Run the parts that are asked for, or all."""
    parts = {part.__name__: part for part in (defaults, star, mixture)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the models are kept")
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(parts))
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"there is no part {unknown.pop()!r}")
    arguments.folder.mkdir(parents=True, exist_ok=True)
    torch.set_num_threads(1)
    missed = [name for name in arguments.parts or parts if not parts[name](arguments.folder)]
    if missed:
        print(f"Missed the target of: {', '.join(missed)}.")
    return int(bool(missed))


if __name__ == "__main__":
    sys.exit(main())
