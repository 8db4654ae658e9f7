"""Gymnasium envs for online learning with feedback graphs. Importing this registers the ids."""

from fbg_gym import graphs, losses, mdp
from fbg_gym.envs.registry import env_ids, register_all
from fbg_gym.errors import InputError

__version__ = "0.3.0"
__all__ = ["InputError", "env_ids", "graphs", "losses", "mdp"]

register_all()
