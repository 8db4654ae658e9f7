"""Any SB3 policy as a map from observations to weights over the arms."""

import copy
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.policies import BasePolicy

from fbg_gym.arrays import Flags, Floats
from fbg_gym.strings import keywords

_SMALL_NETWORK = 50_000
"""Up to this many weights, a pass costs more for being a call than for its rows."""


def frozen(policy: BasePolicy) -> BasePolicy:
    """A plain copy on the CPU, which further training does not change."""
    # The last distribution holds tensors that cannot be copied, and the optimiser is not needed.
    distribution = getattr(getattr(policy, "action_dist", None), "distribution", None)
    left_out = [distribution, getattr(policy, "optimizer", None)]
    twin = copy.deepcopy(policy, {id(part): None for part in left_out}).cpu()
    for parent in list(twin.modules()):
        for name, child in list(parent.named_children()):
            if uncompiled(child) is not child:
                setattr(parent, name, uncompiled(child))
    twin.set_training_mode(False)
    return twin


def uncompiled(module: Any) -> Any:
    """What ``torch.compile`` has wrapped, or else ``module`` itself."""
    return getattr(module, "_orig_mod", module)


class SB3Probabilities:
    """The probabilities of an actor-critic policy, or the greedy arm of any other, such as DQN's.

    Every pass of a network has the same number of rows, padded if need be. Single-precision
    rounding depends on the shape of a batch, and a run must not depend on the seeds beside it.

    Attributes:
        state: The memory of a recurrent policy for one batch of envs, in the form of SB3's
            ``predict``: two arrays of layers x envs x width. None stands for a fresh one.
    """

    def __init__(self, policy: Any, deterministic: bool) -> None:
        self._policy = policy
        self._deterministic = deterministic
        self._takes_masks = "action_masks" in keywords(policy.predict)
        n_weights = sum(parameter.numel() for parameter in policy.parameters())
        self._rows = 256 if n_weights <= _SMALL_NETWORK else 64
        self.state: Any = None

    def __call__(self, observations: Any, starts: Flags, masks: Flags | None = None) -> Floats:
        count = len(starts)
        parts = []
        memories = []
        for first in range(0, count, self._rows):
            rows = np.minimum(np.arange(first, first + self._rows), count - 1)
            if isinstance(observations, dict):
                padded: Any = {key: value[rows] for key, value in observations.items()}
            else:
                padded = observations[rows]
            with torch.no_grad():
                tensors = self._policy.obs_to_tensor(padded)[0]
                if hasattr(self._policy, "lstm_actor"):
                    going_on = torch.zeros(len(rows))  # SB3 takes another path if a row starts.
                    memory = self._memory(rows, starts)
                    found, memory = self._policy.get_distribution(tensors, memory, going_on)
                    memories.append(memory)
                    parts.append(self._weights(found))
                elif self._takes_masks and masks is not None:
                    parts.append(self._pass(tensors, {"action_masks": masks[rows]}))
                else:
                    parts.append(self._pass(tensors, {}))
        if memories:
            halves = zip(*memories, strict=True)
            self.state = tuple(np.concatenate(half, axis=1)[:, :count] for half in halves)
        return np.concatenate(parts, dtype=np.float64)[:count]

    def _memory(self, rows: Any, starts: Flags) -> tuple[torch.Tensor, ...]:
        layers, _, width = self._policy.lstm_hidden_state_shape
        state = self.state or (np.zeros((layers, len(starts), width), np.float32),) * 2
        return tuple(torch.tensor((half * ~starts[:, None]).take(rows, axis=1)) for half in state)

    def _pass(self, observations: Any, given: dict[str, Flags]) -> Any:
        policy = self._policy
        if hasattr(policy, "get_distribution"):
            return self._weights(policy.get_distribution(observations, **given))
        return self._certain(policy._predict(observations, deterministic=True))

    def _weights(self, found: Any) -> Any:
        probabilities = found.distribution.probs
        return self._certain(probabilities.argmax(1)) if self._deterministic else probabilities

    def _certain(self, arms: torch.Tensor) -> torch.Tensor:
        return torch.nn.functional.one_hot(arms.reshape(-1), int(self._policy.action_space.n))
