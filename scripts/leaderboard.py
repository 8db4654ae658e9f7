"""Writes the output of ``fbg_agents.bench`` into docs/leaderboard.md, and draws its pictures.

Run ``python scripts/leaderboard.py MODEL...``, with the trained models to enter in iid-v1, such as
ppo-hidden and the files of bench_recipes.py. The exit status is 1 if the generalist scores above
0.5 on iid-v1, or above 1.1 on any of its problems.
"""

import argparse
import sys
import textwrap
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd

from fbg_agents import bench, tune
from fbg_agents.experiments.benchmark.scores import Benchmark
from fbg_agents.experiments.benchmark.suites import SUITES
from fbg_agents.experiments.benchmark.tables import refusal_lines, score_rows

DOCS = Path(__file__).parents[1] / "docs"
EVERYWHERE = ("generalist", "horizon-index-n", "index-n", "greedy-n", "ucb-n", "exp3")
OTHERS = {"iid-v1": (), "robust-v1": ("discounted-ts-n", "sliding-ucb-n", "exp3-g")}
GRIDS = {
    "ucb-n": (0.001, 0.002, 0.004, 0.008, 0.015, 0.03, 0.06, 0.12, 0.25, 0.5, 1, 2, 4, 8),
    "index-n": (1, 1.5, 2, 2.5, 3, 5, 10),
}


def tuned(name: str, suite: str, workers: int | None) -> str:
    """The agent with the one c that does best on the suite's problems, on training seeds."""
    metric, cases = SUITES[suite]
    grid, logs = {"c": GRIDS[name]}, []
    for _, env, seeds, options in cases:
        trial = tune(
            env, name, grid, seeds=seeds // 5, metric=metric, env_kwargs=options, workers=workers
        )
        logs.append(np.log(trial.summary().set_index("c")["mean"]))
    best = pd.concat(logs, axis=1).sum(axis=1).idxmin()
    if best in (min(GRIDS[name]), max(GRIDS[name])):
        sys.exit(f"On {suite}, the best c of {name} is {best:g}. Widen its grid.")
    return f"{name}:c={best:g}"


def markdown(scores: Benchmark) -> str:
    """The table of scores, and the reasons for those that are missing."""
    header, *rows = score_rows(scores)
    lines = [f"| {' | '.join(cell.capitalize() for cell in header)} |", "|---|--:|--:|--:|---|"]
    lines += [
        f"| `{label}` | {' | '.join(cells)} |" for label, *cells in rows if cells[0] != "none"
    ]
    frame = scores.to_frame().query("agent == 'ts-n'")
    levels = ", ".join(f"{row.regret:,.1f} on {row.problem}" for row in frame.itertuples())
    parts = (
        "\n".join(lines),
        textwrap.fill(f"The regret of `ts-n` is {levels}.", 105, break_on_hyphens=False),
    )
    refused = defaultdict(list)
    for line in refusal_lines(scores):
        label, _, reason = line.partition(" cannot play ")
        refused[reason].append(f"`{label}`")
    items = (f"- {', '.join(labels)} cannot play {reason}" for reason, labels in refused.items())
    return "\n\n".join([*parts, "\n".join(items)])


def main() -> int:
    """Score the agents on each suite, and rewrite its part of the page."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", help="trained models, by name or file")
    parser.add_argument("--suite", choices=SUITES, help="only this one")
    parser.add_argument("--workers", type=int, help="cores to use; all by default")
    arguments, missed = parser.parse_args(), False
    for suite in [arguments.suite] if arguments.suite else SUITES:
        agents = {name: name for name in (*EVERYWHERE, *OTHERS[suite])}
        for entry in (tuned(name, suite, arguments.workers) for name in GRIDS):
            agents[f"{entry} (tuned)"] = entry
        if suite == "iid-v1":
            agents |= {Path(model).name: model for model in arguments.models}
        scores = bench(agents, suite, workers=arguments.workers)
        print(scores)
        scores.plot(DOCS / "images" / f"{suite}.png")
        page = (DOCS / "leaderboard.md").read_text(encoding="utf-8")
        begin, end = f"<!-- begin {suite} -->", f"<!-- end {suite} -->"
        page = (
            f"{page[: page.index(begin)]}{begin}\n\n{markdown(scores)}\n\n{page[page.index(end) :]}"
        )
        (DOCS / "leaderboard.md").write_text(page, encoding="utf-8")
        if suite == "iid-v1":
            score, worst = scores.summary().loc["generalist", ["score", "worst"]]
            missed = score > 0.5 or worst > 1.1
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
