"""Loss processes. Losses are float32 values, in [0, 1] unless a process says otherwise."""

from fbg_gym.losses.adversaries import Adaptive, Oblivious
from fbg_gym.losses.normal import Normal
from fbg_gym.losses.piecewise import Piecewise
from fbg_gym.losses.readers import read_bids, read_table, read_valuations
from fbg_gym.losses.stochastic import Bernoulli, Beta, Correlated
from fbg_gym.losses.table import Table

__all__ = [
    "Adaptive",
    "Bernoulli",
    "Beta",
    "Correlated",
    "Normal",
    "Oblivious",
    "Piecewise",
    "Table",
    "read_bids",
    "read_table",
    "read_valuations",
]
