"""Agents given as files, as in ``fbg compare --agents policy.npz``."""

import os
import re
import zipfile
from collections.abc import Mapping
from typing import Any

from fbg_agents.engine.held_out import Training
from fbg_agents.engine.players import AgentPlayer, Player
from fbg_agents.learned import policy_file
from fbg_agents.learned.generalist.agent import Generalist
from fbg_agents.learned.optional_imports import require_rl
from fbg_agents.learned.scoring.shared_network import SharedAgent, SharedPlayer
from fbg_gym.errors import InputError, check_flag
from fbg_gym.strings import call, parse_path


def is_model_file(text: str) -> bool:
    """Whether an entry names a file, with or without ``:key=value`` options."""
    named_so = re.search(r"\.(npz|zip|checkpoint)(:|$)", text, re.IGNORECASE) is not None
    return named_so or os.path.isfile(parse_path(text).name)


def from_file(path: str, options: Mapping[str, Any]) -> Player:
    """The agent in a file from ``fbg train`` or from SB3's ``save``. Its contents tell which."""
    if not os.path.isfile(path):
        raise InputError(f"There is no file {path!r}; `fbg train` or a model's save writes one.")
    entries = _entries(path)
    named_as_ours = path.lower().endswith((".npz", ".checkpoint"))
    if not {"data", "policy.pth"} <= set(entries):
        holds_arrays = all(name.endswith(".npy") for name in entries) if entries else named_as_ours
        if not holds_arrays:
            raise InputError(
                f"{path!r} is not a whole model saved by stable-baselines3, nor a policy file from "
                "`fbg train`. If it holds another network, as from torch.save, load that in Python "
                "and enter fbg_agents.from_policy(network)."
            )
        return call(_npz_player, path, [path], options)
    if named_as_ours:
        raise InputError(
            f"{path!r} holds an SB3 model, which can run code as it loads, under a name that "
            "promises plain arrays. If you trust it, rename it to end in .zip."
        )
    require_rl("A trained model")
    from fbg_agents.learned.saved_models import zip_player

    return call(zip_player, path, [path], options)


def _entries(path: str) -> list[str]:
    """The names in a zip archive, which all these formats are; none for any other file."""
    try:
        with zipfile.ZipFile(path) as archive:
            return archive.namelist()
    except zipfile.BadZipFile:
        return []


def _npz_player(
    path: str, *, deterministic: bool = False, graph: bool = True, in_sample: bool = False
) -> Player:
    saved = policy_file.read(path)
    if saved.header["policy"] == "generalist":
        if deterministic or not graph:
            raise InputError(f"{path!r} holds a generalist, which takes no options.")
        return AgentPlayer(Generalist(weights=path))
    require_rl("A trained model")
    player: Player
    if saved.header["policy"] == "shared":
        player = SharedPlayer(SharedAgent(saved, deterministic, graph))
    elif graph:
        from fbg_agents.learned.saved_models import mlp_player

        player = mlp_player(saved, deterministic)
    else:
        raise InputError(f"graph=false needs the shared policy, but {path!r} holds another.")
    data = frozenset(saved.header["training"].get("data", ()))
    player.trained_on = Training(data=data, in_sample=check_flag("in_sample", in_sample))
    return player
