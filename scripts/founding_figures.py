"""Print the table of founding agents in docs/agents.md, and redraw the pictures of compare."""

from pathlib import Path

import gymnasium as gym
import numpy as np

import fbg_agents
from fbg_agents.experiments.defaults import default_agents, default_env
from fbg_gym.losses import Bernoulli

IMAGES = Path(__file__).parents[1] / "docs" / "images"
AGENTS = ["exp3-set", "ucb-n", "ts-n", "alpha-elimination", "alpha-elimination:scale=0.1"]


def reference_table() -> None:
    losses = Bernoulli(np.where(np.arange(20) == 7, 0.3, 0.6))
    print("| Graph |", " | ".join(f"`{agent}`" for agent in AGENTS), "|")
    print("|---" * (len(AGENTS) + 1) + "|")
    for graph in ("bandit:20", "cliques:20,count=4", "complete:20", "total-order:20"):
        results = fbg_agents.compare(
            "Uninformed", AGENTS, graph=graph, losses=losses, horizon=20_000, seeds=200
        )
        finals = map(results.final_regret, AGENTS)
        print(
            f"| `{graph}` |",
            " | ".join(f"{x.mean():,.1f} ({x.std(ddof=1):.1f})" for x in finals),
            "|",
        )


def pictures() -> None:
    env = default_env({})
    fbg_agents.compare(env, default_agents(env, {})).plot(IMAGES / "social-network.png")
    cliques = gym.make(
        "FeedbackGraph-Informed-v0",
        graph="cliques:20,count=4",
        losses="bernoulli:gap=0.2",
        horizon=100_000,
    )
    agents = ["exp3-set", "ucb-n"]
    bounds = fbg_agents.theory.bounds(cliques, agents, seeds=20)
    fbg_agents.compare(cliques, agents).plot(IMAGES / "bounds.png", bounds=bounds)


if __name__ == "__main__":
    reference_table()
    pictures()
