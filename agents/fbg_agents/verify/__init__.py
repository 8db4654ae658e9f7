"""Theorems, checked by running them: the machinery behind ``fbg verify``."""
