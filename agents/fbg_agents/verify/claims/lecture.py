"""The claims of Mohri's lecture."""

import math
from typing import Any

import gymnasium as gym
import numpy as np

from fbg_agents import theory
from fbg_agents.results.plot_style import COLOURS, tidy
from fbg_agents.verify.claim import Claim, Finding, Trial, finding
from fbg_agents.verify.scaling import exponent, plot_findings, plot_scaling
from fbg_gym.arrays import Floats
from fbg_gym.graphs import FeedbackGraph, as_graph, independence_number, mas_number
from fbg_gym.losses import Bernoulli, Piecewise

SOURCE = "Mohri's lecture"
UNINFORMED = "FeedbackGraph-Uninformed-v0"


def _exposure(graph: FeedbackGraph, p: Floats) -> float:
    return float(np.sum(p / (p @ graph.to_numpy())))


def _q_and_mas(trial: Trial) -> list[Finding]:
    rng = np.random.default_rng(0)
    points = []
    for _ in range(trial.size(150, 3000)):
        graph = FeedbackGraph(rng.random((10, 10)) < rng.random())
        p = np.exp(rng.normal(0, rng.uniform(0, 8), 10))
        points.append((mas_number(graph, time_limit=math.inf).lower, _exposure(graph, p / p.sum())))
    mas, q = np.transpose(points)
    ax = trial.figure.add_subplot()
    ax.plot(mas + rng.uniform(-0.15, 0.15, len(mas)), q, ".", ms=3, color=COLOURS[0])
    ax.plot([1, 10], [1, 10], "--", color=COLOURS[3], label="Q = mas")
    ax.set(xlabel="mas of a random directed graph on 10 arms", ylabel="Q at a random distribution")
    ax.legend(frameon=False)
    tidy(ax)
    steep = 100.0 ** np.arange(10)
    tight = _exposure(as_graph("total-order:10"), steep / steep.sum()) / 10
    return [
        finding(f"largest Q/mas on {len(q):,} random graphs", np.max(q / mas), most=1 + 1e-12),
        finding("Q/mas on a total order, at its worst", tight, least=0.99, most=1 + 1e-12),
    ]


def _exp3_set_bound(trial: Trial, graphs: list[str], directed: bool) -> list[Finding]:
    horizon = trial.size(5_000, 20_000)
    findings = []
    for text in graphs:
        graph = as_graph(text)
        k = graph.n_arms
        invariant = mas_number if directed else independence_number
        size = invariant(graph, time_limit=math.inf).upper
        means = np.where(np.arange(k) == 7, 0.3, 0.6)
        shifting = Piecewise([np.roll(means, 3), means], changes=[horizon // 4])
        for name, losses in (("one good arm", Bernoulli(means)), ("a change", shifting)):
            results = trial.compare(
                UNINFORMED,
                {"exp3-set": trial.agent("exp3-set", mas=size)},
                seeds=trial.size(150, 1000),  # After a change, rare runs are very bad.
                graph=graph,
                losses=losses,
                horizon=horizon,
            )
            bound = math.sqrt(2 * size * horizon * math.log(k))
            findings.append(
                finding(f"{text}, {name}", results.final_regret("exp3-set"), most=bound)
            )
    plot_findings(trial.figure.add_subplot(), findings, f"Pseudo-regret at T = {horizon:,}")
    return findings


def _exp3_set_directed(trial: Trial) -> list[Finding]:
    graphs = ["star:20", "total-order:20", "erdos-renyi:20,p=0.5,seed=0"]
    return _exp3_set_bound(trial, graphs, directed=True)


def _exp3_set_undirected(trial: Trial) -> list[Finding]:
    return _exp3_set_bound(trial, ["cliques:20,count=4", "cycle:20", "karate"], directed=False)


def _exp3_set_scaling(trial: Trial) -> list[Finding]:
    alphas = [1, 2, 4, 8, 16]
    horizon = trial.size(30_000, 200_000)
    regrets = [
        trial.compare(
            UNINFORMED,
            ["exp3-set"],
            seeds=trial.size(8, 40),
            graph=f"cliques:32,count={alpha}",
            losses="bernoulli:gap=0.4",
            horizon=horizon,
        ).final_regret("exp3-set")
        for alpha in alphas
    ]
    series = {f"exp3-set, K = 32, T = {horizon:,}": regrets}
    plot_scaling(trial.figure.add_subplot(), "alpha", alphas, series)
    return [finding("exponent of alpha, K = 32", exponent(alphas, regrets), least=0.4, most=0.6)]


def _ucb_n_bound(trial: Trial) -> list[Finding]:
    horizon = trial.size(20_000, 200_000)
    findings = []
    for graph in ("complete:20", "cliques:20,count=4", "grid:20", "bandit:20"):
        options: dict[str, Any] = {
            "graph": graph,
            "losses": "bernoulli:gap=0.3,base=0.6",
            "horizon": horizon,
        }
        seeds = trial.size(8, 40)
        bound = theory.guarantee("ucb-n", gym.make(UNINFORMED, **options), seeds=seeds)
        assert isinstance(bound, theory.Bound)
        regret = trial.compare(UNINFORMED, ["ucb-n"], seeds=seeds, **options).final_regret("ucb-n")
        findings.append(finding(graph, regret, most=bound.curve(np.array([horizon]))[0]))
    plot_findings(trial.figure.add_subplot(), findings, f"Pseudo-regret at T = {horizon:,}")
    return findings


CLAIMS = [
    Claim("q-mas", "Q is at most mas, and can come arbitrarily close.", SOURCE, _q_and_mas),
    Claim(
        "exp3-set-directed",
        "On directed graphs, Exp3-SET's regret is at most sqrt(2 mas T ln K).",
        SOURCE,
        _exp3_set_directed,
    ),
    Claim(
        "exp3-set-undirected",
        "On undirected graphs, Exp3-SET's regret is at most sqrt(2 alpha T ln K).",
        SOURCE,
        _exp3_set_undirected,
    ),
    Claim(
        "exp3-set-alpha",
        "At fixed K, Exp3-SET's regret grows like sqrt(alpha).",
        SOURCE,
        _exp3_set_scaling,
    ),
    Claim(
        "ucb-n-cliques", "UCB-N's regret is within its clique-cover bound.", SOURCE, _ucb_n_bound
    ),
]
