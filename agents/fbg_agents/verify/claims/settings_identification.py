"""TaS-FG names the best arm as soon as its authors found, and errs no more than it may."""

import math

import numpy as np

from fbg_agents.identification.allocation import characteristic_time
from fbg_agents.identification.instances import INSTANCES
from fbg_agents.results.plot_style import styles
from fbg_agents.results.statistics import proportion
from fbg_agents.verify.claim import Claim, Finding, Trial, finding
from fbg_gym.graphs import ProbabilisticGraph

ENV = "FeedbackGraph-Identification-v0"
DELTA = math.exp(-7)
_PUBLISHED = {
    "Clique": (128.01, 2120),
    "Star": (64.98, 1448),
    "Alt star": (121.93, 2377),
    "Ring": (190.32, 3105),
}
"""At K = 5: T*, and the mean of 25 stopping times, from the data in the authors' repository."""


def _identification(trial: Trial) -> list[Finding]:
    agents = {"tas-fg": trial.agent("tas-fg"), "round robin": "tas-fg:sampling=uniform"}
    trial.figure.set_size_inches(9, 3)
    axes = trial.figure.subplots(1, 4, sharey=True)
    findings = []
    for ax, (name, (time, mean)) in zip(axes, _PUBLISHED.items(), strict=True):
        G, means = INSTANCES[name](5)
        options = {"graph": ProbabilisticGraph(G, known=False), "means": means, "delta": DELTA}
        results = trial.compare(ENV, agents, seeds=trial.size(50, 200), env_kwargs=options)
        ours, theirs = (results.metric("stopping-time", label) for label in agents)
        found = characteristic_time(G, means)
        bound = found * (1 - 2 * DELTA) * math.log(1 / DELTA - 1)
        findings += [
            finding(f"{name}: T*", found, least=time - 0.01, most=time + 0.01),
            finding(f"{name}: stopping time over the lower bound", ours / bound, least=1, most=4),
            finding(f"{name}: rounds saved on round robin", theirs - ours, least=0),
        ]
        if not trial.quick:
            rule = {"it": trial.agent("tas-fg", stopping="published")}
            copy = trial.compare(ENV, rule, seeds=800, env_kwargs=options)
            ratio = copy.metric("stopping-time", "it") / mean
            what = f"{name}: the authors' rule over their figure"
            findings.append(finding(what, ratio, least=0.85, most=1.15))
        for label, style in styles(results.labels, {}).items():
            times = np.sort(results.metric("stopping-time", label))
            shares = np.arange(len(times) + 1) / len(times)
            ax.step(np.append(0, times), shares, where="post", label=label, color=style["color"])
        ax.axvline(bound, color="grey", linestyle=":", label="lower bound on the mean")
        ax.set(xlabel="Round", xlim=(0, 9000), xticks=[0, 4000, 8000])
        ax.set_title(name, fontsize=9, loc="left")
    axes[0].set_ylabel("Share of runs stopped")
    trial.figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)

    options = {"graph": "bandit", "means": [0.0, 0.3], "delta": 0.1}
    rule = {"it": trial.agent("tas-fg")}
    seeds = trial.size(100, 1000)
    failed = ~trial.compare(ENV, rule, seeds=seeds, env_kwargs=options).metric("correct", "it")
    rate = proportion(int(failed.sum()), seeds)
    return [*findings, finding("Two arms: error rate at delta = 0.1", rate, most=0.1)]


CLAIMS = [
    Claim(
        "best-arm-identification",
        "TaS-FG keeps its error rate, and stops sooner than round robin and within four times the "
        "lower bound. With its authors' stopping rule, it is within 15% of their mean times.",
        "Russo, Song and Pacchiano 2025; the default stopping rule and the margins are ours",
        _identification,
    )
]
