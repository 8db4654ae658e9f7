"""Many copies of an env under our own wrappers, stepped in compiled calls. It needs no torch."""

from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np

from fbg_agents.learned.wrapping import Wrapper, class_of, layers_of, wrapped
from fbg_gym.arrays import Floats, Ints
from fbg_gym.envs.env import FeedbackGraphEnv
from fbg_gym.envs.vector.batch import Batch, batchable
from fbg_gym.wrappers.ranking import Ranking, suits_dense_graphs
from fbg_gym.wrappers.single import FlatObservation, RankedArms, RegretReward, flatten

_OURS = (FlatObservation, RankedArms, RegretReward)
_CHECKERS = (gym.wrappers.OrderEnforcing, gym.wrappers.PassiveEnvChecker)


class WrappedBatch:
    """Copies of an env that play in step. Their observations and actions are the wrappers'.

    Attributes:
        bare: The env without its wrappers.
        core: The batch of the bare envs, which knows their rewards and regrets.
        wrappers: The classes of the wrappers.
        ranking: The slots, if ``RankedArms`` is among them.
        arms: The arms that the last step played.
    """

    arms: Ints

    def __init__(self, env: Any, n_envs: int) -> None:
        self.bare: FeedbackGraphEnv = env.unwrapped
        self.core = Batch(self.bare, n_envs)
        self.wrappers = {type(layer) for layer in layers_of(env)}
        self.observation_space: gym.Space[Any] = env.observation_space
        self.action_space: gym.Space[Any] = env.action_space
        self._all = np.ones(n_envs, np.bool_)
        self.ranking: Ranking | None = None
        if RankedArms in self.wrappers:
            single = env.get_wrapper_attr("ranking")
            self.ranking = Ranking(self.bare.game, n_envs, single.slots, single.reads_graph)

    def reset(self, seeds: Sequence[int | None], options: Sequence[Any] = ()) -> None:
        """Start an episode in every copy, each with its own ``reset`` options if there are any."""
        copies = range(len(seeds))
        listed = list(seeds)
        if any(options):
            for e, own in enumerate(options):
                self.core.reset([e], listed, own)
        else:
            self.core.reset(copies, listed)
        if self.ranking is not None:
            self.ranking.start(copies, seeds)

    def step(self, actions: Any) -> Floats:
        """Play a round in every copy, and return the bare envs' rewards."""
        ranking = self.ranking
        self.arms = actions if ranking is None else ranking.arms(actions, self._all)
        rewards = self.core.step(self.arms)
        if ranking is not None:
            ranking.stats.add_all(self.core.observed, self.core.losses, self._all)
        return rewards

    def observe(self) -> Any:
        """The stacked observations."""
        ranking = self.ranking
        if ranking is not None:
            graphs = self.core.disclosed_graphs() if ranking.reads_graph else None
            return ranking.describe_all(graphs)
        observations = self.core.observe()
        return flatten(observations) if FlatObservation in self.wrappers else observations


def batch_of(env: Any, wrappers: Sequence[Wrapper], n_envs: int) -> WrappedBatch | None:
    """Copies of ``env`` under ``wrappers``, or None if only single envs would do the same."""
    own = [type(layer) for layer in layers_of(env)]
    added = [class_of(wrap) for wrap in wrappers]
    if any(cls not in (*_OURS, *_CHECKERS) for cls in own + added):
        return None
    if env.has_wrapper_attr("action_masks"):  # They are asked of each single env.
        return None
    if batchable(env.unwrapped, any_setting=True) is None:
        return None
    env = wrapped(env, wrappers)
    ranks_by_graph = env.has_wrapper_attr("ranking") and env.get_wrapper_attr("ranking").reads_graph
    if ranks_by_graph and not suits_dense_graphs(env.unwrapped.game.n_arms):
        return None
    return WrappedBatch(env, n_envs)
