"""Settings that change the rules of the game."""

ENTRY_POINTS: dict[str, str] = {}
"""For each id ``FeedbackGraph-<name>-v0``, the ``module:Class`` of its env."""
