"""Agents given as files, as in ``fbg compare --agents policy.npz``."""

import re

from fbg_agents.engine.players import Player
from fbg_agents.learned import storage
from fbg_agents.learned.extra import require_rl
from fbg_agents.learned.shared import SharedAgent, SharedPlayer
from fbg_gym.errors import InputError
from fbg_gym.strings import call, parse_path


def is_model_file(text: str) -> bool:
    """Whether an entry names a file, with or without ``:key=value`` options."""
    return re.search(r"\.(npz|zip|checkpoint)(:|$)", text) is not None


def from_file(text: str) -> Player:
    """The agent in a file from ``fbg train`` (``.npz``) or from SB3's ``save`` (``.zip``)."""
    require_rl("A trained model")
    path, _, options = parse_path(text)
    if not path.endswith(".zip"):
        return call(_npz_player, path, [path], options)
    from fbg_agents.learned.loading import zip_player

    return call(zip_player, path, [path], options)


def _npz_player(path: str, *, deterministic: bool = False, graph: bool = True) -> Player:
    saved = storage.read(path)
    if saved.header["policy"] == "shared":
        return SharedPlayer(SharedAgent(saved, deterministic, graph))
    from fbg_agents.learned.loading import mlp_player

    if not graph:
        raise InputError(f"graph=false needs the shared policy, but {path!r} holds an MLP.")
    return mlp_player(saved, deterministic)
