"""Algorithms for the settings beyond the standard one."""

from collections.abc import Callable

from fbg_agents.agent import Agent

NAMES: dict[str, Callable[..., Agent]] = {}
