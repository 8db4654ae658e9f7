"""Loss processes."""
