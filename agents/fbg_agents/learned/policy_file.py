"""The file of a trained policy or a checkpoint."""

import os
from typing import Any, NamedTuple

import numpy as np

from fbg_agents.results.archive import Arrays, Format
from fbg_gym.envs.fingerprints import instance_key

POLICY_FILE = Format("fbg-policy", 3, "policy file", 2**30)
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
        version = header.pop("version")
        if version < 2:
            header = _header_of_version_2(header)
        if version < 3 and header["policy"] == "generalist":
            arrays = _generalist_of_version_3(arrays)
        fields = {} if header["policy"] == "generalist" else _SB3_FIELDS
        for key, kind in {"policy": str, "training": dict, **fields}.items():
            if not isinstance(header[key], kind):
                raise ValueError(f"its {key} is {header[key]!r}")
        for name, array in arrays.items():
            if not np.isfinite(array).all():
                raise ValueError(f"{name} is not finite")
    return Saved(header, arrays)


def _header_of_version_2(header: dict[str, Any]) -> dict[str, Any]:
    """Version 1 had only PPO, with its policies' default sizes, and did not record its data."""
    added = {"algo": "ppo", "network": {}}
    pinned = header["training"].get("env_kwargs", {}).get("instance_seed")
    data = [] if pinned is None else [instance_key(pinned, header["n_arms"])]
    return header | added | {"training": header["training"] | added | {"data": data}}


def _generalist_of_version_3(arrays: Arrays) -> Arrays:
    """Give a generalist of version 2 the new weights with which it plays as it did.

    They are zero, but for three constant terms. Each is the logarithm of a coefficient, and
    is so far from zero that it switches a new part of the rule off.
    """
    shared = np.pad(arrays["survey"], ((0, 8), (0, 11)))
    shared[0, 18] = -300.0  # The shift that the change test bets on: there is none.
    shared[0, 24] = -300.0  # The tries of an arm that does not reveal itself: there are none.
    shared[0, 25] = 300.0  # The count from which biased side observations are ignored.
    arm = np.pad(arrays["arm"], ((0, 5), (0, 0)))
    return {"shared": shared, "arm": arm, "output": arrays["output"]}
