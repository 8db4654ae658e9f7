"""Which of the options of ``reset`` are ours."""

import difflib
from collections.abc import Collection, Mapping
from typing import Any

from fbg_gym.errors import InputError

PARTS = "graph", "losses"
"""What one episode can have of its own."""
_SHARED_OPTIONS = *PARTS, "loss", "means", "adversary", "instance", "instance_seed", "n_arms"


def chosen_parts(
    options: Any, allowed: Collection[str] = PARTS, env_options: Collection[str] = ()
) -> dict[str, Any]:
    """The ``allowed`` keys of reset's ``options``.

    A key that is, or is nearly, one of ``env_options`` is refused, as it would not be obeyed. Other
    keys are left to the libraries that pass them, such as Minari.
    """
    if options is None:
        return {}
    if not isinstance(options, Mapping):
        raise InputError(f"The options of reset must be a dict, got {options!r}.")
    ours = [*_SHARED_OPTIONS, "horizon", "reveal", "slots", *env_options]
    for key, value in options.items():
        if key in allowed or value is None:
            continue
        if difflib.get_close_matches(str(key).lower(), ours, cutoff=0.85):
            raise InputError(f"reset cannot set {key!r}. {_advice(key, allowed)}")
    return {key: options[key] for key in allowed if options.get(key) is not None}


def _advice(key: Any, allowed: Collection[str]) -> str:
    if str(key).lower().startswith("mean") and "losses" in allowed:
        return "For one episode's means, pass options={'losses': fbg_gym.losses.Bernoulli(means)}."
    if not allowed:
        return "This problem takes its options in gymnasium.make only."
    return f"It takes {' and '.join(map(repr, allowed))}; other options go to gymnasium.make."
