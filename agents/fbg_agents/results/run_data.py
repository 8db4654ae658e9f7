"""The numbers of a comparison, from which its tables, plots and files are made."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from fbg_agents.engine.task import Run
from fbg_agents.results.problem import axes_in, more_is_better
from fbg_agents.results.summary import Summary, summarise
from fbg_gym.arrays import Floats, Ints
from fbg_gym.errors import InputError, unknown

REGRET = "regret"
Spread = Literal["interval", "quantiles", "runs", "none"]
"""What a plot shows around each mean."""
Measured = Mapping[str, Mapping[str, NDArray[Any]]]
"""Arrays by metric and then by agent. The first axis of each is the seeds."""


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class RunData:
    """The fields of :class:`~fbg_agents.Results`, which describes them, with simple look-ups."""

    labels: tuple[str, ...]
    seeds: tuple[int, ...]
    checkpoints: Ints
    regret: Floats
    regret_kind: str
    notes: tuple[str, ...]
    problem: Mapping[str, Any]
    measured: Measured = field(default_factory=dict)

    def by_agent(self, metric: str) -> Mapping[str, NDArray[Any]]:
        """The metric's array for each agent that has it."""
        if metric == REGRET:
            return dict(zip(self.labels, self.regret, strict=True))
        if not isinstance(metric, str) or metric not in self.measured:
            error = unknown("metric", metric, [REGRET, *self.measured])
            raise InputError(f"{error} Others are recorded only if asked for, with metrics=.")
        return self.measured[metric]

    def values_of(self, metric: str, label: str) -> NDArray[Any]:
        """The metric's array for one agent."""
        by_agent = self.by_agent(metric)
        if label not in self.labels:
            raise unknown("agent", label, self.labels)
        if label not in by_agent:
            having = ", ".join(by_agent)
            raise InputError(f"{label} has no metric {metric!r}; only {having} gave it.")
        return by_agent[label]

    def axes(self, metric: str) -> tuple[str, ...]:
        """What the metric's axes run over, after the seeds."""
        return axes_in(self.problem, metric)

    def kind(self, metric: str, versus: str | None = None) -> str:
        """What tables call the metric, or its difference from the agent ``versus``."""
        kind = self.regret_kind if metric == REGRET else metric
        return kind if versus is None else f"{kind} minus that of {versus}"

    def finals(self, metric: str) -> dict[str, NDArray[Any]]:
        """For each agent whose ``metric`` ends in one number, that number by seed."""
        pairs = self.by_agent(metric).items()
        found = {label: final_values(values, self.axes(metric)) for label, values in pairs}
        return {label: values for label, values in found.items() if values is not None}

    def summaries(self, metric: str = REGRET, versus: str | None = None) -> dict[str, Summary]:
        """Each agent's line of the summary table."""
        finals = self.finals(metric)
        if not finals:
            raise not_one_number(metric)
        directions = [more_is_better(self.problem, metric)] * len(finals)
        if versus is None:
            others = {name: self.finals(name) for name in self.measured if metric == REGRET}
            beside = [{name: of[a] for name, of in others.items() if a in of} for a in finals]
            lines = summarise(list(finals.values()), beside, more_is_better=directions)
        else:
            baseline = final_values(self.values_of(metric, versus), self.axes(metric))
            if baseline is None:
                raise not_one_number(metric)
            differences = [values.astype(float) - baseline for values in finals.values()]
            tested = [label != versus for label in finals]
            lines = summarise(differences, tested=tested, more_is_better=directions)
        return dict(zip(finals, lines, strict=True))


def final_values(values: NDArray[Any], axes: Sequence[str]) -> NDArray[Any] | None:
    """Each seed's last value, if the metric is one number or a curve of them."""
    if values.ndim == 2 and tuple(axes) == ("t",):
        return values[:, -1]
    return values if values.ndim == 1 else None


def not_one_number(metric: str) -> InputError:
    """The error for a table of a metric that has several numbers at the end of a run."""
    return InputError(
        f"This needs one number per run, and {metric!r} has several. Results.metric, to_frame and "
        "plot give them all."
    )


def gathered(runs: Mapping[str, Sequence[Run]]) -> Measured:
    """The metrics of each agent's runs, stacked by seed. What a run lacks is NaN."""
    measured: dict[str, dict[str, NDArray[Any]]] = {}
    for label, played in runs.items():
        for name in dict.fromkeys(name for run in played for name in run.metrics):
            parts = [run.metrics.get(name) for run in played]
            measured.setdefault(name, {})[label] = _stacked(parts)
    return measured


def _stacked(parts: Sequence[Any]) -> NDArray[Any]:
    shapes = {np.shape(part) for part in parts if part is not None}
    if len(shapes) == 1 and all(part is not None for part in parts):
        return np.array(parts)
    rank = max(map(len, shapes))  # An agent's own metric may depend on the instance.
    largest = np.max([shape + (1,) * (rank - len(shape)) for shape in shapes], axis=0)
    stacked = np.full((len(parts), *largest.astype(int)), np.nan)
    for i, part in enumerate(parts):
        if part is not None:
            shape = np.shape(part) + (1,) * (rank - np.ndim(part))
            stacked[i][tuple(slice(size) for size in shape)] = np.reshape(part, shape)
    return stacked
