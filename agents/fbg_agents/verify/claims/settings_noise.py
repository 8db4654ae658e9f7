"""Noisy side observations are worth having, if they are weighted by their noise."""

import math

from fbg_agents.verify.claim import Claim, Finding, Trial, finding
from fbg_agents.verify.claims.settings_common import beats, plot_panels

NOISY, GAUSSIAN = "FeedbackGraph-Noisy-v0", "FeedbackGraph-Gaussian-v0"


def _bounded(trial: Trial) -> list[Finding]:
    seeds = trial.size(16, 200)
    agents = ["exp3-wix", "exp3"]
    grid = trial.compare(NOISY, [*agents, "exp3-set"], seeds=seeds, horizon=5000)
    even = trial.compare(NOISY, agents, seeds=seeds, horizon=5000, env_kwargs={"weights": 0.7})
    plot_panels(trial, {"25 arms, every side weight 0.7": even, "The paper's 5 x 5 grid": grid})
    return [
        beats(even, "exp3-wix", "exp3", 2, "weights 0.7"),
        beats(grid, "exp3-wix", "exp3", 1.4, "grid"),
    ]


def _gaussian(trial: Trial) -> list[Finding]:
    seeds, horizon = trial.size((8, 5000), (30, 20_000))
    probe = trial.compare(GAUSSIAN, ["lp-tracking", "ucb1", "ucb-n"], seeds=seeds, horizon=horizon)
    plot_panels(trial, {"10 arms, of which one reads all the others precisely": probe})
    seeds, horizon = trial.size((3, 10_000), (10, 100_000))
    options = {"sigma": 0.5, "graph": "bandit", "means": [0.1, 0.5, 0.5]}
    alone = trial.compare(
        GAUSSIAN, ["lp-tracking"], seeds=seeds, horizon=horizon, env_kwargs=options
    )
    ratio = alone.final_regret("lp-tracking") / (2 * (2 * 0.5**2 / 0.4) * math.log(horizon))
    return [
        beats(probe, "lp-tracking", "ucb1", 10),
        beats(probe, "lp-tracking", "ucb-n", 5),
        finding("bandit: regret / (c ln T), 8.4 in the limit", ratio, least=1, most=2 * 8.4),
    ]


CLAIMS = [
    Claim(
        "noisy-observations",
        "Exp3-WIX, which weighs noisy side observations, beats Exp3, which drops them.",
        "Kocák, Neu and Valko 2016; the margins are ours",
        _bounded,
    ),
    Claim(
        "gaussian-observations",
        "Tracking the lower bound's program beats UCB1, which drops side observations, and UCB-N, "
        "which trusts them all alike. Its regret is a small multiple of that bound.",
        "Wu, György and Szepesvári 2015; the margins are ours",
        _gaussian,
    ),
]
