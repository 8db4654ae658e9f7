"""A claim is a statement, and an experiment whose findings bear it out or not."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from fbg_agents.core import registry
from fbg_agents.experiments.comparison import compare
from fbg_agents.results.results import Results
from fbg_agents.results.statistics import Estimate, student

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Size = TypeVar("Size")


class Finding(NamedTuple):
    """A measured value with its 95% interval, and the range that the claim allows for it."""

    what: str
    value: float
    low: float
    high: float
    least: float
    most: float

    @property
    def passed(self) -> bool:
        """Whether the whole interval lies in the allowed range."""
        return self.least <= self.low and self.high <= self.most


def finding(
    what: str,
    measured: ArrayLike | Estimate,
    *,
    least: float = -math.inf,
    most: float = math.inf,
) -> Finding:
    """A finding from independent samples of a mean, from an estimate, or from one exact number."""
    if not isinstance(measured, Estimate):
        values = np.asarray(measured, float)
        measured = student(values) if values.ndim else Estimate(values, values, values)
    value, low, high = map(float, measured)
    return Finding(what, value, low, high, float(least), float(most))


@dataclass
class Trial:
    """What an experiment is given.

    Attributes:
        quick: Use few seeds and short horizons.
        figure: An empty figure to draw on.
        workers: The cores to use.
        stand_ins: Agent classes to use in place of named ones, to see that a check can fail.
    """

    quick: bool
    figure: Figure
    workers: int | None = None
    stand_ins: Mapping[str, Callable[..., Any]] = field(default_factory=dict)

    def size(self, quick: Size, full: Size) -> Size:
        """The first in the quick form, else the second."""
        return quick if self.quick else full

    def agent(self, name: str, **options: Any) -> Any:
        """The agent under test."""
        return self.stand_ins.get(name, registry.factories()[name])(**options)

    def compare(self, env: str, agents: Any, **options: Any) -> Results:
        """:func:`fbg_agents.compare`, quietly, with any stand-ins for the names in a list."""
        if isinstance(agents, list):
            agents = [{a: self.agent(a)} if a in list(self.stand_ins) else a for a in agents]
        return compare(env, agents, workers=self.workers, progress=False, **options)


class Claim(NamedTuple):
    """An entry of ``fbg verify``."""

    name: str
    """Lower case with hyphens. It names the figure's file too."""
    statement: str
    source: str
    check: Callable[[Trial], list[Finding]]
