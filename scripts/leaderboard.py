"""Writes the output of ``fbg_agents.bench`` into docs/leaderboard.md, and draws its pictures.

Run ``python scripts/leaderboard.py MODEL... --ranked FILE...``, with the trained models to enter
in iid-v1. The exit status is 1 if the generalist misses a target: a score of at most 0.5 on iid-v1
and 0.33 on robust-v1, below that of tracking-index-n, and no ratio above 1.1.
"""

import argparse
import sys
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fbg_agents import bench, from_policy, tune
from fbg_agents.experiments.benchmark.scores import Benchmark
from fbg_agents.experiments.benchmark.suites import REFERENCE, SUITES
from fbg_agents.experiments.benchmark.tables import Row, group_rows, score_rows

DOCS = Path(__file__).parents[1] / "docs"
EVERYWHERE = (
    "generalist",
    "tracking-index-n",
    "horizon-index-n",
    "index-n",
    "greedy-n",
    "ucb-n",
    "exp3",
)
OTHERS = {
    "iid-v1": ("ppo-hidden", "ppo-informed"),
    "robust-v1": ("discounted-ts-n", "sliding-ucb-n", "exp3-g"),
}
GRIDS = {
    "ucb-n": (0.001, 0.002, 0.004, 0.008, 0.015, 0.03, 0.06, 0.12, 0.25, 0.5, 1, 2, 4, 8),
    "index-n": (1, 1.5, 2, 2.5, 3, 5, 10),
}
TARGETS = {"iid-v1": 0.5, "robust-v1": 0.33}
WORST_RATIO = 1.1
SLOTS = 10


def tuned(name: str, suite: str, workers: int | None) -> str:
    """The agent with the one c that does best on the suite's problems, on training seeds."""
    grid = GRIDS[name]
    logs = []
    for case in SUITES[suite].cases:
        tuning = tune(
            case.env,
            name,
            {"c": grid},
            seeds=case.seeds // 5,
            metric=SUITES[suite].metric,
            env_kwargs=case.options,
            workers=workers,
        )
        logs.append(np.log(tuning.summary().set_index("c")["mean"]))
    best = pd.concat(logs, axis=1).sum(axis=1).idxmin()
    if best in (min(grid), max(grid)):
        sys.exit(f"On {suite}, the best c of {name} is {best:g}. Widen its grid.")
    return f"{name}:c={best:g}"


def ranked_entries(files: Sequence[str]) -> dict[str, Any]:
    """The runs of the ranked PPO, and two policies that show what the ranking gives for free."""
    return {
        "ranked PPO": list(files) if len(files) > 1 else files[0],
        "always slot 0": from_policy(lambda obs: np.zeros(len(obs), int), observation="ranked"),
        "a random slot": from_policy(
            lambda obs: np.zeros((len(obs), SLOTS)), observation="ranked", output="logits"
        ),
    }


def score_table(scores: Benchmark) -> str:
    """The whole scores, after those by group where the suite leads with them."""
    tables = scores.tables()
    rows: list[Row] = [row for row in score_rows(tables) if row[1] != "none"]
    if SUITES[scores.suite].groups_first:
        rows = [
            (*groups, whole[1])
            for groups, whole in zip(group_rows(tables), score_rows(tables), strict=True)
        ]
    header, *body = rows
    titles = [f"`{cell}`" if cell in scores.groups else cell.capitalize() for cell in header]
    lines = [f"| {' | '.join(titles)} |", "|---|" + "--:|" * (len(header) - 1)]
    lines += [f"| `{label}` | {' | '.join(cells)} |" for label, *cells in body]
    return "\n".join(lines)


def reference_regrets(scores: Benchmark) -> str:
    """The regrets that the ratios are relative to."""
    frame = scores.to_frame().query("agent == @REFERENCE")
    levels = ", ".join(f"{regret:,.1f}" for regret in frame["regret"])
    return f"In the picture's order of problems, `{REFERENCE}` has the regrets {levels}."


def worst_runs(scores: Benchmark) -> str:
    """The problems on which the generalist's worst run is worse than the reference's."""
    found = []
    for problem, results in scores.results.items():
        mine = results.metric(scores.metric, "generalist")[:, -1].max()
        theirs = results.metric(scores.metric, REFERENCE)[:, -1].max()
        if mine > theirs:
            found.append(f"{problem} ({mine:,.0f} against {theirs:,.0f})")
    where = ", ".join(found) or "no problem"
    return f"The generalist's worst run has more regret than that of `{REFERENCE}` on {where}."


def rewrite_page(scores: Benchmark) -> None:
    """Replace the suite's part of the page, and its picture."""
    scores.plot(DOCS / "images" / f"{scores.suite}.png")
    text = f"{reference_regrets(scores)} {worst_runs(scores)}"
    paragraph = textwrap.fill(text, 110, break_on_hyphens=False)
    path = DOCS / "leaderboard.md"
    before, begin, rest = path.read_text("utf-8").partition(f"<!-- begin {scores.suite} -->")
    _, end, after = rest.partition(f"<!-- end {scores.suite} -->")
    parts = before + begin, score_table(scores), paragraph, end + after
    path.write_text("\n\n".join(parts), "utf-8")


def meets_targets(scores: Benchmark) -> bool:
    """Whether the generalist does."""
    score, worst = scores.summary().loc["generalist", ["score", "worst"]]
    beats_rival = score < scores.score("tracking-index-n")
    return bool(score <= TARGETS[scores.suite] and worst <= WORST_RATIO and beats_rival)


def main() -> int:
    """Score the agents on each suite, and rewrite its part of the page."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", help="the files of trained models")
    parser.add_argument("--ranked", nargs="+", help="the files of the ranked PPO's training runs")
    parser.add_argument("--suite", choices=SUITES, help="only this one")
    parser.add_argument("--workers", type=int, help="cores to use; all by default")
    arguments = parser.parse_args()
    met = True
    for suite in [arguments.suite] if arguments.suite else SUITES:
        agents: dict[str, Any] = {name: name for name in (*EVERYWHERE, *OTHERS[suite])}
        for name in GRIDS:
            entry = tuned(name, suite, arguments.workers)
            agents[f"{entry} (tuned)"] = entry
        if suite == "iid-v1":
            agents |= {Path(model).name: model for model in arguments.models}
            if arguments.ranked:
                agents |= ranked_entries(arguments.ranked)
        scores = bench(agents, suite, workers=arguments.workers)
        print(scores)
        rewrite_page(scores)
        met &= meets_targets(scores)
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
