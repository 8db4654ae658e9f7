"""Checks on the arrays that users give as losses and means."""

from typing import Any

import numpy as np

from fbg_gym.arrays import Flags, Floats
from fbg_gym.errors import InputError

LARGEST_LOSS = float(np.finfo(np.float32).max)
_FILL_IN = "Fill in or drop missing values."


def unit_array(what: str, values: Any, axes: tuple[str, ...], fix: str = "Rescale them.") -> Floats:
    """Copy ``values`` into a non-empty array of numbers in [0, 1].

    Args:
        what: The subject of an error message, such as ``"The means"``.
        values: Anything that NumPy reads as an array.
        axes: The name of each axis. Arms are counted from 0 and all else from 1.
        fix: The advice for a number outside the range.
    """
    array = _float_array(what, values, axes)
    if not (array.min() >= 0 and array.max() <= 1):
        value, place = _first_invalid(array, (array >= 0) & (array <= 1), axes)
        fix = _FILL_IN if np.isnan(value) else fix
        raise InputError(f"{what} must lie in [0, 1], got {value:g} at {place}. {fix}")
    return array


def finite_array(what: str, values: Any, axes: tuple[str, ...]) -> Floats:
    """As :func:`unit_array`, for any numbers that float32 can hold."""
    array = _float_array(what, values, axes)
    valid = np.abs(array) <= LARGEST_LOSS
    if not valid.all():
        value, place = _first_invalid(array, valid, axes)
        fix = _FILL_IN if np.isnan(value) else "Losses have float32 precision; clip them."
        raise InputError(f"{what} must be finite, got {value:g} at {place}. {fix}")
    return array


def _float_array(what: str, values: Any, axes: tuple[str, ...]) -> Floats:
    wanted = " x ".join(f"{axis}s" for axis in axes)
    try:
        if getattr(getattr(values, "dtype", None), "kind", "") == "c":
            raise TypeError("these are complex.")
        array = np.array(values, np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise InputError(f"{what} must be an array of numbers ({wanted}): {error}") from None
    if hasattr(values, "filled"):  # A masked cell is missing, whatever lies under the mask.
        array[np.ma.getmaskarray(values)] = np.nan
    if array.ndim != len(axes) or array.size == 0:
        raise InputError(
            f"{what} must be a non-empty {len(axes)}-D array ({wanted}), got shape {array.shape}."
        )
    return array


def _first_invalid(array: Floats, valid: Flags, axes: tuple[str, ...]) -> tuple[float, str]:
    """The first value that is not valid, and its place in words."""
    at = np.unravel_index(np.argmin(valid), array.shape)
    place = ", ".join(f"{axis} {i + (axis != 'arm')}" for axis, i in zip(axes, at, strict=True))
    return float(array[at]), place
