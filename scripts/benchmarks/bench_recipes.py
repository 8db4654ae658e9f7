"""Trains each recipe with three seeds, and prints the table of docs/training.md.

Run ``python scripts/benchmarks/bench_recipes.py FOLDER``. The folder keeps the models, and those
that it already holds are not trained again. The exit status is 1 if PPO or A2C has more regret than
ts-n, or DQN more than ucb-n, on average over the seeds.
"""

import argparse
import sys
from pathlib import Path

from fbg_agents import compare, learned

RIVALS = {"ppo": "ts-n", "a2c": "ts-n", "dqn": "ucb-n", "recurrent-ppo": None}


def main() -> int:
    """Train what is missing, and score all on 2,000 seeds of meta-hidden."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the models are kept")
    folder, missed = parser.parse_args().folder, False
    levels = compare("meta-hidden", ["ts-n", "ucb-n"], seeds=2000).summary()["mean"]
    for algo, rival in RIVALS.items():
        files = [folder / f"{algo}-{seed}.zip" for seed in range(3)]
        for seed, file in enumerate(files):
            if not file.exists():
                learned.train(algo=algo, seed=seed, out=file)
        means = compare("meta-hidden", files, seeds=2000, checkpoints=1).summary()["mean"]
        regrets = ", ".join(f"{mean:.1f}" for mean in means)
        print(f"| `{algo}` | {learned.recipe(algo).steps:,} | {regrets} |", flush=True)
        missed |= rival is not None and means.mean() > levels[rival]
    print(levels.round(1).to_string())
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
