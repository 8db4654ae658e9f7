"""Checks on the arrays that users give as losses and means."""

from typing import Any

import numpy as np

from fbg_gym.arrays import Floats
from fbg_gym.errors import InputError


def unit_array(what: str, values: Any, axes: tuple[str, ...]) -> Floats:
    """Copy ``values`` into a non-empty array of numbers in [0, 1].

    Args:
        what: The subject of an error message, such as ``"The means"``.
        values: Anything that NumPy reads as an array.
        axes: The name of each axis. Arms are counted from 0 and all else from 1.
    """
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
    valid = (array >= 0) & (array <= 1)
    if not valid.all():
        at = np.unravel_index(np.argmin(valid), array.shape)
        place = ", ".join(f"{axis} {i + (axis != 'arm')}" for axis, i in zip(axes, at, strict=True))
        fix = "Fill in or drop missing values." if np.isnan(array[at]) else "Rescale them."
        raise InputError(f"{what} must lie in [0, 1], got {array[at]:g} at {place}. {fix}")
    return array
