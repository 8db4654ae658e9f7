"""The check of a list of means."""

from numpy.typing import ArrayLike

from fbg_gym.arrays import Floats
from fbg_gym.losses.checks import finite_array


def checked_means(means: ArrayLike) -> Floats:
    """``means`` as a new array of one finite number per arm."""
    return finite_array("The means", means, ("arm",))
