"""Whether the ``rl`` extra is installed, found out without loading torch."""

import importlib.util

from fbg_gym.errors import missing_extra


def has_rl() -> bool:
    """Whether torch and Stable-Baselines3 can be imported."""
    try:
        return all(importlib.util.find_spec(name) for name in ("torch", "stable_baselines3"))
    except ImportError:
        return False


def require_rl(feature: str) -> None:
    """Refuse ``feature``, with the command that installs the extra, if it is missing."""
    if not has_rl():
        raise missing_extra(feature, "rl")
