"""Plays any SB3 policy, through the wrappers that it trained with."""

import copy
import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from stable_baselines3.common import vec_env as sb3
from stable_baselines3.common.policies import BasePolicy

from fbg_agents.engine.task import Task
from fbg_agents.learned.scoring.envs import ScoringEnvs, scoring_envs
from fbg_agents.learned.scoring.model_player import ModelPlayer
from fbg_agents.learned.scoring.sb3_probabilities import SB3Probabilities
from fbg_agents.learned.scoring.training_record import is_blank, vec_layers_of
from fbg_agents.learned.scoring.views import View, can_rank, ranked_view
from fbg_agents.learned.wrapping import Wrapper, brief, wrapped
from fbg_gym.arrays import Flags, Floats, Ints
from fbg_gym.envs.registry import ranked_id
from fbg_gym.envs.training_tag import RANKED_BY_GRAPH
from fbg_gym.errors import InputError
from fbg_gym.wrappers import FlatObservation
from fbg_gym.wrappers.ranking import check_rankable, ranked_space

OBSERVATIONS = ("round", "stats", "ranked")


class SB3Player(ModelPlayer):
    """Finds the observation that a policy reads from its spaces.

    Attributes:
        missing_wrappers: Wrappers of its training env that the user has not passed on.
        needs_masks: Whether it may have trained with action masks.
    """

    missing_wrappers: Sequence[str] = ()
    needs_masks = False

    def __init__(
        self,
        policy: BasePolicy,
        wrappers: list[Wrapper],
        vec_wrappers: list[Wrapper],
        observation: str | None,
        deterministic: bool,
    ) -> None:
        self.gives_probabilities = hasattr(policy, "get_distribution")
        self.has_memory = hasattr(policy, "lstm_actor")
        self._policy = policy
        self._n_actions = int(policy.action_space.n)  # type: ignore[attr-defined]
        self._deterministic = deterministic
        self._wrappers = wrappers
        self._vec_wrappers = vec_wrappers
        self._observations = ("round", "stats") if observation is None else (observation,)
        self._is_ranked = (
            observation == "ranked"
            or View({}, wrappers).is_ranked
            or hasattr(policy.action_space, RANKED_BY_GRAPH)
            or policy.observation_space == ranked_space(self._n_actions)
        )

    def view(self, task: Task) -> View:
        if self.missing_wrappers:
            raise InputError(
                f"its training env was wrapped in {', '.join(self.missing_wrappers)}. Give "
                "from_sb3 the wrappers= that it needs in order to play, or wrappers=[] if it needs "
                "none"
            )
        wanted = self._policy.observation_space
        failure = ""
        fits: dict[str, View] = {}
        for observation, view in self._candidates(task):
            try:
                env = view.env_of(task)
            except InputError as error:  # An env may have one observation only.
                failure = f" (one attempt raised {error!r})"
                continue
            try:
                envs = self._if_it_fits(task, scoring_envs(env, [0], view.wrappers))
            except InputError:
                raise
            except Exception as error:  # So may a wrapper.
                failure = f" (one attempt raised {error!r})"
                continue
            if envs is not None:
                self._check_masks(envs)
                if self._is_ranked:
                    return view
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

    def batch_policy(self, observation_space: Any, action_space: Any) -> SB3Probabilities:
        policy = self._policy
        if (observation_space, action_space) != (policy.observation_space, policy.action_space):
            fix = "the observation= and the wrappers that the model trained with"
            if self._is_ranked:
                fix = "a ranked id, or wrap it in RankedArms, as in training"
            raise InputError(
                f"The model reads {brief(policy.observation_space)} and plays "
                f"{policy.action_space}, but the env has {brief(observation_space)} and "
                f"{action_space}. Make the env with {fix}."
            )
        return SB3Probabilities(policy, self._deterministic)

    def envs(self, env: Any, seeds: Sequence[int], wrappers: Sequence[Wrapper]) -> ScoringEnvs:
        return self._under_vec_wrappers(scoring_envs(env, seeds, wrappers))

    def is_wrapped(self, view: View) -> bool:
        rescaling = all(getattr(wrap, "only_rescales", False) for wrap in self._vec_wrappers)
        return super().is_wrapped(view) or not rescaling

    def _candidates(self, task: Task) -> Iterator[tuple[str, View]]:
        """The views that it may have trained on, each with the name of its observation."""
        if self._is_ranked:
            check_rankable(task.game)
            reads_graph = getattr(self._policy.action_space, RANKED_BY_GRAPH, True)
            ranked = ranked_view(task, self._wrappers, self._n_actions, reads_graph)
            if self._wrappers:  # A function among them may add RankedArms.
                yield "ranked", ranked._replace(wrappers=self._wrappers)
            yield "ranked", ranked
            return
        choices: list[Any] = [self._wrappers] if self._wrappers else [[FlatObservation], []]
        for observation, graph, wrappers in itertools.product(
            self._observations, (True, False), choices
        ):
            yield observation, View({"observation": observation, "graph_in_obs": graph}, wrappers)

    def _if_it_fits(self, task: Task, inner: ScoringEnvs) -> ScoringEnvs | None:
        """The envs under its VecEnv wrappers, if they then have the policy's spaces."""
        envs = inner
        try:
            envs = self._under_vec_wrappers(inner)
        finally:  # If they failed, as VecNormalize does at another size, the size is the cause.
            if envs.action_space != self._policy.action_space and not self._is_ranked:
                raise self._wrong_size(task, envs) from None
        return envs if envs.observation_space == self._policy.observation_space else None

    def _wrong_size(self, task: Task, envs: ScoringEnvs) -> InputError:
        reason = (
            f"it was trained on {self._n_actions} arms, not {getattr(envs.action_space, 'n', 0)}"
        )
        if can_rank(task):
            reason += f"; a model trained on {ranked_id(task.game.reveal)} plays any number"
        return InputError(reason)

    def _under_vec_wrappers(self, inner: ScoringEnvs) -> ScoringEnvs:
        return _UnderVecWrappers(inner, self._vec_wrappers) if self._vec_wrappers else inner

    def _check_masks(self, envs: ScoringEnvs) -> None:
        if self.needs_masks:
            envs.reset()
            if envs.masks() is None:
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


class _UnderVecWrappers(ScoringEnvs):
    """Envs under the wrappers of a ``VecEnv``."""

    def __init__(self, inner: ScoringEnvs, wrappers: Sequence[Wrapper]) -> None:
        super().__init__(inner.seeds)
        self._inner = inner
        self._envs = wrapped(_AsVecEnv(inner), wrappers)
        for layer in vec_layers_of(self._envs):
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
        self.played = self._inner.played
        self.over = self._inner.over
        self.withheld = self._inner.withheld
        return observations, rewards

    def regret(self) -> Floats:
        return self._inner.regret()

    def slot_arms(self) -> Ints | None:
        return self._inner.slot_arms()

    def masks(self) -> Flags | None:
        return self._inner.masks()


class _AsVecEnv(sb3.VecEnv):
    """Scoring envs as a ``VecEnv`` whose episodes never end, since none is followed by another."""

    def __init__(self, envs: ScoringEnvs) -> None:
        self._envs = envs
        super().__init__(len(envs.seeds), envs.observation_space, envs.action_space)

    def reset(self) -> Any:
        return self._envs.reset()

    def step_async(self, actions: Any) -> None:
        self._actions = actions

    def step_wait(self) -> Any:
        observations, rewards = self._envs.step(self._actions)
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
