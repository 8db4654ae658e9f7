"""Checks of the arrays that describe an MDP or a policy."""

import os
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fbg_gym.arrays import Floats
from fbg_gym.errors import InputError
from fbg_gym.limits import check_table_size


def as_numbers(name: str, value: Any) -> Floats:
    """A new float array from an array, nested lists or the path of a ``.npy`` file."""
    if isinstance(value, str | os.PathLike):
        value = _load(name, os.fspath(value))
    try:
        array = np.asarray(value)
    except ValueError:
        raise InputError(f"{name} has rows of different lengths.") from None
    if array.dtype.kind not in "biuf":
        raise InputError(f"{name} must be an array of numbers, got {type(value).__name__}.")
    check_table_size(name, array.size)
    return np.array(array, np.float64, order="C")


def check_unit(name: str, array: Floats, fix: str = "") -> None:
    """Refuse the first entry that is NaN or outside [0, 1]."""
    inside = (array >= 0) & (array <= 1)
    if not inside.all():
        at = np.argwhere(~inside)[0].tolist()
        raise InputError(f"{name}{at} is {array[tuple(at)]:g}, but must lie in [0, 1].{fix}")


def as_distributions(name: str, array: Floats, fix: str = "") -> Floats:
    """Return ``array``, freed of rounding errors, if its last axis holds probabilities."""
    check_unit(name, array)
    totals = array.sum(axis=-1, keepdims=True)
    wrong = np.abs(totals - 1) > 1e-5
    if wrong.any():
        at = np.argwhere(wrong)[0].tolist()
        raise InputError(
            f"{name}{at[:-1] or ''} sums to {totals[tuple(at)]:g}, but probabilities must sum "
            f"to 1.{fix}"
        )
    distributions: Floats = array / totals
    return distributions


def as_policy(name: str, policy: Any, shape: tuple[int, int, int]) -> NDArray[Any]:
    """A new H x S table of actions, or H x S x A table of their probabilities."""
    table = as_numbers(name, policy)
    if table.shape == shape:
        return as_distributions(name, table)
    if table.shape != shape[:2]:
        raise InputError(
            f"{name} has shape {table.shape}. Give an action for each step and state, in shape "
            f"{shape[:2]}, or the probabilities of the actions, in shape {shape}."
        )
    valid = (table >= 0) & (table < shape[2]) & (table == np.floor(table))
    if not valid.all():
        step, state = np.argwhere(~valid)[0]
        raise InputError(
            f"{name} has the action {table[step, state]:g} at step {step} in state {state}; "
            f"actions are integers from 0 to {shape[2] - 1}."
        )
    return table.astype(np.int64)


def as_chances(policy: NDArray[Any], n_actions: int) -> Floats:
    """The H x S x A probabilities of a policy that :func:`as_policy` has returned."""
    if policy.ndim == 3:
        return policy
    return np.asarray(policy[:, :, None] == np.arange(n_actions), np.float64)


def _load(name: str, path: str) -> Any:
    try:
        return np.lib.format.open_memmap(path, mode="r")  # The size is checked before it is read.
    except (OSError, ValueError, EOFError) as error:
        reason = getattr(error, "strerror", None) or "it is not a .npy file of numbers"
        raise InputError(
            f"Cannot read {name} from {path!r}: {reason}. Give an array, or a file written by "
            "numpy.save."
        ) from None
