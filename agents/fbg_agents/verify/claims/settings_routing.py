"""The routing benchmark of Buccapatnam, Liu, Eryilmaz and Shroff."""

import dataclasses

import numpy as np

from fbg_agents.verify.claim import Claim, Finding, Trial, finding
from fbg_agents.verify.claims.settings_common import beats, plot_panels

ROUNDS = (10**4, 10**5, 10**6)
PUBLISHED = {"ucb1": (3400, 6850, 9650), "ucb-n": (2000, 3950, 5850)}
"""Read by eye from the paper's figures, in units of delay."""
LONGEST_PATH = 5


def _routing(trial: Trial) -> list[Finding]:
    results = trial.compare(
        "FeedbackGraph-Routing-v0",
        list(PUBLISHED),
        seeds=trial.size(12, 50),
        horizon=ROUNDS[-1],
        checkpoints=[*ROUNDS, *np.linspace(1000, ROUNDS[-1], 200).astype(int).tolist()],
    )
    kind = "pseudo-regret, in units of delay"
    results = dataclasses.replace(results, regret=LONGEST_PATH * results.regret, regret_kind=kind)
    (ax,) = plot_panels(trial, {"13 paths over 12 links; crosses: the paper's values": results})
    findings = [beats(results, "ucb-n", "ucb1", 1.5)]
    for name, values in PUBLISHED.items():
        ax.plot(ROUNDS, values, "x", ms=9, mew=2, clip_on=False, color="black")
        for t, value in zip(ROUNDS, values, strict=True):
            ours = results.curves(name)[:, results.checkpoints.searchsorted(t)]
            findings.append(
                finding(f"{name}, t = {t:,}", ours, least=0.95 * value, most=1.05 * value)
            )
    return findings


CLAIMS = [
    Claim(
        "routing",
        "On the paper's network, UCB1 over the paths and UCB-N over the links come within 5% of "
        "its figures.",
        "Buccapatnam, Liu, Eryilmaz and Shroff 2018, Figures 5 and 6",
        _routing,
    )
]
