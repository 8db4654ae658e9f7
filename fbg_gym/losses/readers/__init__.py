"""Read losses, valuations and bids from a file or a DataFrame."""

from fbg_gym.losses.readers._bids import read_bids, read_valuations
from fbg_gym.losses.readers._losses import read_table

__all__ = ["read_bids", "read_table", "read_valuations"]
