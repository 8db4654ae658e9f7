"""The outcome of a benchmark."""

from __future__ import annotations

import functools
import math
from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from fbg_agents.experiments.benchmark.suites import REFERENCE, SUITES
from fbg_agents.results.results import Results
from fbg_agents.results.types import PathLike
from fbg_gym.arrays import Floats
from fbg_gym.errors import InputError, unknown

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

RESAMPLES = 2000


class Benchmark:
    """Agents' scores on a suite. Printing it gives the tables.

    A problem's ratio is an agent's mean regret over that of ``ts-n`` on the same seeds. The score
    is the geometric mean of the ratios. Intervals are 95% percentile intervals of a bootstrap over
    seeds, which draws the same seeds for every agent.

    Attributes:
        suite: The suite's name.
        labels: The agents, the reference among them.
        results: Each problem's :class:`Results`, by its name.
        refusals: For each agent, the problems that it cannot play, with the reasons.
        complete: Whether all of the suite's seeds were played.
    """

    def __init__(
        self, suite: str, results: Mapping[str, Results], refusals: Mapping[str, Mapping[str, str]]
    ) -> None:
        self.suite, self.results, self.refusals = suite, results, refusals
        self.labels = tuple(refusals)
        self.metric, cases = SUITES[suite]
        self.complete = all(len(results[case.name].seeds) == case.seeds for case in cases)

    def score(self, agent: str) -> float:
        """One agent's score. :meth:`summary` has its interval.

        Raises:
            InputError: The agent cannot play every problem, and so has no score.
        """
        if agent not in self.labels:
            raise unknown("agent", agent, self.labels)
        for problem, reason in self.refusals[agent].items():
            raise InputError(f"{agent} has no score, since it cannot play {problem}: {reason}.")
        return float(_geometric_mean(self._ratios[self.labels.index(agent)])[0])

    def summary(self, *, versus: str = REFERENCE) -> pd.DataFrame:
        """By agent, best first: score, low, high, worst, worst_problem and cannot_play.

        An agent without a score has NaN in the numbers, and the reasons in ``cannot_play``.

        Args:
            versus: Divide by this agent's regret instead, which gives paired intervals.
        """
        import pandas as pd

        self.score(versus)
        rows, problems = [], list(self.results)
        relative = _divided(self._means, self._means[self.labels.index(versus)])
        for label, ratios in zip(self.labels, relative, strict=True):
            worst, refused = int(np.argmax(ratios[:, 0])), self.refusals[label]
            reasons = "; ".join(f"{problem}: {reason}" for problem, reason in refused.items())
            at = None if refused or label == versus else problems[worst]
            rows.append((*_estimate(_geometric_mean(ratios)), ratios[worst, 0], at, reasons))
        columns = ["score", "low", "high", "worst", "worst_problem", "cannot_play"]
        frame = pd.DataFrame(rows, pd.Index(self.labels, name="agent"), columns)
        return frame.sort_values("score", kind="stable")

    def to_frame(self) -> pd.DataFrame:
        """One row per agent and problem: seeds, mean regret, ratio, low, high and cannot_play."""
        import pandas as pd

        rows = [
            (
                label,
                problem,
                len(results.seeds),
                self._means[i, j, 0],
                *_estimate(self._ratios[i, j]),
                self.refusals[label].get(problem, ""),
            )
            for i, label in enumerate(self.labels)
            for j, (problem, results) in enumerate(self.results.items())
        ]
        names = ["agent", "problem", "seeds", "regret", "ratio", "low", "high", "cannot_play"]
        return pd.DataFrame(rows, columns=names)

    def to_csv(self, path: PathLike) -> None:
        """Write :meth:`to_frame`."""
        from fbg_agents.results.tables import write_csv

        write_csv(self.to_frame(), path)

    def plot(self, path: PathLike | None = None) -> Figure:
        """Draw each agent's score with its interval, beside a grid of its ratios by problem."""
        from fbg_agents.experiments.benchmark.picture import plot_scores

        return plot_scores(self, path)

    def __repr__(self) -> str:
        from fbg_agents.experiments.benchmark.tables import as_text

        return as_text(self)

    @functools.cached_property
    def _means(self) -> Floats:
        """Mean regret by agent, problem and sample. Sample 0 is the seeds as they were played.

        A seed gives related instances in different problems, so it is drawn for all at once. The
        seeds are resampled in blocks, which end where some problem's seeds do.
        """
        rng, counts = np.random.default_rng(0), [len(r.seeds) for r in self.results.values()]
        sizes = np.diff([0, *sorted(set(counts))])
        drawn = np.hstack([rng.multinomial(n, np.full(n, 1 / n), RESAMPLES) for n in sizes])
        times = np.vstack([np.ones(max(counts)), drawn])
        means = np.full((len(self.labels), len(counts), len(times)), np.nan)
        for j, (results, n) in enumerate(zip(self.results.values(), counts, strict=True)):
            for label in results.labels:
                regret = results.metric(self.metric, label)[:, -1]
                means[self.labels.index(label), j] = times[:, :n] @ regret / n
        return means

    @property
    def _ratios(self) -> Floats:
        return _divided(self._means, self._means[self.labels.index(REFERENCE)])


def _divided(means: Floats, reference: Floats) -> Floats:
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(means == reference, 1.0, means / reference)


def _geometric_mean(ratios: Floats) -> Floats:
    with np.errstate(divide="ignore", invalid="ignore"):
        mean: Floats = np.exp(np.log(ratios).mean(axis=0))
    return mean


def _estimate(samples: Floats) -> tuple[float, float, float]:
    if math.isnan(samples[0]):
        return math.nan, math.nan, math.nan
    low, high = np.nanquantile(samples[1:], [0.025, 0.975], method="nearest")
    return float(samples[0]), float(low), float(high)
