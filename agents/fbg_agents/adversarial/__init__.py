"""Algorithms whose guarantees hold for any sequence of losses."""

from collections.abc import Callable

from fbg_agents.adversarial.best_of_both_worlds import BestOfBothWorlds
from fbg_agents.adversarial.elp import ELP
from fbg_agents.adversarial.elp_p import ELPP
from fbg_agents.adversarial.exp3 import Exp3
from fbg_agents.adversarial.exp3_dom import Exp3DOM
from fbg_agents.adversarial.exp3_g import Exp3G
from fbg_agents.adversarial.exp3_g_fractional import Exp3GFractional
from fbg_agents.adversarial.exp3_ix import Exp3IX
from fbg_agents.adversarial.exp3_res import Exp3Res
from fbg_agents.adversarial.exp3_set import Exp3SET
from fbg_agents.adversarial.expban import ExpBan
from fbg_agents.adversarial.hedge import Hedge
from fbg_agents.adversarial.q_ftrl import QFTRL
from fbg_agents.adversarial.tsallis_inf import TsallisINF
from fbg_agents.core.agent import Agent

__all__ = [
    "ELP",
    "ELPP",
    "QFTRL",
    "BestOfBothWorlds",
    "Exp3",
    "Exp3DOM",
    "Exp3G",
    "Exp3GFractional",
    "Exp3IX",
    "Exp3Res",
    "Exp3SET",
    "ExpBan",
    "Hedge",
    "TsallisINF",
]

NAMES: dict[str, Callable[..., Agent]] = {
    "hedge": Hedge,
    "exp3": Exp3,
    "exp3-set": Exp3SET,
    "expban": ExpBan,
    "elp": ELP,
    "elp-p": ELPP,
    "exp3-dom": Exp3DOM,
    "exp3-g": Exp3G,
    "exp3-g-fractional": Exp3GFractional,
    "exp3-ix": Exp3IX,
    "exp3-res": Exp3Res,
    "tsallis-inf": TsallisINF,
    "q-ftrl": QFTRL,
    "best-of-both-worlds": BestOfBothWorlds,
}
