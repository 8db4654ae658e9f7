"""Settings that change the rules of the game."""

from fbg_gym.settings.independence import EffectiveIndependence, effective_independence_number

__all__ = ["EffectiveIndependence", "effective_independence_number"]
