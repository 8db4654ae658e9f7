"""Redraws docs/leaderboard.md and its picture: learned and classic agents on the same seeds.

Run ``python scripts/leaderboard.py``. It needs the ``rl`` extra. It tunes ``index-n`` and trains
the memoryless baseline on training seeds, plays every agent on the evaluation seeds, and rewrites
the marked parts of the page. The exit status is 1 if a shipped policy misses a target.
"""

import argparse
import functools
import re
import sys
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure

from fbg_agents import Results, compare, learned, load_results
from fbg_agents.engine.task import SEED_LIMIT, Task
from fbg_agents.experiments.entries import as_player
from fbg_agents.results.statistics import estimate

DOCS = Path(__file__).parents[1] / "docs"
MEMORYLESS = "PPO, raw observation (memoryless)"
BLANKED = "ppo-informed:graph=false"
MEMORYLESS_STEPS = 3_000_000
COARSE_C = (0.0, 0.5, 1.0, 1.5, 2.0, 2.5, 3.0, 4.0, 6.0, 10.0, 20.0, 50.0)
FINE_C = (-0.3, -0.2, -0.1, 0.1, 0.2, 0.3)


class Problem(NamedTuple):
    """A row of the leaderboard."""

    title: str
    text: str
    env: str
    policy: str
    options: dict[str, Any]
    seeds: int
    others: tuple[str, ...] = ()


def late_bloomer() -> Any:
    """3,000 rounds in which arm 0 is the worst for 600 rounds, and then the best."""
    table = np.full((3000, 10), 0.5)
    table[:, 0] = np.arange(3000) < 600
    return table


PROBLEMS = (
    Problem(
        "MetaHidden",
        "The training problem of `ppo-hidden`: 10 arms, 300 rounds, and hidden directed "
        "Erdős-Rényi graphs with p = 0.02.",
        "meta-hidden",
        "ppo-hidden",
        {},
        2000,
        (MEMORYLESS,),
    ),
    Problem(
        "MetaStar",
        "The training problem of `ppo-informed`: 10 arms, 300 rounds, and a disclosed directed "
        "star with a random hub.",
        "meta-star",
        "ppo-informed",
        {},
        2000,
        (BLANKED, "ppo-hidden", MEMORYLESS),
    ),
    Problem(
        "Hidden as it comes",
        "`FeedbackGraph-Hidden-v0`: 1,000 rounds, and p = 0.05.",
        "hidden",
        "ppo-hidden",
        {},
        2000,
    ),
    Problem(
        "50 arms, hidden",
        "MetaHidden with `n_arms=50`.",
        "meta-hidden",
        "ppo-hidden",
        {"n_arms": 50},
        500,
    ),
    Problem(
        "50 arms, star",
        "MetaStar with `n_arms=50`.",
        "meta-star",
        "ppo-informed",
        {"n_arms": 50},
        500,
        (BLANKED,),
    ),
    Problem(
        "A longer horizon",
        'A plain bandit (`graph="bandit"`) with 10 arms and 20,000 rounds: no side observation '
        "corrects an early mistake.",
        "hidden",
        "ppo-hidden",
        {"graph": "bandit", "horizon": 20_000},
        256,
    ),
    Problem(
        "Another graph family",
        "A disclosed Barabási-Albert graph on 20 arms (m = 2), drawn each episode; 300 rounds.",
        "informed",
        "ppo-informed",
        {"graph": "barabasi-albert:20", "horizon": 300},
        1000,
        (BLANKED, "ppo-hidden"),
    ),
    Problem(
        "Adversarial losses",
        "A fixed table of 3,000 rounds on the graphs of MetaHidden. Nine arms always lose 0.5; "
        "the other loses 1 for 600 rounds, and then 0.",
        "meta-hidden",
        "ppo-hidden",
        {"losses": late_bloomer()},
        256,
        ("exp3",),
    ),
)


def tuned_c(problem: Problem) -> float:
    """The c of least mean regret on training seeds, twice as many as there are evaluation seeds."""
    task = Task.create(problem.env, problem.options, checkpoints=1)
    seeds = range(SEED_LIMIT, SEED_LIMIT + 2 * problem.seeds)

    @functools.cache
    def regret(c: float) -> float:
        runs = as_player(learned.IndexN(c=c)).play(task, seeds, lambda rounds: None)
        return float(np.mean([run.regret[-1] for run in runs]))

    coarse = min(COARSE_C, key=regret)
    return min([coarse, *(max(0.0, round(coarse + step, 1)) for step in FINE_C)], key=regret)


def play(problem: Problem, work: Path, workers: int | None) -> Results:
    """The results of a problem. What ``work`` already holds is not computed again."""
    stem = re.sub(r"\W+", "-", problem.title.lower())
    saved, memoryless = work / f"{stem}.npz", work / f"{stem}-memoryless.npz"
    if not saved.exists():
        print(f"Playing {problem.title}", file=sys.stderr)
        if MEMORYLESS in problem.others and not memoryless.exists():
            learned.train(problem.env, out=memoryless, steps=MEMORYLESS_STEPS, observation="round")
        tuned = work / f"{stem}-index.txt"
        if not tuned.exists():
            tuned.write_text(f"index-n:c={tuned_c(problem):g}")
        classic = (tuned.read_text(), "ts-n", "greedy-n", "ucb-n")
        agents = {name: name for name in (problem.policy, *classic, *problem.others)}
        if MEMORYLESS in agents:
            agents[MEMORYLESS] = str(memoryless)
        options = {"seeds": problem.seeds, "checkpoints": 1, "workers": workers}
        results = compare(problem.env, agents, **options, **problem.options)  # type: ignore[arg-type]
        results.save(saved)
    kept: Results = load_results(saved)
    return kept


def closer_look(first: Results, work: Path, workers: int | None) -> str:
    """The top two of MetaHidden on ten times as many further seeds."""
    saved, start = work / "closer-look.npz", len(first.seeds)
    if not saved.exists():
        seeds, pair = range(start, 11 * start), first.labels[:2]
        compare("meta-hidden", pair, seeds=seeds, checkpoints=1, workers=workers).save(saved)
    results = load_results(saved)
    policy, index = results.labels
    mean, half = excess(results, index)
    return (
        f"On {len(results.seeds):,} further seeds of MetaHidden, `{policy}` has a mean regret of "
        f"{results.final_regret(policy).mean():.2f}, and `{index}` minus it is "
        f"{mean:+.2f} ± {half:.2f}."
    )


def excess(results: Results, label: str) -> tuple[float, float]:
    """An agent's mean regret minus the learned policy's, and the half-width of its interval."""
    mean, _, high = estimate(results.final_regret(label) - results.regret[0, :, -1])
    return float(mean), float(high - mean)


def shown(label: str) -> str:
    """An agent's label in Markdown."""
    return label if label == MEMORYLESS else f"`{label}`"


def verdicts(board: dict[str, Results]) -> str:
    """For each problem, who is better than the learned policy and who cannot be told from it."""
    lines = ["| Problem | Learned policy | Loses to | Level with |", "|---|---|---|---|"]
    for title, results in board.items():
        gaps = {shown(label): excess(results, label) for label in results.labels[1:]}
        better = [label for label, (mean, half) in gaps.items() if mean < -half]
        level = [label for label, (mean, half) in gaps.items() if abs(mean) <= half]
        cells = [
            title,
            shown(results.labels[0]),
            *(", ".join(c) or "none" for c in (better, level)),
        ]
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


def table(problem: Problem, results: Results) -> str:
    """A problem's section, with its agents from best to worst."""
    policy = results.labels[0]
    lines = [f"### {problem.title}", "", f"{problem.text} {len(results.seeds):,} seeds.", ""]
    lines += [f"| Agent | Mean {results.regret_kind} | Minus `{policy}`, paired |", "|---|--:|--:|"]
    for label, row in results.summary().sort_values("mean").iterrows():
        paired = "" if label == policy else "{:+.2f} ± {:.2f}".format(*excess(results, label))
        own = f"{row['mean']:.2f} ± {row['high'] - row['mean']:.2f}"
        lines.append(f"| {shown(label)} | {own} | {paired} |")
    return "\n".join(lines)


def draw(board: dict[str, Results], path: Path) -> None:
    """One panel of mean regrets per problem."""
    figure = Figure(figsize=(9, 8), layout="constrained")
    for ax, (title, results) in zip(figure.subplots(4, 2).flat, board.items(), strict=True):
        summary = results.summary().sort_values("mean", ascending=False)
        labels = [label.replace(", raw observation", "") for label in summary.index]
        colours = ["#D55E00" if "ppo" in label.lower() else "#0072B2" for label in labels]
        halves = summary["high"] - summary["mean"]
        bars = ax.barh(labels, summary["mean"], 0.7, xerr=halves, color=colours, ecolor="0.1")
        ax.bar_label(bars, fmt="%.1f", padding=3, fontsize=8)
        ax.set_title(title, fontsize=10, loc="left", fontweight="bold")
        ax.set_xlabel(results.regret_kind, fontsize=8, labelpad=1)
        ax.tick_params(labelsize=8)
        ax.margins(x=0.27)
        ax.spines[["top", "right"]].set_visible(False)
    figure.suptitle("Mean regret with 95% intervals: learned (orange), classic (blue)", fontsize=11)
    figure.savefig(path, dpi=100)


def targets(board: dict[str, Results]) -> dict[str, bool]:
    """What the shipped policies promise, and whether each promise holds."""

    def ratio(title: str, prefix: str) -> float:
        means = board[title].summary()["mean"]
        return float(means.iloc[0] / next(means[k] for k in means.index if k.startswith(prefix)))

    limits = [("MetaHidden", "ts-n", 0.65), ("MetaHidden", "index-n", 1.05)]
    limits += [("Hidden as it comes", "ts-n", 1)]
    limits += [("MetaStar", rival, 1) for rival in ("ts-n", "greedy-n", "index-n", BLANKED)]
    return {
        f"{title}: {ratio(title, rival):.3f} of {rival}, limit {most}": ratio(title, rival) < most
        for title, rival, most in limits
    }


def main() -> int:
    """Play, write the page and the picture, and check the targets."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, help="keep results here, and reuse those it holds")
    parser.add_argument("--workers", type=int, help="cores to use; all by default")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        work = arguments.work or Path(scratch)
        work.mkdir(parents=True, exist_ok=True)
        board = {problem.title: play(problem, work, arguments.workers) for problem in PROBLEMS}
        closer = closer_look(board["MetaHidden"], work, arguments.workers)
    tables = "\n\n".join(table(problem, board[problem.title]) for problem in PROBLEMS)
    page = (DOCS / "leaderboard.md").read_text(encoding="utf-8")
    for name, text in {"verdicts": f"{verdicts(board)}\n\n{closer}", "tables": tables}.items():
        begin, end = f"<!-- begin {name} -->", f"<!-- end {name} -->"
        page = f"{page[: page.index(begin)]}{begin}\n\n{text}\n\n{page[page.index(end) :]}"
    (DOCS / "leaderboard.md").write_text(page, encoding="utf-8")
    draw(board, DOCS / "images" / "leaderboard.png")
    checks = targets(board)
    for text, met in checks.items():
        print(f"{'met' if met else 'MISSED':6} {text}")
    return 0 if all(checks.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
