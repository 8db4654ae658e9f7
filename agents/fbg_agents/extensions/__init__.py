"""Algorithms for the settings beyond the standard one."""

from collections.abc import Callable

from fbg_agents.core.agent import Agent
from fbg_agents.extensions.bias_gated import BiasGatedUCB
from fbg_agents.extensions.changing_means import DiscountedTSN, SlidingUCBN
from fbg_agents.extensions.exp3_probabilistic import Exp3Probabilistic
from fbg_agents.extensions.exp3_wix import Exp3WIX
from fbg_agents.extensions.lp_tracking import LPTracking
from fbg_agents.extensions.mini_batch import MiniBatch
from fbg_agents.extensions.probabilistic_tracking import ProbabilisticTracking
from fbg_agents.extensions.sleeping import AUERN, UCBSLG
from fbg_agents.extensions.switching_cover import SwitchingCover
from fbg_agents.extensions.switching_star import SwitchingStar

__all__ = [
    "AUERN",
    "UCBSLG",
    "BiasGatedUCB",
    "DiscountedTSN",
    "Exp3Probabilistic",
    "Exp3WIX",
    "LPTracking",
    "MiniBatch",
    "ProbabilisticTracking",
    "SlidingUCBN",
    "SwitchingCover",
    "SwitchingStar",
]

NAMES: dict[str, Callable[..., Agent]] = {
    "mini-batch": MiniBatch,
    "switching-star": SwitchingStar,
    "switching-cover": SwitchingCover,
    "exp3-wix": Exp3WIX,
    "lp-tracking": LPTracking,
    "exp3-probabilistic": Exp3Probabilistic,
    "probabilistic-tracking": ProbabilisticTracking,
    "auer-n": AUERN,
    "ucb-slg": UCBSLG,
    "bias-gated-ucb": BiasGatedUCB,
    "discounted-ts-n": DiscountedTSN,
    "sliding-ucb-n": SlidingUCBN,
}
