"""Agents for tabular episodic MDPs with side observations."""

import functools
from collections.abc import Callable
from typing import Any

from fbg_agents.mdp.agent import MDPAgent
from fbg_agents.mdp.optimistic import OptimisticVI, PlainOptimisticVI
from fbg_gym.mdp import MDPFeedback, MDPProblem

__all__ = ["MDPAgent", "MDPFeedback", "MDPProblem", "OptimisticVI", "PlainOptimisticVI"]


def _played(agent: Callable[..., MDPAgent]) -> Callable[..., Any]:
    @functools.wraps(agent, updated=())
    def build(**options: Any) -> Any:
        from fbg_agents.mdp.player import MDPPlayer

        return MDPPlayer(agent(**options))

    return build


NAMES = {"optimistic-vi": _played(OptimisticVI), "optimistic-vi-plain": _played(PlainOptimisticVI)}
