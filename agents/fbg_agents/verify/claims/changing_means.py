"""Forgetting pays where the means change."""

from fbg_agents.results.plot_style import COLOURS
from fbg_agents.verify.claim import Claim, Finding, Trial, finding

SEGMENTS = 5
HORIZON = 20_000
METRIC = "dynamic-regret"
PARENTS = {
    "discounted-ts-n": "ts-n",
    "sliding-ucb-n": "ucb-n:c=0.6",  # The same radius, so that only the window differs.
    f"exp3-set:share={(SEGMENTS - 1) / HORIZON:g}": "exp3-set",
}


def _changing_means(trial: Trial) -> list[Finding]:
    trial.figure.set_size_inches(10, 3.4)
    axes = trial.figure.subplots(1, len(PARENTS), sharey=True)
    findings = []
    for ax, (agent, parent) in zip(axes, PARENTS.items(), strict=True):
        results = trial.compare(
            "FeedbackGraph-Uninformed-v0",
            [parent, agent],
            seeds=trial.size(60, 300),
            graph="cliques:20,count=4",
            losses=f"piecewise:segments={SEGMENTS}",
            horizon=HORIZON,
            metrics=[METRIC],
        )
        results.plot(ax=ax, metric=METRIC, title="", colors={parent: COLOURS[1], agent: COLOURS[0]})
        ax.locator_params(axis="x", nbins=5)
        ax.label_outer()
        ours, theirs = (results.metric(METRIC, name)[:, -1] for name in (agent, parent))
        findings.append(finding(f"{parent} less 2 x {agent}", theirs - 2 * ours, least=0))
    return findings


CLAIMS = [
    Claim(
        "changing-means",
        "Where the means change four times, discounting, a sliding window and a fixed share each "
        "more than halve their stationary parent's dynamic regret.",
        "our experiment",
        _changing_means,
    )
]
