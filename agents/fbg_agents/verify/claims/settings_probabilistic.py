"""Side observations that come only by chance are worth having, and worth paying for."""

import numpy as np

from fbg_agents.verify.claim import Claim, Finding, Trial, finding
from fbg_agents.verify.claims.settings_common import beats, plot_panels
from fbg_gym.losses import Bernoulli

ENV, HORIZON = "FeedbackGraph-Probabilistic-v0", 10_000
EXP3, TRACKING = "exp3-probabilistic", "probabilistic-tracking"


def _probabilistic(trial: Trial) -> list[Finding]:
    seeds = trial.size(12, 100)
    even = trial.compare(ENV, [EXP3, "exp3"], seeds=seeds, horizon=HORIZON)
    blind = trial.compare(
        ENV, [EXP3, "exp3"], seeds=seeds, horizon=HORIZON, env_kwargs={"known": False}
    )
    G = 0.02 * np.eye(10)
    G[0] = 0.5
    options = {"graph": G, "losses": Bernoulli([0.7, *[0.5] * 8, 0.3]), "horizon": HORIZON}
    agents = [TRACKING, EXP3, "ucb-n"]
    hub = trial.compare(ENV, agents, seeds=trial.size(5, 20), env_kwargs=options)
    plot_panels(
        trial,
        {"Every side edge has probability 0.25": even, "Only the worst arm reveals much": hub},
    )
    plain = 2 * np.sqrt((10 + 4 * HORIZON) * np.log(10))  # M = 1 / 0.25.
    exploring = 3 * np.log(10) ** (1 / 3) * HORIZON ** (2 / 3)  # f = 2.
    return [
        finding(f"even: {EXP3}", even.final_regret(EXP3), most=plain),
        beats(even, EXP3, "exp3", 3, "even"),
        beats(blind, EXP3, "exp3", 3, "even, G unknown"),
        finding(f"hub: {EXP3}", hub.final_regret(EXP3), most=exploring),
        beats(hub, TRACKING, "ucb-n", 3, "hub"),
    ]


CLAIMS = [
    Claim(
        "probabilistic-graphs",
        "Exponential weights that divide by an arm's chance of being revealed keep their bounds, "
        "and beat Exp3 even if those chances are unknown. Tracking pays for a revealing arm, and "
        "beats UCB-N.",
        "our derivation, and Li, Chen, Wen and Leung 2020; the margins are ours",
        _probabilistic,
    ),
]
