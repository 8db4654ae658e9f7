"""Print the table of docs/settings/probabilistic.md: ten rules on four probabilistic graphs."""

import argparse
from typing import Any

import numpy as np

import fbg_agents
from fbg_agents.extensions import Exp3Probabilistic
from fbg_gym.arrays import Floats
from fbg_gym.graphs import ProbabilisticGraph
from fbg_gym.losses import Bernoulli, Table
from fbg_gym.records import Feedback, Problem

HORIZON = 10_000


@fbg_agents.jit
class OwnLoss(Exp3Probabilistic):
    """Drops the side observations."""

    def reset(self, problem: Problem, rng: np.random.Generator) -> None:
        super().reset(problem, rng)
        self.edges.G *= np.eye(problem.n_arms)

    def update(self, feedback: Feedback) -> None:
        own = feedback.arms == feedback.arm
        super().update(Feedback(feedback.t, feedback.arm, feedback.arms[own], feedback.losses[own]))


class Support(Exp3Probabilistic):
    """Takes every possible edge for a sure one."""

    def reset(self, problem: Problem, rng: np.random.Generator) -> None:
        super().reset(problem, rng)
        self.edges.G[:] = self.edges.G > 0


def even(k: int, side: float = 0.25) -> Floats:
    return np.where(np.eye(k, dtype=bool), 1.0, side)


def digits() -> Table:
    """The errors of six nearest-centroid classifiers, each of which sees one row of pixels."""
    from sklearn.datasets import load_digits

    data, errors = load_digits(), []
    for row in (0, 1, 3, 5, 6, 7):
        pixels = data.images[:, row]
        centres = np.array([pixels[data.target == digit].mean(axis=0) for digit in range(10)])
        errors.append(((pixels[:, None] - centres) ** 2).sum(axis=2).argmin(axis=1) != data.target)
    return Table(np.array(errors, float).T, order="iid")


def problems() -> dict[str, tuple[Floats, Any]]:
    means = [0.5] * 9 + [0.3]
    skew = even(10, 0.05)
    hub = 0.02 * np.eye(10)
    skew[:9, 9], hub[0] = 0.9, 0.5
    return {
        "Even": (even(10), Bernoulli(means)),
        "Skew": (skew, Bernoulli(means)),
        "Hub": (hub, Bernoulli([0.7, *means[1:]])),
        "Digits": (even(6), digits()),
    }


RULES: dict[str, Any] = {
    "Own loss only": OwnLoss(explore=False),
    "Possible edges taken as sure": Support(explore=False),
    "`exp3-probabilistic:explore=false`": "exp3-probabilistic:explore=false",
    "`exp3-probabilistic:explore=true`": "exp3-probabilistic:explore=true",
    "`exp3-probabilistic`, G unknown": "exp3-probabilistic",
    "`ucb-n`": "ucb-n",
    "`ts-n`": "ts-n",
    "`probabilistic-tracking`": "probabilistic-tracking",
    "`probabilistic-tracking:c=16`": "probabilistic-tracking:c=16",
    "`probabilistic-tracking`, G unknown": "probabilistic-tracking",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=40)
    seeds = parser.parse_args().seeds
    cases = problems()
    print("| Rule |", " | ".join(cases), "|\n" + "|---" * (len(cases) + 1) + "|")
    for label, agent in RULES.items():
        cells = []
        for matrix, losses in cases.values():
            graph = ProbabilisticGraph(matrix, known="unknown" not in label)
            options = {"graph": graph, "losses": losses, "horizon": HORIZON}
            results = fbg_agents.compare(
                "probabilistic", {"it": agent}, seeds=seeds, workers=1, env_kwargs=options
            )
            regret = results.final_regret("it")
            cells.append(f"{regret.mean():,.0f} ({regret.std(ddof=1):,.0f})")
        print(f"| {label} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
