"""The operations that the built-in algorithms are made of, for your own to be as fast.

Each works in plain Python and in a :func:`fbg_agents.jit` class, and creates no array in a round.
"""

from fbg_agents.ops.choices import argmin, draw
from fbg_agents.ops.confidence import ConfidenceBounds
from fbg_agents.ops.exponential_weights import ExponentialWeights
from fbg_agents.ops.streams import coin, draw_below, draw_betas, new_stream

__all__ = [
    "ConfidenceBounds",
    "ExponentialWeights",
    "argmin",
    "coin",
    "draw",
    "draw_below",
    "draw_betas",
    "new_stream",
]
