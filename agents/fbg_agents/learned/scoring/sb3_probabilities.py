"""Any SB3 policy as a rule from observations to weights over the arms."""

import copy
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.policies import BasePolicy

from fbg_gym.arrays import Flags, Floats
from fbg_gym.strings import keywords

ROWS = 64
"""Every pass has this many rows, padded if need be. Single-precision rounding depends on the
shape of a batch, and a run must not depend on which other seeds are played beside it."""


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


class ModelRule:
    """The probabilities of an actor-critic policy, or the greedy arm of any other, such as DQN's.

    Attributes:
        state: The memory of a recurrent policy for one batch of envs, in the form of SB3's
            ``predict``: two arrays of layers x envs x width. None stands for a fresh one.
    """

    def __init__(self, policy: Any, deterministic: bool) -> None:
        self._policy, self._deterministic = policy, deterministic
        self._masks = "action_masks" in keywords(policy.predict)
        self.state: Any = None

    def __call__(self, observations: Any, starts: Flags, masks: Flags | None = None) -> Floats:
        count, parts, memories = len(starts), [], []
        for first in range(0, count, ROWS):
            rows = np.minimum(np.arange(first, first + ROWS), count - 1)
            if isinstance(observations, dict):
                padded: Any = {key: value[rows] for key, value in observations.items()}
            else:
                padded = observations[rows]
            given = {"action_masks": masks[rows]} if self._masks and masks is not None else {}
            with torch.no_grad():
                tensors = self._policy.obs_to_tensor(padded)[0]
                if hasattr(self._policy, "lstm_actor"):
                    going_on = torch.zeros(ROWS)  # SB3 takes another code path if any row starts.
                    memory = self._memory(rows, starts)
                    found, memory = self._policy.get_distribution(tensors, memory, going_on)
                    memories.append(memory)
                    parts.append(self._weights(found))
                else:
                    parts.append(self._pass(tensors, given))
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
