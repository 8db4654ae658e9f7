"""Checks what a user's policy returns, and turns it into weights over the actions."""

from typing import Any

import numpy as np

from fbg_gym.arrays import Flags, Floats
from fbg_gym.errors import InputError

OUTPUTS = ("action", "probabilities", "logits")
_SUM_TOLERANCE = 0.01
"""Wide enough for half precision."""


def as_weights(found: Any, output: str, count: int, n_actions: int) -> Floats:
    """Each action's probability, up to a factor, for each of ``count`` observations."""
    values = _numbers(found, output)
    if output == "action" and values.shape == (count, 1):
        values = values[:, 0]
    if values.shape != (wanted := (count,) if output == "action" else (count, n_actions)):
        other = {
            (count, n_actions): " Pass output='logits' or output='probabilities' for these.",
            (count,): " Pass output='action' for these.",
        }
        raise InputError(
            f"The policy returned the shape {values.shape} for a batch of {count} observations, "
            f"but output={output!r} takes {wanted}.{other.get(values.shape, '')}"
        )
    if output == "action":
        weights: Floats = (values[:, None] == np.arange(n_actions)).astype(np.float64)
        _require(
            weights.sum(axis=1) == 1, values, f"an action is an integer from 0 to {n_actions - 1}"
        )
        return weights
    if output == "probabilities":
        hint = "; for logits, pass output='logits'"
        _require(values >= 0, values, f"a probability lies in [0, 1]{hint}")
        sums = values.sum(axis=1)
        _require(
            abs(sums - 1) <= _SUM_TOLERANCE, sums, f"probabilities sum to 1{hint}", "a sum of "
        )
        return values
    greatest = values.max(axis=1, keepdims=True)
    _require(np.isfinite(greatest), greatest, "a logit is finite, or -inf for some of the actions")
    relative: Floats = np.exp(values - greatest)
    return relative


def _numbers(found: Any, output: str) -> Floats:
    try:
        # A tuple is several results, as from CleanRL's get_action_and_value.
        values = None if isinstance(found, tuple) else np.asarray(found)
    except ValueError:
        values = None
    if values is None or values.dtype.kind not in "iuf":
        got = found.dtype if isinstance(found, np.ndarray) else type(found).__name__
        raise InputError(
            f"The policy returned {got}, but output={output!r} takes one array of numbers. Wrap it "
            "in a function that returns only that."
        )
    return values.astype(np.float64)


def _require(valid: Flags, values: Floats, rule: str, what: str = "") -> None:
    if not valid.all():
        raise InputError(f"The policy returned {what}{values[~valid][0]:g}, but {rule}.")
