"""What hiding the graphs costs when they depend on the losses."""

import functools
import math
from collections import Counter
from typing import Any

from fbg_agents.engine.task import Task
from fbg_agents.experiments.resolve_agents import fitting
from fbg_agents.results.plot_style import COLOURS, tidy
from fbg_agents.verify.claim import Claim, Finding, Trial, finding
from fbg_agents.verify.scaling import plot_findings
from fbg_gym.graphs import independence_number

LOWER_BOUND, UNLEARNABLE = "FeedbackGraph-HiddenLowerBound-v0", "FeedbackGraph-Unlearnable-v0"
SOURCE = "Cohen, Hazan and Koren"


def _everyone(trial: Trial, env: str, seeds: int, **options: Any) -> dict[str, Any]:
    """The final regrets of every agent that can play; trained ones only if torch is there."""
    names = fitting(Task.create(env, options).game)
    results = trial.compare(env, names, seeds=seeds, env_kwargs=options)
    trial.figure.set_size_inches(6, 1.5 + 0.2 * len(names))
    return {name: results.final_regret(name) for name in names}


def _lower_bound(trial: Trial) -> list[Finding]:
    k, horizon = trial.size((10, 200), (20, 2000))
    regrets = _everyone(trial, LOWER_BOUND, trial.size(40, 200), n_arms=k, horizon=horizon)
    bound = math.sqrt(k * horizon) / 32
    findings = [finding(name, regret, least=bound) for name, regret in regrets.items()]
    plot_findings(trial.figure.add_subplot(), findings, f"Pseudo-regret, K = {k}, T = {horizon:,}")
    return findings


def _small_alpha(trial: Trial) -> list[Finding]:
    k, episodes = trial.size((20, 2), (50, 10))
    game = Task.create(LOWER_BOUND, {"n_arms": k, "horizon": k * k}).game
    counts: Counter[int] = Counter()
    for seed in range(episodes):
        graphs = game.run(seed).graphs
        counts.update(independence_number(graphs.graph(t + 1)).upper for t in range(k * k))
    ax = trial.figure.add_subplot()
    ax.bar(list(counts), list(counts.values()), color=COLOURS[0])
    ax.axvline(9, ls="--", color=COLOURS[3], label="Lemma 5")
    ax.set(xlabel=f"alpha, at K = {k} and T = {k * k:,}", ylabel="Graphs", xticks=range(1, 11))
    ax.legend(frameon=False, loc="upper center")
    tidy(ax)
    return [finding(f"largest alpha of {counts.total():,} graphs", max(counts), most=9)]


def _disclosure(trial: Trial) -> list[Finding]:
    results = trial.compare(
        LOWER_BOUND,
        ["exp3-set", "exp3", "ts-n"],  # Only the first reads the graphs.
        seeds=trial.size(8, 100),
        n_arms=50,
        horizon=5000,
        reveal="uninformed",
        env_kwargs={"eps": 0.1},
    )
    results.plot(ax=trial.figure.add_subplot())
    shown = results.final_regret("exp3-set")
    return [
        finding(f"{name} less twice exp3-set", results.final_regret(name) - 2 * shown, least=0)
        for name in ("exp3", "ts-n")
    ]


def _unlearnable(trial: Trial, paper: bool, rate: float) -> list[Finding]:
    horizon, seeds, slack = trial.size((240, 400, 0.3), (2400, 2000, 0.15))
    regrets = _everyone(trial, UNLEARNABLE, seeds, horizon=horizon, paper=paper)
    findings = [
        finding(name, regret / horizon, least=(1 - slack) * rate, most=(1 + slack) * rate)
        for name, regret in regrets.items()
    ]
    options = {"horizon": 20_000, "reveal": "uninformed", "paper": paper}
    shown = trial.compare(UNLEARNABLE, ["exp3-g"], seeds=20, env_kwargs=options)
    regret = shown.final_regret("exp3-g") / 20_000
    findings.append(finding("exp3-g, graphs shown, T = 20,000", regret, most=rate / 4))
    plot_findings(trial.figure.add_subplot(), findings, "Pseudo-regret per round")
    return findings


CLAIMS = [
    Claim(
        "hidden-lower-bound",
        "With the graphs hidden, every learner has regret of at least sqrt(K T)/32.",
        f"{SOURCE}, Theorem 4",
        _lower_bound,
    ),
    Claim(
        "hidden-alpha",
        "Yet with high probability no graph of that construction has alpha above 9.",
        f"{SOURCE}, Lemma 5",
        _small_alpha,
    ),
    Claim(
        "hidden-disclosure",
        "Disclosing the same graphs (K = 50, T = 5,000, eps = 0.1) more than halves the regret.",
        f"{SOURCE}, section 2.2",
        _disclosure,
    ),
    Claim(
        "unlearnable",
        "On two arms with hidden, strongly observable graphs, every learner's regret per round is "
        "1/12; shown the graphs, a learner does far better.",
        f"our simpler form of {SOURCE}, full version, Theorem 15",
        functools.partial(_unlearnable, paper=False, rate=1 / 12),
    ),
    Claim(
        "unlearnable-paper",
        "On the paper's own instance, every learner's regret per round is 1/16.",
        f"{SOURCE}, full version, Theorem 15",
        functools.partial(_unlearnable, paper=True, rate=1 / 16),
    ),
]
