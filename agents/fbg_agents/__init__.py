"""Algorithms for online learning with feedback graphs, and the means to compare them."""

import importlib
from typing import TYPE_CHECKING, Any

from fbg_agents import (
    adversarial,
    contextual,
    extensions,
    identification,
    learned,
    mdp,
    ops,
    stochastic,
    theory,
)
from fbg_agents.core.agent import Agent
from fbg_agents.core.compiling import jit
from fbg_agents.core.needs import Needs
from fbg_agents.core.registry import names
from fbg_agents.core.registry import register as _register
from fbg_agents.experiments.benchmark.running import bench
from fbg_agents.experiments.comparison import compare
from fbg_agents.experiments.histories import collect
from fbg_agents.experiments.make_policy import make
from fbg_agents.experiments.online import Learner, online
from fbg_agents.experiments.tuning import tune
from fbg_agents.learned.scoring.from_policy import from_policy
from fbg_agents.results.paper import paper_table
from fbg_agents.results.results import Results
from fbg_agents.results.tuned import Tuning
from fbg_agents.stochastic import AlphaSample
from fbg_gym.records import Context, Feedback, Problem

if TYPE_CHECKING:
    from fbg_agents.learned import from_sb3
    from fbg_agents.sweeps import Sweep, load_results, run_experiment
    from fbg_agents.teaching import check_agent, record

__all__ = [
    "Agent",
    "AlphaSample",
    "Context",
    "Feedback",
    "Learner",
    "Needs",
    "Problem",
    "Results",
    "Sweep",
    "Tuning",
    "adversarial",
    "bench",
    "check_agent",
    "collect",
    "compare",
    "contextual",
    "extensions",
    "from_policy",
    "from_sb3",
    "identification",
    "jit",
    "learned",
    "load_results",
    "make",
    "mdp",
    "names",
    "online",
    "ops",
    "paper_table",
    "record",
    "run_experiment",
    "stochastic",
    "theory",
    "tune",
]

_FAMILIES = adversarial, contextual, extensions, identification, learned, mdp, stochastic
_register(*(family.NAMES for family in _FAMILIES))

_ON_DEMAND = {
    "from_sb3": "learned",
    "check_agent": "teaching",
    "record": "teaching",
    "load_results": "sweeps",
    "run_experiment": "sweeps",
    "Sweep": "sweeps",
}


def __getattr__(name: str) -> Any:
    if name not in _ON_DEMAND:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = importlib.import_module(f"{__name__}.{_ON_DEMAND[name]}")
    try:
        return getattr(module, name)
    except ImportError:  # Without its extra, it fails when called, and `import *` still works.
        return lambda *args, **kwargs: getattr(module, name)(*args, **kwargs)
