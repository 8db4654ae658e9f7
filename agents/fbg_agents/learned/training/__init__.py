"""Training runs that can stop and resume, and what they report."""
