"""Algorithms for contextual bandits with feedback graphs."""

from collections.abc import Callable

from fbg_agents.contextual.linear import LinTSN, LinUCBN
from fbg_agents.contextual.ridge import Ridge
from fbg_agents.contextual.solver import exploration
from fbg_agents.contextual.squarecb import SquareCB, SquareCBG
from fbg_agents.contextual.uninformed import SquareCBUG
from fbg_agents.core.agent import Agent

__all__ = ["LinTSN", "LinUCBN", "Ridge", "SquareCB", "SquareCBG", "SquareCBUG", "exploration"]

NAMES: dict[str, Callable[..., Agent]] = {
    "squarecb": SquareCB,
    "squarecb-g": SquareCBG,
    "squarecb-ug": SquareCBUG,
    "lin-ucb-n": LinUCBN,
    "lin-ts-n": LinTSN,
}
