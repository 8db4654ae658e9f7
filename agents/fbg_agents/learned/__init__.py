"""Policies learned with Stable-Baselines3, and the simple index that they have to beat.

All but :class:`IndexN` need the ``rl`` extra. Importing this package does not load torch.
"""

import importlib
from typing import TYPE_CHECKING, Any

from fbg_agents.learned.extra import require_rl
from fbg_agents.learned.index import IndexN
from fbg_agents.learned.pretrained import ppo_hidden, ppo_informed

if TYPE_CHECKING:
    from fbg_agents.learned.loading import load
    from fbg_agents.learned.policy import SharedArmPolicy
    from fbg_agents.learned.sb3 import from_sb3
    from fbg_agents.learned.training import train
    from fbg_agents.learned.vec_env import make_vec_env

__all__ = ["IndexN", "SharedArmPolicy", "from_sb3", "load", "make_vec_env", "train"]

NAMES = {"index-n": IndexN, "ppo-hidden": ppo_hidden, "ppo-informed": ppo_informed}

_ON_DEMAND = {
    "SharedArmPolicy": "policy",
    "from_sb3": "sb3",
    "load": "loading",
    "make_vec_env": "vec_env",
    "train": "training",
}


def __getattr__(name: str) -> Any:
    if name not in _ON_DEMAND:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    require_rl("Training" if name == "train" else name)
    return getattr(importlib.import_module(f"{__name__}.{_ON_DEMAND[name]}"), name)
