"""Learned policies behind SB3's ``predict``. Row i of a batch has the stream of ``seed + i``."""

from collections.abc import Callable, Mapping
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.spaces import GraphInstance

from fbg_agents.learned.scoring.sampling import BatchPolicy, Draws, pick
from fbg_agents.learned.wrapping import brief
from fbg_gym.arrays import Floats
from fbg_gym.envs.running_stats import RunningStats
from fbg_gym.envs.stats import Stats
from fbg_gym.errors import InputError
from fbg_gym.records import Problem


class LearnedPolicy:
    """A policy on the observations that it was trained on.

    Args:
        policy: If it has a memory, that is its attribute ``state``, which is None when fresh.
        horizon: The most rounds that an episode has.
    """

    def __init__(
        self, policy: BatchPolicy, space: gym.Space[Any], seed: int | None, horizon: int | None
    ) -> None:
        self._policy: Any = policy
        self._space = space
        self._seed = seed
        self._horizon = horizon
        self._draws = Draws([])
        self._rounds = np.zeros(0, np.int64)

    def predict(
        self,
        observation: Any,
        state: Any = ...,
        episode_start: Any = None,
        deterministic: bool = False,
        *,
        action_masks: Any = None,
    ) -> tuple[Any, Any]:
        """The next action (or one per env), and the state of a recurrent model.

        As in SB3, ``state=None`` starts afresh, and so do the rows where ``episode_start`` is
        true. If ``state`` is left out, the model keeps its memory until the horizon is reached.
        ``deterministic`` is ignored: it is an option of the agent, so that replays agree.
        ``action_masks`` reaches a model that takes them, such as MaskablePPO.
        """
        batch, count, batched = _stacked(observation, self._space)
        starts = np.full(count, False if episode_start is None else episode_start, np.bool_)
        if count != len(self._rounds):
            self._rounds = np.zeros(count, np.int64)
            self._draws = _draws_of(self._seed, count)
            state = None if state is ... else state
        if state is ...:
            starts |= self._rounds == self._horizon
        elif hasattr(self._policy, "state"):
            self._policy.state = state
        starts |= state is None and not self._rounds.any()
        self._rounds = np.where(starts, 0, self._rounds) + 1
        masks = None if action_masks is None else np.reshape(action_masks, (count, -1))
        actions = pick(self._policy(batch, starts, masks), self._draws.next())
        return (actions if batched else actions[0]), getattr(self._policy, "state", None)


class StatsFromRounds:
    """A policy that reads ``observation="stats"``, on a vector env that shows only each round.

    It keeps the statistics itself, so it needs every observation, in order.

    Args:
        weights: Gives each arm's probability, up to a factor, for rows of statistics.
        reads_graph: Whether the statistics are to end in the observation's graph.
    """

    def __init__(
        self,
        weights: Callable[[Stats], Floats],
        reads_graph: bool,
        problem: Problem,
        space: gym.Space[Any],
        n_envs: int,
        seed: int | None,
    ) -> None:
        self._weights = weights
        self._reads_graph = reads_graph
        self._horizon = problem.horizon or 1
        self._space = space
        self._stats = RunningStats(n_envs, problem.n_arms, self._horizon)
        self._draws = _draws_of(seed, n_envs)
        self._started = np.zeros(n_envs, np.bool_)
        self._arms = np.zeros(n_envs, np.int64)

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = False,
        *,
        graph: Any = None,
        action_masks: Any = None,
    ) -> tuple[Any, Any]:
        """Learn from the observations, and return each env's next arm and ``state``.

        The arguments are those of a classic agent's policy; ``graph`` is not needed.
        """
        batch, count, batched = _stacked(observation, self._space)
        if count != len(self._arms):
            raise InputError(f"This policy was made for {len(self._arms)} envs, got {count}.")
        if not ((batch["losses"] >= 0) & (batch["losses"] <= 1)).all():
            raise InputError("The observation's 'losses' must lie in [0, 1]; do not rescale them.")
        stats = self._stats
        progress = batch["progress"][:, 0]
        restarted = False if episode_start is None else np.asarray(episode_start, np.bool_)
        repeated = self._started & (progress == self._progress(stats.rounds))
        went_on = self._started & (progress == self._progress(stats.rounds + 1))
        begun = (progress == 0) & (~repeated | restarted)
        if not (known := begun | went_on | repeated).all():
            e = int(known.argmin())
            raise InputError(
                f"The observation of env {e} is at progress {progress[e]:g}, but the policy has "
                f"seen {stats.rounds[e]} of {self._horizon} rounds. Give it every observation "
                "from reset() on, unscaled, and make a policy for each env."
            )
        stats.clear(begun)
        stats.add_all(batch["observed"], batch["losses"], went_on)
        self._started |= begun

        rows = np.flatnonzero(begun | (went_on & (stats.rounds < self._horizon)))
        if len(rows):
            table = stats.table[rows]
            if self._reads_graph:
                table = np.concatenate([table, batch["graph"][rows]], axis=1, dtype=np.float32)
            self._arms[rows] = pick(self._weights(table), self._draws.next(rows))
        return (self._arms.copy() if batched else self._arms[0]), state

    def _progress(self, rounds: Any) -> Any:
        return (rounds / self._horizon).astype(np.float32)


def _draws_of(seed: int | None, count: int) -> Draws:
    return Draws(None if seed is None else seed + i for i in range(count))


def _stacked(observation: Any, space: Any) -> tuple[Any, int, bool]:
    """The observation with a leading axis, the length of that axis, and whether it had one."""
    if isinstance(space, gym.spaces.Dict):
        if isinstance(observation, Mapping) and observation.keys() == space.keys():
            parts = {key: _stacked(observation[key], box) for key, box in space.items()}
            _, count, batched = next(iter(parts.values()))
            return {key: part[0] for key, part in parts.items()}, count, batched
    elif isinstance(space, gym.spaces.Graph):
        if isinstance(observation, GraphInstance):
            return (observation,), 1, False
        graphs = observation if isinstance(observation, tuple | list) else ()
        if graphs and all(isinstance(graph, GraphInstance) for graph in graphs):
            return tuple(graphs), len(graphs), True
    elif not isinstance(observation, tuple | Mapping):
        array = np.asarray(observation)
        if array.shape == space.shape:
            return array[None], 1, False
        if array.shape[1:] == space.shape:
            return array, len(array), True
    hint = " reset() returns (obs, info): pass obs." if isinstance(observation, tuple) else ""
    got = getattr(observation, "shape", type(observation).__name__)
    raise InputError(f"This policy reads observations from {brief(space)}, got {got}.{hint}")
