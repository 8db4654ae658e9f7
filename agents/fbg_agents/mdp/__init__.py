"""Agents for tabular episodic MDPs with side observations."""

from fbg_agents.mdp.agent import MDPAgent
from fbg_agents.mdp.optimistic import OptimisticVI, PlainOptimisticVI
from fbg_gym.mdp import MDPFeedback, MDPProblem

__all__ = ["MDPAgent", "MDPFeedback", "MDPProblem", "OptimisticVI", "PlainOptimisticVI"]

NAMES = {"optimistic-vi": OptimisticVI, "optimistic-vi-plain": PlainOptimisticVI}
