"""Switching costs: the domination number takes the place of K."""

import numpy as np

from fbg_agents.core.bounds import Instance
from fbg_agents.engine.task import Task
from fbg_agents.extensions import MiniBatch, SwitchingCover
from fbg_agents.verify.claim import Claim, Finding, Trial, finding
from fbg_agents.verify.claims.settings_common import beats, plot_panels
from fbg_gym.graphs import FeedbackGraph

SWITCHING, WALK = "FeedbackGraph-Switching-v0", "FeedbackGraph-MultiScaleWalk-v0"
N_ARMS = 100


def _switching(trial: Trial) -> list[Finding]:
    seeds, horizon = trial.size((6, 50_000), (30, 200_000))
    arms = np.arange(N_ARMS)
    agents = ["switching-cover", "mini-batch", "exp3-set"]
    stars = {"graph": FeedbackGraph.from_edges(N_ARMS, arms % 2, arms), "horizon": horizon}
    two = trial.compare(SWITCHING, agents, seeds=seeds, **stars)
    one = trial.compare(
        WALK,
        [*agents, "switching-star"],
        seeds=seeds,
        graph=f"star:{N_ARMS}",
        horizon=horizon,
        env_kwargs={"eps": 0.2},
    )
    plot_panels(
        trial,
        {
            f"A star of {N_ARMS} arms, multi-scale walk with eps = 0.2": one,
            f"Two stars of {N_ARMS // 2} arms, Bernoulli losses with gap 0.2": two,
        },
    )
    findings = [
        beats(one, "switching-star", "exp3-set", 2, "one star"),
        beats(one, "switching-star", "mini-batch", 1.5, "one star"),
        beats(two, "switching-cover", "exp3-set", 2, "two stars"),
        beats(two, "switching-cover", "mini-batch", 1.5, "two stars"),
        beats(two, "mini-batch", "exp3-set", 1.25, "two stars"),
    ]
    instance = Instance(Task.create(SWITCHING, stars).game)
    for name, agent in ("switching-cover", SwitchingCover()), ("mini-batch", MiniBatch()):
        bound = agent.guarantee(instance)
        assert not isinstance(bound, str)
        most = bound.curve(np.array([horizon], float))[0]
        findings.append(finding(f"two stars: {name}", two.final_regret(name), most=most))
    return findings


CLAIMS = [
    Claim(
        "switching-costs",
        "When a switch costs 1, exploring through a dominating set beats both Exp3-SET, which "
        "ignores the cost, and Exp3 in batches, which ignores the graph.",
        "Arora, Marinov and Mohri 2019; the margins are ours",
        _switching,
    )
]
