"""Learned policies, their training, and the simple indices that they have to beat.

``scoring`` turns models into agents, ``training`` runs ``fbg train``, and ``generalist`` is our
own policy. The modules beside them serve more than one of these: recipes, vector envs and files.

The indices and the generalist need no torch. The rest needs the ``rl`` extra, which importing this
package does not load.
"""

import importlib
from typing import TYPE_CHECKING, Any

from fbg_agents.learned.generalist.agent import Generalist
from fbg_agents.learned.index import HorizonIndexN, IndexN, TrackingIndexN
from fbg_agents.learned.optional_imports import require_rl
from fbg_agents.learned.pretrained import ppo_hidden, ppo_informed

if TYPE_CHECKING:
    from fbg_agents.learned.generalist.evolution import train_generalist
    from fbg_agents.learned.policy import SharedArmPolicy
    from fbg_agents.learned.recipes import recipe
    from fbg_agents.learned.saved_models import load
    from fbg_agents.learned.scoring.from_sb3 import from_sb3
    from fbg_agents.learned.training.callback import RegretCallback
    from fbg_agents.learned.training.sb3_trainer import train
    from fbg_agents.learned.vec_env import make_vec_env

__all__ = [
    "Generalist",
    "HorizonIndexN",
    "IndexN",
    "RegretCallback",
    "SharedArmPolicy",
    "TrackingIndexN",
    "from_sb3",
    "load",
    "make_vec_env",
    "recipe",
    "train",
    "train_generalist",
]

NAMES = {
    "index-n": IndexN,
    "horizon-index-n": HorizonIndexN,
    "tracking-index-n": TrackingIndexN,
    "generalist": Generalist,
    "ppo-hidden": ppo_hidden,
    "ppo-informed": ppo_informed,
}

_ON_DEMAND = {
    "RegretCallback": "training.callback",
    "SharedArmPolicy": "policy",
    "from_sb3": "scoring.from_sb3",
    "load": "saved_models",
    "make_vec_env": "vec_env",
    "recipe": "recipes",
    "train": "training.sb3_trainer",
    "train_generalist": "generalist.evolution",
}


def __getattr__(name: str) -> Any:
    if name not in _ON_DEMAND:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if name != "train_generalist":
        require_rl("Training" if name == "train" else name)
    return getattr(importlib.import_module(f"{__name__}.{_ON_DEMAND[name]}"), name)
