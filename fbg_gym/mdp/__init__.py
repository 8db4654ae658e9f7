"""Tabular episodic MDPs with side observations of transitions."""

ENTRY_POINTS: dict[str, str] = {}
"""For each id ``FeedbackGraph-<name>-v0``, the ``module:Class`` of its env."""
