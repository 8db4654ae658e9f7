"""Whether an agent makes the decisions of a reference that is fed the same history."""

from fbg_agents.teaching.reference_checks.reference import Reference

__all__ = ["Reference"]
