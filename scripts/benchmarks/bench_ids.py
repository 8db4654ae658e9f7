"""Compare information-directed sampling by quadrature with the same from 1,000 samples a round.

The target is 5 times the speed at 10 arms, with regret that agrees within sampling error. Both
forms play the same seeds, and the interval is the 95% one of their paired difference.
"""

import argparse
import sys
import time

import numpy as np

import fbg_agents
from fbg_agents.results.statistics import student
from fbg_gym.arrays import Floats

TARGET = 5
GRAPHS = ["star:10", "cycle:10", "bandit:10"]


def play(agent: str, graph: str, seeds: int, horizon: int) -> tuple[Floats, float]:
    """Each seed's final regret, and the CPU microseconds of a round."""
    start = time.process_time()
    results = fbg_agents.compare(
        "FeedbackGraph-Informed-v0",
        [agent],
        graph=graph,
        seeds=seeds,
        horizon=horizon,
        workers=1,
        progress=False,
    )
    return results.final_regret(agent), 1e6 * (time.process_time() - start) / (seeds * horizon)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=100)
    parser.add_argument("--horizon", type=int, default=1000)
    parser.add_argument("--graphs", nargs="+", default=GRAPHS)
    options, gains = parser.parse_args(), []
    print("agent    graph       µs a round: sampled, quadrature    regret: the same, difference")
    for name in ("ids-n", "idsn-lp"):
        forms = f"{name}:samples=1000", name
        for form in forms:  # Compile it first.
            play(form, options.graphs[0], 2, 5)
        for graph in options.graphs:
            (old, slow), (new, fast) = (
                play(form, graph, options.seeds, options.horizon) for form in forms
            )
            _, low, high = map(float, student(new - old))
            gains.append(slow / fast)
            print(
                f"{name:8} {graph:10} {slow:12.1f} {fast:8.1f} {slow / fast:6.1f}x "
                f"{np.mean(old):12.2f} {np.mean(new):7.2f}  {low:+.2f} to {high:+.2f}",
                flush=True,
            )
    print(f"The least gain is {min(gains):.1f}x (target {TARGET}x).")
    return int(min(gains) < TARGET)


if __name__ == "__main__":
    sys.exit(main())
