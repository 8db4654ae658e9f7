"""Plays any SB3 policy, through the wrappers that it trained with."""

import copy
import functools
import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
from stable_baselines3.common import vec_env as sb3
from stable_baselines3.common.policies import BasePolicy

from fbg_agents.engine.task import Task
from fbg_agents.learned.scoring.envs import Arena, Wrapper, arena_of, brief
from fbg_agents.learned.scoring.model_player import OBSERVATIONS, ModelPlayer, View
from fbg_agents.learned.scoring.sb3_probabilities import ModelRule
from fbg_agents.learned.scoring.training_record import is_blank, layers_of
from fbg_gym.arrays import Flags, Floats, Ints
from fbg_gym.errors import InputError
from fbg_gym.wrappers import FlatObservation


class SB3Player(ModelPlayer):
    """Finds the observation that a policy reads from its space.

    Attributes:
        unnamed: Wrappers of its training env that the user has not passed on.
        needs_masks: Whether it may have trained with action masks.
    """

    unnamed: Sequence[str] = ()
    needs_masks = False

    def __init__(
        self,
        policy: BasePolicy,
        wrappers: list[Wrapper],
        vec_wrappers: list[Wrapper],
        observation: str | None,
        deterministic: bool,
    ) -> None:
        self._policy, self._deterministic = policy, deterministic
        self._wrappers, self._vec_wrappers = wrappers, vec_wrappers
        self._observations = OBSERVATIONS if observation is None else (observation,)
        self.draws = hasattr(policy, "get_distribution")
        self.forgetful = not hasattr(policy, "lstm_actor")

    def view(self, task: Task) -> View:
        if self.unnamed:
            raise InputError(
                f"its training env was wrapped in {', '.join(self.unnamed)}. Give from_sb3 the "
                "wrappers= that it needs in order to play, or wrappers=[] if it needs none"
            )
        wanted, failure = self._policy.observation_space, ""
        fits: dict[str, View] = {}
        choices: list[Any] = [self._wrappers] if self._wrappers else [[FlatObservation], []]
        for observation, graph in itertools.product(self._observations, (True, False)):
            options, env = {"observation": observation, "graph_in_obs": graph}, None
            for view in (View(options, wrappers) for wrappers in choices):
                try:
                    env = env or self.env_of(task, view)
                    arena = self.arena(env, [0], view.wrappers)
                except Exception as error:  # An env or a wrapper may have one observation only.
                    if env is not None and isinstance(error, InputError):
                        raise
                    failure = f" (one attempt raised {error!r})"
                    continue
                self._check_actions(arena)
                if arena.observation_space == wanted:
                    self._check_masks(arena)
                    fits[observation] = view
        if len(fits) > 1:
            raise InputError("both observations fit it; give from_sb3 the observation= to use")
        if not fits:
            raise InputError(
                f"it reads {brief(wanted)}, which no observation of this {task.game.reveal} "
                f"problem is{failure}; check reveal=, and give from_sb3 the wrappers= and "
                "vec_wrappers= that it trained with, such as a frame stack"
            )
        return fits.popitem()[1]

    def rule(self, observation_space: Any, action_space: Any) -> ModelRule:
        policy = self._policy
        if (observation_space, action_space) != (policy.observation_space, policy.action_space):
            raise InputError(
                f"The model reads {brief(policy.observation_space)} and plays "
                f"{policy.action_space}, but the env has {brief(observation_space)} and "
                f"{action_space}. Make the env with the observation= and the wrappers that the "
                "model trained with."
            )
        return ModelRule(policy, self._deterministic)

    def arena(self, env: Any, seeds: Sequence[int], wrappers: Sequence[Wrapper]) -> Arena:
        inner = arena_of(env, seeds, wrappers)
        return _Wrapped(inner, self._vec_wrappers) if self._vec_wrappers else inner

    def is_wrapped(self, view: View) -> bool:
        rescaling = all(getattr(wrap, "only_rescales", False) for wrap in self._vec_wrappers)
        return super().is_wrapped(view) or not rescaling

    def _check_actions(self, arena: Any) -> None:
        if arena.action_space != self._policy.action_space:
            trained, given = (getattr(it.action_space, "n", 0) for it in (self._policy, arena))
            raise InputError(
                f"it was trained on {trained} arms, not {given}; only a SharedArmPolicy plays any "
                "number"
            )

    def _check_masks(self, arena: Arena) -> None:
        if self.needs_masks:
            arena.reset()
            if arena.masks() is None:
                raise InputError(
                    "it was trained with action masks, and this env has none. Give from_sb3 the "
                    "wrappers= that add them, or wrappers=[] to play without"
                )


class Rescaling:
    """Wraps a VecEnv in a frozen copy of a ``VecNormalize``."""

    only_rescales = True

    def __init__(self, statistics: sb3.VecNormalize) -> None:
        left_out = ("venv", "class_attributes", "returns")  # These belong to its envs.
        self._state = copy.deepcopy(
            {k: v for k, v in vars(statistics).items() if k not in left_out}
        )

    def __call__(self, envs: sb3.VecEnv) -> sb3.VecNormalize:
        wrapper = object.__new__(sb3.VecNormalize)
        wrapper.__setstate__(self._state)
        wrapper.set_venv(envs)
        return wrapper


class _Wrapped(Arena):
    """An arena under the wrappers of a ``VecEnv``."""

    def __init__(self, inner: Arena, wrappers: Sequence[Wrapper]) -> None:
        super().__init__(inner.seeds)
        core: Any = _AsVecEnv(inner)
        self._inner, self._envs = inner, functools.reduce(lambda envs, w: w(envs), wrappers, core)
        for layer in layers_of(self._envs):
            if isinstance(layer, sb3.VecNormalize):
                if is_blank(layer):
                    raise InputError(
                        "its VecNormalize has no statistics. Give those of training, as in "
                        "vec_wrappers=[lambda envs: VecNormalize.load(path, envs)]"
                    )
                layer.training = False
                # A loaded one reports its saved space, whatever it is wrapped around.
                if layer.observation_space != layer.venv.observation_space:
                    raise ValueError("its VecNormalize is for another observation")
        self.observation_space = self._envs.observation_space
        self.action_space = self._envs.action_space

    def reset(self) -> Any:
        return self._envs.reset()

    def step(self, actions: Ints) -> tuple[Any, Floats]:
        observations, rewards, _, _ = self._envs.step(actions)
        inner = self._inner
        self.played, self.over, self.withheld = inner.played, inner.over, inner.withheld
        return observations, rewards

    def regret(self) -> Floats:
        return self._inner.regret()

    def masks(self) -> Flags | None:
        return self._inner.masks()


class _AsVecEnv(sb3.VecEnv):
    """An arena as a ``VecEnv`` whose episodes never end, since none is followed by another."""

    def __init__(self, arena: Arena) -> None:
        self._arena = arena
        super().__init__(len(arena.seeds), arena.observation_space, arena.action_space)

    def reset(self) -> Any:
        return self._arena.reset()

    def step_async(self, actions: Any) -> None:
        self._actions = actions

    def step_wait(self) -> Any:
        observations, rewards = self._arena.step(self._actions)
        infos: list[dict[str, Any]] = [{} for _ in rewards]
        return observations, rewards.astype(np.float32), np.zeros(len(infos), np.bool_), infos

    def close(self) -> None:
        """There is nothing to release."""

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        if attr_name != "render_mode":
            raise AttributeError(f"While it is scored, an env shows no {attr_name!r}.")
        return [None for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        raise AttributeError(f"While it is scored, an env takes no {attr_name!r}.")

    def env_method(self, method_name: str, *args: Any, **kwargs: Any) -> list[Any]:
        raise AttributeError(f"While it is scored, an env has no {method_name!r}.")

    def env_is_wrapped(self, wrapper_class: type, indices: Any = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]
