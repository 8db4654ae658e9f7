"""The claims. Each module here lists its own in ``CLAIMS``."""
