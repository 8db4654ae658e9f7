"""The Python functions that users give as losses, graphs or an adversary."""

from fbg_gym.callables.calls import Calls, UserFunction
from fbg_gym.callables.inspection import check_arguments, globals_of, name_of

__all__ = ["Calls", "UserFunction", "check_arguments", "globals_of", "name_of"]
