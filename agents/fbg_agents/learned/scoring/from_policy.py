"""Any function, torch module or object with ``predict``, as an agent. It never loads torch."""

import contextlib
import copy
import random
import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import gymnasium as gym
import numpy as np

from fbg_agents.engine.players import Player
from fbg_agents.engine.task import Task
from fbg_agents.learned.scoring.envs import Wrapper, brief, for_scoring
from fbg_agents.learned.scoring.global_state import isolated
from fbg_agents.learned.scoring.model_player import OBSERVATIONS, ModelPlayer, View
from fbg_agents.learned.scoring.outputs import OUTPUTS, as_weights
from fbg_gym.arrays import Flags, Floats
from fbg_gym.errors import InputError, check_choice, check_flag
from fbg_gym.strings import keywords


def from_policy(
    policy: Any,
    *,
    observation: str | None = None,
    output: str = "action",
    wrappers: Wrapper | Sequence[Wrapper] | None = None,
    deterministic: bool = False,
) -> Player:
    """Turn a function, a torch module or an object with ``predict`` into an agent.

    The policy is called once a round with the stacked observations of up to 256 seeds. Given
    probabilities or logits, the agent samples from its own random stream. A module or an object
    is copied, so further training does not change the agent.

    Args:
        policy: A function gets NumPy arrays. A torch module, or a method of one, gets tensors, in
            evaluation mode and without gradients. An object with SB3's ``predict`` also gets back
            the state that it returned, and ``action_masks`` if it takes them.
        observation: ``"round"`` or ``"stats"``. By default the env's own, which is ``"round"``.
        output: What it returns for each observation: an ``"action"``, or one of ``"probabilities"``
            or ``"logits"`` for each action.
        wrappers: The wrappers of its training env, innermost first, as in :func:`from_sb3`.
        deterministic: Play the likeliest action, in place of a sample.

    Example:
        The first K statistics are the arms' mean losses, so this policy is greedy.

        >>> from fbg_agents import compare
        >>> greedy = from_policy(lambda stats: stats[:, :10].argmin(axis=1), observation="stats")
        >>> compare("hidden", {"greedy": greedy}, seeds=3, horizon=20).labels
        ('greedy',)
    """
    check_choice("output", output, OUTPUTS)
    if observation is not None:
        check_choice("observation", observation, OBSERVATIONS)
    check_flag("deterministic", deterministic)
    if getattr(policy, "__name__", None) == "predict":  # The method stands for its object.
        policy = getattr(policy, "__self__", policy)
    inner = getattr(policy, "_orig_mod", policy)
    if _is_a(inner, "stable_baselines3.common.base_class", "BaseAlgorithm") or _is_a(
        inner, "stable_baselines3.common.policies", "BasePolicy"
    ):
        from fbg_agents.learned.scoring.sb3 import from_sb3

        return from_sb3(
            inner, wrappers=wrappers, observation=observation, deterministic=deterministic
        )
    if isinstance(policy, type) or not (callable(policy) or hasattr(policy, "predict")):
        raise InputError(
            "from_policy takes a function, a torch module or an object with predict, got "
            f"{policy!r}."
        )
    options = {} if observation is None else {"observation": observation}
    return _FunctionPlayer(inner, View(options, for_scoring(wrappers)), output, deterministic)


class _FunctionPlayer(ModelPlayer):
    def __init__(self, policy: Any, view: View, output: str, deterministic: bool) -> None:
        name = getattr(policy, "__name__", type(policy).__name__)
        self.label = "policy" if name == "<lambda>" else name
        self._policy, self._view = _copied(policy), view
        self._output, self._deterministic = output, deterministic
        self.draws, self.forgetful = output != "action", not hasattr(policy, "predict")

    def view(self, task: Task) -> View:
        return self._view

    def rule(self, observation_space: Any, action_space: Any) -> "_Rule":
        if not isinstance(action_space, gym.spaces.Discrete):
            raise InputError(f"Its wrappers make the actions {action_space}; arms are Discrete.")
        policy, count = _copied(self._policy), int(action_space.n)
        return _Rule(policy, observation_space, count, self._output, self._deterministic)

    @contextlib.contextmanager
    def computing(self, seed: int) -> Iterator[None]:
        """A policy that draws for itself does so from generators that the seed decides."""
        with isolated():
            key = int(np.random.SeedSequence(seed, spawn_key=(2**31,)).generate_state(1)[0])
            random.seed(key)
            np.random.seed(key)  # noqa: NPY002
            if torch := sys.modules.get("torch"):
                torch.default_generator.manual_seed(key)
            yield


class _Rule:
    """Calls the policy for one batch of envs, and checks what it returns."""

    def __init__(
        self, policy: Any, space: Any, n_actions: int, output: str, deterministic: bool
    ) -> None:
        self._policy, self._space, self._n_actions = policy, space, n_actions
        self._output, self._deterministic = output, deterministic
        self._predicts, self._has_run = hasattr(policy, "predict"), False
        self._takes_masks = self._predicts and "action_masks" in keywords(policy.predict)
        self.state: Any = None

    def __call__(self, observations: Any, starts: Flags, masks: Flags | None) -> Floats:
        torch = sys.modules.get("torch")
        try:
            with torch.no_grad() if torch else contextlib.nullcontext():
                found = self._ask(observations, starts, masks)
        except Exception as error:
            if self._has_run:
                raise
            raise InputError(
                f"The policy raised {error!r} on its first batch of {len(starts)} observations "
                f"from {brief(self._space)}. If it trained on others, give from_policy "
                "observation= or wrappers=, such as [fbg_gym.wrappers.FlatObservation]."
            ) from error
        self._has_run = True
        if self._predicts:
            if not isinstance(found, tuple) or len(found) != 2:
                raise InputError(
                    f"predict must return (actions, state), got {type(found).__name__}."
                )
            found, self.state = found
        elif isinstance(found, tuple) and self._output in getattr(self._policy, "out_keys", ()):
            found = found[self._policy.out_keys.index(self._output)]  # TorchRL names its outputs.
        if torch and isinstance(found, torch.Tensor):
            found = (found.double() if found.is_floating_point() else found).numpy(force=True)
        weights = as_weights(found, self._output, len(starts), self._n_actions)
        if self._deterministic:
            return as_weights(weights.argmax(axis=1), "action", *weights.shape)
        return weights

    def _ask(self, observations: Any, starts: Flags, masks: Flags | None) -> Any:
        if self._predicts:
            given = {"action_masks": masks} if self._takes_masks and masks is not None else {}
            return self._policy.predict(
                observations,
                state=self.state,
                episode_start=starts,
                deterministic=self._deterministic,
                **given,
            )
        module = _module_of(self._policy)
        return self._policy(observations if module is None else _tensors(observations, module))


def _is_a(value: Any, module: str, name: str) -> bool:
    """``isinstance``, without importing what the user has not."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def _module_of(policy: Any) -> Any:
    owner = getattr(policy, "__self__", policy)
    return owner if _is_a(owner, "torch.nn", "Module") else None


def _copied(policy: Any) -> Any:
    try:
        twin = copy.deepcopy(policy)
    except (TypeError, RuntimeError):  # Such as an ONNX session, or a module that holds outputs.
        return policy
    if (module := _module_of(twin)) is not None:
        module.eval()
    return twin


def _tensors(observations: Any, module: Any) -> Any:
    if isinstance(observations, Mapping):
        return {key: _tensors(value, module) for key, value in observations.items()}
    torch = sys.modules["torch"]
    like = next(module.parameters(), torch.zeros(0))
    return torch.as_tensor(observations, dtype=like.dtype, device=like.device)
