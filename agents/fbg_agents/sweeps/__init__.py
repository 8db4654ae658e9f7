"""Experiments at scale: problems x grids x agents x seeds, in a folder that survives a crash."""

from fbg_agents.sweeps.load_results import load_results
from fbg_agents.sweeps.running import run_experiment
from fbg_agents.sweeps.sweep import Sweep, load_sweep

__all__ = ["Sweep", "load_results", "load_sweep", "run_experiment"]
