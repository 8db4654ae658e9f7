"""Feedback graphs."""

from fbg_gym.graphs.graph import FeedbackGraph

__all__ = ["FeedbackGraph"]
