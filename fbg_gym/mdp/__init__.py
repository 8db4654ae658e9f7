"""Tabular episodic MDPs with side observations of transitions."""

from fbg_gym.mdp.model import TabularMDP
from fbg_gym.mdp.records import MDPFeedback, MDPProblem

__all__ = ["MDPFeedback", "MDPProblem", "TabularMDP"]
