"""Any function, torch module or object with ``predict``, as an agent. It never loads torch."""

import contextlib
import copy
import random
import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.spaces import GraphInstance

from fbg_agents.engine.players import Player, Tick
from fbg_agents.engine.task import Run, Task
from fbg_agents.learned.scoring.envs import for_scoring
from fbg_agents.learned.scoring.global_state import isolated
from fbg_agents.learned.scoring.model_player import ModelPlayer
from fbg_agents.learned.scoring.outputs import OUTPUTS, as_weights
from fbg_agents.learned.scoring.predict import LearnedPolicy
from fbg_agents.learned.scoring.views import View, can_rank, ranked_view
from fbg_agents.learned.wrapping import Wrapper, brief
from fbg_gym.arrays import Flags, Floats
from fbg_gym.envs.registry import RANKED_IDS, ranked_id
from fbg_gym.envs.training_tag import RANKED_BY_GRAPH
from fbg_gym.errors import InputError, check_choice, check_flag
from fbg_gym.foreign_types import is_a
from fbg_gym.game import Game
from fbg_gym.strings import keywords

OBSERVATIONS = ("round", "stats", "graph", "ranked")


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
        observation: ``"round"``, ``"stats"``, ``"graph"`` (a tuple of ``GraphInstance``), or
            ``"ranked"`` for that of the ranked ids. By default it is the env's own. A policy that
            cannot read that, and fits the ranked observation but not ``"stats"``, gets the ranked.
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
    if is_a(inner, "stable_baselines3.common.base_class", "BaseAlgorithm") or is_a(
        inner, "stable_baselines3.common.policies", "BasePolicy"
    ):
        from fbg_agents.learned.scoring.from_sb3 import from_sb3

        return from_sb3(
            inner, wrappers=wrappers, observation=observation, deterministic=deterministic
        )
    if isinstance(policy, type) or not (callable(policy) or hasattr(policy, "predict")):
        raise InputError(
            "from_policy takes a function, a torch module or an object with predict, got "
            f"{policy!r}."
        )
    return _FunctionPlayer(inner, observation, for_scoring(wrappers), output, deterministic)


class _Unreadable(InputError):
    """A policy failed on its first batch of observations."""


class _FunctionPlayer(ModelPlayer):
    def __init__(
        self,
        policy: Any,
        observation: str | None,
        wrappers: list[Wrapper],
        output: str,
        deterministic: bool,
    ) -> None:
        name = getattr(policy, "__name__", type(policy).__name__)
        self.label = "policy" if name == "<lambda>" else name
        self.gives_probabilities = output != "action"
        self.has_memory = hasattr(policy, "predict")
        self._policy = _copied(policy)
        self._observation = observation
        self._wrappers = wrappers
        self._output = output
        self._deterministic = deterministic

    def view(self, task: Task) -> View:
        if self._observation not in (None, "ranked"):
            return View({"observation": self._observation}, self._wrappers)
        own = View({}, self._wrappers)
        if self._observation == "ranked" or task.env_id in RANKED_IDS or own.is_ranked:
            return ranked_view(task, self._wrappers)
        return own

    def play(self, task: Task, seeds: Sequence[int], tick: Tick) -> list[Run]:
        try:
            return super().play(task, seeds, tick)
        except _Unreadable as error:
            if self._observation or self._wrappers or not self._reads_only_ranked(task):
                raise InputError(str(error)) from error.__cause__
        return self.play_through(ranked_view(task, []), task, seeds, tick)

    def policy(self, env: Any, game: Game, seed: int | None) -> LearnedPolicy:
        actions = getattr(env, "single_action_space", env.action_space)
        plays_slots = hasattr(actions, RANKED_BY_GRAPH)
        if self._observation == "ranked" and not plays_slots and not self._wrappers:
            raise InputError(
                f"{self.label} reads observation='ranked' and plays slots, but this env's actions "
                f"are arms. Make the env with {ranked_id(game.reveal)}, or wrap it in RankedArms."
            )
        if self._observation not in (None, "ranked") and plays_slots and not self._wrappers:
            raise InputError(
                f"{self.label} reads observation={self._observation!r} and plays arms, but this "
                "env is ranked. Make the env with a basic id and that observation."
            )
        return super().policy(env, game, seed)

    def _reads_only_ranked(self, task: Task) -> bool:
        """Whether it fits the ranked observation and no other box, as a network's size shows.

        The statistics of 10 arms stand for the other boxes. A function that slices whatever it is
        given fits those too, so it has to say what it reads.
        """
        if not can_rank(task) or not self._fits(task, ranked_view(task, [])):
            return False
        stats = View({"observation": "stats", "graph_in_obs": False}, [])
        ten_arms = Task.create("hidden", {})
        return not self._fits(ten_arms, stats) and not self._fits(task, stats)

    def _fits(self, task: Task, view: View) -> bool:
        with self.computing(0):
            envs = self.envs(view.env_of(task), [0, 1], view.wrappers)
            policy = self.batch_policy(envs.observation_space, envs.action_space)
            try:
                policy(envs.reset(), np.ones(2, np.bool_), None)
            except _Unreadable:
                return False
        return True

    def batch_policy(self, observation_space: Any, action_space: Any) -> "_CheckedPolicy":
        if not isinstance(action_space, gym.spaces.Discrete):
            raise InputError(f"Its wrappers make the actions {action_space}; arms are Discrete.")
        policy = _copied(self._policy)
        n_actions = int(action_space.n)
        return _CheckedPolicy(
            policy, observation_space, n_actions, self._output, self._deterministic
        )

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


class _CheckedPolicy:
    """Calls the policy for one batch of envs, and checks what it returns."""

    def __init__(
        self, policy: Any, space: Any, n_actions: int, output: str, deterministic: bool
    ) -> None:
        self._policy = policy
        self._space = space
        self._n_actions = n_actions
        self._output = output
        self._deterministic = deterministic
        self._predicts = hasattr(policy, "predict")
        self._takes_masks = self._predicts and "action_masks" in keywords(policy.predict)
        self._has_run = False
        self.state: Any = None

    def __call__(self, observations: Any, starts: Flags, masks: Flags | None) -> Floats:
        torch = sys.modules.get("torch")
        try:
            with torch.no_grad() if torch else contextlib.nullcontext():
                found = self._ask(observations, starts, masks)
        except Exception as error:
            if self._has_run:
                raise
            raise _Unreadable(
                f"The policy raised {error!r} on its first batch of {len(starts)} observations "
                f"from {brief(self._space)}. If it trained on others, give from_policy "
                "observation='ranked', 'stats' or 'graph', or wrappers= such as "
                "[fbg_gym.wrappers.FlatObservation]."
            ) from error
        try:
            weights = as_weights(self._array_in(found), self._output, len(starts), self._n_actions)
        except InputError as error:
            raise error if self._has_run else _Unreadable(str(error)) from None
        self._has_run = True
        if self._deterministic:
            return as_weights(weights.argmax(axis=1), "action", *weights.shape)
        return weights

    def _array_in(self, found: Any) -> Any:
        """The actions, probabilities or logits among what the policy returned."""
        if self._predicts:
            if not isinstance(found, tuple) or len(found) != 2:
                raise InputError(
                    f"predict must return (actions, state), got {type(found).__name__}."
                )
            found, self.state = found
        elif isinstance(found, tuple) and self._output in getattr(self._policy, "out_keys", ()):
            found = found[self._policy.out_keys.index(self._output)]  # TorchRL names its outputs.
        if is_a(found, "torch", "Tensor"):
            return (found.double() if found.is_floating_point() else found).numpy(force=True)
        return found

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


def _module_of(policy: Any) -> Any:
    owner = getattr(policy, "__self__", policy)
    return owner if is_a(owner, "torch.nn", "Module") else None


def _copied(policy: Any) -> Any:
    try:
        twin = copy.deepcopy(policy)
    except (TypeError, RuntimeError):  # Such as an ONNX session, or a module that holds outputs.
        return policy
    if (module := _module_of(twin)) is not None:
        module.eval()
    return twin


def _tensors(observations: Any, module: Any) -> Any:
    """Observations as tensors of the module's type, on its device. Edges stay whole numbers."""
    torch = sys.modules["torch"]
    like = next(module.parameters(), torch.zeros(0))

    def tensor(array: Any, dtype: Any = like.dtype) -> Any:
        return torch.as_tensor(array, dtype=dtype, device=like.device)

    if isinstance(observations, Mapping):
        return {key: _tensors(value, module) for key, value in observations.items()}
    if isinstance(observations, tuple) and isinstance(observations[0], GraphInstance):
        return tuple(
            GraphInstance(tensor(nodes), tensor(edges), tensor(links, torch.int64))
            for nodes, edges, links in observations
        )
    return tensor(observations)
