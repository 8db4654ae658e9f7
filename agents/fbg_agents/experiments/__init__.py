"""Running agents on problems, and what comes of it."""
