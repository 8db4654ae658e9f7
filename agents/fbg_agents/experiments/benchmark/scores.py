"""The outcome of a benchmark."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from fbg_agents.experiments.benchmark import bootstrap
from fbg_agents.experiments.benchmark.suites import REFERENCE, SUITES
from fbg_agents.experiments.benchmark.tables import Tables, as_text
from fbg_agents.results.results import Results
from fbg_gym.arrays import Floats
from fbg_gym.errors import InputError, unknown
from fbg_gym.io.writing import FilePath

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


class Benchmark:
    """Agents' scores on a suite. Printing it gives the tables.

    A problem's ratio is an agent's mean regret over that of ``ts-n`` on the same seeds. The score
    is the geometric mean of the ratios. Intervals are 95% percentile intervals of a bootstrap over
    seeds, which draws the same seeds for every agent. An entry of several training runs has their
    mean regret, and its interval resamples the runs too.

    Attributes:
        suite: The suite's name.
        labels: The agents, the reference among them.
        groups: The problems of each named part of the suite.
        results: Each problem's :class:`Results`, by its name.
        runs: For each agent, the labels that its training runs have in ``results``.
        refusals: For each agent, the problems that it cannot play, with the reasons.
        skipped: The suite's seeds that were left out because an agent had trained on them.
        complete: Whether all of the suite's other seeds were played.
    """

    def __init__(
        self,
        suite: str,
        results: Mapping[str, Results],
        refusals: Mapping[str, Mapping[str, str]],
        runs: Mapping[str, Sequence[str]] | None = None,
        skipped: Sequence[int] = (),
    ) -> None:
        self.suite = suite
        self.results = results
        self.refusals = refusals
        self.labels = tuple(refusals)
        self.runs = runs or {label: [label] for label in self.labels}
        self.skipped = tuple(skipped)
        self.metric = SUITES[suite].metric
        self.groups = SUITES[suite].groups
        self.complete = all(
            set(range(case.seeds)) <= {*results[case.name].seeds, *skipped}
            for case in SUITES[suite].cases
        )

    def score(self, agent: str, group: str | None = None) -> float:
        """One agent's score. :meth:`summary` has its interval.

        Args:
            agent: Its label.
            group: One of ``groups``, for the score on that part of the suite.

        Raises:
            InputError: The agent cannot play one of the problems, and so has no such score.
        """
        problems = self._problems(group)
        if agent not in self.labels:
            raise unknown("agent", agent, self.labels)
        if refused := [problem for problem in problems if problem in self.refusals[agent]]:
            whole = [name for name in self.groups if self._plays_all(agent, name)]
            raise InputError(
                f"{agent} has no score{f' on {group}' if group else ''}, since it cannot play "
                f"{refused[0]}: {self.refusals[agent][refused[0]]}."
                + (f" It has one with group={' or '.join(map(repr, whole))}." if whole else "")
            )
        return float(bootstrap.geometric_mean(self._ratios(agent, problems))[0])

    def summary(self, *, versus: str = REFERENCE, group: str | None = None) -> pd.DataFrame:
        """By agent, best first: score, low, high, worst, worst_problem and cannot_play.

        An agent without a score has NaN in the numbers, and the reasons in ``cannot_play``.

        Args:
            versus: Divide by this agent's regret instead, which gives paired intervals.
            group: One of ``groups``, for the scores on that part of the suite.
        """
        import pandas as pd

        self.score(versus, group)
        problems = self._problems(group)
        rows = []
        for label in self.labels:
            ratios = self._ratios(label, problems, versus)
            score = bootstrap.estimate(bootstrap.geometric_mean(ratios))
            refused = self.refusals[label]
            reasons = "; ".join(f"{name}: {refused[name]}" for name in problems if name in refused)
            worst = int(np.argmax(ratios[:, 0]))
            worst_problem = None if reasons or label == versus else problems[worst]
            rows.append((*score, ratios[worst, 0], worst_problem, reasons))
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
                self._means[label][problem][0],
                *bootstrap.estimate(self._ratios(label, [problem])[0]),
                self.refusals[label].get(problem, ""),
            )
            for label in self.labels
            for problem, results in self.results.items()
        ]
        names = ["agent", "problem", "seeds", "regret", "ratio", "low", "high", "cannot_play"]
        return pd.DataFrame(rows, columns=names)

    def to_csv(self, path: FilePath) -> None:
        """Write :meth:`to_frame`."""
        from fbg_agents.results.tables import write_csv

        write_csv(self.to_frame(), path)

    def tables(self) -> Tables:
        """All that a report shows, as plain data."""
        return Tables(
            suite=self.suite,
            complete=self.complete,
            skipped=self.skipped,
            agents=self.summary(),
            groups={group: self.summary(group=group) for group in self.groups},
            problems=self.to_frame(),
            n_runs={label: len(runs) for label, runs in self.runs.items()},
            notes={problem: results.notes for problem, results in self.results.items()},
        )

    def plot(self, path: FilePath | None = None) -> Figure:
        """Draw each agent's score with its interval, beside grids of its groups and problems."""
        from fbg_agents.experiments.benchmark.picture import plot_scores

        return plot_scores(self.tables(), path)

    def __repr__(self) -> str:
        return as_text(self.tables())

    def _problems(self, group: str | None) -> list[str]:
        if group is None:
            return list(self.results)
        if not isinstance(group, str) or group not in self.groups:
            raise unknown(f"group of {self.suite}:", group, self.groups)
        return [problem for problem in self.results if problem in self.groups[group]]

    def _plays_all(self, agent: str, group: str) -> bool:
        return not self.refusals[agent].keys() & set(self.groups[group])

    def _ratios(self, agent: str, problems: Sequence[str], versus: str = REFERENCE) -> Floats:
        """By problem and bootstrap sample."""
        means = [self._means[agent][problem] for problem in problems]
        reference = [self._means[versus][problem] for problem in problems]
        return bootstrap.divided(np.array(means), np.array(reference))

    @functools.cached_property
    def _means(self) -> dict[str, dict[str, Floats]]:
        """The bootstrap samples of mean regret, by agent and problem; NaN where it cannot play."""
        weights = bootstrap.seed_weights([results.seeds for results in self.results.values()])
        rng = np.random.default_rng(1)
        means: dict[str, dict[str, Floats]] = {}
        for label in self.labels:
            regrets = [self._final_regrets(label, problem) for problem in self.results]
            factors = bootstrap.run_factors(np.array([r.mean(axis=1) for r in regrets]), rng)
            means[label] = {
                problem: regrets[j].mean(axis=0) @ weights[j] * factors[j]
                for j, problem in enumerate(self.results)
            }
        return means

    def _final_regrets(self, agent: str, problem: str) -> Floats:
        """By training run and seed."""
        results = self.results[problem]
        if problem in self.refusals[agent]:
            return np.full((len(self.runs[agent]), len(results.seeds)), np.nan)
        return np.array([results.metric(self.metric, run)[:, -1] for run in self.runs[agent]])
