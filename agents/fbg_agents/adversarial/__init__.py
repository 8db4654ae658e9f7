"""Algorithms whose guarantees hold for any sequence of losses."""

from collections.abc import Callable

from fbg_agents.adversarial.exp3 import Exp3
from fbg_agents.adversarial.exp3_g import Exp3G
from fbg_agents.adversarial.exp3_g_fractional import Exp3GFractional
from fbg_agents.adversarial.exp3_set import Exp3SET
from fbg_agents.adversarial.hedge import Hedge
from fbg_agents.agent import Agent

__all__ = ["Exp3", "Exp3G", "Exp3GFractional", "Exp3SET", "Hedge"]

NAMES: dict[str, Callable[..., Agent]] = {
    "hedge": Hedge,
    "exp3": Exp3,
    "exp3-set": Exp3SET,
    "exp3-g": Exp3G,
    "exp3-g-fractional": Exp3GFractional,
}
