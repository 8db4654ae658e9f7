"""The wrappers of single envs."""

from collections.abc import Mapping
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.utils import RecordConstructorArgs

from fbg_gym.envs.training_tag import DATA, RANKED_BY_GRAPH
from fbg_gym.errors import InputError
from fbg_gym.record_checks import check_arm
from fbg_gym.wrappers.ranking import SLOTS, Ranking


class FlatObservation(gym.ObservationWrapper[Any, Any, Any], RecordConstructorArgs):
    """Joins the keys of the observation, in alphabetical order, into one float32 box.

    Use it with a library or a policy that takes no Dict. A box passes through as it is.

    >>> env = FlatObservation(gym.make("FeedbackGraph-Hidden-v0"))
    >>> env.observation_space
    Box(0.0, 1.0, (31,), float32)
    """

    passive = True

    def __init__(self, env: gym.Env[Any, Any]) -> None:
        check_single("FlatObservation", env)
        RecordConstructorArgs.__init__(self)
        gym.ObservationWrapper.__init__(self, env)
        self.observation_space = flat_space(env.observation_space)

    def observation(self, observation: Any) -> Any:
        """The flat form of an observation."""
        return flatten(observation)


class RankedArms(gym.Wrapper[Any, Any, Any, Any], RecordConstructorArgs):
    """Lists the arms in slots each round; action i plays the arm in slot i.

    The observation is one box that describes the slots, in numbers whose scale depends on neither
    K nor T. So a stock network need not learn each arm apart, and plays any number of arms. Slot 0
    holds the arm of least posterior mean, and the others hold its likeliest rivals: see
    :mod:`fbg_gym.wrappers.ranking`. All of it comes from the feedback and the graphs that the
    learner has been shown, whatever the env's own observation is.

    Args:
        env: An env of the standard setting, with losses in [0, 1].
        slots: The number of actions.
        reads_graph: False ranks the arms without the graph, even where it is shown.

    >>> env = RankedArms(gym.make("FeedbackGraph-Informed-v0", graph="star:500"))
    >>> env.observation_space.shape, env.action_space
    ((63,), Discrete(10))
    """

    passive = True

    def __init__(
        self, env: gym.Env[Any, Any], slots: int = SLOTS, *, reads_graph: bool = True
    ) -> None:
        check_single("RankedArms", env)
        RecordConstructorArgs.__init__(self, slots=slots, reads_graph=reads_graph)
        gym.Wrapper.__init__(self, env)
        if env.has_wrapper_attr("ranking"):
            raise InputError(
                "The arms are ranked already, so leave this RankedArms out. A ranked id takes the "
                "option slots=."
            )
        self._bare: Any = env.unwrapped
        self.ranking = Ranking(getattr(self._bare, "game", None), 1, slots, reads_graph)
        self.reads_graph = bool(reads_graph)
        self.observation_space = self.ranking.space
        self.action_space = gym.spaces.Discrete(self.ranking.slots)
        setattr(self.action_space, DATA, getattr(env.action_space, DATA, []))
        setattr(self.action_space, RANKED_BY_GRAPH, self.reads_graph)

    @property
    def slot_arms(self) -> list[int]:
        """The arm in each slot, for the coming round."""
        arms: list[int] = self.ranking.listed[0].tolist()
        return arms

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Start an episode."""
        _, info = self.env.reset(seed=seed, options=options)
        self.ranking.start([0], [seed])
        return self._describe(), info

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        """Play the arm in a slot."""
        slot = check_arm(action, self.ranking.slots, "The action")
        _, reward, terminated, truncated, info = self.env.step(self.ranking.listed.item(0, slot))
        feedback = self._bare.feedback
        if feedback is None:  # Gymnasium's Autoreset has started a new episode.
            self.ranking.start([0])
        else:
            self.ranking.stats.add(feedback)
        return self._describe(), reward, terminated, truncated, info

    def _describe(self) -> Any:
        graph = self._bare.disclosed_graph if self.ranking.reads_graph else None
        return self.ranking.describe(graph)


class RegretReward(gym.Wrapper[Any, Any, Any, Any], RecordConstructorArgs):
    """For training only: the reward is minus the regret that the round added.

    An episode's rewards then sum to minus its regret. With constant means, the reward is minus
    the played arm's gap, which has none of the noise of its loss. The best policy is the same,
    as long as the losses do not react to the learner, and it is much easier to find.

    The reward uses the true means, so never feed it to a policy. The wrapper turns on
    ``oracle_info`` and leaves observations as they are. ``compare`` scores regret on its own and
    reads no reward.
    """

    passive = True

    def __init__(self, env: gym.Env[Any, Any]) -> None:
        check_single("RegretReward", env)
        RecordConstructorArgs.__init__(self)
        gym.Wrapper.__init__(self, env)
        enable_oracle(env.unwrapped)
        self._regret = 0.0

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Start an episode."""
        self._regret = 0.0
        return self.env.reset(seed=seed, options=options)

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Play an arm."""
        observation, _, terminated, truncated, info = self.env.step(action)
        reward = self._regret - info["regret"]
        self._regret = 0.0 if terminated or truncated else info["regret"]  # Autoreset may follow.
        return observation, reward, terminated, truncated, info


def check_single(name: str, env: object) -> None:
    """Refuse a vector env."""
    if isinstance(env, gym.vector.VectorEnv):
        raise InputError(f"{env} is a vector env; use fbg_gym.wrappers.vector.{name}.")


def enable_oracle(env: Any) -> None:
    """Make a bare env report its regret on every step."""
    if not hasattr(env, "oracle_info"):
        raise InputError(f"RegretReward needs a feedback-graph env, got {env}.")
    env.oracle_info = True


def flat_space(space: Any) -> Any:
    """The space of flattened observations."""
    if not isinstance(space, gym.spaces.Dict):
        return space
    boxes: Any = space.spaces
    low = flatten({key: box.low for key, box in boxes.items()})
    return gym.spaces.Box(low, flatten({key: box.high for key, box in boxes.items()}))


def flatten(observation: Any) -> Any:
    """Join a Dict of 1-D boxes, or of stacks of them."""
    if not isinstance(observation, Mapping):
        return observation
    parts = [observation[key] for key in sorted(observation)]
    return np.concatenate(parts, axis=-1, dtype=np.float32)
