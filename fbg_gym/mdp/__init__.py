"""Tabular episodic MDPs with side observations of transitions."""

from fbg_gym.mdp.model import TabularMDP
from fbg_gym.mdp.records import MDPFeedback, MDPProblem

__all__ = ["MDPFeedback", "MDPProblem", "TabularMDP"]

ENTRY_POINTS: dict[str, str] = {
    "Inventory": "fbg_gym.mdp.inventory:Inventory",
    "TabularMDP": "fbg_gym.mdp.tabular:TabularMDPEnv",
}
"""For each id ``FeedbackGraph-<name>-v0``, the ``module:Class`` of its env."""
