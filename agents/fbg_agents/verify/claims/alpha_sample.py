"""How long a sweep of AlphaSample takes."""

import math

import numpy as np

from fbg_agents.core.agent import agent_rng
from fbg_agents.engine.task import Task
from fbg_agents.results.plot_style import add_legend, series_style, tidy
from fbg_agents.results.statistics import proportion
from fbg_agents.stochastic import AlphaSample
from fbg_agents.verify.claim import Claim, Finding, Trial, finding
from fbg_gym.arrays import Ints

N_ARMS, DELTA = 256, 0.05
ALPHAS = {"total-order": 1, "random-cliques:count=2": 2, "cliques:count=4": 4}
"""Small enough that every bound lies below K, which no sweep can exceed."""


def _sweeps(agent: AlphaSample, graph: str, count: int) -> tuple[Ints, float]:
    """The length of each sweep, and the least share of U that a round sees in expectation.

    That share is exact: it averages over the uniform choice, on the hidden graph, in each of the
    first 500 rounds.
    """
    options = {"graph": graph, "n_arms": N_ARMS, "horizon": N_ARMS * count}
    game = Task.create("FeedbackGraph-Hidden-v0", options).game
    episode = game.run(0)
    agent.reset(game.problem, agent_rng(0))
    ends = [0]
    share = 1.0
    lacking = np.ones(N_ARMS, bool)
    while len(ends) <= count:
        if episode.t < 500:  # Whole graphs are costly.
            adjacency = episode.graphs.graph(episode.t + 1).to_numpy()
            share = min(share, adjacency[lacking][:, lacking].mean())
        agent.update(episode.play(agent.choose(episode.context()))[0])
        lacking[list(agent.samples)] = False
        if agent.done:
            ends.append(episode.t)
            lacking[:] = True
    return np.diff(ends), share


def _lengths(trial: Trial) -> list[Finding]:
    findings = []
    lines = []
    ax = trial.figure.add_subplot()
    for i, (graph, alpha) in enumerate(ALPHAS.items()):
        lengths, share = _sweeps(
            trial.stand_ins.get("alpha-sample", AlphaSample)(), graph, trial.size(100, 1000)
        )
        mean_bound = 10 * alpha * math.log(N_ARMS)
        tail_bound = 4 * alpha * math.log(N_ARMS / DELTA)
        long = proportion(int(np.sum(lengths > tail_bound)), len(lengths))
        findings += [
            finding(f"{graph}: mean length (Lemma 7)", lengths, most=mean_bound),
            finding(f"{graph}: P(length > {tail_bound:.0f}) (Theorem 12)", long, most=DELTA),
            finding(f"{graph}: least share seen (Lemma 13)", share, least=1 / (2 * alpha)),
        ]
        rounds = np.arange(1, 200)
        tail = (lengths[:, None] >= rounds).mean(axis=0)
        colour = series_style(i)["color"]
        lines += ax.step(rounds, tail, where="post", color=colour, label=f"{graph}, alpha {alpha}")
        ax.plot(rounds, np.minimum(1, N_ARMS * np.exp(-rounds / (4 * alpha))), "--", color=colour)
    ax.set(xscale="log", xlabel=f"Rounds n (K = {N_ARMS}; dashed: Theorem 12)", ylim=(0, 1.35))
    ax.set(ylabel="P(a sweep takes n rounds or more)", yticks=[0, 0.25, 0.5, 0.75, 1])
    add_legend(ax, lines)
    tidy(ax)
    return findings


CLAIMS = [
    Claim(
        "alpha-sample",
        "A sweep of AlphaSample takes at most 10 alpha ln K rounds on average, and at most "
        "4 alpha ln(K/delta) with probability 1 - delta; a round sees 1/(2 alpha) of what is left.",
        "Cohen, Hazan and Koren, Lemmas 7 and 13, Theorem 12",
        _lengths,
    )
]
