"""What is awake, or what is revealed, can depend on the losses."""

from fbg_agents.verify.claim import Claim, Finding, Trial, finding
from fbg_agents.verify.claims.settings_common import beats, plot_panels


def _sleeping(trial: Trial) -> list[Finding]:
    seeds, horizon = trial.size((10, 10_000), (100, 20_000))
    free, tied = (
        trial.compare(f"FeedbackGraph-{name}-v0", agents, seeds=seeds, horizon=horizon)
        for name, agents in (
            ("Sleeping", ["auer-n", "ucb-slg", "ucb-n"]),
            ("DependentSleeping", ["auer-n", "ucb-slg"]),
        )
    )
    plot_panels(
        trial, {"10 arms, each awake half the time": free, "Means that depend on the set": tied}
    )
    pooled = tied.final_regret("auer-n") / horizon
    return [
        beats(free, "auer-n", "ucb-n", 10, "independent"),
        beats(free, "auer-n", "ucb-slg", 10, "independent"),
        beats(tied, "ucb-slg", "auer-n", 100, "dependent"),
        finding("dependent: auer-n's regret per round", pooled, least=0.19, most=0.21),
    ]


def _trap(trial: Trial) -> list[Finding]:
    seeds, horizon = trial.size((10, 20_000), (50, 100_000))
    results = trial.compare(
        "FeedbackGraph-DependentTrap-v0",
        ["bias-gated-ucb", "ucb1", "ucb-n"],
        seeds=seeds,
        horizon=horizon,
    )
    (ax,) = plot_panels(trial, {"10 arms; the best is revealed only when it loses": results})
    ax.set_yscale("log")
    ax.set_ylim(10, 5 * horizon)
    trusting = results.final_regret("ucb-n") / horizon
    return [
        finding("ucb-n's regret per round; the gap is 0.2", trusting, least=0.1),
        beats(results, "bias-gated-ucb", "ucb1"),
    ]


CLAIMS = [
    Claim(
        "sleeping-experts",
        "AUER-N beats UCB-N, which ignores who is awake. If the losses depend on who is awake, "
        "AUER-N has linear regret, while UCB-SLG learns.",
        "Cortes, DeSalvo, Gentile, Mohri and Yang 2019; the instances are ours",
        _sleeping,
    ),
    Claim(
        "dependent-graphs",
        "If graphs depend on the losses, trusting every side observation gives linear regret, and "
        "trusting the reliable edges beats trusting none.",
        "the setting of Cortes, DeSalvo, Gentile, Mohri and Zhang 2020; our instance and rule",
        _trap,
    ),
]
