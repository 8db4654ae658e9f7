"""Results as long data frames."""

from typing import Any

import numpy as np
import pandas as pd

from fbg_agents.results.problem import arm_names
from fbg_agents.results.run_data import REGRET, RunData

_TAKEN = ("agent", "seed", "t", "arm", "entry", "regret_kind")


def as_frame(results: RunData, metric: str) -> pd.DataFrame:
    """See :meth:`Results.to_frame`."""
    return pd.concat(
        [_frame(results, metric, label) for label in results.by_agent(metric)], ignore_index=True
    )


def _frame(results: RunData, metric: str, label: str) -> pd.DataFrame:
    values = results.by_agent(metric)[label]
    axes = results.axes(metric)
    levels: dict[str, Any] = {"agent": [label], "seed": results.seeds}
    for axis, size in zip(axes, values.shape[1:], strict=False):
        levels["t" if axis == "round" else axis] = _places(results, axis, size)
    if rest := values.shape[1 + len(axes) :]:
        levels["entry"] = range(np.prod(rest))
    frame = pd.MultiIndex.from_product(list(levels.values()), names=list(levels)).to_frame(False)
    columns: dict[str, Any] = {_column(metric): values.ravel()}
    if metric == REGRET:
        columns["regret_kind"] = results.regret_kind
        for name, by_agent in results.measured.items():
            if results.axes(name) == ("t",) and label in by_agent and by_agent[label].ndim == 2:
                columns[_column(name)] = by_agent[label].ravel()
    return frame.assign(**columns)


def _places(results: RunData, axis: str, size: int) -> Any:
    if axis == "t":
        return results.checkpoints
    return range(1, size + 1) if axis == "round" else arm_names(results.problem, size)


def _column(metric: str) -> str:
    return f"metric.{metric}" if metric in (*_TAKEN, "self") else metric
