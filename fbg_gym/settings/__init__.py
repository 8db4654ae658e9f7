"""Settings that change the rules of the game."""

from fbg_gym.settings.independence import EffectiveIndependence, effective_independence_number

__all__ = ["EffectiveIndependence", "effective_independence_number"]

ENTRY_POINTS: dict[str, str] = {
    "Switching": "fbg_gym.settings.switching:Switching",
    "MultiScaleWalk": "fbg_gym.settings.switching:MultiScaleWalk",
    "Noisy": "fbg_gym.settings.noisy:Noisy",
    "Gaussian": "fbg_gym.settings.gaussian:Gaussian",
    "Sleeping": "fbg_gym.settings.sleeping:Sleeping",
    "DependentSleeping": "fbg_gym.settings.sleeping:DependentSleeping",
    "DependentTrap": "fbg_gym.settings.dependent:DependentTrap",
    "Combinations": "fbg_gym.settings.base_arms:Combinations",
    "Routing": "fbg_gym.settings.routing:Routing",
}
"""For each id ``FeedbackGraph-<name>-v0``, the ``module:Class`` of its env."""
