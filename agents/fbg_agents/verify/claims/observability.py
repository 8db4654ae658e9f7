"""The three classes of graph, and their three rates."""

from fbg_agents.verify.claim import Claim, Finding, Trial, finding
from fbg_agents.verify.scaling import exponent, plot_scaling

CASES = {  # Exp3.G refuses an unobservable graph, so a learner that tries stands in for it.
    "strongly observable": ("IndependentSetLowerBound", "exp3-g", 1 / 2),
    "weakly observable": ("WeakLowerBound", "exp3-g", 2 / 3),
    "unobservable": ("Unobservable", "ts-n", 1.0),
}


def _exponents(trial: Trial) -> list[Finding]:
    horizons = trial.size([2_000, 10_000, 50_000], [1_000, 10_000, 100_000, 1_000_000])
    findings, series = [], {}
    for kind, (env, agent, rate) in CASES.items():
        regrets = series[f"{kind} ({agent})"] = [
            trial.compare(env, [agent], seeds=trial.size(24, 60), horizon=t).final_regret(agent)
            for t in horizons
        ]
        slope = exponent(horizons, regrets)
        findings.append(finding(f"exponent, {kind}", slope, least=rate - 0.07, most=rate + 0.07))
    plot_scaling(
        trial.figure.add_subplot(), "Horizon T, each with its own instance", horizons, series
    )
    return findings


CLAIMS = [
    Claim(
        "observability",
        "On instances tuned to each horizon, regret grows like T^(1/2), T^(2/3) or T, as the graph "
        "is strongly observable, weakly observable or unobservable.",
        "Alon, Cesa-Bianchi, Dekel and Koren 2015",
        _exponents,
    )
]
