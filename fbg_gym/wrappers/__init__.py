"""Wrappers for single envs. Their batched forms have the same names in ``wrappers.vector``."""

from fbg_gym.wrappers import vector
from fbg_gym.wrappers.single import FlatObservation, RankedArms, RegretReward

__all__ = ["FlatObservation", "RankedArms", "RegretReward", "vector"]
