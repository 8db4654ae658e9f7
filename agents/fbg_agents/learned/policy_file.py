"""The file of a trained policy or a checkpoint."""

import os
from typing import Any, NamedTuple

import numpy as np

from fbg_agents.engine.held_out import instance_key
from fbg_agents.results.archive import Arrays, Format

POLICY_FILE = Format("fbg-policy", 2, "policy file", 2**30)
"""The version covers the layout of the file, the statistics and the networks' inputs."""
_SB3_FIELDS = {"algo": str, "network": dict, "observation": str, "n_arms": int, "reads_graph": bool}


class Saved(NamedTuple):
    """The contents of a file.

    Attributes:
        header: ``policy`` is "shared", "mlp", "lstm" or "generalist", and ``training`` says how
            it was trained. For the first three, ``algo``, ``network`` (SB3's ``policy_kwargs``),
            ``observation``, ``n_arms`` and ``reads_graph`` say how to rebuild it.
        arrays: The weights and, in a checkpoint, the rest of the trainer's state.
    """

    header: dict[str, Any]
    arrays: Arrays


def write(path: str | os.PathLike[str], saved: Saved) -> None:
    """Replace the file in one step, so that an interruption leaves the old one whole."""
    POLICY_FILE.write(path, *saved)


def read(path: str | os.PathLike[str]) -> Saved:
    """Read a file without running anything from it."""
    with POLICY_FILE.open(path) as (header, arrays):
        del header["format"]
        if header.pop("version") == 1:  # There was only PPO, with its policies' default sizes.
            added = {"algo": "ppo", "network": {}}
            pinned = header["training"].get("env_kwargs", {}).get("instance_seed")
            data = [] if pinned is None else [instance_key(pinned, header["n_arms"])]
            header |= added | {"training": header["training"] | added | {"data": data}}
        fields = {} if header["policy"] == "generalist" else _SB3_FIELDS
        for key, kind in {"policy": str, "training": dict, **fields}.items():
            if not isinstance(header[key], kind):
                raise ValueError(f"its {key} is {header[key]!r}")
        for name, array in arrays.items():
            if not np.isfinite(array).all():
                raise ValueError(f"{name} is not finite")
    return Saved(header, arrays)
