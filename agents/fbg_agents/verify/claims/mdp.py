"""What side observations of transitions are worth in the inventory problem."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from fbg_agents.results.plot_style import add_legend, series_style, tidy
from fbg_agents.results.results import Results
from fbg_agents.results.statistics import student
from fbg_agents.verify.claim import Claim, Finding, Trial, finding
from fbg_gym.graphs import mas_number
from fbg_gym.mdp.inventory import Inventory

if TYPE_CHECKING:
    from matplotlib.axes import Axes

AGENT, BASELINE = "optimistic-vi", "optimistic-vi-plain"
MAS = {"empty": 36, "censored": 6, "complete": 1}


def _inventory(trial: Trial) -> list[Finding]:
    episodes, seeds = trial.size((5000, 5), (20_000, 20))

    def play(name: str, graph: str, scale: float = 1.0) -> Results:
        agents, options = {name: trial.agent(name, scale=scale)}, {"episodes": episodes}
        return trial.compare("inventory", agents, graph=graph, seeds=seeds, env_kwargs=options)

    mdp = Inventory().game.run(0).mdp
    findings = [
        finding("optimal value, from 2.485240", abs(mdp.optimal_value - 2.48524), most=5e-7)
    ]
    for graph, mas in MAS.items():
        found = mas_number(Inventory(graph).game.graph)
        what = f"mas, {graph} graph"
        findings.append(Finding(what, found.upper, found.lower, found.upper, mas, mas))
    trial.figure.set_size_inches(8, 3.4)
    for ax, scale in zip(trial.figure.subplots(1, 2, sharey=True), (1.0, 0.1), strict=True):
        runs = {f"{graph}, mas {MAS[graph]}": play(AGENT, graph, scale) for graph in MAS}
        runs["censored, ignored"] = play(BASELINE, "censored", scale)
        _draw(ax, runs, mdp.episode_length, f"Optimistic value iteration, scale {scale:g}")
        empty, censored, complete, plain = (student(r.regret[0, :, -1]) for r in runs.values())
        what = f"regret at scale {scale:g},"
        findings += [
            finding(f"{what} empty", empty, least=2 * float(censored.high)),
            finding(f"{what} censored", censored, most=float(empty.low) / 2),
            finding(f"{what} complete", complete, most=float(censored.low) / 2),
            finding(f"{what} censored but ignored", plain, least=2 * float(censored.high)),
        ]
    return findings


def _draw(ax: Axes, runs: dict[str, Results], episode_length: int, title: str) -> None:
    lines = []
    for i, (label, results) in enumerate(runs.items()):
        episodes = np.append(0, results.checkpoints) / episode_length
        style = series_style(i)
        mean, low, high = student(np.pad(results.regret[0], ((0, 0), (1, 0))))
        style |= {"markevery": (0.03 * i, 0.2), "ls": ":" if BASELINE in results.labels else "-"}
        lines += ax.plot(episodes, mean, lw=1.6, ms=4, label=label, **style)
        ax.fill_between(episodes, low, high, color=style["color"], alpha=0.18, lw=0)
    add_legend(ax, lines, f"Mean of {len(results.seeds)} seeds, 95% interval")
    ax.set(xlabel="Episode", ylabel="Episodic regret", xlim=(0, 1.04 * episodes[-1]))
    ax.set_title(title, fontsize=10)
    ax.xaxis.set_major_formatter("{x:,.0f}")
    ax.locator_params(axis="x", nbins=4)
    ax.label_outer()
    tidy(ax)


CLAIMS = [
    Claim(
        "mdp",
        "In the inventory MDP, the regret of optimistic value iteration more than halves from the "
        "empty graph to the censored one, and again to the complete one; an agent that ignores "
        "side observations does not gain.",
        "Dann et al. 2020 for the role of mas; our example and rule",
        _inventory,
    )
]
