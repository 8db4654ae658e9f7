"""The suites. Their problems and seeds never change: a change gets a new name."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from fbg_gym.arrays import Floats

REFERENCE = "ts-n"
"""Each problem's regret is divided by this agent's."""


class Case(NamedTuple):
    """A problem of a suite, which is played on the seeds 0 .. ``seeds`` - 1."""

    name: str
    env: str
    seeds: int
    options: Mapping[str, Any] = {}


class Suite(NamedTuple):
    """Problems, and how they are scored.

    Attributes:
        metric: The metric of ``compare`` that scores a run.
        groups: The problems of each named part of the suite, which has a score of its own.
        groups_first: Whether reports lead with the groups, since one problem can decide the order
            of the whole scores.
    """

    metric: str
    cases: tuple[Case, ...]
    groups: Mapping[str, tuple[str, ...]]
    groups_first: bool = False


def _case(name: str, env: str, seeds: int, **options: Any) -> Case:
    return Case(name, f"FeedbackGraph-{env}-v0", seeds, options)


def _late_bloomer() -> Floats:
    """Nine arms lose 1/2. The other loses 1 for 600 rounds, and then 0."""
    table = np.full((3000, 10), 0.5)
    table[:, 0] = np.arange(3000) < 600
    return table


def _doubling_swaps() -> Floats:
    """Eight arms lose 0.6. Two take turns to lose 0.1 or 0.9, swapping at rounds 2, 4, 8..."""
    table = np.full((4095, 10), 0.6)
    odd = np.repeat(np.arange(12) % 2, 2 ** np.arange(12))
    table[:, 3] = np.where(odd, 0.1, 0.9)
    table[:, 7] = np.where(odd, 0.9, 0.1)
    return table


def _tides() -> Floats:
    """Each of 20 arms follows a triangular wave of 2,000 rounds, a twentieth behind the last."""
    phase = (np.arange(4000)[:, None] - 100 * np.arange(20)) % 2000
    table: Floats = np.abs(phase - 1000) / 1000
    return table


_CLIQUES = "cliques:20,count=4"
_BANDIT = "bandit:10"
SUITES = {
    "iid-v1": Suite(
        "regret",
        (
            _case("meta-hidden", "MetaHidden", 2000),
            _case("meta-hidden-50", "MetaHidden", 500, n_arms=50),
            _case("hidden", "Hidden", 1000),
            _case("long-bandit", "Hidden", 500, graph="bandit", horizon=20_000),
            _case("meta-star", "MetaStar", 2000),
            _case("meta-star-50", "MetaStar", 500, n_arms=50),
            _case("barabasi-albert", "Informed", 1000, graph="barabasi-albert:20", horizon=300),
            _case("karate", "Informed", 200, graph="karate", horizon=10_000),
            _case(
                "cliques",
                "Informed",
                300,
                graph=_CLIQUES,
                losses="bernoulli:gap=0.1,base=0.6",
                horizon=5000,
            ),
            _case(
                "rare-losses",
                "Hidden",
                400,
                graph=_BANDIT,
                losses="bernoulli:gap=0.04,base=0.05",
                horizon=5000,
            ),
            _case(
                "rare-rewards",
                "Hidden",
                300,
                graph=_BANDIT,
                losses="bernoulli:gap=0.04,base=0.99",
                horizon=10_000,
            ),
        ),
        groups={
            "ten-arms": (
                "meta-hidden",
                "hidden",
                "long-bandit",
                "meta-star",
                "rare-losses",
                "rare-rewards",
            ),
            "hidden": (
                "meta-hidden",
                "meta-hidden-50",
                "hidden",
                "long-bandit",
                "rare-losses",
                "rare-rewards",
            ),
            "informed": ("meta-star", "meta-star-50", "barabasi-albert", "karate", "cliques"),
        },
    ),
    "robust-v1": Suite(
        "dynamic-regret",
        (
            _case("few-changes", "Hidden", 200, losses="piecewise:segments=3", horizon=6000),
            _case(
                "many-changes",
                "Informed",
                100,
                graph=_CLIQUES,
                losses="piecewise:segments=12",
                horizon=6000,
            ),
            _case("late-bloomer", "MetaHidden", 100, losses=_late_bloomer()),
            _case("doubling-swaps", "Uninformed", 100, graph="cycle:10", losses=_doubling_swaps()),
            _case("tides", "Informed", 100, graph=_CLIQUES, losses=_tides()),
            _case("loopless-clique", "LooplessClique", 300, horizon=3000),
            _case("revealing-action", "RevealingAction", 300, horizon=3000),
            _case("apple-tasting", "AppleTasting", 300, horizon=3000),
            _case("pricing", "Pricing", 200, horizon=3000),
            _case("masked-best", "HiddenLowerBound", 200, eps=0.1, horizon=3000),
        ),
        groups={
            "changing": ("few-changes", "many-changes", "late-bloomer", "doubling-swaps", "tides"),
            "no-self-loops": ("loopless-clique", "revealing-action", "apple-tasting"),
            "dependent-graphs": ("pricing", "masked-best"),
        },
        groups_first=True,
    ),
}
