"""Puts saved weights into torch modules. It leaves SB3 unloaded, which saves seconds."""

from collections.abc import Mapping
from typing import Any

import torch
from numpy.typing import NDArray

from fbg_agents.learned.arm_network import ArmNetwork
from fbg_gym.errors import InputError


def shared_network(arrays: Mapping[str, NDArray[Any]], reads_graph: bool) -> ArmNetwork:
    """The network of a saved ``SharedArmPolicy``, in double precision."""
    prefix = "mlp_extractor.network."
    own = {name.removeprefix(prefix): array for name, array in arrays.items()}
    with torch.random.fork_rng(devices=[]):
        network = ArmNetwork(len(own.get("embed.bias", [0])), reads_graph)
    load_weights(network, own)
    return network.double()


def load_weights(policy: torch.nn.Module, arrays: Mapping[str, NDArray[Any]]) -> None:
    """Copy saved weights into ``policy``."""
    for name, tensor in policy.state_dict().items():
        if name not in arrays or arrays[name].shape != tensor.shape:
            raise InputError(f"The policy file has no {name} of shape {tuple(tensor.shape)}.")
        tensor.copy_(torch.tensor(arrays[name]))
