"""Any SB3 policy as a rule from observations to weights over the arms."""

import copy
import inspect
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.policies import BasePolicy

from fbg_gym.arrays import Flags, Floats

ROWS = 64
"""Every pass has this many rows, padded if need be. Single-precision rounding depends on the
shape of a batch, and a run must not depend on which other seeds are played beside it."""


def frozen(policy: BasePolicy) -> BasePolicy:
    """A copy on the CPU, which further training does not change."""
    # The last distribution holds tensors that cannot be copied, and the optimiser is not needed.
    distribution = getattr(getattr(policy, "action_dist", None), "distribution", None)
    left_out = [distribution, getattr(policy, "optimizer", None)]
    twin = copy.deepcopy(policy, {id(part): None for part in left_out}).cpu()
    twin.set_training_mode(False)
    return twin


class ModelRule:
    """The probabilities of an actor-critic policy, or the greedy arm of any other, such as DQN's.

    It keeps the memory of a recurrent policy, so it serves one batch of envs.
    """

    def __init__(self, policy: Any, deterministic: bool) -> None:
        self._policy, self._deterministic = policy, deterministic
        self._masks = "action_masks" in inspect.signature(policy.predict).parameters
        self._memory: dict[int, tuple[torch.Tensor, ...]] = {}

    def __call__(self, observations: Any, starts: Flags, masks: Flags | None = None) -> Floats:
        count, parts = len(starts), []
        for first in range(0, count, ROWS):
            rows = np.minimum(np.arange(first, first + ROWS), count - 1)
            if isinstance(observations, dict):
                padded: Any = {key: value[rows] for key, value in observations.items()}
            else:
                padded = observations[rows]
            given = {"action_masks": masks[rows]} if self._masks and masks is not None else {}
            with torch.no_grad():
                tensors = self._policy.obs_to_tensor(padded)[0]
                parts.append(self._pass(tensors, starts[rows], first, given))
        return np.concatenate(parts, dtype=np.float64)[:count]

    def _pass(self, observations: Any, starts: Flags, first: int, given: dict[str, Flags]) -> Any:
        policy = self._policy
        if hasattr(policy, "lstm_actor"):
            layers, _, width = policy.lstm_hidden_state_shape
            memory = self._memory.get(first, (torch.zeros(layers, ROWS, width),) * 2)
            memory = tuple(part * torch.tensor(~starts)[:, None] for part in memory)
            going_on = torch.zeros(ROWS)  # SB3 takes another code path if any row starts.
            found, self._memory[first] = policy.get_distribution(observations, memory, going_on)
        elif hasattr(policy, "get_distribution"):
            found = policy.get_distribution(observations, **given)
        else:
            return self._certain(policy._predict(observations, deterministic=True))
        probabilities = found.distribution.probs
        return self._certain(probabilities.argmax(1)) if self._deterministic else probabilities

    def _certain(self, arms: torch.Tensor) -> torch.Tensor:
        return torch.nn.functional.one_hot(arms.reshape(-1), int(self._policy.action_space.n))
