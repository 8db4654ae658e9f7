"""One policy."""
