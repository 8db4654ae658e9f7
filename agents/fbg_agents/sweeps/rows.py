"""The lines of a sweep's tables."""

from typing import Any, NamedTuple

from fbg_agents.results.run_data import REGRET
from fbg_agents.results.summary import Summary
from fbg_agents.sweeps.folder import StoredAgent, StoredCell


class Missing(NamedTuple):
    """Runs that the experiment asks for and its folder lacks."""

    problem: str
    agent: str
    seeds: tuple[int, ...]
    reason: str


class Row(NamedTuple):
    """An agent's final regret or other metric on a cell, or its difference from ``versus``."""

    cell: StoredCell
    agent: StoredAgent
    line: Summary
    versus: str | None
    metric: str = REGRET


def kind_of(row: Row) -> str:
    """What the row's mean is a mean of."""
    kind = row.cell["regret_kind"] if row.metric == REGRET else row.metric
    return kind + (f" minus that of {row.versus}" if row.versus else "")


def record_of(row: Row) -> dict[str, Any]:
    """The row's numbers, by the names of their columns."""
    return row.line.record(kind_of(row), paired=row.versus is not None)
