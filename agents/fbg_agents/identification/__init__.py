"""Algorithms that identify the best arm with a given confidence."""

from collections.abc import Callable

from fbg_agents.core.agent import Agent
from fbg_agents.identification.elimination import DominatingElimination
from fbg_agents.identification.tas_fg import TaSFG

__all__ = ["DominatingElimination", "TaSFG"]

NAMES: dict[str, Callable[..., Agent]] = {
    "tas-fg": TaSFG,
    "dominating-elimination": DominatingElimination,
}
