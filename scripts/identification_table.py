"""Print the tables of docs/settings/identification.md: the paper's instances, and the digits."""

import argparse
import math
from typing import Any

import numpy as np
from probabilistic_table import digits

import fbg_agents
from fbg_agents.identification.instances import INSTANCES
from fbg_gym.graphs import ProbabilisticGraph

RULES = [
    "tas-fg",
    "tas-fg:stopping=published",
    "tas-fg:sampling=heuristic",
    "tas-fg:sampling=heuristic,stopping=published",
    "tas-fg:sampling=uniform",
    "dominating-elimination",
]


def row(agent: str, problems: list[dict[str, Any]], seeds: int) -> None:
    cells, failures = [], 0
    for options in problems:
        results = fbg_agents.compare(
            "identification", {"it": agent}, seeds=seeds, workers=1, env_kwargs=options
        )
        times = results.metric("stopping-time", "it")
        cells.append(f"{times.mean():,.0f} ({times.std(ddof=1):,.0f})")
        failures += int((~results.metric("correct", "it")).sum())
    print(f"| `{agent}` |", " | ".join(cells), f"| {failures} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=1000)
    seeds = parser.parse_args().seeds
    print("| Agent |", " | ".join(INSTANCES), "| Not correct |\n" + "|---" * 6 + "|")
    for agent in RULES:
        problems = [
            {
                "graph": ProbabilisticGraph(G, known="elimination" in agent),
                "means": means,
                "delta": math.exp(-7),
            }
            for G, means in (instance(5) for instance in INSTANCES.values())
        ]
        row(agent, problems, seeds)
    table = digits()
    hub = np.eye(6)
    hub[0] = 1
    print("\n| Agent | Self-loops only | Arm 0 reveals all | Not correct |\n" + "|---" * 4 + "|")
    for agent in ("tas-fg", "dominating-elimination"):
        row(agent, [{"graph": G, "losses": table} for G in (np.eye(6), hub)], max(2, seeds // 5))


if __name__ == "__main__":
    main()
